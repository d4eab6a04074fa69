#include "symbols/unwind/trial_unwind.h"

#include "base/alloc.h"

enum {
    WORD = sizeof(uint64_t),
    /* The start function, and up to three frames of the C library. */
    KEPT_FRAMES = 4,
    /* The thread's descriptor lies above its thread-local storage. */
    FURTHEST_DESCRIPTOR = 64 << 10,
};

/* The outermost frames so far, the last one first. */
struct last_frames {
    struct {
        uint64_t address, sp;
    } frames[KEPT_FRAMES];
    size_t count;
};

/* Just past the copied segment that holds the address; the address itself if none does. */
static uint64_t copy_end(const struct walk *walk, uint64_t address)
{
    const struct stack_copy *stack = walk->state.stack;
    for (size_t i = 0; i < COUNT_OF(stack->segments); i++)
        if (address - stack->segments[i].start < stack->segments[i].length)
            return stack->segments[i].start + stack->segments[i].length;
    return address;
}

bool trial_is_past_copy(const struct walk *walk, uint64_t address)
{
    uint64_t sp = walk_sp(walk);
    const struct region *region = address_space_find(walk->space, sp);
    return address + WORD > copy_end(walk, sp) && address - sp < LONGEST_STACK_COPY &&
           (!region || address < region->end);
}

static void add_frame(struct last_frames *last, const struct walk *walk)
{
    memmove(last->frames + 1, last->frames, sizeof last->frames - sizeof *last->frames);
    last->frames[0].address = walk_address(walk);
    last->frames[0].sp = walk_sp(walk);
    last->count++;
}

static void find_start_function(struct call_graph *graph, const struct last_frames *last,
                                struct trial *trial)
{
    for (size_t i = 1; i + 1 < KEPT_FRAMES && i + 1 < last->count; i++) {
        if (call_graph_target(graph, last->frames[i].address + 1))
            continue;
        trial->start_function = last->frames[i + 1].address;
        trial->start_sp = last->frames[i].sp;
        trial->is_start = i + 2 == last->count;
        return;
    }
}

static enum trial_end explain_failed_step(const struct walk *walk, const struct site *site)
{
    if (trial_is_past_copy(walk, walk->state.lacked_address))
        return TRIAL_SHORT;
    bool unsure = walk->state.lacked_register || site->rule->kind != RULE_TABLE;
    return unsure ? TRIAL_UNDECIDED : TRIAL_BROKEN;
}

static enum trial_end follow(struct call_graph *graph, struct walk *walk, size_t *budget,
                             struct last_frames *last, enum link links[2])
{
    struct site site = walk_site(walk);
    for (; site.rule && *budget > 0; --*budget) {
        add_frame(last, walk);
        if (walk_is_outermost(walk, &site))
            return TRIAL_WHOLE;
        uint64_t callee = walk_address(walk);
        bool by_table = site.rule->kind == RULE_TABLE || site.rule->kind == RULE_SIGNAL;
        if (!walk_step(walk, &site, last->count))
            return explain_failed_step(walk, &site);
        site = walk_site(walk);
        if (!site.rule ||
            (walk->in_call && !site.rule->follows_call && site.rule->kind != RULE_SIGNAL))
            return by_table || last->count == 1 ? TRIAL_BROKEN : TRIAL_UNDECIDED;
        bool called = walk->in_call && site.rule->kind != RULE_SIGNAL;
        enum link link =
            called ? call_graph_link(graph, walk->registers.pc, callee) : LINK_POSSIBLE;
        if (link == LINK_NONE)
            return TRIAL_MISMATCH;
        if (last->count <= 2)
            links[last->count - 1] = link;
    }
    return TRIAL_UNDECIDED;
}

struct trial trial_unwind(struct call_graph *graph, const struct walk *from, size_t *budget)
{
    struct walk walk = *from;
    struct last_frames last = {0};
    struct trial trial = {0};
    trial.end = follow(graph, &walk, budget, &last, trial.links);
    trial.lacked = walk.state.lacked_address;
    if (trial.end == TRIAL_WHOLE) {
        trial.callers = last.count - 1;
        trial.top = walk_sp(&walk);
        trial.in_fiber = walk_site(&walk).rule->made_no_call;
        if (!trial.in_fiber)
            find_start_function(graph, &last, &trial);
    }
    return trial;
}

bool trial_started_with(struct call_graph *graph, const struct walk *walk,
                        const struct trial *trial, uint64_t function, uint64_t other)
{
    uint64_t pointer = 0;
    for (uint64_t offset = 0; offset < FURTHEST_DESCRIPTOR; offset += WORD) {
        if (!stack_copy_word(walk->state.stack, trial->start_sp + offset, &pointer))
            break;
        if (!call_graph_is_function(graph, pointer))
            continue;
        if (call_graph_target_link(graph, pointer, function) == LINK_DIRECT &&
            (!other || call_graph_target_link(graph, pointer, other) == LINK_NONE))
            return true;
        /* After a start function comes its argument, which may be a function too. */
        offset += WORD;
    }
    return false;
}
