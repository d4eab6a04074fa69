/* Gives names to a profile's addresses, once the target is no longer waiting. */
#ifndef WALLPROF_SYMBOLS_SYMBOLIZER_H
#define WALLPROF_SYMBOLS_SYMBOLIZER_H

#include "symbols/symbol_sources.h"

struct symbolizer_options {
    const char *debug_dir; /* searched first; or NULL. It must outlive the symbolizer */
    bool symbols_only;     /* quick and small: no DWARF, so no inline frames and no lines */
    bool quiet;            /* no message while large debug info is read */
};

/* Keeps what it has loaded and looked up, so that naming the next profile of a recording is cheap.
 * One thread at a time may use it, and that need not be the sampling thread. Unless `symbols_only`
 * is set it forks, and so needs a program with no other thread. */
struct symbolizer;

struct symbolizer *symbolizer_new(const struct symbolizer_options *options);
/* Accepts NULL. */
void symbolizer_close(struct symbolizer *symbolizer);

/* Returns a copy in which each frame that has an address has the best name known, with frames for
 * the calls inlined there. A frame keeps the name that it has unless a better source is found.
 * The copy has NAMING_UNFINISHED if the reading of some debug info failed. Takes over `sources`,
 * which were taken for the profile as it is now. */
struct profile *symbolizer_name(struct symbolizer *symbolizer, const struct profile *profile,
                                struct symbol_sources *sources);

/* The same with a symbolizer of its own. */
struct profile *symbolize(const struct symbolizer_options *options, const struct profile *profile,
                          struct symbol_sources *sources);

#endif
