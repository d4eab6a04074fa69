#include "symbols/unwind/rules.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/unwind/entry_points.h"
#include "symbols/unwind/go_rules.h"

static void free_rules(void *data)
{
    struct rule_cache *cache = data;
    for (size_t i = 0; i < cache->by_address.count; i++) {
        struct rule *rule = (struct rule *)(uintptr_t)cache->by_address.entries[i].value;
        for (size_t j = 0; j < rule->saved_count; j++)
            free(rule->saved[j].location.ops);
        free(rule->saved);
        free(rule->cfa.ops);
        free(rule);
    }
    int_map_free(&cache->by_address);
    function_index_free(&cache->functions);
    free(cache);
}

struct rule_cache *rule_cache_of(const struct image *image)
{
    struct derived *slot = image_derived(image, DERIVED_RULES);
    if (!slot->data) {
        struct rule_cache *cache = must_calloc(1, sizeof *cache);
        cache->functions.cfi = cache->cfi = cfi_of(image);
        *slot = (struct derived){cache, free_rules};
    }
    return slot->data;
}

static struct expression copy_expression(const Dwarf_Op *ops, size_t count)
{
    Dwarf_Op *copy = must_calloc(count, sizeof *copy);
    memcpy(copy, ops, count * sizeof *copy);
    return (struct expression){.ops = copy, .count = count};
}

static void add_saved(struct rule *rule, struct saved_register saved)
{
    rule->saved = must_realloc(rule->saved, rule->saved_count + 1, sizeof saved);
    rule->saved[rule->saved_count++] = saved;
}

static void add_from_row(struct rule *rule, Dwarf_Frame *row, unsigned number)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    /* Some versions of libdw call a register undefined that the table merely does not mention. */
    if (dwarf_frame_register(row, (int)number, room, &ops, &count) != 0 || count == 0)
        return;
    bool from_cfa = ops[0].atom == DW_OP_call_frame_cfa;
    if (from_cfa && count == 2 && ops[1].atom == DW_OP_stack_value && number == architecture.sp)
        return;
    struct saved_register saved = {.number = number};
    if (from_cfa && count == 2 && ops[1].atom == DW_OP_plus_uconst)
        saved.offset = (int64_t)ops[1].number;
    else
        saved.location = copy_expression(ops, count);
    add_saved(rule, saved);
}

static void fill_from_row(struct rule *rule, Dwarf_Frame *row)
{
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    int column = dwarf_frame_info(row, NULL, NULL, &rule->interrupted);
    if (column < 0 || column >= REGISTER_LIMIT || dwarf_frame_cfa(row, &ops, &count) != 0 || !count)
        return;
    rule->kind = RULE_TABLE;
    rule->made_no_call = rule->interrupted;
    rule->return_column = (unsigned)column;
    if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < REGISTER_LIMIT) {
        rule->cfa_base = (unsigned)ops[0].number;
        rule->cfa_offset = (int64_t)ops[0].number2;
    } else {
        rule->cfa = copy_expression(ops, count);
    }
    for (unsigned number = 0; number < architecture.register_count; number++)
        add_from_row(rule, row, number);
}

static void fill_from_layout(struct rule *rule, enum rule_kind kind,
                             const struct frame_layout *layout)
{
    rule->kind = kind;
    rule->cfa_base = layout->base;
    rule->cfa_offset = layout->offset;
    rule->return_column = architecture.return_address;
    for (unsigned number = 0; number < architecture.register_count; number++)
        if (layout->saved >> number & 1)
            add_saved(rule,
                      (struct saved_register){.number = number, .offset = layout->slots[number]});
}

static bool is_sigreturn(const struct code *code, uint64_t start)
{
    return code_matches(code, start, architecture.sigreturn, architecture.sigreturn_length);
}

static void fill_rule(struct rule *rule, struct cfi *cfi, uint64_t pc, bool in_call)
{
    if (cfi->header.e_machine != architecture.machine)
        return;
    uint64_t within = pc - in_call;
    struct code code = cfi_code(cfi, within);
    /* An image that was made from memory may lack its code. */
    rule->follows_call = !code.bytes || code_follows_call(&code, pc);

    if (is_sigreturn(&code, pc) ||
        (!in_call && is_sigreturn(&code, pc - architecture.sigreturn_step))) {
        rule->kind = RULE_SIGNAL;
        rule->made_no_call = true;
        return;
    }
    if (in_call && entry_is_fiber_start(cfi, pc)) {
        rule->kind = RULE_OUTERMOST;
        rule->made_no_call = rule->follows_call = true;
        return;
    }
    if (entry_point_in(cfi, within)) {
        rule->kind = RULE_OUTERMOST;
        return;
    }
    struct frame_layout layout;
    if (in_call && go_calls_c(cfi, pc, &rule->cgo, &layout)) {
        fill_from_layout(rule, RULE_CGO, &layout);
        return;
    }
    /* A preempted goroutine has made no call, so nothing may be taken from its address. */
    if (go_frame_layout(cfi, pc, &layout)) {
        fill_from_layout(rule, RULE_TABLE, &layout);
        return;
    }
    struct go_frame go;
    rule->switches_stack = go_table_frame(&cfi->go, within, &go) && go.switches_stack;
    Dwarf_Frame *row = cfi_row(cfi, within);
    /* Go aligns no call, which misleads the analysis of a caller's code. It has frame pointers. */
    bool analysable = !cfi->is_go || !in_call;
    if (row)
        fill_from_row(rule, row);
    else if (analysable && code_frame_layout(&code, pc, in_call, &layout))
        fill_from_layout(rule, RULE_ANALYSED, &layout);
    else if (!in_call)
        rule->stub = code_stub_layout(&code, pc);
    free(row);
}

struct rule *rule_cache_find(struct rule_cache *cache, uint64_t pc, bool in_call)
{
    uint64_t *known = int_map_slot(&cache->by_address, pc << 1 | in_call);
    if (!*known) {
        struct rule *rule = must_calloc(1, sizeof *rule);
        fill_rule(rule, cache->cfi, pc, in_call);
        *known = (uintptr_t)rule;
    }
    return (struct rule *)(uintptr_t)*known;
}

static bool find_frame_depth(struct rule_cache *cache, struct rule *rule, uint64_t pc)
{
    struct code code = cfi_code(cache->cfi, pc);
    if (code_frame_depth(&code, pc, &rule->depth))
        return true;
    if (rule->kind != RULE_TABLE)
        return false;
    struct function function = function_index_find(&cache->functions, pc - 1);
    return code_function_depth(&code, function.start, function.end, pc, &rule->depth);
}

bool rule_cache_frame_depth(struct rule_cache *cache, struct rule *rule, uint64_t pc,
                            int64_t *depth)
{
    if (!rule->depth_sought) {
        rule->depth_found = find_frame_depth(cache, rule, pc);
        rule->depth_sought = true;
    }
    *depth = rule->depth;
    return rule->depth_found;
}
