/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#ifndef WALLPROF_SYMBOLS_ELF_GO_TABLE_H
#define WALLPROF_SYMBOLS_ELF_GO_TABLE_H

#include "symbols/elf/symtab.h"

/* As in the file. Offsets count from the start of this. */
struct go_header {
    uint32_t magic;
    uint8_t padding[2], instruction_size, pointer_size;
    uint64_t function_count, file_count, text_start;
    uint64_t names, units, files, value_tables, functions;
};

/* Owns nothing. {0} has no functions. */
struct go_table {
    const unsigned char *bytes;
    uint64_t size;
    struct go_header header;
};

/* The table of a 64-bit program from Go 1.18 or later; else {0}. Accepts NULL. */
struct go_table go_table_read(Elf *elf);

/* Adds the functions of that table. */
void go_table_add(struct symtab *symbols, Elf *elf);

/* What the table says of one instruction. */
struct go_frame {
    const char *function;
    int64_t size;        /* how far the stack pointer has moved down since the function's start */
    bool switches_stack; /* the function also moves it in ways that `size` does not count */
};

/* False if the address is not in Go's code. */
bool go_table_frame(const struct go_table *table, uint64_t address, struct go_frame *frame);

#endif
