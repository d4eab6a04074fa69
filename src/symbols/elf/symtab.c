#include "symbols/elf/symtab.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/sorted.h"
#include "base/text.h"

/* How many entry points may lie inside a function and still let it be found. */
enum {
    NESTING_LIMIT = 8
};

bool symbol_cursor_next(struct symbol_cursor *cursor)
{
    while (!cursor->data || !gelf_getsym(cursor->data, cursor->next++, &cursor->entry)) {
        if (!elf_file_next_section(cursor->elf, &cursor->section, &cursor->header))
            return false;
        bool is_table =
            cursor->header.sh_type == SHT_SYMTAB || cursor->header.sh_type == SHT_DYNSYM;
        cursor->data = is_table ? elf_getdata(cursor->section, NULL) : NULL;
        cursor->next = 0;
    }
    return true;
}

const char *symbol_cursor_name(const struct symbol_cursor *cursor)
{
    const char *name = elf_strptr(cursor->elf, cursor->header.sh_link, cursor->entry.st_name);
    return name ? name : "";
}

static bool is_code_section(Elf *elf, size_t index)
{
    GElf_Shdr header;
    return index < SHN_LORESERVE && gelf_getshdr(elf_getscn(elf, index), &header) &&
           header.sh_flags & SHF_EXECINSTR;
}

static bool is_function(Elf *elf, const GElf_Sym *entry)
{
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS || !entry->st_value)
        return false;
    int type = GELF_ST_TYPE(entry->st_info);
    /* Assembly code often leaves out the type. */
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && is_code_section(elf, entry->st_shndx));
}

/* ARM's mapping symbols, the assembler's labels and annobin's markers name no function. */
static bool is_marker(const char *name)
{
    return !*name || *name == '$' || text_starts_with(name, ".L") ||
           text_starts_with(name, ".annobin");
}

void symtab_add(struct symtab *table, Elf *elf)
{
    GElf_Ehdr file;
    /* On ARM, the lowest bit marks Thumb code. */
    uint64_t mode_bit = elf && gelf_getehdr(elf, &file) && file.e_machine == EM_ARM;
    for (struct symbol_cursor at = {.elf = elf}; symbol_cursor_next(&at);) {
        if (!is_function(elf, &at.entry))
            continue;
        struct symbol symbol = {
            .start = at.entry.st_value & ~mode_bit,
            .name = symbol_cursor_name(&at),
            .size = at.entry.st_size < UINT32_MAX ? (uint32_t)at.entry.st_size : 0,
            .binding = GELF_ST_BIND(at.entry.st_info),
            .exported = at.header.sh_type == SHT_DYNSYM,
        };
        if (!is_marker(symbol.name))
            ARRAY_PUSH(table->symbols, table->count, table->capacity, symbol);
    }
}

/* The name that programmers call is the one to show: `read`, not `__GI___libc_read`. It does not
 * depend on whether a debug file is at hand, where the function is exported. */
static bool reads_better(const struct symbol *a, const struct symbol *b)
{
    if (!a->size != !b->size)
        return a->size;
    if (a->exported != b->exported)
        return a->exported;
    if ((a->binding == STB_LOCAL) != (b->binding == STB_LOCAL))
        return b->binding == STB_LOCAL;
    size_t a_underscores = strspn(a->name, "_"), b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
    return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

static int by_address(const void *left, const void *right)
{
    const uint64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

void sort_by_address(void *items, size_t count, size_t item_size)
{
    if (count)
        qsort(items, count, item_size, by_address);
}

void symtab_sort(struct symtab *table)
{
    if (!table->count)
        return;
    sort_by_address(table->symbols, table->count, sizeof *table->symbols);
    struct symbol *kept = table->symbols;
    for (size_t i = 1; i < table->count; i++) {
        const struct symbol *next = &table->symbols[i];
        if (next->start == kept->start) {
            uint32_t size = next->size > kept->size ? next->size : kept->size;
            if (reads_better(next, kept))
                *kept = *next;
            kept->size = size;
        } else if (next->size || next->start - kept->start >= kept->size) {
            *++kept = *next; /* else it is a label within the function */
        }
    }
    table->count = (size_t)(kept - table->symbols) + 1;
}

void symtab_free(struct symtab *table)
{
    free(table->symbols);
    *table = (struct symtab){0};
}

const struct symbol *symtab_before(const struct symtab *table, uint64_t address)
{
    return sorted_at_or_before(table->symbols, table->count, sizeof *table->symbols, address);
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
    const struct symbol *last = symtab_before(table, address);
    for (ptrdiff_t back = 0; last && back <= last - table->symbols && back < NESTING_LIMIT;
         back++) {
        const struct symbol *symbol = last - back;
        if (address - symbol->start < symbol->size || address == symbol->start)
            return symbol;
    }
    return NULL;
}

bool symtab_scan_variable(Elf *elf, uint64_t address, struct symbol *variable)
{
    for (struct symbol_cursor at = {.elf = elf}; symbol_cursor_next(&at);) {
        if (GELF_ST_TYPE(at.entry.st_info) != STT_OBJECT || at.entry.st_shndx == SHN_UNDEF ||
            address - at.entry.st_value >= at.entry.st_size)
            continue;
        *variable = (struct symbol){.start = at.entry.st_value, .name = symbol_cursor_name(&at)};
        if (*variable->name)
            return true;
    }
    return false;
}
