#include "symbols/unwind/unwind.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/unwind/frame_search.h"
#include "symbols/unwind/plain_walk.h"

struct unwinder {
    struct jit_frames jit;
    struct call_graph graph;
    struct plain_rules plain;
    bool searches;
};

struct unwinder *unwinder_new_without_search(const struct address_space *space)
{
    struct unwinder *unwinder = must_calloc(1, sizeof *unwinder);
    unwinder->graph.space = space;
    return unwinder;
}

struct unwinder *unwinder_new(const struct address_space *space)
{
    struct unwinder *unwinder = unwinder_new_without_search(space);
    unwinder->searches = true;
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    call_graph_clear(&unwinder->graph);
    jit_frames_free(&unwinder->jit);
    plain_rules_free(&unwinder->plain);
    free(unwinder);
}

static enum unwind_end walk_stack(struct unwinder *unwinder, struct walk *walk, size_t max_depth,
                                  struct backtrace *out)
{
    for (uint64_t shown = 0;;) {
        uint64_t pc = walk->registers.pc;
        struct site site = walk_site(walk);
        if (!site.rule) {
            out->failed_at = pc - walk->in_call;
            return UNWIND_NOT_CODE;
        }
        if (!walk_is_plausible(walk, &site))
            return UNWIND_BROKEN;
        if (out->count == max_depth)
            return UNWIND_TOO_DEEP;
        ARRAY_PUSH(out->addresses, out->count, out->capacity,
                   shown ? shown : pc - (walk->in_call && !site.rule->made_no_call));
        shown = 0;
        if (walk_is_outermost(walk, &site))
            return UNWIND_WHOLE;
        out->may_skip |= site.rules && site.rule->kind == RULE_UNKNOWN && !site.rule->stub.found;
        if (walk_step(walk, &site, out->count))
            continue;
        out->failed_at = walk->state.lacked_address;
        if (!walk->state.lacked_register)
            return out->failed_at ? UNWIND_LACKS_MEMORY : UNWIND_BROKEN;
        if (!unwinder->searches ||
            !frame_search(&unwinder->graph, walk, &site, &shown, &out->failed_at) ||
            !walk_step(walk, &site, out->count))
            return UNWIND_LACKS_REGISTER;
    }
}

void unwind(struct unwinder *unwinder, const struct registers *registers,
            const struct stack_copy *stack, size_t max_depth, struct backtrace *out)
{
    struct walk walk = {unwinder->graph.space, &unwinder->jit, *registers, .state.stack = stack};
    out->failed_at = 0;
    out->may_skip = false;
    out->cgo = (struct cgo_slots){0};
    out->end = UNWIND_WHOLE;
    if (plain_walk(&unwinder->plain, &walk, max_depth, out))
        return;
    out->count = 0;
    out->end = walk_stack(unwinder, &walk, max_depth, out);
    out->cgo = walk.lacked_cgo;
    out->stack_used = walk_sp(&walk) - registers->values[architecture.sp];

    /* A worked-out frame pointer is trusted only as long as it leads somewhere. */
    if (walk.certain && out->end != UNWIND_WHOLE && out->end != UNWIND_TOO_DEEP) {
        out->count = walk.certain;
        out->end = UNWIND_LACKS_REGISTER;
    }
}
