#include "symbols/unwind/walk.h"

enum {
    WORD = sizeof(uint64_t),
    /* The most that the frame of a thread's start-up function is taken to hold. */
    START_FRAME_WORDS = 12,
    MOST_STACK_SWITCHES = 4,
    /* Of a Java method's arguments and locals. */
    MOST_INTERPRETER_BYTES = 4096,
};

static struct site site_at(const struct walk *walk, uint64_t pc, bool in_call)
{
    static struct rule jit_rule = {.follows_call = true};
    const struct region *region = address_space_find(walk->space, pc - in_call);
    if (!region || !region->executable)
        return (struct site){0};
    if (!region->image)
        return (struct site){.rule = &jit_rule};
    struct site site = {.rules = rule_cache_of(region->image), .image_pc = pc - region->bias};
    site.rule = rule_cache_find(site.rules, site.image_pc, in_call);
    return site;
}

struct site walk_site(const struct walk *walk)
{
    return site_at(walk, walk->registers.pc, walk->in_call);
}

/* Makes `caller` the present frame, if it lies further out: so that an unwind cannot loop. */
static bool move_to(struct walk *walk, const struct registers *caller, bool interrupted)
{
    uint64_t from = walk_sp(walk), to = caller->values[architecture.sp];
    bool outward = to > from || (to == from && !walk->in_call);
    if (!outward && !(interrupted && walk->stack_switches++ < MOST_STACK_SWITCHES))
        return false;
    walk->registers = *caller;
    walk->registers.pc &= architecture.code_mask;
    walk->in_call = !interrupted;
    walk->inexact_sp = false;
    return true;
}

static bool step_through_signal(struct walk *walk)
{
    uint64_t context = walk_sp(walk) + architecture.context;
    struct registers caller = {0};
    for (unsigned number = 0; number < architecture.register_count; number++) {
        uint64_t value = 0;
        if (!frame_state_load(&walk->state, context + architecture.context_register(number),
                              &value))
            return false;
        registers_set(&caller, number, value);
    }
    return frame_state_load(&walk->state, context + architecture.context_pc, &caller.pc) &&
           move_to(walk, &caller, true);
}

static void restore_register(struct walk *walk, const struct saved_register *saved,
                             struct registers *caller)
{
    uint64_t value = 0, slot = walk->state.cfa + (uint64_t)saved->offset;
    if (saved->location.ops ? expression_fetch(&saved->location, &walk->state, &value)
                            : frame_state_load(&walk->state, slot, &value))
        registers_set(caller, saved->number, value);
    /* In an epilogue, tables still name the slot of a register that has been popped. */
    else if (saved->location.ops || slot >= walk_sp(walk))
        caller->known &= ~(UINT32_C(1) << saved->number);
}

static bool step_by_rule(struct walk *walk, const struct rule *rule)
{
    struct frame_state *state = &walk->state;
    if (rule->cfa.ops ? !expression_value(&rule->cfa, state, &state->cfa)
                      : !frame_state_register(state, rule->cfa_base, &state->cfa))
        return false;
    state->cfa += (uint64_t)rule->cfa_offset;

    struct registers caller = walk->registers;
    /* A leaf function may leave its return address in the link register. */
    caller.known &= architecture.preserved | (uint32_t)!walk->in_call << rule->return_column;
    registers_set(&caller, architecture.sp, state->cfa);
    for (size_t i = 0; i < rule->saved_count; i++)
        restore_register(walk, &rule->saved[i], &caller);

    if (!registers_have(&caller, rule->return_column)) {
        state->lacked_register |= !state->lacked_address;
        return false;
    }
    caller.pc = caller.values[rule->return_column];
    return move_to(walk, &caller, rule->interrupted);
}

static bool step_to_goroutine(struct walk *walk, const struct rule *rule)
{
    const struct stack_copy *stack = walk->state.stack;
    uint64_t sp = walk_sp(walk), goroutine = 0, depth = 0;
    struct cgo_slots slots = {sp + rule->cgo.goroutine, sp + rule->cgo.depth};
    if (!frame_state_load(&walk->state, slots.goroutine, &goroutine) ||
        !frame_state_load(&walk->state, slots.depth, &depth) || !goroutine ||
        walk->stack_switches++ >= MOST_STACK_SWITCHES)
        return false;
    if (goroutine != stack->goroutine || depth != stack->goroutine_depth) {
        walk->lacked_cgo = slots;
        return false;
    }
    registers_set(&walk->registers, architecture.sp, stack->segments[1].start);
    if (step_by_rule(walk, rule))
        return true;
    registers_set(&walk->registers, architecture.sp, sp);
    return false;
}

static bool step_by_frame_pointer(struct walk *walk)
{
    uint64_t fp = 0, next_fp = 0;
    struct registers caller = {0};
    if (!frame_state_register(&walk->state, architecture.fp, &fp) || fp % WORD ||
        fp < walk_sp(walk) || !frame_state_load(&walk->state, fp, &next_fp) ||
        !frame_state_load(&walk->state, fp + WORD, &caller.pc))
        return false;
    registers_set(&caller, architecture.fp, next_fp);
    registers_set(&caller, architecture.sp, fp + 2 * WORD);
    return move_to(walk, &caller, false);
}

/* musl's start-up functions have no table, no frame pointer, and no return to read the frame's size
 * from. But the next return address above such a frame is into the thread's entry point. */
static bool step_to_entry_point(struct walk *walk)
{
    for (uint64_t i = 0; walk->in_call && i < START_FRAME_WORDS; i++) {
        struct registers caller = {0};
        registers_set(&caller, architecture.sp, walk_sp(walk) + (i + 1) * WORD);
        if (!stack_copy_word(walk->state.stack, walk_sp(walk) + i * WORD, &caller.pc))
            return false;
        const struct rule *rule = site_at(walk, caller.pc, true).rule;
        if (rule && rule->follows_call)
            return rule->kind == RULE_OUTERMOST && move_to(walk, &caller, false);
    }
    return false;
}

static void assume_frame_pointer(struct walk *walk, uint64_t fp, size_t frames)
{
    registers_set(&walk->registers, architecture.fp, fp);
    if (!walk->certain)
        walk->certain = frames;
}

static bool step_without_frame(struct walk *walk, uint32_t return_offset)
{
    uint64_t slot = walk_sp(walk) + return_offset;
    struct registers caller = walk->registers;
    caller.known &= architecture.preserved;
    registers_set(&caller, architecture.sp, slot + WORD);
    if (!frame_state_load(&walk->state, slot, &caller.pc))
        return false;
    const struct rule *rule = site_at(walk, caller.pc, true).rule;
    return rule && (rule->follows_call || rule->kind == RULE_SIGNAL) &&
           move_to(walk, &caller, false);
}

/* The frame pointer is still that of the stub's caller, or older: following it would skip frames.
 */
static bool step_from_stub(struct walk *walk, const struct stub_layout *stub)
{
    bool has_frame = stub->frame_depth > 0;
    if (registers_have(&walk->registers, architecture.fp)) {
        uint64_t depth = walk->registers.values[architecture.fp] - walk_sp(walk);
        has_frame = depth < stub->return_offset || (has_frame && depth == stub->frame_depth);
    }
    return stub->found && !has_frame && step_without_frame(walk, stub->return_offset);
}

/* Java's interpreter makes room on its caller's stack, and keeps the earlier stack pointer just
 * below its own frame record. Any other code that shows no return leaves the stack pointer in
 * doubt. */
static void restore_sp_after_interpreter(struct walk *walk)
{
    uint64_t sp = walk_sp(walk), kept = 0;
    stack_copy_word(walk->state.stack, sp - (uint64_t)3 * WORD, &kept);
    walk->inexact_sp = kept % WORD || kept - sp > MOST_INTERPRETER_BYTES;
    if (!walk->inexact_sp)
        registers_set(&walk->registers, architecture.sp, kept);
}

/* Where the code leaves the frame pointer as it was, following that would skip frames. */
static bool step_from_generated_code(struct walk *walk, size_t frames)
{
    struct jit_frame frame =
        jit_frames_find(walk->jit, walk->space, walk->registers.pc, walk->in_call);
    if ((frame.kind == JIT_NO_FRAME && step_without_frame(walk, 0)) ||
        step_from_stub(walk, &frame.stub))
        return true;
    uint64_t record = walk_sp(walk) + frame.record_offset;
    if (frame.kind == JIT_FIXED_SIZE && !walk->inexact_sp)
        registers_set(&walk->registers, architecture.fp, record);
    else if (frame.kind == JIT_FIXED_BY_PROLOGUE && !walk->inexact_sp)
        assume_frame_pointer(walk, record, frames);
    if (!step_by_frame_pointer(walk))
        return false;
    if (frame.kind == JIT_UNKNOWN && !walk_site(walk).rules)
        restore_sp_after_interpreter(walk);
    return true;
}

bool walk_step(struct walk *walk, const struct site *site, size_t frames)
{
    const struct rule *rule = site->rule;
    walk->state = (struct frame_state){.registers = &walk->registers, .stack = walk->state.stack};
    walk->doubtful = rule->kind == RULE_UNKNOWN || rule->kind == RULE_ANALYSED;
    if (rule->kind == RULE_SIGNAL)
        return step_through_signal(walk);
    if (rule->kind == RULE_CGO)
        return step_to_goroutine(walk, rule);
    if (!site->rules)
        return step_from_generated_code(walk, frames);
    if (rule->kind == RULE_UNKNOWN && !rule->switches_stack &&
        (step_from_stub(walk, &rule->stub) || step_to_entry_point(walk)))
        return true;

    bool by_fp =
        rule->kind == RULE_UNKNOWN || (!rule->cfa.ops && rule->cfa_base == architecture.fp);
    if (by_fp && !registers_have(&walk->registers, architecture.fp)) {
        int64_t depth = 0;
        if (rule_cache_frame_depth(site->rules, site->rule, site->image_pc, &depth))
            assume_frame_pointer(walk, walk_sp(walk) + (uint64_t)depth, frames);
        walk->doubtful = true;
    }
    return rule->kind == RULE_UNKNOWN ? step_by_frame_pointer(walk) : step_by_rule(walk, rule);
}

bool walk_is_outermost(const struct walk *walk, const struct site *site)
{
    if (site->rule->kind == RULE_OUTERMOST)
        return true;
    /* Stripped Go before 1.18 has only its chain of frame pointers, which ends in 0. */
    return site->rule->kind == RULE_UNKNOWN && site->rules && site->rules->cfi->is_go &&
           !site->rules->cfi->go.bytes && walk->in_call &&
           registers_have(&walk->registers, architecture.fp) &&
           walk->registers.values[architecture.fp] == 0;
}

bool walk_is_plausible(const struct walk *walk, const struct site *site)
{
    return !walk->doubtful || site->rule->follows_call || site->rule->kind == RULE_SIGNAL ||
           (site->rules && site->rules->cfi->is_go); /* which forges return addresses */
}
