/* What is known of one code address. */
#ifndef WALLPROF_SYMBOLS_DWARF_LOCATION_H
#define WALLPROF_SYMBOLS_DWARF_LOCATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A function, and the position in its source. Either string may be NULL. */
struct call {
    char *name;
    char *file;
    uint32_t line;
};

/* Starts with the address alone. */
struct location {
    uint64_t address;
    struct call *calls; /* the real function, then those inlined into it, outermost first */
    size_t call_count, call_capacity;
    bool unnamed;    /* the function's name is made from an address */
    bool split_part; /* the compiler split this code off its function, which calls it */
};

/* The real function's call, added if there is none yet. */
struct call *location_function(struct location *location);
/* Replaces the real function's name, and takes over `name`. */
void location_set_name(struct location *location, char *name);
void location_free(struct location *location);

/* In sorted locations: the index of the first one at or after the address, or `count`. */
size_t locations_from(const struct location *locations, size_t count, uint64_t address);

#endif
