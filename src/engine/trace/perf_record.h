/* perf's records, decoded. */
#ifndef WALLPROF_ENGINE_TRACE_PERF_RECORD_H
#define WALLPROF_ENGINE_TRACE_PERF_RECORD_H

#include "collect/perf/ring.h"
#include "collect/perf/user_stack.h"
#include "engine/trace/tracepoints.h"
#include "profile/profile.h"

/* The two layouts of a sample. */
#define SAMPLE_PLAIN (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW)
#define SAMPLE_WITH_STACK                                                                          \
    (SAMPLE_PLAIN | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Each CPU has a ring for each. */
enum channel {
    CHANNEL_TIMELINE, /* plain samples, and all that is not a sample */
    CHANNEL_SWITCHES, /* the stacks of switches and wake-ups; paused to sample them */
    CHANNEL_CLOCK,
    CHANNEL_COUNT,
};

enum record_kind {
    RECORD_OTHER,
    RECORD_ON_CPU,
    RECORD_OFF_CPU,      /* with `state`: runnable or sleeping */
    RECORD_SWITCH_STACK, /* just before that, with `stack` and the sleep's `state` */
    RECORD_WAKING,       /* with `wakee`, `context`, and perhaps `stack` */
    RECORD_CLOCK_STACK,  /* with `stack` */
    RECORD_FORK,         /* with `parent` */
    RECORD_EXIT,
    RECORD_COMM, /* with `text` */
    RECORD_EXEC, /* likewise */
    RECORD_MMAP, /* of code, from `start` to `end`; `text` is the path */
    RECORD_LOST, /* from the timeline, with `count` */
};

enum waking_context {
    BY_THREAD,
    BY_INTERRUPT,
    BY_SOFT_INTERRUPT,
};

struct sampled_stack {
    const uint64_t *kernel; /* innermost first, among perf's markers */
    size_t kernel_count;
    struct user_stack user;
};

/* Points into the ring. Only the fields that its kind names are set. */
struct perf_record {
    enum record_kind kind;
    int64_t time;
    pid_t pid, tid;
    /* Tracepoints count threads as the first PID namespace does, whichever ours is. */
    pid_t outer_tid; /* or 0 */
    pid_t wakee;

    pid_t parent, parent_pid; /* the thread that forked, and its process */
    enum thread_state state;
    enum waking_context context;
    bool has_stack;
    bool has_exact_state; /* with a switch's stack: disk waits and stops are told from sleeps */
    struct sampled_stack stack;
    const char *text;
    uint64_t start, end, count;
};

/* The time of the record at a position. */
int64_t perf_record_time(const struct ring *ring, uint64_t position);

/* `points` is NULL if they are not in use. */
void perf_record_decode(const struct perf_event_header *header, enum channel channel,
                        const struct tracepoints *points, struct perf_record *record);

#endif
