/* The functions that ELF symbol tables list, sorted by address. */
#ifndef WALLPROF_SYMBOLS_ELF_SYMTAB_H
#define WALLPROF_SYMBOLS_ELF_SYMTAB_H

#include "symbols/elf/elf_file.h"

struct symbol {
    uint64_t start;   /* as the ELF file counts addresses */
    const char *name; /* mangled; it lives in the Elf that it came from */
    uint32_t size;    /* 0 if the file does not say, as for some assembly code */
    uint8_t binding;  /* STB_* */
    bool exported;    /* it is from .dynsym */
};

/* A cursor over a file's .symtab and .dynsym. Starts as {elf}, which may be NULL. */
struct symbol_cursor {
    Elf *elf;
    Elf_Scn *section;
    GElf_Shdr header; /* of that section */
    Elf_Data *data;
    int next;
    GElf_Sym entry;
};

/* Steps to the next entry. */
bool symbol_cursor_next(struct symbol_cursor *cursor);
/* The entry's name; "" if it has none. */
const char *symbol_cursor_name(const struct symbol_cursor *cursor);

/* Starts as {0}. Sort it after adding, and before searching. */
struct symtab {
    struct symbol *symbols;
    size_t count, capacity;
};

/* Adds the functions of the file's .symtab and .dynsym. Accepts NULL. */
void symtab_add(struct symtab *table, Elf *elf);
/* Sorts by address, and keeps of each function's aliases the one that reads best. */
void symtab_sort(struct symtab *table);
void symtab_free(struct symtab *table);

/* The function that holds the address, or NULL. One without a size holds just its first byte. */
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);
/* The last one that starts at or before the address, which may lie beyond its end; or NULL. */
const struct symbol *symtab_before(const struct symtab *table, uint64_t address);

/* Finds the variable that holds an address, by a scan of the file's symbols. Accepts NULL. */
bool symtab_scan_variable(Elf *elf, uint64_t address, struct symbol *variable);

/* Sorts any items that begin with an address, for sorted_at_or_before(). */
void sort_by_address(void *items, size_t count, size_t item_size);

#endif
