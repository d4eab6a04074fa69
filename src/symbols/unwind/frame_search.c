#include "symbols/unwind/frame_search.h"

#include "symbols/unwind/trial_unwind.h"

enum {
    WORD = sizeof(uint64_t),
    LONGEST_SCAN = 256 << 10,
    /* GCC puts the return address at the bottom of a frame, and Clang at the top. */
    LONGEST_LEAF_SCAN = 16 << 10,
    MOST_STEPS = 4096,
    MOST_CANDIDATES = 16
};

/* A frame pointer from which the stack is whole. */
struct candidate {
    uint64_t fp;
    struct trial trial;
};

/* The guesses with one kind of link to the function. */
struct candidate_set {
    struct candidate whole[MOST_CANDIDATES];
    size_t count;   /* may exceed the array */
    bool undecided; /* one could be neither followed to the end nor ruled out */
    bool broken;
};

/* For the frame pointer of a frame of no fixed size, which lies next to its return address. */
struct search {
    struct call_graph *graph;
    const struct walk *walk;
    uint64_t function;
    int64_t return_offset; /* from the frame pointer to the return address */
    size_t budget;
    uint64_t top; /* of the stack, once a guess has led there; else 0 */
    uint64_t lacked;
    struct candidate_set direct, indirect;
};

static bool find_return_offset(const struct rule *rule, int64_t *offset)
{
    if (rule->cfa.ops || rule->cfa_base != architecture.fp)
        return false;
    for (size_t i = 0; i < rule->saved_count; i++) {
        const struct saved_register *saved = &rule->saved[i];
        if (saved->number == rule->return_column && !saved->location.ops) {
            *offset = rule->cfa_offset + saved->offset;
            return true;
        }
    }
    return false;
}

/* Whether a direct call has been found, to a function that no pointer leads to. */
static bool needs_direct_call(struct search *search)
{
    return search->direct.count > 0 &&
           !call_graph_is_address_taken(search->graph, search->function);
}

static void try_frame_pointer(struct search *search, uint64_t fp, struct candidate_set *set)
{
    struct walk guess = *search->walk;
    registers_set(&guess.registers, architecture.fp, fp);
    struct trial trial = trial_unwind(search->graph, &guess, &search->budget);
    set->undecided |= trial.end == TRIAL_UNDECIDED || trial.end == TRIAL_SHORT;
    set->broken |= trial.end == TRIAL_BROKEN;
    if (trial.end == TRIAL_SHORT)
        search->lacked = trial.lacked;
    /* The function may be the fiber's first, and what lies above another fiber's stack. */
    if (trial.in_fiber && trial.callers < 2 && !search->top)
        search->direct.undecided = true;
    /* Any copy of the entry point's return address would pass for a whole stack. */
    if (trial.end != TRIAL_WHOLE || trial.callers < 2)
        return;
    if (set->count < MOST_CANDIDATES)
        set->whole[set->count] = (struct candidate){fp, trial};
    set->count++;
    if (trial.top > search->top)
        search->top = trial.top;
}

/* Returns false if it gave up before the end of the stack. */
static bool scan(struct search *search)
{
    uint64_t sp = walk_sp(search->walk), word = 0;
    for (uint64_t fp = sp; fp - sp < LONGEST_SCAN; fp += WORD) {
        uint64_t slot = fp + (uint64_t)search->return_offset;
        if (search->top > sp && slot >= search->top)
            return true;
        if (!stack_copy_word(search->walk->state.stack, slot, &word)) {
            if (!search->top && trial_is_past_copy(search->walk, slot))
                search->lacked = slot;
            return true;
        }
        word &= architecture.code_mask;
        enum link link = word ? call_graph_link(search->graph, word, search->function) : LINK_NONE;
        if (link == LINK_DIRECT)
            try_frame_pointer(search, fp, &search->direct);
        else if (link == LINK_POSSIBLE && !needs_direct_call(search))
            try_frame_pointer(search, fp, &search->indirect);
        if (search->budget == 0 || search->direct.count > 1)
            return false;
    }
    return false;
}

static bool started_with(struct search *search, const struct candidate *start, uint64_t function,
                         uint64_t other)
{
    return trial_started_with(search->graph, search->walk, &start->trial, function, other);
}

/* Whether the guess can be dismissed, given that the function is the thread's start function. What
 * lies below is then stale, unless that function has called itself. */
static bool is_stale_below_start(struct search *search, const struct candidate *inner,
                                 const struct candidate *start)
{
    uint64_t other = inner->trial.start_function;
    if (inner->trial.start_sp != start->trial.start_sp)
        return false;
    if (call_graph_function_start(search->graph, other) ==
        call_graph_function_start(search->graph, search->function))
        return inner->trial.links[0] != LINK_DIRECT;
    return !started_with(search, start, other, 0);
}

/* The C library's call to the start function is indirect, so it is always among the guesses. A
 * stack that an earlier thread has used can show another start function just as well, so the
 * pointer that the C library keeps must decide. */
static const struct candidate *choose_by_start(struct search *search)
{
    const struct candidate_set *direct = &search->direct, *indirect = &search->indirect;
    const struct candidate *start = &indirect->whole[indirect->count - 1];
    if (!start->trial.is_start)
        return NULL;
    if (started_with(search, start, search->function, 0)) {
        for (const struct candidate *inner = indirect->whole; inner < start; inner++)
            if (!is_stale_below_start(search, inner, start))
                return NULL;
        return direct->count == 0 || is_stale_below_start(search, direct->whole, start) ? start
                                                                                        : NULL;
    }
    const struct candidate *inner = direct->count ? direct->whole : indirect->whole;
    bool confirmed = direct->count + indirect->count == 2 &&
                     inner->trial.start_sp == start->trial.start_sp &&
                     started_with(search, start, inner->trial.start_function, search->function);
    return confirmed ? inner : NULL;
}

static const struct candidate *choose(struct search *search)
{
    const struct candidate_set *direct = &search->direct, *indirect = &search->indirect;
    if (direct->undecided)
        return NULL;
    if (needs_direct_call(search))
        return direct->whole;
    if (indirect->undecided || indirect->count > MOST_CANDIDATES)
        return NULL;
    if (indirect->count == 0)
        return direct->count ? direct->whole : NULL;
    /* A direct call may be the true one on a stack that is never whole, such as a coroutine's. */
    return direct->broken && direct->count == 0 ? NULL : choose_by_start(search);
}

static bool find_frame_pointer(struct call_graph *graph, struct walk *walk, const struct site *site,
                               uint64_t *lacked)
{
    struct search search = {
        .graph = graph, .walk = walk, .function = walk_address(walk), .budget = MOST_STEPS};
    if (!site->rules || registers_have(&walk->registers, architecture.fp) ||
        !find_return_offset(site->rule, &search.return_offset) ||
        !call_graph_function_start(graph, search.function) || !scan(&search))
        return false;
    const struct candidate *chosen = choose(&search);
    if (chosen)
        registers_set(&walk->registers, architecture.fp, chosen->fp);
    else if (search.lacked)
        *lacked = search.lacked;
    return chosen != NULL;
}

/* For a leaf function whose return address is only in the link register. The caller's own return
 * address is on the stack, and the call before that names the caller. */
struct leaf_search {
    struct call_graph *graph;
    const struct walk *walk;
    unsigned link_register;
    size_t budget;
    uint64_t lacked, found;
    bool several_calls, ambiguous; /* other calls fit as well; some are in another function */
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
static bool is_confirmed(struct leaf_search *search, const struct trial *trial, uint64_t caller)
{
    return trial->links[1] == LINK_DIRECT ||
           (trial->start_function == caller &&
            trial_started_with(search->graph, search->walk, trial, caller, 0));
}

static void try_return_address(struct leaf_search *search, uint64_t address)
{
    struct walk guess = *search->walk;
    registers_set(&guess.registers, search->link_register, address);
    struct trial trial = trial_unwind(search->graph, &guess, &search->budget);
    if (trial.end == TRIAL_SHORT)
        search->lacked = trial.lacked;
    if (trial.end != TRIAL_WHOLE || !is_confirmed(search, &trial, address - 1))
        return;
    uint64_t earlier = search->found;
    search->ambiguous |= earlier && call_graph_function_start(search->graph, earlier - 1) !=
                                        call_graph_function_start(search->graph, address - 1);
    search->several_calls = earlier != 0;
    search->found = address;
}

static void try_function(struct leaf_search *search, uint64_t target)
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
static void scan_for_callers(struct leaf_search *search)
{
    uint64_t sp = walk_sp(search->walk), word = 0;
    for (uint64_t offset = 0; offset < LONGEST_LEAF_SCAN; offset += WORD) {
        if (search->found || search->budget == 0 ||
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

bool frame_search(struct call_graph *graph, struct walk *walk, const struct site *site,
                  uint64_t *shown, uint64_t *lacked)
{
    call_graph_refresh(graph);
    struct leaf_search leaf = {graph, walk, site->rule->return_column, .budget = MOST_STEPS};
    if (needs_link_register(walk, site->rule))
        scan_for_callers(&leaf);
    if (!leaf.found && leaf.lacked)
        *lacked = leaf.lacked;
    if (!leaf.found || leaf.ambiguous || leaf.budget == 0)
        return find_frame_pointer(graph, walk, site, lacked);
    registers_set(&walk->registers, leaf.link_register, leaf.found);
    *shown = leaf.several_calls ? call_graph_function_start(graph, leaf.found - 1) : 0;
    return true;
}
