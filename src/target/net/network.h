/* The sockets of a network namespace. The kernel cannot look up a TCP or UDP socket by its inode,
 * so this keeps the last listing of each table. */
#ifndef WALLPROF_TARGET_NET_NETWORK_H
#define WALLPROF_TARGET_NET_NETWORK_H

#include "base/recent_map.h"
#include "target/net/sock_diag.h"

struct network;

/* Makes the map that the next three take. */
struct recent_map networks_make(void);
/* The thread's network, which lasts until networks_expire(); or NULL. */
struct network *networks_get(struct recent_map *networks, pid_t tid);
/* The same by its id, if it is still known. */
struct network *networks_find(struct recent_map *networks, uint64_t id);
/* Also lets go of each namespace that has not been asked about for a few seconds. */
void networks_expire(struct recent_map *networks, int64_t now);

uint64_t network_id(const struct network *network);

/* Whether sock_diag serves for this table. Otherwise all comes from listings of /proc. */
bool network_serves(struct network *network, enum socket_table table);
/* As sock_diag_query(). Without sock_diag it gives only what the last listing had. */
bool network_query(struct network *network, const struct socket_entry *entry,
                   struct socket_facts *facts);
/* As sock_diag_find_backlog(). */
bool network_find_backlog(struct network *network, uint32_t inode, struct socket_facts *listener);

/* When the last listing of a table began, if it had this filter, which may be NULL; or else 0. */
int64_t network_listed_at(const struct network *network, enum socket_table table,
                          const struct port_filter *filter);
/* Lists a table anew. Returns false once clock_cpu_time() has passed the deadline, and the next
 * call goes on from there. */
bool network_list(struct network *network, enum socket_table table,
                  const struct port_filter *filter, int64_t cpu_deadline);
/* Whether such a listing is under way. */
bool network_is_listing(const struct network *network);
/* Hands over the listeners of a table of TCP, if network_serves() it. Nothing is kept. */
void network_list_listeners(struct network *network, enum socket_table table,
                            socket_receiver *receive, void *context);
/* From the last listings; or NULL. Valid until the next. */
const struct socket_entry *network_entry(const struct network *network, uint64_t inode);

enum socket_role {
    SOCKET_ROLE_UNKNOWN, /* as in a socketpair */
    SOCKET_ROLE_CONNECTED,
    SOCKET_ROLE_ACCEPTED,
    SOCKET_ROLE_LISTENER,
};

/* How a listed TCP or UDP socket came about. The kernel does not say, so this goes by the ports. */
enum socket_role network_role(struct network *network, const struct socket_entry *entry);
/* Whether the last listings of TCP have a connection that this user made. */
bool network_has_outgoing(struct network *network, uid_t user);
/* The inode of the only TCP listener for a local address, or 0. */
uint32_t network_listener(struct network *network, const struct endpoint *address);

#endif
