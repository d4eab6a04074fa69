#include "collect/peers/look.h"

#include "base/clock.h"

static const int64_t LONGEST_LISTING = 20 * MILLISECOND; /* at a stretch */

bool look_may_start(struct look *look, enum budget_account account)
{
    bool may = budget_allows(&look->finder->budget, account, look->need);
    look->has_started |= may;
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

bool look_may_list(struct look *look)
{
    bool may = budget_allows(&look->finder->budget, BUDGET_LISTINGS, BUDGET_FINISH) ||
               (look_network(look) && network_is_listing(look->network));
    look->partial |= !may;
    return may;
}

static bool list(struct look *look, enum socket_table table, const struct port_filter *filter,
                 int64_t since)
{
    struct budget *budget = &look->finder->budget;
    enum budget_account former = budget_use(budget, BUDGET_LISTINGS);
    bool listed = network_list(look->network, table, filter, budget->cpu_time + LONGEST_LISTING) &&
                  network_listed_at(look->network, table, filter) >= since;
    budget_use(budget, former);
    look->has_listed = true;
    look->partial |= !listed;
    return listed;
}

bool look_list_now(struct look *look, enum socket_table table, const struct port_filter *filter,
                   int64_t since)
{
    return !look_network(look) || network_listed_at(look->network, table, filter) >= since ||
           (look_may_list(look) && list(look, table, filter, since));
}

bool look_list_table(struct look *look, enum socket_table table, int64_t since)
{
    struct network *network = look_network(look);
    if (!network || network_listed_at(network, table, NULL) >= since)
        return true;
    /* Otherwise one long table would keep the others from their first listing for many seconds. */
    bool is_first = !look->finder->has_listed[table];
    if (!is_first && !network_is_listing(network) && !look_may_start(look, BUDGET_LISTINGS))
        return false;
    if (!network_is_listing(network))
        look->finder->has_listed[table] = true;
    return list(look, table, NULL, since);
}

void look_forgive_listing(struct look *look, const struct wait *wait)
{
    if (look->has_listed && (wait->connections || wait->flags & WAIT_ANSWER_DUE))
        budget_forgive(&look->finder->budget);
}

struct search_state {
    struct look *look;
    bool started;
};

/* A search that has begun may go on, so that those for brief waits do not all end half done. */
static bool may_search(void *context)
{
    struct search_state *state = context;
    struct budget *budget = &state->look->finder->budget;
    if (!state->started && !budget_allows(budget, BUDGET_HOLDERS, state->look->need))
        return false;
    state->started = true;
    budget_use(budget, BUDGET_HOLDERS);
    return budget_allows(budget, BUDGET_HOLDERS, BUDGET_FINISH);
}

struct holder look_find_holder(struct look *look, uint64_t key, unsigned access)
{
    struct search_state state = {.look = look};
    struct holder_query query = {key, access, look->pid, may_search, &state};
    struct holder holder;
    look->partial |= !holders_find(&look->finder->holders, &query, &holder);
    if (state.started)
        budget_use(&look->finder->budget, BUDGET_QUERIES);
    return holder;
}

static bool may_check(void *look)
{
    return look_may_go_on(look);
}

bool look_is_held_by(struct look *look, uint64_t key, unsigned access, pid_t pid)
{
    struct holder_query query = {key, access, look->pid, may_check, look};
    return holders_check(&look->finder->holders, &query, pid);
}
