/* Takes the stacks of threads that are held. A backtrace costs gdb about a millisecond, so it is
 * asked only for a stack that it has not given before. Where it had no table to go by, our own
 * unwinder takes over. */
#ifndef WALLPROF_ENGINE_GDB_STACK_SAMPLER_H
#define WALLPROF_ENGINE_GDB_STACK_SAMPLER_H

#include "engine/gdb/stack_cache.h"
#include "engine/gdb/thread_table.h"
#include "gdb/commands.h"
#include "gdb/session.h"
#include "symbols/unwind/frame_facts.h"

/* Starts as {0} but for the first four. */
struct stack_sampler {
    struct session *session;
    struct thread_table *table;
    struct collector *collector;
    struct target *target;
    struct address_space *space;

    struct request *requests;
    size_t request_count, request_capacity;
    struct address_list frames; /* of all the requests */
    fingerprint_buffer stack_words;
    struct stack_cache cache;
    struct frame_facts facts;
    /* By the start of a mapping: 1 if the last stack from its code without tables was whole only
     * with our unwinder. For the next, gdb is asked for the registers alone. */
    struct int_map needs_fallback;
    struct fallback_unwinder *unwinder; /* made on first use */
};

/* If no wanted thread has run since its last sample, marks them all as sampled and returns true.
 * It needs no pause. */
bool stack_sampler_reuse(struct stack_sampler *sampler);

/* The part that needs the target held: reuses what it can, and asks gdb for the rest. */
enum gdb_status stack_sampler_ask(struct stack_sampler *sampler, struct error *error);

/* The part that does not: turns gdb's answers into stacks. */
void stack_sampler_finish(struct stack_sampler *sampler);

void stack_sampler_free(struct stack_sampler *sampler);

#endif
