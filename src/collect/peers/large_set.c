#include "collect/peers/large_set.h"

#include <stdlib.h>

#include "base/clock.h"
#include "target/net/net_files.h"

enum {
    MOST_CHOSEN = 128, /* of each sort */
    SAMPLE_SIZE = 16,
    FIRST_DESCRIPTORS = 64, /* where a server has its listeners */
    WHOLE_TABLE = 4096,     /* of a longer table of TCP, accepted connections are not listed */
    UNIX_SET = 2048,        /* in a larger set, Unix sockets are left alone: they have no filter */
    /* The kernel holds an epoll set's mutex while it is read: for one part in so many at most. */
    PAUSE_PER_READING = 500,
    PAUSE_PER_IDLE_LOOK = 2000,
};

/* A listing that is so much older than the reading of a set serves for it: one for all workers. */
static const int64_t WHOLE_LISTING_AGE = 20 * MILLISECOND, FILTERED_LISTING_AGE = 2 * SECOND;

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
    set_free(&large->all);
    large->all = *set;
    *set = (struct poll_set){0};
    large->read_at = look->now;
    large->read_cost = large->cost = cost;
}

static void add_port(struct port_list *list, uint16_t port)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->ports[i] == port)
            return;
    if (list->count < COUNT_OF(list->ports))
        list->ports[list->count++] = port;
}

struct filter_maker {
    uint64_t own[FIRST_DESCRIPTORS]; /* the process's sockets among those */
    struct port_filter filter;
    size_t listeners;
};

/* Leaves out what any listener has accepted, and the local clients of the process's own. */
static void leave_out_listener(void *context, const struct socket_facts *listener)
{
    struct filter_maker *maker = context;
    maker->listeners++;
    add_port(&maker->filter.local, listener->entry.local.port);
    for (size_t fd = 0; fd < FIRST_DESCRIPTORS; fd++)
        if (maker->own[fd] == listener->entry.inode)
            add_port(&maker->filter.remote, listener->entry.local.port);
}

/* False if there is more to do. Listing either table takes a walk over the sockets of both. */
static bool list_tcp(struct look *look, int64_t since)
{
    struct filter_maker maker = {0};
    size_t counts[TABLE_COUNT] = {0}, listeners[TABLE_COUNT];
    for (enum socket_table table = TABLE_TCP4; table <= TABLE_TCP6; table++)
        counts[table] = net_file_count_tcp(look->tid, table);
    bool is_long = counts[TABLE_TCP4] > WHOLE_TABLE || counts[TABLE_TCP6] > WHOLE_TABLE;
    struct open_file file;
    for (int fd = 0; is_long && fd < FIRST_DESCRIPTORS; fd++)
        if (open_file_read(look->tid, fd, &file) && file.type == OPEN_SOCKET)
            maker.own[fd] = file.key;
    for (enum socket_table table = TABLE_TCP4; table <= TABLE_TCP6; table++) {
        maker.listeners = 0;
        network_list_listeners(look->network, table, leave_out_listener, &maker);
        listeners[table] = maker.listeners;
    }
    if (!is_long)
        maker.filter = (struct port_filter){0};
    since -= is_long ? FILTERED_LISTING_AGE : WHOLE_LISTING_AGE;
    for (enum socket_table table = TABLE_TCP4; table <= TABLE_TCP6; table++)
        if (counts[table] > listeners[table] && !look_list_now(look, table, &maker.filter, since))
            return false;
    return true;
}

/* Likewise. Without sock_diag it could not be told who spoke last. */
static bool list_tables(struct look *look, const struct large_set *large)
{
    return !network_serves(look->network, TABLE_TCP4) ||
           (list_tcp(look, large->read_at) &&
            (large->all.count > UNIX_SET ||
             look_list_now(look, TABLE_UNIX, NULL, large->read_at - WHOLE_LISTING_AGE)));
}

bool large_set_may_matter(struct look *look, struct large_set *large)
{
    struct task_status status;
    if (!look_network(look) || !task_read_status(look->tid, &status))
        return false;
    struct budget *budget = &look->finder->budget;
    budget_use(budget, BUDGET_LISTINGS);
    int64_t began = budget->cpu_time;
    bool serves = network_serves(look->network, TABLE_TCP4);
    if (!large->asked_at)
        large->asked_at = look->now;
    bool is_listed = !serves || list_tcp(look, large->asked_at);
    if (is_listed)
        large->asked_at = 0;
    bool matters = serves && is_listed && network_has_outgoing(look->network, status.effective_uid);
    budget_use(budget, BUDGET_QUERIES);
    if (is_listed && !matters) {
        large_set_free(large);
        large->read_at = look->now;
        large->read_cost = large->cost = budget->cpu_time - began;
    }
    return matters;
}

static enum socket_role listed_role(struct network *network, const struct socket_entry *entry)
{
    if (table_is_udp(entry->table))
        return SOCKET_ROLE_UNKNOWN;
    if (entry->table != TABLE_UNIX)
        return network_role(network, entry);
    const struct socket_entry *peer = network_entry(network, entry->unix_peer);
    return !entry->unix_named && !entry->unix_datagram && (!peer || peer->unix_named)
               ? SOCKET_ROLE_CONNECTED
               : SOCKET_ROLE_UNKNOWN;
}

static void take_sample(struct large_set *large, const struct poll_set *due)
{
    size_t count = due->count > MOST_CHOSEN ? SAMPLE_SIZE : due->count;
    for (size_t i = 0; i < count; i++)
        push(&large->chosen, &due->members[i * due->count / count]);
    large->sampled = count;
    large->left_out = due->count - count;
}

static void take_first(struct large_set *large, struct poll_set *set, size_t most)
{
    for (size_t i = 0; i < set->count && i < most; i++)
        push(&large->chosen, &set->members[i]);
    set_free(set);
}

static void choose(struct look *look, struct large_set *large)
{
    struct poll_set due = {0}, outgoing = {0}, full = {0}, clients = {0};
    for (size_t i = 0; i < large->all.count; i++) {
        const struct poll_member *member = &large->all.members[i];
        const struct socket_entry *entry = member->file.type == OPEN_SOCKET
                                               ? network_entry(look->network, member->file.key)
                                               : NULL;
        if (!entry)
            continue;
        enum socket_role role = listed_role(look->network, entry);
        if (role == SOCKET_ROLE_CONNECTED)
            push(entry->speaker == SPEAKER_SELF && member->reads ? &due : &outgoing, member);
        else if (member->writes && !member->edge_triggered)
            push(&full, member);
        else if (role == SOCKET_ROLE_ACCEPTED && entry->speaker == SPEAKER_PEER)
            push(&clients, member);
    }
    large->chosen.count = 0;
    take_sample(large, &due);
    take_first(large, &outgoing, large->left_out ? 0 : MOST_CHOSEN);
    take_first(large, &full, MOST_CHOSEN);
    take_first(large, &clients, SAMPLE_SIZE);
    set_free(&due);
    set_free(&large->all);
}

void large_set_choose(struct look *look, struct large_set *large)
{
    if (!large->all.count || !look_network(look) ||
        (large->read_at != look->now && !look_may_list(look)))
        return;
    struct budget *budget = &look->finder->budget;
    budget_use(budget, BUDGET_LISTINGS);
    int64_t began = budget->cpu_time;
    if (list_tables(look, large))
        choose(look, large);
    budget_use(budget, BUDGET_QUERIES);
    large->cost += budget->cpu_time - began;
}

bool large_set_is_old(const struct look *look, const struct large_set *large, bool of_interest)
{
    int64_t pause =
        of_interest ? large->read_cost * PAUSE_PER_READING : large->cost * PAUSE_PER_IDLE_LOOK;
    return !large->all.count && look->now - large->read_at >= pause;
}

void large_set_free(struct large_set *large)
{
    set_free(&large->chosen);
    set_free(&large->all);
    *large = (struct large_set){0};
}
