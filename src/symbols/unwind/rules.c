#include "symbols/unwind/rules.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/unwind/entry_points.h"

enum {
    WORD = sizeof(uint64_t),
    LONGEST_CGO_GAP = 24 /* from a call of C to the code that goes back to the goroutine's stack */
};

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

static struct frame_layout go_layout(const struct go_frame *frame)
{
    struct frame_layout layout = {.base = architecture.sp, .offset = frame->size};
    unsigned link = architecture.return_address;
    if (architecture.machine == EM_AARCH64) {
        layout.saved = (uint32_t)(frame->size > 0) << link;
        layout.slots[link] = -frame->size;
        return layout;
    }
    layout.offset += WORD;
    layout.saved = UINT32_C(1) << link | (uint32_t)(frame->size > 0) << architecture.fp;
    layout.slots[link] = -WORD;
    layout.slots[architecture.fp] = -WORD - WORD;
    return layout;
}

/* The slots differ between versions of Go, so they are taken from the code that reads them back
 * after the call. */
static bool find_cgo_slots(const struct code *code, uint64_t address, struct cgo_slots *slots)
{
    static const struct {
        unsigned machine;
        size_t length;
        const char *bytes;
        struct cgo_slots slots;
    } forms[] = {
        /* mov G(%rsp), %rdi; mov 8(%rdi), %rsi; sub DEPTH(%rsp), %rsi */
        {EM_X86_64, 13, "\x48\x8b\x7c\x24\x08\x48\x8b\x77\x08\x48\x2b\x34\x24", {8, 0}},
        {EM_X86_64, 14, "\x48\x8b\x7c\x24\x30\x48\x8b\x77\x08\x48\x2b\x74\x24\x28", {48, 40}},
        /* ldr x5, [x28, #8]; ldr x6, [sp, #8] */
        {EM_AARCH64, 8, "\x85\x07\x40\xf9\xe6\x07\x40\xf9", {0, 8}},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        for (uint64_t gap = 0; forms[i].machine == architecture.machine && gap < LONGEST_CGO_GAP;
             gap++) {
            if (code_matches(code, address + gap, forms[i].bytes, forms[i].length)) {
                *slots = forms[i].slots;
                return true;
            }
        }
    }
    return false;
}

/* By the table that Go's runtime uses. False if that gives no rule. */
static bool fill_from_go_table(struct rule *rule, const struct cfi *cfi, uint64_t pc, bool in_call)
{
    struct go_frame frame;
    struct code code = cfi_code(cfi, pc);
    /* Go calls C on the thread's stack, and leaves this frame on the goroutine's. */
    bool calls_c = in_call && go_table_frame(&cfi->go, pc - 1, &frame) &&
                   strcmp(frame.function, "runtime.asmcgocall") == 0 &&
                   find_cgo_slots(&code, pc, &rule->cgo);
    /* A preempted goroutine has made no call, so nothing may be taken from its address. */
    if (!calls_c && (!go_table_frame(&cfi->go, pc, &frame) || frame.switches_stack))
        return false;
    struct frame_layout layout = go_layout(&frame);
    fill_from_layout(rule, calls_c ? RULE_CGO : RULE_TABLE, &layout);
    return true;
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
    if (cfi->is_go && fill_from_go_table(rule, cfi, pc, in_call))
        return;
    struct go_frame go;
    rule->switches_stack = go_table_frame(&cfi->go, within, &go) && go.switches_stack;
    Dwarf_Frame *row = cfi_row(cfi, within);
    /* Go aligns no call, which misleads the analysis of a caller's code. It has frame pointers. */
    bool analysable = !cfi->is_go || !in_call;
    struct frame_layout layout;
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
