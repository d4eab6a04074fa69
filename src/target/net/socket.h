/* What the kernel says of a socket. */
#ifndef WALLPROF_TARGET_NET_SOCKET_H
#define WALLPROF_TARGET_NET_SOCKET_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The kernel lists each of these apart. */
enum socket_table {
    TABLE_NONE,
    TABLE_TCP4,
    TABLE_TCP6,
    TABLE_UDP4,
    TABLE_UDP6,
    TABLE_UNIX,
    TABLE_COUNT,
};

static inline bool table_is_tcp(enum socket_table table)
{
    return table == TABLE_TCP4 || table == TABLE_TCP6;
}

static inline bool table_is_udp(enum socket_table table)
{
    return table == TABLE_UDP4 || table == TABLE_UDP6;
}

static inline bool table_is_ipv6(enum socket_table table)
{
    return table == TABLE_TCP6 || table == TABLE_UDP6;
}

/* TABLE_NONE for any other protocol, and for what is no socket. */
enum socket_table socket_table_of(pid_t tid, int fd);

/* TCP's states, which the other protocols borrow. <netinet/tcp.h> has them, but it clashes with
 * <linux/tcp.h>. */
enum socket_state {
    SOCKET_ESTABLISHED = 1,
    SOCKET_SYN_SENT = 2,
    SOCKET_SYN_RECV = 3,
    SOCKET_FIN_WAIT1 = 4,
    SOCKET_FIN_WAIT2 = 5,
    SOCKET_TIME_WAIT = 6,
    SOCKET_CLOSE = 7,
    SOCKET_LISTEN = 10,
};

struct endpoint {
    struct in6_addr address; /* one of IPv4 is mapped */
    uint16_t port;
};

/* From an address in network order, of 4 or 16 bytes. */
struct endpoint endpoint_make(const void *address, bool ipv6, uint16_t port);
bool endpoint_is_ipv4(const struct endpoint *endpoint);
bool endpoint_is_wildcard(const struct endpoint *endpoint);
bool endpoints_share_address(const struct endpoint *a, const struct endpoint *b);
bool endpoints_equal(const struct endpoint *a, const struct endpoint *b);

struct endpoint_text {
    char text[INET6_ADDRSTRLEN + 8];
};

/* "10.0.0.1:80", "[::1]:80" or "*:80"; without the port, "10.0.0.1" or "::1". */
struct endpoint_text endpoint_text(const struct endpoint *endpoint, bool with_port);

enum speaker {
    SPEAKER_NONE,    /* no data has passed */
    SPEAKER_UNCLEAR, /* both spoke within one tick of the kernel's clock */
    SPEAKER_SELF,
    SPEAKER_PEER,
};

/* A row of a table. */
struct socket_entry {
    uint32_t inode;     /* 0 for a connection that has not been accepted yet */
    uint32_t interface; /* that it is bound to, or 0 */
    uint32_t unix_peer; /* the inode at the other end, or 0 */
    uid_t user;         /* who made it; only from sock_diag, for TCP and UDP */
    struct endpoint local, remote;
    uint8_t table, state;
    uint8_t speaker; /* who spoke last; only from a query or a filtered listing of TCP */
    bool unix_named, unix_datagram;
};

/* Whether its addresses alone show that the other end is in the same network namespace. */
bool socket_ends_here(const struct socket_entry *entry);

/* A TCP connection's past. Retransmissions do not count as data. */
struct tcp_traffic {
    uint32_t data_in, data_out; /* segments */
    uint32_t bare_in, bare_out; /* segments without data */
    uint64_t bytes_in, bytes_out;
    /* Milliseconds, in steps of the kernel's tick, since it sent and received data, and an ack. */
    uint32_t sent_ago, received_ago, acked_ago;
};

enum {
    UNIX_PATH_SIZE = 110
};

/* Whatever is not known is 0. */
struct socket_facts {
    struct socket_entry entry;
    uint32_t unread;
    uint32_t undelivered; /* what the peer has not acknowledged, or for a Unix socket, read */
    bool full;            /* poll would report no room to write */
    bool unix_shut;       /* it will receive no more */
    struct tcp_traffic traffic;
    char path[UNIX_PATH_SIZE]; /* an abstract one begins with @ */
};

/* Of a TCP connection, by its counters. */
enum speaker socket_last_speaker(const struct socket_facts *facts);

/* Writes the text of `length` bytes of a sun_path. */
void unix_path_text(const char *bytes, size_t length, char out[UNIX_PATH_SIZE]);

#endif
