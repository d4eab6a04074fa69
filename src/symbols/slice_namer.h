/* Names the slices of an endless recording, in another process than the one that samples. What it
 * has read of a module serves all later slices. */
#ifndef WALLPROF_SYMBOLS_SLICE_NAMER_H
#define WALLPROF_SYMBOLS_SLICE_NAMER_H

#include "base/channel.h"
#include "symbols/symbolizer.h"

/* In the sampling process. */

/* Remembers which files the namer has been sent. */
struct source_sender;

NEVER_NULL struct source_sender *source_sender_new(void);
void source_sender_free(struct source_sender *sender);
/* Appends what naming the slice needs, and takes over `sources`. Every packet must reach
 * slice_namer_name(), in order. It is quick, and keeps no pointer to an image. */
void source_sender_pack(struct source_sender *sender, const struct profile *slice,
                        struct symbol_sources *sources, struct packet *packet);

/* In the other process, which has one thread. No call waits for debug info. */

struct slice_namer;

/* A module is forgotten once no slice has had it for `span` microseconds. */
NEVER_NULL struct slice_namer *slice_namer_new(const struct symbolizer_options *options,
                                               int64_t span);
/* Also ends any work in the background. */
void slice_namer_free(struct slice_namer *namer);

/* A copy with the names of the symbol tables and of JIT code. It takes the sources from the packet.
 */
NEVER_NULL struct profile *slice_namer_name(struct slice_namer *namer, const struct profile *slice,
                                            struct packet *packet);

/* Starts to add lines and inlined calls to a join of named slices, in the background. One request
 * can be open at a time, and its profile must last until it is answered. */
void slice_namer_request_detail(struct slice_namer *namer, const struct profile *profile);
/* Readable when slice_namer_take_detail() should be tried again; or -1. */
int slice_namer_fd(const struct slice_namer *namer);
/* The answer to the open request, which the caller frees; or NULL if it is not there yet. Where
 * debug info adds nothing or cannot be read, that is a plain copy. */
struct profile *slice_namer_take_detail(struct slice_namer *namer);

#endif
