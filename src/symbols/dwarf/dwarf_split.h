/* DWARF from -gsplit-dwarf, whose entries are in .dwo files, or in one .dwp package of those. */
#ifndef WALLPROF_SYMBOLS_DWARF_DWARF_SPLIT_H
#define WALLPROF_SYMBOLS_DWARF_DWARF_SPLIT_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/* libdw cannot be given a package: it looks for FILE.dwp beside the file that it has open. So the
 * two are put side by side in a temporary folder. Starts as {0}. */
struct dwarf_package {
    char *folder;
    int fd;
    Elf *elf; /* the file to give libdw */
};

/* Writes a copy of `skeletons` beside a link to the package. On failure
 * the result needs no closing. */
bool dwarf_package_open(struct dwarf_package *package, Elf *skeletons, const char *package_path);
void dwarf_package_close(struct dwarf_package *package);

/* If the unit is a skeleton, replaces it with the split unit. False if that cannot be had. */
bool dwarf_split_enter(Dwarf_Die *unit, const struct dwarf_package *package);

#endif
