/* Code that has no symbol, known by its instructions: x86 and aarch64. Both accept NULL. */
#ifndef WALLPROF_SYMBOLS_ELF_STUBS_H
#define WALLPROF_SYMBOLS_ELF_STUBS_H

#include "symbols/elf/symtab.h"

/* If the address is in a PLT stub: the symbol of the function that it leads to. Else NULL. */
const char *stub_plt_target(Elf *elf, const struct symtab *symbols, uint64_t address);

/* Whether the code at the address returns from a signal handler. */
bool stub_is_signal_return(Elf *elf, uint64_t address);

#endif
