/* The rings of all CPUs, merged by a heap into one stream in order of time. */
#ifndef WALLPROF_ENGINE_TRACE_STREAM_H
#define WALLPROF_ENGINE_TRACE_STREAM_H

#include "base/error.h"
#include "engine/trace/perf_record.h"

struct cpu_ring {
    struct ring ring;
    enum channel channel;
    int cpu;
    int64_t next_time; /* of its next record, while it is in the heap */
};

struct stream {
    struct cpu_ring *rings; /* CHANNEL_COUNT for each CPU that is online, in order of channel */
    size_t ring_count;
    int ready_fd; /* readable when a ring is filling up */
    const struct tracepoints *points;

    struct cpu_ring **heap;
    size_t heap_count;
    int64_t horizon;
    void *spare;
};

/* Makes the rings as large as the limit on locked memory allows. `points` is NULL if they are not
 * in use. Close the stream even if this fails. */
bool stream_open(struct stream *stream, const struct tracepoints *points, struct error *error);
void stream_close(struct stream *stream);

void stream_pause(const struct stream *stream, enum channel channel, bool paused);
/* Throws away what has come so far. */
void stream_skip(struct stream *stream);

/* Begins a pass over what has come so far. Returns the horizon: the pass gives the whole timeline
 * up to that time, and nothing later. */
int64_t stream_begin(struct stream *stream);
/* The record is valid until the next call. */
bool stream_next(struct stream *stream, struct perf_record *record);
/* Returns false if the timeline has overflowed. All that came after the horizon is then thrown
 * away, and the number of its records added to `lost`. */
bool stream_end(struct stream *stream, uint64_t *lost);

#endif
