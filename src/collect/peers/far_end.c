#include "collect/peers/far_end.h"

#include <stdlib.h>

#include "base/clock.h"
#include "target/net/namespace.h"

static const int64_t RETRY = 500 * MILLISECOND, NAMESPACES_AGE = 5 * SECOND;
static const int64_t REMOTE_FOR = 30 * SECOND;

/* An address outside the target's network namespace. */
struct far_address {
    pid_t member; /* of the namespace in which a connection to it last ended; or 0 */
    int64_t search_at;
};

struct recent_map far_addresses_make(void)
{
    return (struct recent_map){.item_size = sizeof(struct far_address), .lifetime = REMOTE_FOR};
}

static bool query_reversed(struct network *network, const struct connection *connection,
                           struct socket_facts *far)
{
    const struct socket_entry *near = &connection->entry;
    struct socket_entry reversed = {
        .table = near->table, .local = near->remote, .remote = near->local};
    if (!network)
        return false;
    if (network_id(network) == connection->network)
        reversed.interface = near->interface;
    return network_query(network, &reversed, far) &&
           (table_is_udp(near->table) || endpoints_equal(&far->entry.remote, &near->local));
}

/* The counts may differ by what is on its way, and by the SYN and FIN. */
static bool counts_agree(uint64_t received, uint64_t acknowledged, uint32_t undelivered)
{
    return received + 2 >= acknowledged && received <= acknowledged + undelivered + 2;
}

/* Two namespaces may use the same addresses, so the bytes must match as well. */
static bool is_same_stream(const struct connection *near, const struct socket_facts *far)
{
    return counts_agree(far->traffic.bytes_in, near->talk.traffic.bytes_out, near->undelivered) &&
           counts_agree(near->talk.traffic.bytes_in, far->traffic.bytes_out, far->undelivered);
}

static void list_namespaces(struct look *look)
{
    struct peer_finder *finder = look->finder;
    if (finder->namespaces_listed_at && look->now - finder->namespaces_listed_at < NAMESPACES_AGE)
        return;
    struct tid_list all = {0};
    holders_list_processes(&all);
    int_map_free(&finder->namespaces);
    for (size_t i = 0; i < all.count; i++)
        *int_map_slot(&finder->namespaces, net_namespace_id(all.ids[i])) = (uint64_t)all.ids[i];
    finder->namespaces_listed_at = look->now;
    free(all.ids);
}

static struct network *query_namespace(struct look *look, pid_t member,
                                       const struct connection *connection,
                                       struct socket_facts *far)
{
    struct network *network = member ? networks_get(&look->finder->networks, member) : NULL;
    return network && network_id(network) != connection->network &&
                   network_serves(network, connection->entry.table) &&
                   query_reversed(network, connection, far)
               ? network
               : NULL;
}

/* The counts of a busy connection may have moved on, so one with the same addresses is reason to
 * try again soon. */
static void search_namespaces(struct look *look, const struct connection *connection,
                              struct far_address *address)
{
    list_namespaces(look);
    const struct int_map *namespaces = &look->finder->namespaces;
    int64_t pause = REMOTE_FOR;
    for (size_t i = 0; i < namespaces->count; i++) {
        pid_t member = (pid_t)namespaces->entries[i].value;
        struct socket_facts far;
        if (!look_may_go_on(look)) {
            pause = RETRY;
            break;
        }
        if (!query_namespace(look, member, connection, &far))
            continue;
        address->member = member;
        if (is_same_stream(connection, &far))
            return;
        pause = RETRY;
    }
    address->search_at = look->now + pause;
}

static struct network *query_other_namespaces(struct look *look, const struct connection *near,
                                              struct socket_facts *far)
{
    const struct in6_addr *bytes = &near->entry.remote.address;
    struct far_address *address = recent_map_get(
        &look->finder->addresses, hash_mix(near->network, hash_bytes(bytes, sizeof *bytes)));
    struct network *network = query_namespace(look, address->member, near, far);
    if (network && is_same_stream(near, far))
        return network;
    if (look->now < address->search_at || !look_may_start(look, BUDGET_HOLDERS))
        return NULL;
    budget_use(&look->finder->budget, BUDGET_HOLDERS);
    search_namespaces(look, near, address);
    budget_use(&look->finder->budget, BUDGET_QUERIES);
    network = query_namespace(look, address->member, near, far);
    return network && is_same_stream(near, far) ? network : NULL;
}

/* The network in which the other end is, or NULL. */
static struct network *query_far_end(struct look *look, const struct connection *connection,
                                     struct socket_facts *far)
{
    const struct socket_entry *entry = &connection->entry;
    struct network *own = networks_find(&look->finder->networks, connection->network);
    bool is_local = socket_ends_here(entry);
    /* A local socket that takes datagrams for any address is not the receiver of a remote one. */
    if ((is_local || table_is_tcp(entry->table)) && query_reversed(own, connection, far))
        return own;
    if (is_local || !table_is_tcp(entry->table) || entry->state == SOCKET_SYN_SENT)
        return NULL;
    return query_other_namespaces(look, connection, far);
}

static void find_far_end(struct look *look, struct connection *connection)
{
    const struct socket_entry *entry = &connection->entry;
    if (entry->table == TABLE_UNIX || !entry->remote.port || look->now < connection->far_due)
        return;
    struct socket_facts far = {0};
    struct network *network = query_far_end(look, connection, &far);
    connection->far_network = network ? network_id(network) : 0;
    connection->far_inode = network ? far.entry.inode : 0;
    if (connection->far_inode) {
        connection->far_due = table_is_tcp(entry->table) ? INT64_MAX : look->now + RETRY;
        return;
    }
    bool is_queued = network && far.entry.state == SOCKET_ESTABLISHED;
    struct network *own = networks_find(&look->finder->networks, connection->network);
    if (own && socket_ends_here(entry) && (is_queued || entry->state == SOCKET_SYN_SENT))
        connection->far_inode = network_listener(own, &entry->remote);
    else if (!network && !look->partial)
        connection->far_due = look->now + RETRY;
}

struct holder far_end_holder(struct look *look, struct connection *connection)
{
    find_far_end(look, connection);
    return connection->far_inode ? look_find_holder(look, connection->far_inode, OPEN_READS)
                                 : (struct holder){0};
}

enum speaker far_end_last_speaker(struct look *look, struct connection *connection)
{
    struct conversation *talk = &connection->talk;
    if (talk->last != SPEAKER_UNCLEAR)
        return talk->last;
    find_far_end(look, connection);
    struct socket_facts far;
    struct network *network = networks_find(&look->finder->networks, connection->far_network);
    if (!query_reversed(network, connection, &far) || !is_same_stream(connection, &far))
        return SPEAKER_UNCLEAR;
    enum speaker there = far.entry.speaker;
    if (there == SPEAKER_SELF || there == SPEAKER_PEER) {
        talk->last = there == SPEAKER_SELF ? SPEAKER_PEER : SPEAKER_SELF;
        talk->is_certain = true;
    }
    return talk->last;
}
