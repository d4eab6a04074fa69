#include "engine/native/outer_stack.h"

#include <stdlib.h>

enum {
    /* Readings in a row that must agree. Callers that change all the time seldom pass so many. */
    AGREEMENTS_NEEDED = 16,
    /* After so many samples that did without, it is no longer read. */
    MOST_UNUSED = 256
};

struct outer_stack {
    uint64_t start; /* the innermost stack pointer that has needed it */
    struct snapshot before;
    unsigned agreements, unused;
};

static void copy_outer(const struct watched_thread *thread, struct snapshot *snapshot)
{
    snapshot_set_reach(snapshot, thread->reach);
    registers_set(&snapshot->registers, architecture.sp, thread->perf.outer->start);
    snapshot_copy_stack(snapshot, thread->files.tid);
}

void outer_stack_prepare(struct watched_thread *thread)
{
    struct outer_stack *outer = thread->perf.outer;
    if (outer && ++outer->unused > MOST_UNUSED)
        outer_stack_free(thread);
    else if (outer)
        copy_outer(thread, &outer->before);
}

void outer_stack_free(struct watched_thread *thread)
{
    if (thread->perf.outer)
        snapshot_free(&thread->perf.outer->before);
    free(thread->perf.outer);
    thread->perf.outer = NULL;
}

/* Where the two overlap, the sample counts. */
static bool unwind_joined(struct sampler *sampler, struct watched_thread *thread,
                          const struct snapshot *sample, const struct snapshot *outer)
{
    struct snapshot joined = *sample;
    joined.stack.windows[1] = outer->stack.windows[0];
    joined.reach = outer->reach;
    return watched_thread_unwind(sampler, thread, &joined);
}

static uint64_t hash_of(const struct backtrace *trace)
{
    return hash_mix(hash_bytes(trace->addresses, trace->count * sizeof *trace->addresses),
                    trace->end);
}

/* The sampler's backtrace is the one from before the sample, and stays so if this is true. */
static bool holds_afterwards(struct sampler *sampler, struct watched_thread *thread,
                             const struct snapshot *sample)
{
    struct outer_stack *outer = thread->perf.outer;
    uint64_t before = hash_of(&sampler->backtrace);
    do {
        copy_outer(thread, &sampler->snapshot);
        unwind_joined(sampler, thread, sample, &sampler->snapshot);
        if (hash_of(&sampler->backtrace) != before) {
            outer->agreements = 0;
            return false;
        }
    } while (++outer->agreements < AGREEMENTS_NEEDED);
    outer->agreements = AGREEMENTS_NEEDED;
    return true;
}

/* Whether the last reading began at or below `lacked`, in the stack that `start` points into. */
static bool was_read(const struct outer_stack *outer, uint64_t start, uint64_t lacked)
{
    const struct stack_window *window = outer ? &outer->before.stack.windows[0] : NULL;
    return window && window->start <= lacked && start <= window->start + window->length;
}

bool outer_stack_unwind(struct sampler *sampler, struct watched_thread *thread,
                        const struct snapshot *sample)
{
    const struct backtrace *trace = &sampler->backtrace;
    watched_thread_unwind(sampler, thread, sample);
    /* On an alternate signal stack, what is missing is the stack that the signal interrupted. */
    uint64_t sp = sample->registers.values[architecture.sp], lacked = trace->culprit;
    if (trace->end != UNWIND_LACKS_MEMORY)
        return true;
    uint64_t interrupted = stack_window_interrupted_sp(&sample->stack.windows[0], sp);
    uint64_t start = interrupted ? interrupted : sp;
    if (lacked - start >= LONGEST_REACH)
        return true;

    struct outer_stack *outer = thread->perf.outer;
    if (!was_read(outer, start, lacked)) {
        if (!outer)
            outer = thread->perf.outer = must_calloc(1, sizeof *outer);
        outer->start = start;
        return false;
    }
    outer->unused = 0;
    bool long_enough = unwind_joined(sampler, thread, sample, &outer->before);
    if (!long_enough || !holds_afterwards(sampler, thread, sample))
        watched_thread_unwind(sampler, thread, sample);
    return long_enough;
}
