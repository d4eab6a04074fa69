#include "symbols/elf/symtab.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/sorted.h"
#include "base/text.h"

/* How many entry points may lie inside a function and still let it be found. */
enum {
    NESTING_LIMIT = 8
};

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

static void add_section(struct symtab *table, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Ehdr file;
    /* On ARM, the lowest bit marks Thumb code. */
    uint64_t mode_bit = gelf_getehdr(elf, &file) && file.e_machine == EM_ARM;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym entry;
    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        if (!is_function(elf, &entry))
            continue;
        struct symbol symbol = {
            .start = entry.st_value & ~mode_bit,
            .name = elf_strptr(elf, header->sh_link, entry.st_name),
            .size = entry.st_size < UINT32_MAX ? (uint32_t)entry.st_size : 0,
            .binding = GELF_ST_BIND(entry.st_info),
            .exported = header->sh_type == SHT_DYNSYM,
        };
        if (symbol.name && !is_marker(symbol.name))
            ARRAY_PUSH(table->symbols, table->count, table->capacity, symbol);
    }
}

static bool is_symbol_table(Elf_Scn *section, GElf_Shdr *header)
{
    return gelf_getshdr(section, header) &&
           (header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM);
}

void symtab_add(struct symtab *table, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (is_symbol_table(section, &header))
            add_section(table, elf, section, &header);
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
    size_t a_marks = strspn(a->name, "_"), b_marks = strspn(b->name, "_");
    if (a_marks != b_marks)
        return a_marks < b_marks;
    size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
    return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

static int by_start(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void symtab_sort(struct symtab *table)
{
    if (!table->count)
        return;
    qsort(table->symbols, table->count, sizeof *table->symbols, by_start);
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
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
        if (!is_symbol_table(section, &header))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym entry;
        for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
            if (GELF_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx == SHN_UNDEF ||
                address - entry.st_value >= entry.st_size)
                continue;
            *variable = (struct symbol){.start = entry.st_value,
                                        .name = elf_strptr(elf, header.sh_link, entry.st_name)};
            if (variable->name && *variable->name)
                return true;
        }
    }
    return false;
}
