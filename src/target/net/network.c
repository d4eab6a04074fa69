#include "target/net/network.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "target/net/namespace.h"
#include "target/net/net_files.h"

static const int64_t HOLD_TIME = 3 * SECOND;

struct row {
    struct socket_entry entry;
    char *path; /* only from /proc, for a Unix socket that has one */
};

struct listing {
    struct row *rows;
    size_t count, capacity;
    struct id_index by_inode;
    struct id_index by_ports; /* of listeners; from /proc, of all */
    bool from_files, is_filtered;
    struct port_filter filter;
    int64_t began;
};

struct network {
    uint64_t id;
    pid_t member; /* a thread that was in it */
    struct net_access access;
    bool is_open, was_used;
    int64_t check_at;
    struct listing listings[TABLE_COUNT];

    struct listing ipv6_listeners; /* where they are newer than those of `listings` */
    /* The listing that is under way. */
    enum socket_table table;
    struct listing next;
    FILE *file;
};

static void listing_free(struct listing *listing)
{
    for (size_t i = 0; listing->from_files && i < listing->count; i++)
        free(listing->rows[i].path);
    free(listing->rows);
    id_index_free(&listing->by_inode);
    id_index_free(&listing->by_ports);
    *listing = (struct listing){0};
}

static uint64_t hash_ports(uint16_t local, uint16_t remote)
{
    return hash_mix(local, (uint64_t)remote << 16);
}

static void listing_add(void *context, const struct socket_facts *facts)
{
    struct listing *listing = context;
    const struct socket_entry *entry = &facts->entry;
    if (!entry->inode)
        return;
    char *path = listing->from_files && *facts->path ? must_strdup(facts->path) : NULL;
    ARRAY_PUSH(listing->rows, listing->count, listing->capacity, (struct row){*entry, path});
    id_index_add(&listing->by_inode, hash_mix(0, entry->inode), (uint32_t)listing->count);
    if (entry->table != TABLE_UNIX && (listing->from_files || entry->state == SOCKET_LISTEN))
        id_index_add(&listing->by_ports, hash_ports(entry->local.port, entry->remote.port),
                     (uint32_t)listing->count);
}

static const struct row *listing_find(const struct listing *listing, uint64_t inode)
{
    struct id_search search = id_index_search(&listing->by_inode, hash_mix(0, inode));
    for (uint32_t id; (id = id_index_next(&listing->by_inode, &search));)
        if (listing->rows[id - 1].entry.inode == inode)
            return &listing->rows[id - 1];
    return NULL;
}

static const struct row *listing_find_ends(const struct listing *listing,
                                           const struct socket_entry *ends)
{
    struct id_search search =
        id_index_search(&listing->by_ports, hash_ports(ends->local.port, ends->remote.port));
    for (uint32_t id; (id = id_index_next(&listing->by_ports, &search));) {
        const struct row *row = &listing->rows[id - 1];
        if (endpoints_equal(&row->entry.local, &ends->local) &&
            endpoints_equal(&row->entry.remote, &ends->remote))
            return row;
    }
    return NULL;
}

static void end_listing(struct network *network)
{
    if (network->file)
        fclose(network->file);
    network->file = NULL;
    network->table = TABLE_NONE;
    listing_free(&network->next);
}

static void close_network(struct network *network)
{
    end_listing(network);
    if (network->is_open)
        net_access_close(&network->access);
    network->is_open = false;
}

static void release(void *item)
{
    struct network *network = item;
    close_network(network);
    for (size_t table = 0; table < TABLE_COUNT; table++)
        listing_free(&network->listings[table]);
    listing_free(&network->ipv6_listeners);
}

struct recent_map networks_make(void)
{
    return (struct recent_map){
        .item_size = sizeof(struct network), .lifetime = 60 * SECOND, .release = release};
}

struct network *networks_get(struct recent_map *networks, pid_t tid)
{
    uint64_t id = net_namespace_id(tid);
    if (!id)
        return NULL;
    struct network *network = recent_map_get(networks, id);
    if (network->member != tid && network->is_open && network->access.queries < 0 &&
        net_namespace_id(network->member) != id)
        close_network(network);
    network->id = id;
    network->member = tid;
    return network;
}

struct network *networks_find(struct recent_map *networks, uint64_t id)
{
    return recent_map_find(networks, id);
}

void networks_expire(struct recent_map *networks, int64_t now)
{
    recent_map_expire(networks, now);
    for (size_t i = 0; i < networks->items.count; i++) {
        struct network *network = recent_map_at(networks, i);
        if (now < network->check_at)
            continue;
        if (!network->was_used)
            close_network(network);
        network->was_used = false;
        network->check_at = now + HOLD_TIME;
    }
}

uint64_t network_id(const struct network *network)
{
    return network->id;
}

static bool can_query(struct network *network)
{
    if (!network->is_open)
        network->access = net_access_open(network->member, network->id);
    network->is_open = network->was_used = true;
    return network->access.queries >= 0;
}

bool network_serves(struct network *network, enum socket_table table)
{
    return can_query(network) && !network->listings[table].from_files;
}

static const struct row *find_listed(const struct network *network,
                                     const struct socket_entry *entry)
{
    if (entry->inode)
        return listing_find(&network->listings[entry->table], entry->inode);
    bool tcp = table_is_tcp(entry->table);
    const struct row *row =
        listing_find_ends(&network->listings[tcp ? TABLE_TCP4 : TABLE_UDP4], entry);
    return row ? row : listing_find_ends(&network->listings[tcp ? TABLE_TCP6 : TABLE_UDP6], entry);
}

bool network_query(struct network *network, const struct socket_entry *entry,
                   struct socket_facts *facts)
{
    if (network_serves(network, entry->table))
        return sock_diag_query(network->access.queries, entry, facts);
    const struct row *row = find_listed(network, entry);
    if (!row)
        return false;
    *facts = (struct socket_facts){.entry = row->entry};
    if (row->path)
        unix_path_text(row->path, strlen(row->path), facts->path);
    return true;
}

bool network_find_backlog(struct network *network, uint32_t inode, struct socket_facts *listener)
{
    return can_query(network) && sock_diag_find_backlog(network->access.queries, inode, listener);
}

int64_t network_listed_at(const struct network *network, enum socket_table table,
                          const struct port_filter *filter)
{
    const struct listing *listing = &network->listings[table];
    bool matches =
        filter ? listing->from_files ||
                     (listing->is_filtered && memcmp(filter, &listing->filter, sizeof *filter) == 0)
               : !listing->is_filtered;
    return matches ? listing->began : 0;
}

static void begin_file(struct network *network, enum socket_table table)
{
    end_listing(network);
    network->table = table;
    network->next = (struct listing){.from_files = true, .began = clock_now()};
    if (net_namespace_id(network->member) == network->id)
        network->file = net_file_open(network->member, table);
}

static void begin_listing(struct network *network, enum socket_table table,
                          const struct port_filter *filter)
{
    network->table = table;
    network->next = (struct listing){.is_filtered = filter, .began = clock_now()};
    if (filter)
        network->next.filter = *filter;
    if (!can_query(network) || !sock_diag_list(network->access.listings, table, filter))
        begin_file(network, table);
}

static enum listing_step step(struct network *network)
{
    if (!network->next.from_files)
        return sock_diag_step(network->access.listings, network->table, listing_add,
                              &network->next);
    return network->file ? net_file_step(network->file, network->table, listing_add, &network->next)
                         : LISTING_ENDED;
}

static bool finish_listing(struct network *network, int64_t cpu_deadline)
{
    for (enum listing_step state; (state = step(network)) != LISTING_ENDED;) {
        /* The kernel may have been built without sock_diag for this protocol. */
        if (state == LISTING_FAILED)
            begin_file(network, network->table);
        if (clock_cpu_time() > cpu_deadline)
            return false;
    }
    listing_free(&network->listings[network->table]);
    network->listings[network->table] = network->next;
    network->next = (struct listing){0};
    end_listing(network);
    return true;
}

bool network_list(struct network *network, enum socket_table table,
                  const struct port_filter *filter, int64_t cpu_deadline)
{
    network->was_used = true;
    if (network->table && network->table != table && !finish_listing(network, cpu_deadline))
        return false;
    if (!network->table)
        begin_listing(network, table, filter);
    return finish_listing(network, cpu_deadline);
}

bool network_is_listing(const struct network *network)
{
    return network->table;
}

void network_list_listeners(struct network *network, enum socket_table table,
                            socket_receiver *receive, void *context)
{
    bool more = can_query(network) && sock_diag_list_listeners(network->access.queries, table);
    while (more)
        more = sock_diag_step(network->access.queries, table, receive, context) == LISTING_MORE;
}

const struct socket_entry *network_entry(const struct network *network, uint64_t inode)
{
    for (size_t table = TABLE_NONE + 1; table < TABLE_COUNT; table++) {
        const struct row *row = listing_find(&network->listings[table], inode);
        if (row)
            return &row->entry;
    }
    return NULL;
}

struct listeners {
    size_t count;
    uint32_t inode;
};

static void count_listeners(const struct listing *listing, const struct endpoint *address,
                            struct listeners *found)
{
    struct id_search search = id_index_search(&listing->by_ports, hash_ports(address->port, 0));
    for (uint32_t id; listing->rows && (id = id_index_next(&listing->by_ports, &search));) {
        const struct socket_entry *entry = &listing->rows[id - 1].entry;
        bool takes_all = endpoint_is_wildcard(&entry->local) &&
                         (!endpoint_is_ipv4(&entry->local) || endpoint_is_ipv4(address));
        if (entry->state == SOCKET_LISTEN && entry->local.port == address->port &&
            (takes_all || endpoints_share_address(&entry->local, address)))
            *found = (struct listeners){found->count + 1, entry->inode};
    }
}

/* A listener of IPv6 may take connections of IPv4. */
static const struct listing *ipv6_listeners(struct network *network)
{
    const struct listing *whole = &network->listings[TABLE_TCP6];
    struct listing *listeners = &network->ipv6_listeners;
    int64_t since = network->listings[TABLE_TCP4].began;
    if (whole->began >= since || !can_query(network))
        return whole;
    if (listeners->began < since) {
        listing_free(listeners);
        listeners->began = clock_now();
        network_list_listeners(network, TABLE_TCP6, listing_add, listeners);
    }
    return listeners;
}

static struct listeners find_listeners(struct network *network, const struct endpoint *address)
{
    struct listeners found = {0};
    count_listeners(&network->listings[TABLE_TCP4], address, &found);
    if (!found.count)
        count_listeners(ipv6_listeners(network), address, &found);
    return found;
}

uint32_t network_listener(struct network *network, const struct endpoint *address)
{
    struct listeners found = find_listeners(network, address);
    return found.count == 1 ? found.inode : 0;
}

static bool is_ephemeral(const struct network *network, uint16_t port)
{
    return port >= network->access.first_port && port <= network->access.last_port;
}

enum socket_role network_role(struct network *network, const struct socket_entry *entry)
{
    if (table_is_udp(entry->table))
        return entry->remote.port ? SOCKET_ROLE_CONNECTED : SOCKET_ROLE_UNKNOWN;
    if (entry->state == SOCKET_LISTEN)
        return SOCKET_ROLE_LISTENER;
    if (entry->state == SOCKET_SYN_SENT)
        return SOCKET_ROLE_CONNECTED;
    struct listeners here = {0};
    count_listeners(&network->listings[entry->table], &entry->local, &here);
    if (here.count)
        return SOCKET_ROLE_ACCEPTED;
    /* Its listener may have been closed, so having none is not enough. */
    bool is_local = socket_ends_here(entry);
    if (is_ephemeral(network, entry->local.port) &&
        !(is_local && is_ephemeral(network, entry->remote.port)))
        return SOCKET_ROLE_CONNECTED;
    return is_local && find_listeners(network, &entry->remote).count ? SOCKET_ROLE_CONNECTED
                                                                     : SOCKET_ROLE_UNKNOWN;
}

bool network_has_outgoing(struct network *network, uid_t user)
{
    for (size_t table = TABLE_TCP4; table <= TABLE_TCP6; table++) {
        const struct listing *listing = &network->listings[table];
        for (size_t i = 0; i < listing->count; i++)
            if (listing->rows[i].entry.user == user &&
                network_role(network, &listing->rows[i].entry) == SOCKET_ROLE_CONNECTED)
                return true;
    }
    return false;
}
