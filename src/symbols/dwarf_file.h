/* A file's DWARF, read one unit after another so that little of it is in memory at a time.
 *
 * Left to itself, libdw inflates every section at once and keeps each line table that it has
 * read: gigabytes for a large C++ daemon. */
#ifndef WALLPROF_SYMBOLS_DWARF_FILE_H
#define WALLPROF_SYMBOLS_DWARF_FILE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

struct dwarf_file;

/* The size of the file's .debug_info once inflated; 0 if it has none. Accepts NULL. */
uint64_t dwarf_file_size(Elf *elf);

/* `shared` is the file that dwz moved common parts to, or NULL. Until the result is closed, nothing
 * else may use the debug sections of either. NULL if the DWARF cannot be read. */
struct dwarf_file *dwarf_file_open(Elf *elf, Elf *shared);
/* Accepts NULL. */
void dwarf_file_close(struct dwarf_file *file);

/* Gives the next unit's root, and ends the life of all that came from earlier ones. */
bool dwarf_file_next_unit(struct dwarf_file *file, Dwarf_Die *unit);

/* Gives the entry that an attribute of `from` refers to, in whatever unit. `to` may be `from`.
 * libdw's own ways to do so, such as dwarf_attr_integrate(), must not be used. */
bool dwarf_file_follow(struct dwarf_file *file, Dwarf_Die *from, unsigned attribute, Dwarf_Die *to);

#endif
