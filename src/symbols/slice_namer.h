/* Names the slices of an endless recording, in another process than the one that samples. What it
 * has read of a module serves all later slices. */
#ifndef WALLPROF_SYMBOLS_SLICE_NAMER_H
#define WALLPROF_SYMBOLS_SLICE_NAMER_H

#include "symbols/source_packet.h"
#include "symbols/symbolizer.h"

/* Its process has one thread. No call waits for debug info. */
struct slice_namer;

/* A module is forgotten once no slice has had it for `span` microseconds. That is later while
 * a request is open, and for a few large files that are not deleted. It forks, so call it while the
 * process is small. */
NEVER_NULL struct slice_namer *slice_namer_new(const struct symbolizer_options *options,
                                               int64_t span);
/* Also ends any work in the background. */
void slice_namer_free(struct slice_namer *namer);

/* A copy with the names of the symbol tables and of JIT code, and with NAMING_UNFINISHED. It takes
 * the sources from the packet. */
NEVER_NULL struct profile *slice_namer_name(struct slice_namer *namer, const struct profile *slice,
                                            struct packet *packet);

/* Starts to add lines and inlined calls to a join of named slices, in the background. One request
 * can be open at a time, and its profile must last until it is answered. */
void slice_namer_request_detail(struct slice_namer *namer, const struct profile *profile);
/* Readable when slice_namer_take_detail() should be tried again; or -1. */
int slice_namer_fd(const struct slice_namer *namer);
/* The answer to the open request, which the caller frees; or NULL if it is not there yet. It has
 * NAMING_UNFINISHED only if reading failed. A warning is in the notes of each answer that it
 * concerns, and gets one message. */
struct profile *slice_namer_take_detail(struct slice_namer *namer);

#endif
