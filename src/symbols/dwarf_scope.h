/* The scopes around a DWARF entry, and the qualified name that they give it. */
#ifndef WALLPROF_SYMBOLS_DWARF_SCOPE_H
#define WALLPROF_SYMBOLS_DWARF_SCOPE_H

#include "base/buffer.h"
#include "base/hash.h"
#include "symbols/dwarf_file.h"

/* Entries do not point to their parents, so these are found from above, and the children of each
 * scope on the way are kept. Starts with `file` alone, and lasts no longer than a unit. */
struct scopes {
    struct dwarf_file *file;
    struct int_map families; /* from a scope to its children */
};

void scopes_free(struct scopes *scopes);

/* What the chain from a function's or type's entry back to its declaration says. */
struct declaration {
    Dwarf_Die entry;                 /* the end of the chain, which stands in the right scope */
    Dwarf_Die definition;            /* the last one that is no mere declaration */
    const char *name, *linkage_name; /* or NULL */
};

struct declaration scopes_declaration(struct scopes *scopes, Dwarf_Die *entry);

/* Appends the entry's name as C++ would qualify it. Returns false if it is in no scope. */
bool scopes_append_name(struct scopes *scopes, Dwarf_Die *entry, struct buffer *out);

#endif
