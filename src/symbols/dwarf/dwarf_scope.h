/* The scopes around a DWARF entry, and the qualified name that they give it. */
#ifndef WALLPROF_SYMBOLS_DWARF_DWARF_SCOPE_H
#define WALLPROF_SYMBOLS_DWARF_DWARF_SCOPE_H

#include <elfutils/libdw.h>

#include "base/buffer.h"
#include "base/hash.h"

/* Entries do not point to their parents, so these are found from above, and the children of each
 * scope on the way are kept. Starts as {0}, and lasts no longer than a unit. */
struct scopes {
    struct int_map child_lists; /* from a scope to its children */
};

void scopes_free(struct scopes *scopes);

/* Gives the entry that an attribute of `from` refers to. `to` may be `from`. */
bool follow_reference(Dwarf_Die *from, unsigned attribute, Dwarf_Die *to);
/* The value of one of the entry's own attributes; NULL or 0 if it has none. */
const char *attribute_text(Dwarf_Die *entry, unsigned attribute);
Dwarf_Word attribute_number(Dwarf_Die *entry, unsigned name);

/* What the chain from a function's or type's entry back to its declaration says. */
struct declaration {
    Dwarf_Die entry;                 /* the end of the chain, which stands in the right scope */
    Dwarf_Die definition;            /* the last one that is more than a declaration */
    const char *name, *linkage_name; /* or NULL */
};

struct declaration declaration_of(Dwarf_Die *entry);

/* Appends the entry's name as C++ would qualify it. Returns false if it is in no scope. */
bool scopes_append_name(struct scopes *scopes, Dwarf_Die *entry, struct buffer *out);

#endif
