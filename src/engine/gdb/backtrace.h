/* Takes the stacks of threads that are held. A backtrace costs gdb about a millisecond, so it is
 * asked only for a stack that it has not given before. Where it had no table to go by, our own
 * unwinder takes over. */
#ifndef WALLPROF_ENGINE_GDB_BACKTRACE_H
#define WALLPROF_ENGINE_GDB_BACKTRACE_H

#include "engine/gdb/stack_cache.h"
#include "engine/gdb/thread_table.h"
#include "gdb/session.h"
#include "symbols/unwind/frame_facts.h"

/* Starts as {0}. */
struct backtracer {
    struct request *requests;
    size_t request_count, request_capacity;
    uint64_t *addresses; /* of all the requests */
    size_t address_count, address_capacity;
    fingerprint_buffer stack_words;
    struct stack_cache cache;
    struct frame_facts facts;
    /* By the start of a mapping: 1 if the last stack from its code without tables was whole only
     * with our unwinder. For the next, gdb is asked for the registers alone. */
    struct int_map beyond_gdb;
    struct own_unwinder *unwinder; /* made on first use */
};

/* If no wanted thread has run since its last sample, marks them all as sampled and returns true.
 * It needs no pause. */
bool backtrace_reuse(struct backtracer *tracer, struct roster *roster, struct session *session);

/* The part that needs the target held: reuses what it can, and asks gdb for the rest. */
enum engine_status backtrace_ask(struct backtracer *tracer, struct roster *roster,
                                 struct session *session, struct error *error);

/* The part that does not: turns gdb's answers into stacks. */
void backtrace_finish(struct backtracer *tracer, struct roster *roster,
                      struct collector *collector);

void backtrace_free(struct backtracer *tracer);

#endif
