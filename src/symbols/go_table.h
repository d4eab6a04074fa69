/* The table of functions that Go's runtime needs, and that stripping therefore leaves. */
#ifndef WALLPROF_SYMBOLS_GO_TABLE_H
#define WALLPROF_SYMBOLS_GO_TABLE_H

#include "symbols/symtab.h"

/* Adds the functions of a 64-bit program from Go 1.18 or later. Accepts NULL. */
void go_table_add(struct symtab *symbols, Elf *elf);

#endif
