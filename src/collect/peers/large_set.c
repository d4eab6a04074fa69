#include "collect/peers/large_set.h"

#include <stdlib.h>

#include "base/clock.h"
#include "collect/peers/turn.h"

enum {
    MOST_CLIENTS = 64,
    MOST_OUTGOING = SMALL_SET - MOST_CLIENTS,
    MOST_UNLISTED = 64,
    /* The kernel holds an epoll set's mutex while it is read: for one part in so many at most. */
    PAUSE_PER_READING = 500,
    PAUSE_PER_IDLE_LOOK = 2000,
};

static void push(struct poll_set *set, const struct poll_member *member)
{
    ARRAY_PUSH(set->members, set->count, set->capacity, *member);
}

static void set_free(struct poll_set *set)
{
    free(set->members);
    *set = (struct poll_set){0};
}

void large_set_begin(struct look *look, struct large_set *large, struct poll_set *set, int64_t cost)
{
    set_free(&large->unsorted);
    large->outgoing.count = 0;
    large->unsorted = *set;
    *set = (struct poll_set){0};
    large->read_at = look->now;
    large->read_cost = large->cost = cost;
}

/* False if a listing has been put off. */
static bool list_tables(struct look *look, const struct large_set *large)
{
    size_t unlisted = 0;
    for (size_t i = 0; i < large->unsorted.count && unlisted < MOST_UNLISTED; i++) {
        const struct open_file *file = &large->unsorted.members[i].file;
        if (file->type != OPEN_SOCKET || network_entry(look->network, file->key))
            continue;
        unlisted++;
        enum socket_table table = socket_table_of(look->tid, file->fd);
        if (table && !look_list_table(look, table, large->read_at))
            return false;
    }
    return true;
}

static enum socket_role listed_role(struct network *network, const struct open_file *file)
{
    const struct socket_entry *entry =
        file->type == OPEN_SOCKET ? network_entry(network, file->key) : NULL;
    if (!entry || table_is_udp(entry->table))
        return SOCKET_ROLE_UNKNOWN;
    if (entry->table != TABLE_UNIX)
        return network_role(network, entry);
    const struct socket_entry *peer = network_entry(network, entry->unix_peer);
    return !entry->unix_named && !entry->unix_datagram && (!peer || peer->unix_named)
               ? SOCKET_ROLE_CONNECTED
               : SOCKET_ROLE_UNKNOWN;
}

/* Inodes are handed out roughly in order. */
static int oldest_first(const void *a, const void *b)
{
    uint64_t first = ((const struct poll_member *)a)->file.key;
    uint64_t second = ((const struct poll_member *)b)->file.key;
    return first < second ? -1 : first > second;
}

static void sort_members(struct look *look, struct large_set *large)
{
    struct poll_set *set = &large->unsorted;
    size_t clients = 0;
    large->chosen.count = 0;
    for (size_t i = 0; i < set->count; i++) {
        const struct poll_member *member = &set->members[i];
        enum socket_role role = listed_role(look->network, &member->file);
        if (member->writes && !member->edge_triggered && large->chosen.count < MOST_OUTGOING)
            push(&large->chosen, member);
        else if (role == SOCKET_ROLE_CONNECTED)
            push(&large->outgoing, member);
        else if (role == SOCKET_ROLE_ACCEPTED)
            set->members[clients++] = *member;
    }
    if (large->outgoing.count) {
        qsort(large->outgoing.members, large->outgoing.count, sizeof *set->members, oldest_first);
        qsort(set->members, clients, sizeof *set->members, oldest_first);
        for (size_t i = 0; i < clients && i < MOST_CLIENTS; i++)
            push(&large->chosen, &set->members[clients - 1 - i]);
    }
    set_free(set);
}

static bool may_await_answer(struct network *network, const struct open_file *file)
{
    const struct socket_entry *entry = network_entry(network, file->key);
    struct socket_facts facts;
    if (!entry || !network_query(network, entry, &facts))
        return false;
    return facts.undelivered || last_speaker(&facts) == SPEAKER_SELF;
}

/* If they are too many to keep, only those on which the process spoke last. */
static void sift_outgoing(struct look *look, struct large_set *large)
{
    struct poll_set *outgoing = &large->outgoing;
    while (outgoing->count && large->chosen.count < SMALL_SET) {
        const struct poll_member *member = &outgoing->members[outgoing->count - 1];
        bool all_fit = large->chosen.count + outgoing->count <= SMALL_SET;
        if (!all_fit && !look_may_go_on(look))
            return;
        if (all_fit || may_await_answer(look->network, &member->file))
            push(&large->chosen, member);
        outgoing->count--;
    }
    outgoing->count = 0;
}

void large_set_choose(struct look *look, struct large_set *large)
{
    if ((!large->unsorted.count && !large->outgoing.count) ||
        !look_may_start(look, BUDGET_LISTINGS) || !look_network(look))
        return;
    struct budget *budget = &look->finder->budget;
    budget_use(budget, BUDGET_LISTINGS);
    int64_t began = budget->cpu_time;
    if (large->unsorted.count && list_tables(look, large))
        sort_members(look, large);
    sift_outgoing(look, large);
    budget_use(budget, BUDGET_QUERIES);
    large->cost += budget->cpu_time - began;
}

bool large_set_is_old(const struct look *look, const struct large_set *large, bool of_interest)
{
    int64_t pause =
        of_interest ? large->read_cost * PAUSE_PER_READING : large->cost * PAUSE_PER_IDLE_LOOK;
    return !large->unsorted.count && !large->outgoing.count && look->now - large->read_at >= pause;
}

void large_set_free(struct large_set *large)
{
    set_free(&large->chosen);
    set_free(&large->unsorted);
    set_free(&large->outgoing);
    *large = (struct large_set){0};
}
