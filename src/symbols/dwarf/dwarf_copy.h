/* An ELF file in memory with a decompressed copy of the debug sections that naming reads. Its
 * .debug_info, which is most of a file's DWARF, holds only some of the units at a time. */
#ifndef WALLPROF_SYMBOLS_DWARF_DWARF_COPY_H
#define WALLPROF_SYMBOLS_DWARF_DWARF_COPY_H

#include <libelf.h>

#include "symbols/dwarf/dwarf_status.h"

struct dwarf_copy;

/* Whether libdw would decompress sections of this file: it does all of them whole, and keeps them.
 */
bool dwarf_is_compressed(Elf *elf);

/* `source` must outlive the result, which is to be closed on failure too. */
enum dwarf_status dwarf_copy_open(Elf *source, struct dwarf_copy **result);
/* Accepts NULL. */
void dwarf_copy_close(struct dwarf_copy *copy);

/* Each of these two closes the Elf that was returned before, and on success returns another. */

/* The units after the last ones: as many as make up `size` bytes, or all that are left. */
enum dwarf_status dwarf_copy_load_next(struct dwarf_copy *copy, size_t size, Elf **elf);
/* Every unit, each at its true offset. */
enum dwarf_status dwarf_copy_load_all(struct dwarf_copy *copy, Elf **elf);

/* The size of a copy with every unit; 0 if none can be made. */
uint64_t dwarf_copy_size(Elf *source);
/* Writes such a copy, with little memory. False if a section is damaged, or a write fails and sets
 * errno. */
bool dwarf_copy_write(Elf *source, int fd);

#endif
