/* MiniDebugInfo: the symbol table that Fedora and RHEL keep, compressed, in stripped files. */
#ifndef WALLPROF_SYMBOLS_ELF_MINIDEBUG_H
#define WALLPROF_SYMBOLS_ELF_MINIDEBUG_H

#include <libelf.h>

/* The ELF file in .gnu_debugdata, or NULL. Accepts NULL. End it with elf_file_close(). */
Elf *minidebug_open(Elf *elf);

#endif
