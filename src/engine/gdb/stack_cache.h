/* A cache of gdb's backtraces, keyed by the pc and the return addresses on the stack. It serves the
 * threads of a pool, and a thread that moves among a few waits. Only stacks whose frames all have a
 * fixed size are kept. */
#ifndef WALLPROF_ENGINE_GDB_STACK_CACHE_H
#define WALLPROF_ENGINE_GDB_STACK_CACHE_H

#include "base/hash.h"
#include "engine/gdb/fingerprint.h"

/* Starts as {0}. */
struct stack_cache {
    struct cached_stack *stacks;
    size_t count, capacity;
    struct int_map newest; /* from a pc to the index of its newest stack, plus 1 */
    uint64_t generation;   /* of the address space */
};

/* Copies both, if they are of a kind that is kept. */
void stack_cache_add(struct stack_cache *cache, const struct fingerprint *fingerprint,
                     const struct fingerprint_frames *frames);

/* The frames of a thread that is stopped in `call`, valid until the next addition; or none. Its
 * stack is read into `words`, as for a fingerprint. */
struct fingerprint_frames stack_cache_find(struct stack_cache *cache, uint64_t *words, pid_t tid,
                                           const struct thread_syscall *call,
                                           const struct address_space *space);

void stack_cache_free(struct stack_cache *cache);

#endif
