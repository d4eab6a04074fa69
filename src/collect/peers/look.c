#include "collect/peers/look.h"

#include "base/clock.h"

static const int64_t LONGEST_LISTING = 20 * MILLISECOND; /* at a stretch */

bool look_may_start(struct look *look, enum budget_account account)
{
    bool may = budget_allows(&look->finder->budget, account,
                             look->finder->wait_age ? BUDGET_LASTING_WAIT : BUDGET_NEW_WAIT);
    look->partial |= !may;
    return may;
}

bool look_may_go_on(struct look *look)
{
    struct budget *budget = &look->finder->budget;
    budget_use(budget, budget->account);
    bool may = budget_allows(budget, budget->account, BUDGET_FINISH);
    look->partial |= !may;
    return may;
}

struct network *look_network(struct look *look)
{
    if (!look->network)
        look->network = networks_get(&look->finder->networks, look->tid);
    return look->network;
}

bool look_list_table(struct look *look, enum socket_table table, int64_t since)
{
    struct network *network = look_network(look);
    if (!network || network_listed_at(network, table) >= since)
        return true;
    if (!look_may_start(look, BUDGET_LISTINGS))
        return false;
    struct budget *budget = &look->finder->budget;
    enum budget_account former = budget_use(budget, BUDGET_LISTINGS);
    bool listed = network_list(network, table, budget->cpu_time + LONGEST_LISTING) &&
                  network_listed_at(network, table) >= since;
    budget_use(budget, former);
    look->partial |= !listed;
    return listed;
}

struct search_state {
    struct look *look;
    bool started;
};

/* A search that has begun may finish, so that those for brief waits do not all end half done. */
static bool may_search(void *context)
{
    struct search_state *state = context;
    struct peer_finder *finder = state->look->finder;
    if (!state->started && !budget_allows(&finder->budget, BUDGET_HOLDERS,
                                          finder->wait_age ? BUDGET_LASTING_WAIT : BUDGET_NEW_WAIT))
        return false;
    state->started = true;
    budget_use(&finder->budget, BUDGET_HOLDERS);
    return budget_allows(&finder->budget, BUDGET_HOLDERS, BUDGET_FINISH);
}

static void end_search(const struct search_state *state, bool known)
{
    if (state->started)
        budget_use(&state->look->finder->budget, BUDGET_QUERIES);
    state->look->partial |= !known;
}

struct holder look_find_holder(struct look *look, uint64_t key, unsigned access)
{
    struct search_state state = {.look = look};
    struct holder_query query = {key, access, look->pid, may_search, &state};
    struct holder holder;
    end_search(&state, holders_find(&look->finder->holders, &query, &holder));
    return holder;
}

bool look_is_held_by(struct look *look, uint64_t key, unsigned access, pid_t pid)
{
    struct search_state state = {.look = look};
    struct holder_query query = {key, access, look->pid, may_search, &state};
    bool holds = false;
    end_search(&state, holders_check(&look->finder->holders, &query, pid, &holds));
    return holds;
}
