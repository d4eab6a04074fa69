/* A file's DWARF, read one unit after another so that little of it is in memory at a time.
 *
 * Left to itself, libdw decompresses every section at once and keeps each line table that it has
 * read: gigabytes for a large C++ daemon. */
#ifndef WALLPROF_SYMBOLS_DWARF_DWARF_FILE_H
#define WALLPROF_SYMBOLS_DWARF_DWARF_FILE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "symbols/dwarf/dwarf_status.h"

struct dwarf_sources {
    Elf *elf;
    Elf *shared;         /* the file that dwz moved common parts to, or NULL */
    const char *package; /* an absolute path of its .dwp file, or NULL */
    /* What dwarf_copy_write() has made of the first two, to be read in their place; or NULL. */
    Elf *plain, *plain_shared;
};

struct dwarf_file;

/* The size of the file's .debug_info once decompressed; 0 if it has none. Accepts NULL. */
uint64_t dwarf_file_size(Elf *elf);

/* The sources must outlive the result. If they cannot be read, it gives no units. */
struct dwarf_file *dwarf_file_open(const struct dwarf_sources *sources);
/* Returns why anything that was asked for could not be given. */
enum dwarf_status dwarf_file_close(struct dwarf_file *file);

/* Gives the next unit's root, and ends the life of all that came from earlier ones. Only the root's
 * address ranges may be read before dwarf_file_enter_unit(). */
bool dwarf_file_next_unit(struct dwarf_file *file, Dwarf_Die *unit);

/* Loads all that the unit's entries refer to, and gives its root anew. After a failure there are no
 * more units. */
bool dwarf_file_enter_unit(struct dwarf_file *file, Dwarf_Die *unit);

#endif
