#include "symbols/unwind/probe.h"

#include "base/alloc.h"

enum {
    WORD = sizeof(uint64_t),
    /* The start function, and up to three frames of the C library. */
    KEPT_FRAMES = 4,
    /* The thread's descriptor lies above its thread-local storage. */
    FURTHEST_DESCRIPTOR = 64 << 10,
};

/* The outermost frames so far, the last one first. */
struct trail {
    struct {
        uint64_t address, sp;
    } frames[KEPT_FRAMES];
    size_t count;
};

uint64_t probe_copy_end(const struct walk *walk, uint64_t address)
{
    const struct stack_copy *stack = walk->machine.stack;
    for (size_t i = 0; i < COUNT_OF(stack->windows); i++)
        if (address - stack->windows[i].start < stack->windows[i].length)
            return stack->windows[i].start + stack->windows[i].length;
    return address;
}

bool probe_is_past_copy(const struct walk *walk, uint64_t address)
{
    uint64_t sp = walk_sp(walk);
    const struct region *region = address_space_find(walk->space, sp);
    return address + WORD > probe_copy_end(walk, sp) && address - sp < LONGEST_STACK_COPY &&
           (!region || address < region->end);
}

static void add_frame(struct trail *trail, const struct walk *walk)
{
    memmove(trail->frames + 1, trail->frames, sizeof trail->frames - sizeof *trail->frames);
    trail->frames[0].address = walk_address(walk);
    trail->frames[0].sp = walk_sp(walk);
    trail->count++;
}

static void find_start_function(struct calls *calls, const struct trail *trail, struct probe *probe)
{
    for (size_t i = 1; i + 1 < KEPT_FRAMES && i + 1 < trail->count; i++) {
        if (calls_target(calls, trail->frames[i].address + 1))
            continue;
        probe->start_function = trail->frames[i + 1].address;
        probe->start_sp = trail->frames[i].sp;
        probe->is_start = i + 2 == trail->count;
        return;
    }
}

static enum probe_end explain_failed_step(const struct walk *walk, const struct site *site)
{
    if (probe_is_past_copy(walk, walk->machine.lacked_address))
        return PROBE_SHORT;
    bool unsure = walk->machine.lacked_register || site->rule->kind != RULE_TABLE;
    return unsure ? PROBE_UNDECIDED : PROBE_BROKEN;
}

static enum probe_end follow(struct calls *calls, struct walk *walk, size_t *budget,
                             struct trail *trail, enum link links[2])
{
    struct site site = walk_site(walk);
    for (; site.rule && *budget > 0; --*budget) {
        add_frame(trail, walk);
        if (walk_is_outermost(walk, &site))
            return PROBE_WHOLE;
        uint64_t callee = walk_address(walk);
        bool by_table = site.rule->kind == RULE_TABLE || site.rule->kind == RULE_SIGNAL;
        if (!walk_step(walk, &site, trail->count))
            return explain_failed_step(walk, &site);
        site = walk_site(walk);
        if (!site.rule ||
            (walk->in_call && !site.rule->follows_call && site.rule->kind != RULE_SIGNAL))
            return by_table || trail->count == 1 ? PROBE_BROKEN : PROBE_UNDECIDED;
        bool called = walk->in_call && site.rule->kind != RULE_SIGNAL;
        enum link link = called ? calls_link(calls, walk->registers.pc, callee) : LINK_POSSIBLE;
        if (link == LINK_NONE)
            return PROBE_MISMATCH;
        if (trail->count <= 2)
            links[trail->count - 1] = link;
    }
    return PROBE_UNDECIDED;
}

struct probe probe_stack(struct calls *calls, const struct walk *from, size_t *budget)
{
    struct walk walk = *from;
    struct trail trail = {0};
    struct probe probe = {0};
    probe.end = follow(calls, &walk, budget, &trail, probe.links);
    probe.lacked = walk.machine.lacked_address;
    if (probe.end == PROBE_WHOLE) {
        probe.callers = trail.count - 1;
        probe.top = walk_sp(&walk);
        probe.in_fiber = walk_site(&walk).rule->uncalled;
        if (!probe.in_fiber)
            find_start_function(calls, &trail, &probe);
    }
    return probe;
}

bool probe_started_with(struct calls *calls, const struct walk *walk, const struct probe *probe,
                        uint64_t function, uint64_t other)
{
    uint64_t pointer = 0;
    for (uint64_t offset = 0; offset < FURTHEST_DESCRIPTOR; offset += WORD) {
        if (!stack_copy_word(walk->machine.stack, probe->start_sp + offset, &pointer))
            break;
        if (!calls_is_function(calls, pointer))
            continue;
        if (calls_target_link(calls, pointer, function) == LINK_DIRECT &&
            (!other || calls_target_link(calls, pointer, other) == LINK_NONE))
            return true;
        /* After a start function comes its argument, which may be a function too. */
        offset += WORD;
    }
    return false;
}
