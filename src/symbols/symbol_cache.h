/* The locations of one module's addresses, or of one process's that are in no module. */
#ifndef WALLPROF_SYMBOLS_SYMBOL_CACHE_H
#define WALLPROF_SYMBOLS_SYMBOL_CACHE_H

#include "profile/string_table.h"
#include "symbols/resolver.h"

/* Starts as {0} but for the resolver, which is unused for a process. */
struct symbol_cache {
    struct resolver resolver;
    struct location *locations;
    size_t count, capacity;
    size_t described;       /* the locations from here on are new */
    struct int_map indexes; /* from an address to the index of its location, plus 1 */

    /* Only if the resolver is long-lived. */
    struct string_table texts; /* holds those of the locations, since many share them */
    struct int_map variables;  /* from an address to the id of its name, plus 1 */
    size_t call_count;         /* of all locations */
};

void symbol_cache_free(struct symbol_cache *cache);

/* Adds an empty location, unless the address has one. */
void symbol_cache_add(struct symbol_cache *cache, uint64_t address);
/* Sorts the new locations for the caller to describe, and returns their number. They are the last.
 */
size_t symbol_cache_sort_new(struct symbol_cache *cache);
/* Has the resolver describe the new locations. */
void symbol_cache_describe(struct symbol_cache *cache);
/* The address must have been added. */
const struct location *symbol_cache_find(const struct symbol_cache *cache, uint64_t address);

/* As resolver_name_variable(). */
char *symbol_cache_name_variable(struct symbol_cache *cache, uint64_t address);

/* For a long-lived one, between profiles: forgets every address if they take too much memory. */
void symbol_cache_trim(struct symbol_cache *cache);

#endif
