/* Reads a debug section from start to end, and decompresses it on the way. libelf can do so only
 * for a whole section at once, and keeps the result. */
#ifndef WALLPROF_SYMBOLS_ELF_SECTION_READER_H
#define WALLPROF_SYMBOLS_ELF_SECTION_READER_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
    COMPRESSION_ZSTD,
    COMPRESSION_UNKNOWN,
};

/* A section as it is stored. It points into its file. */
struct stored_section {
    const unsigned char *bytes; /* past any compression header */
    size_t stored_size;
    uint64_t size; /* once decompressed; 0 if there is no such section */
    enum compression compression;
};

/* Finds ".debug_X", which is the name to give, or else ".zdebug_X". Accepts NULL. */
struct stored_section stored_section_find(Elf *elf, const char *name);

/* False if the stored bytes cannot decompress to as many as the header claims. */
bool stored_section_is_plausible(const struct stored_section *section);

struct section_reader;

struct section_reader *section_reader_open(const struct stored_section *section);
/* Accepts NULL. */
void section_reader_close(struct section_reader *reader);

/* Gives the next `size` bytes. False if the section is damaged, or ends before them. */
bool section_reader_read(struct section_reader *reader, void *out, size_t size);

/* MiniDebugInfo: the ELF file with a symbol table that Fedora and RHEL keep, compressed, in the
 * .gnu_debugdata of stripped files; or NULL. Accepts NULL. End it with elf_file_close(). */
Elf *minidebug_open(Elf *elf);

#endif
