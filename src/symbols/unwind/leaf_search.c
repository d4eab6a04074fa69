#include "symbols/unwind/leaf_search.h"

#include "symbols/unwind/trial_unwind.h"

enum {
    WORD = sizeof(uint64_t),
    /* GCC puts the return address at the bottom of a frame, and Clang at the top. */
    LONGEST_SCAN = 16 << 10,
    MOST_STEPS = 4096
};

struct search {
    struct call_graph *graph;
    const struct walk *walk;
    unsigned link_register;
    size_t budget;
    uint64_t lacked;
    struct leaf_caller found;
    bool ambiguous;
};

static bool needs_link_register(const struct walk *walk, const struct rule *rule)
{
    for (size_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].number == rule->return_column)
            return false;
    return rule->kind == RULE_TABLE && !walk->in_call &&
           !registers_have(&walk->registers, rule->return_column);
}

/* Any function with a frame of the same size would unwind as well. So the caller must be named by
 * the call to it, or be the thread's start function. */
static bool is_confirmed(struct search *search, const struct trial *trial, uint64_t caller)
{
    return trial->links[1] == LINK_DIRECT ||
           (trial->start_function == caller &&
            trial_started_with(search->graph, search->walk, trial, caller, 0));
}

static void try_return_address(struct search *search, uint64_t address)
{
    struct walk guess = *search->walk;
    registers_set(&guess.registers, search->link_register, address);
    struct trial trial = trial_unwind(search->graph, &guess, &search->budget);
    if (trial.end == TRIAL_SHORT)
        search->lacked = trial.lacked;
    if (trial.end != TRIAL_WHOLE || !is_confirmed(search, &trial, address - 1))
        return;
    uint64_t earlier = search->found.return_address;
    search->ambiguous |= earlier && call_graph_function_start(search->graph, earlier - 1) !=
                                        call_graph_function_start(search->graph, address - 1);
    search->found = (struct leaf_caller){.return_address = address, .is_only_call = !earlier};
}

static void try_function(struct search *search, uint64_t target)
{
    size_t count = 0;
    const uint64_t *returns = call_graph_made_by(search->graph, target, &count);
    for (size_t i = 0; i < count && search->budget > 0; i++) {
        search->budget--;
        if (call_graph_link(search->graph, returns[i], walk_address(search->walk)) == LINK_DIRECT)
            try_return_address(search, returns[i]);
    }
}

/* The stack only suggests functions. Their tables say where the return address must be, so a stale
 * word elsewhere confirms nothing. */
static void scan(struct search *search)
{
    uint64_t sp = walk_sp(search->walk), word = 0;
    for (uint64_t offset = 0; offset < LONGEST_SCAN; offset += WORD) {
        if (search->found.return_address || search->budget == 0 ||
            !stack_copy_word(search->walk->state.stack, sp + offset, &word))
            return;
        word &= architecture.code_mask;
        uint64_t target = word ? call_graph_target(search->graph, word) : 0;
        if (target)
            try_function(search, target);
        else if (word && call_graph_is_function(search->graph, word))
            try_function(search, word);
    }
}

bool leaf_search(struct call_graph *graph, const struct walk *walk, struct leaf_caller *caller,
                 uint64_t *lacked)
{
    const struct rule *rule = walk_site(walk).rule;
    if (!needs_link_register(walk, rule))
        return false;
    struct search search = {
        .graph = graph, .walk = walk, .link_register = rule->return_column, .budget = MOST_STEPS};
    call_graph_refresh(graph);
    scan(&search);
    *caller = search.found;
    if (!caller->return_address && search.lacked)
        *lacked = search.lacked;
    return caller->return_address && !search.ambiguous && search.budget > 0;
}
