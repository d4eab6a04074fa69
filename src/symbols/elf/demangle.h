/* From a linker's name for a function to a programmer's. */
#ifndef WALLPROF_SYMBOLS_ELF_DEMANGLE_H
#define WALLPROF_SYMBOLS_ELF_DEMANGLE_H

/* C++ names get their parameter lists, and Rust names lose their hashes. Symbol versions and the
 * suffixes of a compiler's clones (.cold, .isra.0) are dropped, so that a function's parts merge.
 * The caller frees the result. */
char *demangle(const char *symbol);

#endif
