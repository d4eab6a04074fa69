/* The target's threads as /proc shows them before a stop, each with the stack that it last had. */
#ifndef WALLPROF_ENGINE_GDB_ROSTER_H
#define WALLPROF_ENGINE_GDB_ROSTER_H

#include "engine/collector.h"
#include "target/thread.h"

/* Enough to tell, without gdb, that a thread still has the stack that gdb last found. */
struct stack_print {
    uint64_t sp, pc;
    size_t length; /* of the stack's bytes that were hashed; 0 if there is no print */
    uint64_t hash;
    uint64_t generation; /* of the address space */
};

struct member {
    pid_t tid;
    struct thread_stat stat;
    uint64_t turns;             /* on a CPU so far; 0 if the kernel does not say */
    bool wanted;                /* by -m and -x */
    bool sampled;               /* `stack` is of this round */
    struct thread_syscall call; /* while it was held; `pc` is 0 if unknown */
    struct lock_copy lock;
    stack_id stack;
    struct stack_print print;
};

/* Starts as {0}. */
struct roster {
    struct member *members;
    size_t count, capacity;
    struct int_map places; /* from a thread id to its index, plus 1 */
    struct id_list ids;
};

/* Reads each thread's name and state. Those that remain keep their stack and print. */
void roster_read(struct roster *roster, pid_t pid, struct collector *collector);

/* A thread that gdb holds. One that was born since the reading is added; NULL if it is gone. */
struct member *roster_member(struct roster *roster, pid_t pid, pid_t tid,
                             struct collector *collector);

/* The first thread in that state, or NULL. */
const struct member *roster_first_in_state(const struct roster *roster, char state);

/* Hands this round's samples to the collector. */
void roster_submit(const struct roster *roster, struct collector *collector);

void roster_free(struct roster *roster);

#endif
