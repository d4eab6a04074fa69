/* Demangles C++ and Rust symbols. */
#ifndef WALLPROF_BASE_MANGLING_H
#define WALLPROF_BASE_MANGLING_H

#include <stdbool.h>

bool is_mangled(const char *symbol);

enum symbol_origin {
    SYMBOL_FROM_PROGRAM,
    SYMBOL_FROM_TEXT, /* where there can be any number of them, so the limits are tighter */
};

/* The demangled name, which the caller frees; NULL if the symbol is not mangled, or if it is or
 * would grow absurdly long. */
char *mangling_demangle(const char *symbol, enum symbol_origin origin);

#endif
