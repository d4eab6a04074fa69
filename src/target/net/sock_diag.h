/* Asks the kernel about sockets: see sock_diag(7). `diag` is a NETLINK_SOCK_DIAG socket, and gives
 * the sockets of the network namespace in which it was made. No call here blocks. */
#ifndef WALLPROF_TARGET_NET_SOCK_DIAG_H
#define WALLPROF_TARGET_NET_SOCK_DIAG_H

#include "target/net/socket.h"

/* Finds a Unix socket by the entry's inode, and any other by its addresses. That is the socket
 * which a packet would reach, so it may be a listener. */
bool sock_diag_query(int diag, const struct socket_entry *entry, struct socket_facts *facts);

/* Finds the Unix listener that has yet to accept the connection from this socket. */
bool sock_diag_find_backlog(int diag, uint32_t inode, struct socket_facts *listener);

enum {
    PORT_LIST_SIZE = 31
};

struct port_list {
    uint16_t count, ports[PORT_LIST_SIZE];
};

/* The TCP connections to leave out of a listing. It still has all listeners. */
struct port_filter {
    struct port_list local, remote;
};

/* Begins to list a table; with a filter, its rows also say who spoke last. `diag` serves nothing
 * else until that has ended. For TCP the kernel walks the whole machine's hash table. */
bool sock_diag_list(int diag, enum socket_table table, const struct port_filter *filter);
/* The same for only the listeners, which is quick. */
bool sock_diag_list_listeners(int diag, enum socket_table table);

enum listing_step {
    LISTING_MORE,
    LISTING_ENDED,
    LISTING_FAILED,
};

typedef void socket_receiver(void *context, const struct socket_facts *facts);

/* Hands over the next few hundred rows, with their entries and paths. */
enum listing_step sock_diag_step(int diag, enum socket_table table, socket_receiver *receive,
                                 void *context);

#endif
