/* A thread's registers and stack at one moment. */
#ifndef WALLPROF_COLLECT_SNAPSHOT_H
#define WALLPROF_COLLECT_SNAPSHOT_H

#include "symbols/unwind/unwind.h"

enum {
    FIRST_COPY_SIZE = 64 << 10,
    /* Enough for a plan to grow to LONGEST_STACK_COPY. */
    MAX_COPY_ATTEMPTS = 8,
};

/* How to copy a thread's stack, as learnt from its earlier backtraces. */
struct copy_plan {
    size_t size;          /* the most that is copied of each stack; FIRST_COPY_SIZE to begin with */
    struct cgo_slots cgo; /* their addresses */
};

/* Starts as {0}. */
struct snapshot {
    struct registers registers;
    struct stack_copy stack;
    struct copy_plan plan; /* by which `stack` was copied */
    uint8_t *buffer;
    size_t capacity;
};

void snapshot_free(struct snapshot *snapshot);

/* Copies the stack that `registers` point to. Safe in a signal handler if the snapshot has already
 * been used with a plan of this size. */
void snapshot_copy_stack(struct snapshot *snapshot, pid_t tid, struct copy_plan plan);

/* Learns from the snapshot's backtrace. Returns false if the next copy will give more frames. */
bool copy_plan_update(struct copy_plan *plan, const struct snapshot *snapshot,
                      const struct backtrace *trace);

/* For a stopped thread: copies as much as it takes, and unwinds. */
void snapshot_unwind(struct snapshot *snapshot, pid_t tid, struct unwinder *unwinder,
                     size_t max_depth, struct backtrace *trace);

#endif
