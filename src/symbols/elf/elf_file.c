#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/elf/files.h"
#include "symbols/elf/safe_mmap.h"

/* Here `bytes` may be from safe_mmap() too. */
Elf *elf_file_adopt(void *bytes, size_t size)
{
    if (!bytes)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(bytes, size);
    GElf_Ehdr header;
    if (elf && elf_kind(elf) == ELF_K_ELF && gelf_getehdr(elf, &header))
        return elf;
    elf_end(elf);
    safe_mmap_free(bytes);
    return NULL;
}

Elf *elf_file_read(int fd)
{
    return elf_file_read_at(fd, 0);
}

Elf *elf_file_read_at(int fd, uint64_t offset)
{
    off_t start = (off_t)offset;
    struct stat status;
    char magic[SELFMAG];
    if (fstat(fd, &status) != 0 || status.st_size <= start ||
        pread(fd, magic, SELFMAG, start) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
        return NULL;
    size_t size = (size_t)(status.st_size - start);
    if (size > ELF_COPY_LIMIT)
        return elf_file_adopt(safe_mmap(fd, start, size), size);
    void *bytes = must_malloc(size);
    ssize_t got = pread(fd, bytes, size, start);
    return elf_file_adopt(bytes, got > 0 ? (size_t)got : 0);
}

Elf *elf_file_open(int root, const char *path)
{
    int fd = file_open_regular(root, path);
    if (fd < 0)
        return NULL;
    Elf *elf = elf_file_read(fd);
    close(fd);
    return elf;
}

void elf_file_close(Elf *elf)
{
    if (!elf)
        return;
    void *bytes = elf_rawfile(elf, NULL);
    elf_end(elf);
    safe_mmap_free(bytes);
}

const unsigned char *elf_file_bytes(Elf *elf, uint64_t offset, uint64_t size)
{
    size_t whole = 0;
    const unsigned char *bytes = (const unsigned char *)elf_rawfile(elf, &whole);
    return bytes && offset <= whole && size <= whole - offset ? bytes + offset : NULL;
}

const unsigned char *elf_file_memory(Elf *elf, uint64_t address, size_t *length)
{
    GElf_Phdr segment;
    if (!elf_file_segment_at(elf, address, &segment))
        return NULL;
    uint64_t skipped = address - segment.p_vaddr;
    *length = (size_t)(segment.p_filesz - skipped);
    return elf_file_bytes(elf, segment.p_offset + skipped, *length);
}

uint64_t elf_file_number(Elf *elf, const unsigned char *bytes, size_t size)
{
    bool big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[big_endian ? i : size - 1 - i];
    return number;
}

bool elf_file_next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header)
{
    while (elf && (*section = elf_nextscn(elf, *section)))
        if (gelf_getshdr(*section, header))
            return true;
    return false;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;
    header = header ? header : &unwanted;
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, header);) {
        if (header->sh_type == SHT_NOBITS || !header->sh_size)
            continue;
        const char *found = elf_strptr(elf, names, header->sh_name);
        if (found && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

bool elf_file_same_section(Elf *elf, uint64_t low, uint64_t high)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);)
        if (header.sh_flags & SHF_ALLOC && header.sh_addr <= low &&
            high - header.sh_addr < header.sh_size)
            return true;
    return false;
}

bool elf_file_next_segment(Elf *elf, uint32_t type, int *next, GElf_Phdr *segment)
{
    while (gelf_getphdr(elf, (*next)++, segment))
        if (segment->p_type == type)
            return true;
    return false;
}

bool elf_file_segment(Elf *elf, uint32_t type, GElf_Phdr *segment)
{
    return elf_file_next_segment(elf, type, &(int){0}, segment);
}

bool elf_file_segment_at(Elf *elf, uint64_t address, GElf_Phdr *segment)
{
    for (int next = 0; elf_file_next_segment(elf, PT_LOAD, &next, segment);)
        if (address >= segment->p_vaddr && address - segment->p_vaddr < segment->p_filesz)
            return true;
    return false;
}

bool elf_file_bias(Elf *elf, uint64_t start, uint64_t end, uint64_t offset, uint64_t *bias)
{
    /* Segments can share a page of the file, as lld's do, so the offset alone does not tell which
     * one was mapped: take an executable one, and of those the one that fills the most. */
    uint64_t best = 0, limit = offset + (end - start);
    GElf_Phdr segment;
    for (int next = 0; elf_file_next_segment(elf, PT_LOAD, &next, &segment);) {
        uint64_t segment_end = segment.p_offset + segment.p_filesz;
        uint64_t from = segment.p_offset > offset ? segment.p_offset : offset;
        uint64_t to = segment_end < limit ? segment_end : limit;
        if (from >= to)
            continue;
        uint64_t fit = to - from + (segment.p_flags & PF_X ? end - start : 0);
        if (fit > best) {
            best = fit;
            *bias = start - offset - (segment.p_vaddr - segment.p_offset);
        }
    }
    return best > 0;
}

char *build_id_text(const void *bytes, size_t length)
{
    char *text = must_calloc(2 * length + 1, 1);
    for (size_t i = 0; i < length; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
    return text;
}

static bool find_build_id_note(Elf *elf, const GElf_Phdr *notes, struct elf_signature *signature)
{
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)notes->p_offset, notes->p_filesz,
                                          notes->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name, value;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));) {
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp((char *)data->d_buf + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
            note.n_descsz > 0 && note.n_descsz <= ELF_SIGNATURE_LIMIT) {
            *signature = (struct elf_signature){.offset = notes->p_offset + value,
                                                .address = notes->p_vaddr + value,
                                                .size = note.n_descsz,
                                                .is_build_id = true};
            return true;
        }
    }
    return false;
}

bool elf_file_signature(Elf *elf, struct elf_signature *signature)
{
    GElf_Phdr segment;
    for (int next = 0; elf_file_next_segment(elf, PT_NOTE, &next, &segment);)
        if (find_build_id_note(elf, &segment, signature))
            return true;
    if (!elf_file_segment(elf, PT_LOAD, &segment))
        return false;
    *signature = (struct elf_signature){
        .offset = segment.p_offset,
        .address = segment.p_vaddr,
        .size = segment.p_filesz < ELF_SIGNATURE_LIMIT ? segment.p_filesz : ELF_SIGNATURE_LIMIT,
    };
    return elf_file_bytes(elf, signature->offset, signature->size) != NULL;
}

char *elf_file_build_id(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    if (length > 0)
        return build_id_text(bytes, (size_t)length);
    /* libdw does not look at the program headers of a file that has sections. */
    struct elf_signature signature;
    if (elf_file_signature(elf, &signature) && signature.is_build_id)
        return build_id_text(elf_file_bytes(elf, signature.offset, signature.size), signature.size);
    return must_strdup("");
}
