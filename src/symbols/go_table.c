#include "symbols/go_table.h"

#include <string.h>

#include "base/alloc.h"
#include "symbols/elf_file.h"

#define MAGIC_GO_1_18 UINT32_C(0xfffffff0)
#define MAGIC_GO_1_20 UINT32_C(0xfffffff1)

/* Offsets count from the start of this. */
struct go_header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text_start;
    uint64_t names, units, files, value_tables, functions;
};

/* One for each function, and one for the end of the last. */
struct go_entry {
    uint32_t start;  /* from `text_start` */
    uint32_t record; /* from `functions` */
};

struct go_record {
    uint32_t start;
    uint32_t name; /* from `names` */
};

struct go_table {
    const unsigned char *bytes;
    uint64_t size;
    struct go_header header;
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

static const char *name_of(const struct go_table *table, const struct go_entry *entry)
{
    struct go_record record;
    if (!read_at(table, table->header.functions + entry->record, &record, sizeof record))
        return NULL;
    uint64_t at = table->header.names + record.name;
    bool ends = at < table->size && memchr(table->bytes + at, 0, table->size - at);
    return ends ? (const char *)table->bytes + at : NULL;
}

/* Not every header says. Go's code then starts .text only if it also fills it, with no C there. */
static uint64_t find_text_start(const struct go_table *table, Elf *elf)
{
    if (table->header.text_start)
        return table->header.text_start;
    GElf_Shdr text;
    struct go_entry end;
    bool fills = elf_file_section(elf, ".text", &text) &&
                 read_entry(table, table->header.function_count, &end) &&
                 text.sh_size - end.start < 64;
    return fills ? text.sh_addr : 0;
}

void go_table_add(struct symtab *symbols, Elf *elf)
{
    GElf_Shdr section;
    if (!elf_file_section(elf, ".gopclntab", &section) &&
        !elf_file_section(elf, ".data.rel.ro.gopclntab", &section))
        return;
    struct go_table table = {.bytes = elf_file_bytes(elf, section.sh_offset, section.sh_size),
                             .size = section.sh_size};
    const struct go_header *header = &table.header;
    if (!table.bytes || !read_at(&table, 0, &table.header, sizeof table.header) ||
        (header->magic != MAGIC_GO_1_18 && header->magic != MAGIC_GO_1_20) ||
        header->pointer_size != sizeof(uint64_t))
        return;

    uint64_t text_start = find_text_start(&table, elf);
    struct go_entry entry, next;
    for (uint64_t i = 0; text_start && i < header->function_count &&
                         read_entry(&table, i, &entry) && read_entry(&table, i + 1, &next);
         i++) {
        struct symbol symbol = {.start = text_start + entry.start,
                                .name = name_of(&table, &entry),
                                .size = next.start - entry.start,
                                .binding = STB_GLOBAL};
        if (symbol.name && next.start > entry.start)
            ARRAY_PUSH(symbols->symbols, symbols->count, symbols->capacity, symbol);
    }
}
