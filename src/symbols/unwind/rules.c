#include "symbols/unwind/rules.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/unwind/entry.h"
#include "symbols/unwind/go_rules.h"

struct rulebook *rulebooks_find(struct rulebooks *books, const struct image *image)
{
    uint64_t *known = int_map_slot(&books->by_image, (uintptr_t)image);
    if (!*known) {
        struct rulebook *book = must_calloc(1, sizeof *book);
        tables_open(&book->tables, image);
        book->functions.tables = &book->tables;
        *known = (uintptr_t)book;
    }
    return (struct rulebook *)(uintptr_t)*known;
}

static void close_book(struct rulebook *book)
{
    for (size_t i = 0; i < book->rules.count; i++) {
        struct rule *rule = (struct rule *)(uintptr_t)book->rules.entries[i].value;
        for (size_t j = 0; j < rule->saved_count; j++)
            free(rule->saved[j].location.ops);
        free(rule->saved);
        free(rule->cfa.ops);
        free(rule);
    }
    int_map_free(&book->rules);
    function_index_free(&book->functions);
    tables_close(&book->tables);
    free(book);
}

void rulebooks_close(struct rulebooks *books)
{
    for (size_t i = 0; i < books->by_image.count; i++)
        close_book((struct rulebook *)(uintptr_t)books->by_image.entries[i].value);
    int_map_free(&books->by_image);
    jit_frames_free(&books->generated);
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
    rule->uncalled = rule->interrupted;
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

static void fill_rule(struct rule *rule, struct tables *tables, uint64_t pc, bool in_call)
{
    if (tables->header.e_machine != architecture.machine)
        return;
    uint64_t within = pc - in_call;
    struct code code = tables_code(tables, within);
    /* An image that was made from memory may lack its code. */
    rule->follows_call = !code.bytes || code_follows_call(&code, pc);

    if (is_sigreturn(&code, pc) ||
        (!in_call && is_sigreturn(&code, pc - architecture.sigreturn_step))) {
        rule->kind = RULE_SIGNAL;
        rule->uncalled = true;
        return;
    }
    if (in_call && entry_is_fiber_start(tables, pc)) {
        rule->kind = RULE_OUTERMOST;
        rule->uncalled = rule->follows_call = true;
        return;
    }
    if (entry_point_in(tables, within)) {
        rule->kind = RULE_OUTERMOST;
        return;
    }
    struct frame_layout layout;
    if (in_call && go_calls_c(tables, pc, &rule->cgo, &layout)) {
        fill_from_layout(rule, RULE_CGO, &layout);
        return;
    }
    /* A preempted goroutine has made no call, so nothing may be taken from its address. */
    if (go_frame_layout(tables, pc, &layout)) {
        fill_from_layout(rule, RULE_TABLE, &layout);
        return;
    }
    struct go_frame go;
    rule->switches_stack = go_table_frame(&tables->go, within, &go) && go.switches_stack;
    Dwarf_Frame *row = tables_row(tables, within);
    /* Go aligns no call, which misleads the reading of a caller's code; it has frame pointers. */
    bool readable = !tables->is_go || !in_call;
    if (row)
        fill_from_row(rule, row);
    else if (readable && code_frame_layout(&code, pc, in_call, &layout))
        fill_from_layout(rule, RULE_READ, &layout);
    else if (!in_call)
        rule->stub = code_stub_layout(&code, pc);
    free(row);
}

struct rule *rulebook_find(struct rulebook *book, uint64_t pc, bool in_call)
{
    uint64_t *known = int_map_slot(&book->rules, pc << 1 | in_call);
    if (!*known) {
        struct rule *rule = must_calloc(1, sizeof *rule);
        fill_rule(rule, &book->tables, pc, in_call);
        *known = (uintptr_t)rule;
    }
    return (struct rule *)(uintptr_t)*known;
}

static bool find_frame_depth(struct rulebook *book, struct rule *rule, uint64_t pc)
{
    struct code code = tables_code(&book->tables, pc);
    if (code_frame_depth(&code, pc, &rule->depth))
        return true;
    if (rule->kind != RULE_TABLE)
        return false;
    struct function function = function_index_find(&book->functions, pc - 1);
    return code_function_depth(&code, function.start, function.end, pc, &rule->depth);
}

bool rulebook_frame_depth(struct rulebook *book, struct rule *rule, uint64_t pc, int64_t *depth)
{
    if (!rule->depth_sought) {
        rule->depth_found = find_frame_depth(book, rule, pc);
        rule->depth_sought = true;
    }
    *depth = rule->depth;
    return rule->depth_found;
}
