/* What is known of one of a target's sockets. */
#ifndef WALLPROF_COLLECT_PEERS_CONNECTION_H
#define WALLPROF_COLLECT_PEERS_CONNECTION_H

#include "collect/peers/look.h"
#include "collect/peers/turn.h"

struct connection {
    /* Only `inode` is set for another protocol, and while the socket has not been found. */
    struct socket_entry entry;
    enum socket_role role;
    char *path; /* of a Unix socket's listener or receiver; or NULL */

    /* As of connection_read(). */
    uint32_t unread, undelivered;
    bool full, shut;
    struct conversation talk;

    /* The socket at the other end, or the listener that has yet to accept this one; or 0. */
    uint32_t far_inode;
    uint64_t far_network;
    int64_t far_due; /* when to look for it again */

    uint64_t network;
    enum socket_table table;
    int64_t read_at;
    int64_t sought_since, seek_at, seek_interval;
};

struct recent_map connections_make(void);

/* The record of one of the thread's sockets, for the length of the look. It looks for the socket
 * if that has not been found yet. */
NEVER_NULL struct connection *connection_find(struct look *look, const struct open_file *file);
/* The record, if the socket has been found before; else NULL. It asks the kernel nothing. */
struct connection *connection_recall(struct look *look, uint64_t inode);

/* Brings it up to date, once in a look. False if that cannot be done, as when it is closed. */
bool connection_read(struct look *look, struct connection *connection);

#endif
