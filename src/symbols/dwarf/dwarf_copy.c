#include "symbols/dwarf/dwarf_copy.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/io.h"
#include "base/text.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/section_reader.h"

/* The last is at the end of the copy, where it can grow. */
static const char *const section_names[] = {
    ".debug_abbrev",   ".debug_addr", ".debug_line",        ".debug_line_str", ".debug_ranges",
    ".debug_rnglists", ".debug_str",  ".debug_str_offsets", ".debug_types",    ".debug_info",
};

enum {
    NAMES_INDEX = 1,
    FIRST_INDEX = 2,
    SECTION_COUNT = FIRST_INDEX + COUNT_OF(section_names),
    UNITS_INDEX = SECTION_COUNT - 1,
    NAME_SIZE = 24,
    GROWTH = 1 << 20,
};

#define DWARF64_ESCAPE UINT32_MAX

/* The start of the copy. It is always ELFCLASS64, since each unit states its address size. */
struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[SECTION_COUNT];
    char names[SECTION_COUNT][NAME_SIZE];
};

struct dwarf_copy {
    struct headers headers; /* in our own byte order */
    char *bytes;
    size_t size, capacity;
    Elf *source, *elf;

    struct stored_section units;
    struct section_reader *reader; /* of those */
    uint64_t unread;
};

bool dwarf_is_compressed(Elf *elf)
{
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; elf_file_next_section(elf, &section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (name && (header.sh_flags & SHF_COMPRESSED || text_starts_with(name, ".zdebug_")))
            return true;
    }
    return false;
}

static enum dwarf_status reserve(struct dwarf_copy *copy, uint64_t more)
{
    if (more <= copy->capacity - copy->size)
        return DWARF_OK;
    if (more > SIZE_MAX - GROWTH - copy->size)
        return DWARF_NO_MEMORY;
    size_t capacity = copy->size + more + GROWTH;
    char *bytes =
        dwarf_memory_allows(capacity - copy->capacity) ? realloc(copy->bytes, capacity) : NULL;
    if (!bytes)
        return DWARF_NO_MEMORY;
    copy->bytes = bytes;
    copy->capacity = capacity;
    return DWARF_OK;
}

static enum dwarf_status append(struct dwarf_copy *copy, struct section_reader *reader,
                                uint64_t size)
{
    enum dwarf_status status = reserve(copy, size);
    if (status != DWARF_OK)
        return status;
    if (!section_reader_read(reader, copy->bytes + copy->size, size))
        return DWARF_DAMAGED;
    copy->size += size;
    return DWARF_OK;
}

static void start_headers(struct headers *headers, Elf *source)
{
    GElf_Ehdr original = {0};
    gelf_getehdr(source, &original);
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, original.e_ident[EI_DATA],
                    EV_CURRENT},
        .e_type = original.e_type,
        .e_machine = original.e_machine,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shoff = offsetof(struct headers, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = NAMES_INDEX,
    };
    headers->sections[NAMES_INDEX] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                                  .sh_offset = offsetof(struct headers, names),
                                                  .sh_size = sizeof headers->names};
    for (unsigned i = FIRST_INDEX; i < SECTION_COUNT; i++) {
        const char *name = section_names[i - FIRST_INDEX];
        memcpy(headers->names[i], name, strlen(name) + 1);
        headers->sections[i] = (Elf64_Shdr){.sh_name = i * NAME_SIZE, .sh_type = SHT_PROGBITS};
    }
}

/* Lays the sections out one after another, so that a lack of room is found before any work. */
static enum dwarf_status lay_out_sections(struct dwarf_copy *copy, Elf *source,
                                          struct stored_section *sections)
{
    uint64_t offset = sizeof copy->headers;
    for (size_t i = FIRST_INDEX; i < SECTION_COUNT; i++) {
        sections[i] = stored_section_find(source, section_names[i - FIRST_INDEX]);
        if (sections[i].compression == COMPRESSION_UNKNOWN)
            return DWARF_UNKNOWN_COMPRESSION;
        copy->headers.sections[i].sh_offset = offset;
        copy->headers.sections[i].sh_size = sections[i].size;
        if (!stored_section_is_plausible(&sections[i]) ||
            __builtin_add_overflow(offset, sections[i].size, &offset))
            return DWARF_DAMAGED;
    }
    return DWARF_OK;
}

static void rewind_units(struct dwarf_copy *copy)
{
    section_reader_close(copy->reader);
    copy->reader = section_reader_open(&copy->units);
    copy->unread = copy->units.size;
}

enum dwarf_status dwarf_copy_open(Elf *source, struct dwarf_copy **result)
{
    struct dwarf_copy *copy = *result = must_calloc(1, sizeof *copy);
    struct stored_section sections[SECTION_COUNT] = {0};
    copy->source = source;
    start_headers(&copy->headers, source);
    enum dwarf_status status = lay_out_sections(copy, source, sections);
    if (status == DWARF_OK)
        status = reserve(copy, copy->headers.sections[UNITS_INDEX].sh_offset);
    copy->size = sizeof copy->headers;
    for (size_t i = FIRST_INDEX; i < UNITS_INDEX && status == DWARF_OK; i++) {
        struct section_reader *reader = section_reader_open(&sections[i]);
        status = append(copy, reader, sections[i].size);
        section_reader_close(reader);
    }
    copy->units = sections[UNITS_INDEX];
    rewind_units(copy);
    return status;
}

void dwarf_copy_close(struct dwarf_copy *copy)
{
    if (!copy)
        return;
    elf_end(copy->elf);
    section_reader_close(copy->reader);
    free(copy->bytes);
    free(copy);
}

/* libelf allows no change to the bytes of a file that is open. */
static void drop_units(struct dwarf_copy *copy)
{
    elf_end(copy->elf);
    copy->elf = NULL;
    copy->size = copy->headers.sections[UNITS_INDEX].sh_offset;
}

static enum dwarf_status append_units(struct dwarf_copy *copy, uint64_t size)
{
    if (size > copy->unread)
        return DWARF_DAMAGED;
    copy->unread -= size;
    return append(copy, copy->reader, size);
}

static enum dwarf_status append_length(struct dwarf_copy *copy, size_t size, uint64_t *length)
{
    enum dwarf_status status = append_units(copy, size);
    if (status == DWARF_OK)
        *length =
            elf_file_number(copy->source, (unsigned char *)copy->bytes + copy->size - size, size);
    return status;
}

/* A unit starts with its length: four bytes, or the escape value and eight. */
static enum dwarf_status append_unit(struct dwarf_copy *copy)
{
    uint64_t length = 0;
    enum dwarf_status status = append_length(copy, sizeof(uint32_t), &length);
    if (length == DWARF64_ESCAPE)
        status = append_length(copy, sizeof(uint64_t), &length);
    return status == DWARF_OK ? append_units(copy, length) : status;
}

static void store(struct dwarf_copy *copy, Elf_Type type, size_t offset, size_t size)
{
    Elf_Data from = {.d_buf = (char *)&copy->headers + offset,
                     .d_type = type,
                     .d_size = size,
                     .d_version = EV_CURRENT};
    Elf_Data to = {.d_buf = copy->bytes + offset, .d_size = size, .d_version = EV_CURRENT};
    elf64_xlatetof(&to, &from, copy->headers.file.e_ident[EI_DATA]);
}

static void store_headers(struct dwarf_copy *copy)
{
    store(copy, ELF_T_EHDR, offsetof(struct headers, file), sizeof copy->headers.file);
    store(copy, ELF_T_SHDR, offsetof(struct headers, sections), sizeof copy->headers.sections);
    store(copy, ELF_T_BYTE, offsetof(struct headers, names), sizeof copy->headers.names);
}

static enum dwarf_status open_elf(struct dwarf_copy *copy, Elf **elf)
{
    Elf64_Shdr *units = &copy->headers.sections[UNITS_INDEX];
    units->sh_size = copy->size - units->sh_offset;
    store_headers(copy);
    *elf = copy->elf = elf_memory(copy->bytes, copy->size);
    return *elf ? DWARF_OK : DWARF_NO_MEMORY;
}

enum dwarf_status dwarf_copy_load_next(struct dwarf_copy *copy, size_t size, Elf **elf)
{
    drop_units(copy);
    enum dwarf_status status = DWARF_OK;
    for (size_t end = copy->size + size; status == DWARF_OK && copy->unread && copy->size < end;)
        status = append_unit(copy);
    return status == DWARF_OK ? open_elf(copy, elf) : status;
}

enum dwarf_status dwarf_copy_load_all(struct dwarf_copy *copy, Elf **elf)
{
    drop_units(copy);
    rewind_units(copy);
    enum dwarf_status status = append_units(copy, copy->unread);
    return status == DWARF_OK ? open_elf(copy, elf) : status;
}

uint64_t dwarf_copy_size(Elf *source)
{
    struct dwarf_copy copy = {0};
    struct stored_section sections[SECTION_COUNT] = {0};
    if (lay_out_sections(&copy, source, sections) != DWARF_OK)
        return 0;
    return copy.headers.sections[UNITS_INDEX].sh_offset + sections[UNITS_INDEX].size;
}

static bool write_section(const struct stored_section *section, char *scratch, int fd)
{
    struct section_reader *reader = section_reader_open(section);
    bool written = true;
    for (uint64_t left = section->size, step; left && written; left -= step) {
        step = left < GROWTH ? left : GROWTH;
        written = section_reader_read(reader, scratch, step) && write_fully(fd, scratch, step);
    }
    section_reader_close(reader);
    return written;
}

bool dwarf_copy_write(Elf *source, int fd)
{
    struct dwarf_copy copy = {.bytes = must_malloc(GROWTH)};
    struct stored_section sections[SECTION_COUNT] = {0};
    start_headers(&copy.headers, source);
    bool written = lay_out_sections(&copy, source, sections) == DWARF_OK;
    store_headers(&copy);
    written = written && write_fully(fd, copy.bytes, sizeof copy.headers);
    for (size_t i = FIRST_INDEX; i < SECTION_COUNT && written; i++)
        written = write_section(&sections[i], copy.bytes, fd);
    free(copy.bytes);
    return written;
}
