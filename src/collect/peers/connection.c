#include "collect/peers/connection.h"

#include <stdlib.h>

#include "base/clock.h"

static const int64_t FIRST_RETRY = 200 * MILLISECOND, LAST_RETRY = 30 * SECOND;
/* For how long a listing serves for a socket that is still connecting, or is not connected. */
static const int64_t CONNECTING_AGE = 100 * MILLISECOND, UNCONNECTED_AGE = 2 * SECOND;

static void release(void *item)
{
    free(((struct connection *)item)->path);
}

struct recent_map connections_make(void)
{
    return (struct recent_map){
        .item_size = sizeof(struct connection), .lifetime = 15 * SECOND, .release = release};
}

static void set_path(struct connection *connection, const char *path)
{
    free(connection->path);
    connection->path = *path ? must_strdup(path) : NULL;
}

/* An accepted socket has its listener's name, and one that connects seldom has any. */
static void find_unix_role(struct look *look, struct network *network,
                           struct connection *connection, const struct socket_facts *near)
{
    const struct socket_entry *entry = &near->entry;
    struct socket_entry peer = {.table = TABLE_UNIX, .inode = entry->unix_peer};
    struct socket_facts far = {0};
    bool is_stream = !entry->unix_datagram;
    if (peer.inode)
        network_query(network, &peer, &far);
    else if (is_stream && entry->state == SOCKET_ESTABLISHED && !near->unix_shut &&
             !entry->unix_named && look_may_go_on(look))
        network_find_backlog(network, entry->inode, &far);
    set_path(connection, *far.path ? far.path : near->path);
    connection->far_inode = peer.inode ? peer.inode : far.entry.inode;
    if (entry->state == SOCKET_LISTEN)
        connection->role = SOCKET_ROLE_LISTENER;
    else if (is_stream && far.entry.table && entry->unix_named != far.entry.unix_named)
        connection->role = entry->unix_named ? SOCKET_ROLE_ACCEPTED : SOCKET_ROLE_CONNECTED;
}

static void take_facts(struct look *look, struct network *network, struct connection *connection,
                       const struct socket_facts *facts)
{
    const struct socket_entry *entry = &facts->entry, *former = &connection->entry;
    if (entry->table == TABLE_UNIX) {
        if (!former->table || entry->state != former->state ||
            entry->unix_peer != former->unix_peer)
            find_unix_role(look, network, connection, facts);
    } else if (!former->table || !endpoints_equal(&entry->remote, &former->remote)) {
        connection->role = network_role(network, entry);
        connection->far_inode = 0;
        connection->far_due = 0;
    }
    connection->entry = *entry;
    connection->network = network_id(network);
    connection->unread = facts->unread;
    connection->undelivered = facts->undelivered;
    connection->full = facts->full;
    connection->shut = facts->unix_shut;
    connection->read_at = look->now;
    if (table_is_tcp(entry->table))
        conversation_update(&connection->talk, facts, clock_now());
}

static bool query(struct look *look, struct network *network, struct connection *connection,
                  const struct socket_entry *entry)
{
    struct socket_facts facts = {.entry = *entry};
    /* Several may share an address, and then a query would find any of them. */
    bool is_shared = entry->table != TABLE_UNIX && !entry->remote.port;
    if (!is_shared && !(network_query(network, entry, &facts) && facts.entry.inode == entry->inode))
        return false;
    take_facts(look, network, connection, &facts);
    return true;
}

static bool query_listed(struct look *look, struct connection *connection)
{
    const struct socket_entry *listed = network_entry(look->network, connection->entry.inode);
    /* A copy, since finding the role may list sockets. */
    struct socket_entry entry = listed ? *listed : (struct socket_entry){0};
    return listed && query(look, look->network, connection, &entry);
}

/* False if it has been put off. */
static bool seek(struct look *look, struct connection *connection, int fd)
{
    if (!look_network(look))
        return true;
    if (!look_may_go_on(look))
        return false;
    if (!connection->sought_since) {
        connection->sought_since = look->now;
        if (query_listed(look, connection))
            return true;
        connection->table = socket_table_of(look->tid, fd);
        struct socket_entry wanted = {.table = TABLE_UNIX, .inode = connection->entry.inode};
        if (connection->table == TABLE_UNIX && query(look, look->network, connection, &wanted))
            return true;
    }
    if (connection->table && !look_list_table(look, connection->table, connection->sought_since))
        return false;
    query_listed(look, connection);
    return true;
}

struct connection *connection_find(struct look *look, const struct open_file *file)
{
    struct connection *connection = recent_map_get(&look->finder->connections, file->key);
    connection->entry.inode = (uint32_t)file->key;
    if (connection->entry.table || look->now < connection->seek_at ||
        !seek(look, connection, file->fd))
        return connection;
    connection->sought_since = 0;
    connection->seek_interval =
        clock_earlier(connection->seek_interval * 2 + FIRST_RETRY, LAST_RETRY);
    connection->seek_at = look->now + connection->seek_interval;
    return connection;
}

struct connection *connection_recall(struct look *look, uint64_t inode)
{
    struct connection *connection = recent_map_find(&look->finder->connections, inode);
    return connection && connection->entry.table ? connection : NULL;
}

bool connection_read(struct look *look, struct connection *connection)
{
    struct socket_entry entry = connection->entry;
    if (!entry.table)
        return false;
    if (connection->read_at == look->now || entry.state == SOCKET_LISTEN)
        return true;
    struct network *network = networks_find(&look->finder->networks, connection->network);
    if (!network || !network_serves(network, entry.table))
        network = look_network(look);
    if (!network || !look_may_go_on(look))
        return false;
    bool is_exact = network_serves(network, entry.table);
    if (table_is_udp(entry.table) ? entry.remote.port : is_exact || entry.state != SOCKET_SYN_SENT)
        return query(look, network, connection, &entry);
    int64_t age = entry.state == SOCKET_SYN_SENT ? CONNECTING_AGE : UNCONNECTED_AGE;
    return look_network(look) && look_list_table(look, entry.table, look->now - age) &&
           query_listed(look, connection);
}
