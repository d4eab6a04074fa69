/* Steps from a frame to its caller. */
#ifndef WALLPROF_SYMBOLS_UNWIND_WALK_H
#define WALLPROF_SYMBOLS_UNWIND_WALK_H

#include "symbols/unwind/jit_frames.h"
#include "symbols/unwind/rules.h"

/* What is known of the code at a pc. Without a rule, it is not code. */
struct site {
    struct rule *rule;
    struct rule_cache *rules; /* NULL for JIT code */
    uint64_t image_pc;
};

/* The state of one unwind. Starts as {space, jit, registers, state.stack}, at the innermost frame.
 * A copy of it can be stepped independently. */
struct walk {
    const struct address_space *space;
    struct jit_frames *jit;
    struct registers registers;
    struct frame_state state;
    bool in_call;    /* the pc is a return address */
    bool doubtful;   /* the pc was not found through a table */
    bool inexact_sp; /* the callee may have moved the stack pointer before it made its frame */
    size_t certain;  /* how many frames came before the first worked-out frame pointer; or 0 */
    unsigned stack_switches;
    struct cgo_slots lacked_cgo; /* their addresses, if it lacked a goroutine's stack; or {0} */
};

static inline uint64_t walk_sp(const struct walk *walk)
{
    return walk->registers.values[architecture.sp];
}

/* An address within the present frame's instruction. */
static inline uint64_t walk_address(const struct walk *walk)
{
    return walk->registers.pc - walk->in_call;
}

/* The present frame's site. The functions below take it, and need it to have a rule. */
struct site walk_site(const struct walk *walk);

/* False if the pc was not found through a table, and cannot be a return address. */
bool walk_is_plausible(const struct walk *walk, const struct site *site);

/* Whether the frame is the thread's entry point. */
bool walk_is_outermost(const struct walk *walk, const struct site *site);

/* Moves to the caller; `frames` counts those so far. If it fails, the walk stays at its frame and
 * `state` says what was lacking. */
bool walk_step(struct walk *walk, const struct site *site, size_t frames);

#endif
