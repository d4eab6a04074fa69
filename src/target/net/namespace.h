/* Gets at the sockets of another process's network namespace. */
#ifndef WALLPROF_TARGET_NET_NAMESPACE_H
#define WALLPROF_TARGET_NET_NAMESPACE_H

#include <stdint.h>
#include <sys/types.h>

/* Tells a thread's network namespace from all others that exist; 0 if it cannot be read. */
uint64_t net_namespace_id(pid_t tid);

/* The sockets keep the namespace alive. They are -1 without the right to enter it. */
struct net_access {
    int queries, listings; /* for sock_diag */
    /* What it gives to a socket that connects; the kernel's default if that cannot be read. */
    uint16_t first_port, last_port;
};

/* For the namespace of that id, which the thread should be in. */
struct net_access net_access_open(pid_t tid, uint64_t id);
/* Safe to call twice. */
void net_access_close(struct net_access *access);

#endif
