/* Rebuilds an ELF file that is deleted or unreadable from a process's memory. */
#ifndef WALLPROF_SYMBOLS_SPACE_ELF_FROM_MEMORY_H
#define WALLPROF_SYMBOLS_SPACE_ELF_FROM_MEMORY_H

#include <libelf.h>

#include "target/maps.h"

/* `code` is an executable one of `maps`, and the ELF file begins at `offset` in what it maps. The
 * result has the file's program headers and notes, and sections for its unwind tables and dynamic
 * symbols; all else reads as zeros. The vDSO is copied whole. NULL if no ELF file is mapped there.
 * End it with elf_file_close(). */
Elf *elf_from_memory(pid_t tid, const struct maps *maps, const struct mapping *code,
                     uint64_t offset);

#endif
