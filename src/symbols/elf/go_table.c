#include "symbols/elf/go_table.h"

#include <string.h>

#include "base/alloc.h"
#include "symbols/elf/elf_file.h"

#define MAGIC_GO_1_18 UINT32_C(0xfffffff0)
#define MAGIC_GO_1_20 UINT32_C(0xfffffff1)

enum {
    WORD = sizeof(uint64_t),
    /* In the runtime's `moduledata`, which begins with a pointer to the table. */
    MODULE_END_OF_CODE = 21 * WORD,
    MODULE_TEXT_START = 22 * WORD,
    /* In a function's record. */
    FLAGS_GO_1_18 = 37,
    FLAGS_GO_1_20 = 41,
    FLAG_WRITES_SP = 2,
};

/* One for each function, and one for the end of the last. */
struct go_entry {
    uint32_t start;  /* from `text_start` */
    uint32_t record; /* from `functions` */
};

struct go_record {
    uint32_t start;
    uint32_t name; /* from `names` */
    uint32_t argument_size, defer_return;
    uint32_t frame_sizes; /* from `value_tables` */
};

static bool read_at(const struct go_table *table, uint64_t offset, void *out, size_t size)
{
    if (offset > table->size || size > table->size - offset)
        return false;
    memcpy(out, table->bytes + offset, size);
    return true;
}

static bool read_entry(const struct go_table *table, uint64_t index, struct go_entry *entry)
{
    return read_at(table, table->header.functions + index * sizeof *entry, entry, sizeof *entry);
}

static bool read_record(const struct go_table *table, const struct go_entry *entry,
                        struct go_record *record)
{
    return read_at(table, table->header.functions + entry->record, record, sizeof *record);
}

static const char *name_of(const struct go_table *table, const struct go_record *record)
{
    uint64_t at = table->header.names + record->name;
    bool ends = at < table->size && memchr(table->bytes + at, 0, table->size - at);
    return ends ? (const char *)table->bytes + at : NULL;
}

/* The pointer at an address, or 0. Some linkers leave it to a relocation. */
static uint64_t pointer_at(Elf *elf, uint64_t address)
{
    size_t length = 0;
    const unsigned char *bytes = elf_file_memory(elf, address, &length);
    if (!bytes || length < WORD)
        return 0;
    uint64_t pointer = elf_file_number(elf, bytes, WORD);
    if (pointer)
        return pointer;
    Elf_Scn *section = elf_file_section(elf, ".rela.dyn", NULL);
    Elf_Data *data = elf_getdata(section ? section : elf_file_section(elf, ".rela", NULL), NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == address && GELF_R_SYM(relocation.r_info) == STN_UNDEF)
            return (uint64_t)relocation.r_addend;
    return 0;
}

/* Since Go 1.26 only `moduledata` has it. Its layout is not promised, so it must agree with the
 * table on where the code ends. */
static uint64_t find_text_start(const struct go_table *table, Elf *elf, uint64_t table_address)
{
    GElf_Shdr module;
    if (!elf_file_section(elf, ".go.module", &module))
        return pointer_at(elf, table_address + offsetof(struct go_header, text_start));
    struct go_entry end;
    uint64_t start = pointer_at(elf, module.sh_addr + MODULE_TEXT_START);
    bool agrees = pointer_at(elf, module.sh_addr) == table_address &&
                  read_entry(table, table->header.function_count, &end) &&
                  pointer_at(elf, module.sh_addr + MODULE_END_OF_CODE) == start + end.start;
    return agrees ? start : 0;
}

/* The table at this offset in a section, or {0}. */
static struct go_table table_at(Elf *elf, const GElf_Shdr *section, uint64_t offset)
{
    struct go_table table = {.size = section->sh_size - offset};
    table.bytes = elf_file_bytes(elf, section->sh_offset + offset, table.size);
    struct go_header *header = &table.header;
    if (!table.bytes || !read_at(&table, 0, header, sizeof *header) ||
        (header->magic != MAGIC_GO_1_18 && header->magic != MAGIC_GO_1_20) || header->padding[0] ||
        header->padding[1] || header->pointer_size != WORD)
        return (struct go_table){0};
    header->text_start = find_text_start(&table, elf, section->sh_addr + offset);
    GElf_Phdr code;
    bool is_code = elf_file_segment_at(elf, header->text_start, &code) && (code.p_flags & PF_X);
    return header->text_start && is_code ? table : (struct go_table){0};
}

struct go_table go_table_read(Elf *elf)
{
    GElf_Shdr section;
    if (elf_file_section(elf, ".gopclntab", &section) ||
        elf_file_section(elf, ".data.rel.ro.gopclntab", &section))
        return table_at(elf, &section, 0);
    /* Before Go 1.26, a C linker merges a position-independent program's table with other data. */
    struct go_table table = {0};
    if (elf_file_section(elf, ".go.buildinfo", NULL) &&
        elf_file_section(elf, ".data.rel.ro", &section) &&
        elf_file_bytes(elf, section.sh_offset, section.sh_size))
        for (uint64_t offset = 0; !table.bytes && offset < section.sh_size; offset += WORD)
            table = table_at(elf, &section, offset);
    return table;
}

void go_table_add(struct symtab *symbols, Elf *elf)
{
    struct go_table table = go_table_read(elf);
    struct go_entry entry, next;
    struct go_record record;
    for (uint64_t i = 0; i < table.header.function_count && read_entry(&table, i, &entry) &&
                         read_entry(&table, i + 1, &next) && read_record(&table, &entry, &record);
         i++) {
        struct symbol symbol = {.start = table.header.text_start + entry.start,
                                .name = name_of(&table, &record),
                                .size = next.start - entry.start,
                                .binding = STB_GLOBAL};
        if (symbol.name && next.start > entry.start)
            ARRAY_PUSH(symbols->symbols, symbols->count, symbols->capacity, symbol);
    }
}

static bool find_entry(const struct go_table *table, uint64_t offset, struct go_entry *entry)
{
    for (uint64_t low = 0, high = table->header.function_count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        struct go_entry next;
        if (!read_entry(table, middle, entry) || !read_entry(table, middle + 1, &next))
            return false;
        if (offset < entry->start)
            high = middle;
        else if (offset >= next.start)
            low = middle + 1;
        else
            return true;
    }
    return false;
}

static bool read_varint(const struct go_table *table, uint64_t *at, uint32_t *value)
{
    *value = 0;
    uint8_t byte;
    for (unsigned shift = 0; shift < 32 && read_at(table, (*at)++, &byte, 1); shift += 7) {
        *value |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* A value table is a list of pairs: a change of the value, zigzag-coded, and the number of
 * instructions for which it then holds. The value starts as -1, and a change of 0 ends the list. */
static bool find_value(const struct go_table *table, uint32_t list, uint64_t offset, int64_t *value)
{
    uint64_t at = table->header.value_tables + list, end = 0;
    uint32_t change, length;
    *value = -1;
    while (list && read_varint(table, &at, &change) && change && read_varint(table, &at, &length)) {
        *value += change & 1 ? ~(int64_t)(change >> 1) : change >> 1;
        end += (uint64_t)length * table->header.instruction_size;
        if (offset < end)
            return true;
    }
    return false;
}

bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame)
{
    const struct go_header *header = &table->header;
    uint64_t offset = address - header->text_start;
    uint64_t flags_offset = header->magic == MAGIC_GO_1_18 ? FLAGS_GO_1_18 : FLAGS_GO_1_20;
    struct go_entry entry;
    struct go_record record;
    uint8_t flags;
    if (!find_entry(table, offset, &entry) || !read_record(table, &entry, &record) ||
        !read_at(table, header->functions + entry.record + flags_offset, &flags, 1))
        return false;
    frame->function = name_of(table, &record);
    frame->switches_stack = flags & FLAG_WRITES_SP;
    return frame->function &&
           find_value(table, record.frame_sizes, offset - entry.start, &frame->size) &&
           frame->size >= 0;
}
