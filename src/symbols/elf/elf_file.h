/* ELF files in memory, and the facts that their headers give. */
#ifndef WALLPROF_SYMBOLS_ELF_ELF_FILE_H
#define WALLPROF_SYMBOLS_ELF_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A file up to this size is copied, so that it keeps its names even if it is then overwritten,
 * as plug-ins often are. */
enum {
    ELF_COPY_LIMIT = 128 * 1024
};

/* NULL if it is no ELF file. `fd` may be closed afterwards. If the file is cut short later, the
 * lost part reads as zeros: a handler of SIGBUS sees to that. */
Elf *elf_file_read(int fd);
/* The same for one that begins at a page boundary within a file, as in an archive. */
Elf *elf_file_read_at(int fd, uint64_t offset);
/* The same by path, as file_open_regular() finds it. */
Elf *elf_file_open(int root, const char *path);
/* Takes over `bytes`, which came from malloc(), even if it fails. */
Elf *elf_file_adopt(void *bytes, size_t size);
/* For the results of those four. Accepts NULL. */
void elf_file_close(Elf *elf);

/* These bytes of the file, or NULL if it lacks any of them. */
const unsigned char *elf_file_bytes(Elf *elf, uint64_t offset, uint64_t size);

/* The file's bytes from an address to the end of its loaded segment, or NULL if it lacks them. */
const unsigned char *elf_file_memory(Elf *elf, uint64_t address, size_t *length);

/* An unsigned number of up to 8 bytes, in the file's byte order. */
uint64_t elf_file_number(Elf *elf, const unsigned char *bytes, size_t size);

/* Steps to the next section whose header can be read. `*section` starts as NULL. Accepts NULL. */
bool elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header);

/* The first section of that name that has contents, or NULL. `header` may be NULL. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Whether one loaded section holds both addresses, of which `low` is the lower. */
bool elf_file_same_section(Elf *elf, uint64_t low, uint64_t high);

/* Steps to the next program header of a type. `*next` starts as 0. Accepts NULL. */
bool elf_file_next_segment(Elf *elf, uint32_t type, int *next, GElf_Phdr *segment);
/* Finds the first one. */
bool elf_file_segment(Elf *elf, uint32_t type, GElf_Phdr *segment);
/* Finds the loaded segment whose part in the file holds an address. */
bool elf_file_segment_at(Elf *elf, uint64_t address, GElf_Phdr *segment);

/* The load bias that follows from the file's code being mapped at [start, end) from `offset`. */
bool elf_file_bias(Elf *elf, uint64_t start, uint64_t end, uint64_t offset, uint64_t *bias);

/* Lower-case hex, or "". The caller frees it. */
char *elf_file_build_id(Elf *elf);
/* Likewise, for any bytes. */
char *build_id_text(const void *bytes, size_t length);

/* A signature: loaded bytes that tell a file from others: its build id, or else its first page. */
struct elf_signature {
    uint64_t offset, address;
    size_t size;
    bool is_build_id;
};

enum {
    ELF_SIGNATURE_LIMIT = 4096
};

bool elf_file_signature(Elf *elf, struct elf_signature *signature);

#endif
