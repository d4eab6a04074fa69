/* A stub of an executable or library: an ELF file with its unwind tables and function starts.
 *
 * gdb gets these in place of the real files. So it never reads debug info, which it would do while
 * the target is paused, and it unwinds deleted files and those of other mount namespaces too. */
#ifndef WALLPROF_GDB_STUB_ELF_H
#define WALLPROF_GDB_STUB_ELF_H

#include "base/error.h"
#include "symbols/space/image.h"

/* Returns the descriptor of a file in memory, or -1. */
int stub_elf_create(const struct image *image, struct error *error);

#endif
