/* Decompresses a file's DWARF once, into a temporary file, for many later lookups. */
#ifndef WALLPROF_SYMBOLS_DWARF_DWARF_SPOOL_H
#define WALLPROF_SYMBOLS_DWARF_DWARF_SPOOL_H

#include <libelf.h>

/* The copy, for elf_file_close(). Its file is in $TMPDIR or /var/tmp, and has no name there. NULL
 * if `source` is NULL, not compressed or damaged; or if there is no room, which the first time gets
 * a message with `name`. */
Elf *dwarf_spool(Elf *source, const char *name);

#endif
