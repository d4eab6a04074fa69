/* A thread's registers and stack at one moment. */
#ifndef WALLPROF_ENGINE_NATIVE_SNAPSHOT_H
#define WALLPROF_ENGINE_NATIVE_SNAPSHOT_H

#include "symbols/unwind/registers.h"
#include "symbols/unwind/stack_copy.h"

/* Starts as {0}. */
struct snapshot {
    struct registers registers;
    struct stack_copy stack;
    size_t reach; /* the most that each of the stack's windows may hold */
    uint8_t *buffer;
    size_t capacity;
};

void snapshot_set_reach(struct snapshot *snapshot, size_t reach);
void snapshot_free(struct snapshot *snapshot);

/* Copies the stack that `registers` point to. Safe in a signal handler. */
void snapshot_copy_stack(struct snapshot *snapshot, pid_t tid);

/* Whether the word at `address` is missing only because the reach was too short. */
bool snapshot_fell_short(const struct snapshot *snapshot, uint64_t address, size_t longest_reach);

#endif
