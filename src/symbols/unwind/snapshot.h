/* A thread's registers and stack at one moment. */
#ifndef WALLPROF_SYMBOLS_UNWIND_SNAPSHOT_H
#define WALLPROF_SYMBOLS_UNWIND_SNAPSHOT_H

#include "symbols/unwind/unwind.h"

enum {
    FIRST_REACH = 64 << 10,
    REACH_GROWTH = 8,
};

/* Starts as {0}. */
struct snapshot {
    struct registers registers;
    struct stack_copy stack;
    size_t reach;         /* the most that each of the stack's windows may hold */
    struct cgo_slots cgo; /* their addresses, as an earlier backtrace of the thread gave them */
    uint8_t *buffer;
    size_t capacity;
};

void snapshot_set_reach(struct snapshot *snapshot, size_t reach);
void snapshot_free(struct snapshot *snapshot);

/* Copies the stack that `registers` point to. Safe in a signal handler. */
void snapshot_copy_stack(struct snapshot *snapshot, pid_t tid);

/* Whether the word at `address` is missing only because the reach was too short. */
bool snapshot_fell_short(const struct snapshot *snapshot, uint64_t address, size_t longest_reach);

/* Whether the backtrace has shown slots other than `*known`, so that another copy would have the
 * goroutine's stack. If so, it stores them there. */
bool snapshot_learn_cgo(struct cgo_slots *known, const struct backtrace *trace);

/* For a thread that stays where `registers` say: copies as much as it takes, and unwinds. */
void snapshot_unwind(struct snapshot *snapshot, pid_t tid, struct unwinder *unwinder,
                     size_t max_depth, struct backtrace *trace);

#endif
