#include "symbols/unwind/plain_walk.h"

#include <stdlib.h>

#include "base/alloc.h"

enum {
    SLOT_COUNT = 4096,
    WALKS_WITHOUT_SLOTS = 200,
};

enum plain_kind {
    NOT_PLAIN,
    FROM_SP,
    FROM_FP,
    OUTERMOST,
};

struct plain_rule {
    uint64_t key; /* twice the pc, plus 1 for a return address */
    int32_t cfa_offset;
    int16_t fp_offset; /* from the CFA; 0 if the frame leaves that register as it is */
    int8_t return_offset;
    uint8_t kind;
};

void plain_rules_free(struct plain_rules *rules)
{
    free(rules->slots);
    *rules = (struct plain_rules){0};
}

/* Returns false if a register that the walk needs is not simply on the stack. */
static bool find_saved(const struct rule *rule, struct plain_rule *plain)
{
    for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->saved_count;
         saved++) {
        bool is_return = saved->number == rule->return_column;
        if (!is_return && saved->number != architecture.fp && saved->number != architecture.sp)
            continue;
        if (saved->location.ops || saved->number == architecture.sp || saved->offset >= 0 ||
            saved->offset < (is_return ? INT8_MIN : INT16_MIN))
            return false;
        if (is_return)
            plain->return_offset = (int8_t)saved->offset;
        else
            plain->fp_offset = (int16_t)saved->offset;
    }
    return plain->return_offset != 0;
}

static struct plain_rule make_rule(const struct walk *start, uint64_t key)
{
    struct walk walk = {.space = start->space, .registers.pc = key >> 1, .in_call = key & 1};
    const struct rule *rule = walk_site(&walk).rule;
    struct plain_rule plain = {.key = key};
    if (!rule || rule->made_no_call)
        return plain;
    if (rule->kind == RULE_OUTERMOST)
        plain.kind = OUTERMOST;
    if (rule->kind != RULE_TABLE || rule->interrupted || rule->cfa.ops ||
        rule->cfa_offset != (int32_t)rule->cfa_offset || !find_saved(rule, &plain))
        return plain;
    plain.cfa_offset = (int32_t)rule->cfa_offset;
    plain.kind = rule->cfa_base == architecture.sp   ? FROM_SP
                 : rule->cfa_base == architecture.fp ? FROM_FP
                                                     : NOT_PLAIN;
    return plain;
}

static const struct plain_rule *find_rule(struct plain_rules *rules, const struct walk *walk,
                                          uint64_t key)
{
    struct plain_rule *slot = &rules->slots[hash_mix(0, key) % SLOT_COUNT];
    if (slot->key != key)
        *slot = make_rule(walk, key);
    return slot;
}

static bool have_slots(struct plain_rules *rules, uint64_t generation)
{
    if (rules->generation != generation) {
        plain_rules_free(rules);
        rules->generation = generation;
    }
    if (!rules->slots && ++rules->walks > WALKS_WITHOUT_SLOTS)
        rules->slots = must_calloc(SLOT_COUNT, sizeof *rules->slots);
    return rules->slots != NULL;
}

bool plain_walk(struct plain_rules *rules, const struct walk *walk, size_t max_depth,
                struct backtrace *out)
{
    if (!have_slots(rules, address_space_generation(walk->space)))
        return false;
    const struct stack_copy *stack = walk->state.stack;
    uint64_t pc = walk->registers.pc, sp = walk_sp(walk);
    uint64_t fp = walk->registers.values[architecture.fp];
    bool has_fp = registers_have(&walk->registers, architecture.fp);
    /* No code lies in the upper half, whose addresses would not fit in a key. */
    for (out->count = 0; out->count < max_depth && pc <= INT64_MAX; pc &= architecture.code_mask) {
        bool in_call = out->count > 0;
        const struct plain_rule *rule = find_rule(rules, walk, pc << 1 | in_call);
        ARRAY_PUSH(out->addresses, out->count, out->capacity, pc - in_call);
        out->stack_used = sp - walk_sp(walk);
        if (rule->kind == OUTERMOST)
            return true;
        uint64_t cfa = (rule->kind == FROM_FP ? fp : sp) + (uint64_t)rule->cfa_offset;
        if (rule->kind == NOT_PLAIN || (rule->kind == FROM_FP && !has_fp) || cfa <= sp ||
            !stack_copy_word(stack, cfa + (uint64_t)rule->return_offset, &pc) ||
            (rule->fp_offset && !stack_copy_word(stack, cfa + (uint64_t)rule->fp_offset, &fp)))
            return false;
        has_fp |= rule->fp_offset != 0;
        sp = cfa;
    }
    return false;
}
