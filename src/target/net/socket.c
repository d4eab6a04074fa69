#include "target/net/socket.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

enum {
    IPV4_OFFSET = 12, /* in a mapped address */
    /* TCP delays an ack for no longer, and its keep-alive probes come later. */
    LONGEST_ACK_DELAY_MS = 500,
};

enum socket_table socket_table_of(pid_t tid, int fd)
{
    static const char *const protocols[TABLE_UNIX] = {
        [TABLE_TCP4] = "TCP", [TABLE_TCP6] = "TCPv6", [TABLE_UDP4] = "UDP", [TABLE_UDP6] = "UDPv6"};
    char path[64], name[32] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, fd);
    if (getxattr(path, "system.sockprotoname", name, sizeof name - 1) <= 0)
        return TABLE_NONE;
    for (enum socket_table table = TABLE_TCP4; table < TABLE_UNIX; table++)
        if (strcmp(name, protocols[table]) == 0)
            return table;
    return strncmp(name, "UNIX", 4) == 0 ? TABLE_UNIX : TABLE_NONE;
}

struct endpoint endpoint_make(const void *address, bool ipv6, uint16_t port)
{
    struct endpoint endpoint = {.address.s6_addr = {[10] = 0xff, [11] = 0xff}, .port = port};
    size_t offset = ipv6 ? 0 : IPV4_OFFSET;
    memcpy(endpoint.address.s6_addr + offset, address, sizeof endpoint.address - offset);
    return endpoint;
}

bool endpoint_is_ipv4(const struct endpoint *endpoint)
{
    return IN6_IS_ADDR_V4MAPPED(&endpoint->address);
}

bool endpoint_is_wildcard(const struct endpoint *endpoint)
{
    return endpoint_is_ipv4(endpoint) ? !endpoint->address.s6_addr32[3]
                                      : IN6_IS_ADDR_UNSPECIFIED(&endpoint->address);
}

static bool is_loopback(const struct endpoint *endpoint)
{
    return endpoint_is_ipv4(endpoint) ? endpoint->address.s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET
                                      : IN6_IS_ADDR_LOOPBACK(&endpoint->address);
}

bool endpoints_share_address(const struct endpoint *a, const struct endpoint *b)
{
    return IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

bool endpoints_equal(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && endpoints_share_address(a, b);
}

bool socket_ends_here(const struct socket_entry *entry)
{
    return is_loopback(&entry->remote) || endpoints_share_address(&entry->local, &entry->remote);
}

struct endpoint_text endpoint_text(const struct endpoint *endpoint, bool with_port)
{
    char host[INET6_ADDRSTRLEN] = "*";
    bool ipv4 = endpoint_is_ipv4(endpoint);
    if (!endpoint_is_wildcard(endpoint))
        inet_ntop(ipv4 ? AF_INET : AF_INET6, endpoint->address.s6_addr + (ipv4 ? IPV4_OFFSET : 0),
                  host, sizeof host);
    struct endpoint_text out;
    if (!with_port)
        snprintf(out.text, sizeof out.text, "%s", host);
    else if (strchr(host, ':'))
        snprintf(out.text, sizeof out.text, "[%s]:%u", host, endpoint->port);
    else
        snprintf(out.text, sizeof out.text, "%s:%u", host, endpoint->port);
    return out;
}

enum speaker socket_last_speaker(const struct socket_facts *facts)
{
    const struct tcp_traffic *traffic = &facts->traffic;
    if (!traffic->data_in && !traffic->data_out)
        return SPEAKER_NONE;
    if (facts->unread || !traffic->data_out)
        return SPEAKER_PEER;
    /* Later data from the peer would have acknowledged ours. */
    if (facts->undelivered || !traffic->data_in)
        return SPEAKER_SELF;
    if (traffic->sent_ago != traffic->received_ago)
        return traffic->sent_ago < traffic->received_ago ? SPEAKER_SELF : SPEAKER_PEER;
    /* Likewise, it would have left nothing for a later ack. */
    bool acked_later = traffic->acked_ago < traffic->sent_ago &&
                       traffic->sent_ago - traffic->acked_ago <= LONGEST_ACK_DELAY_MS;
    return acked_later ? SPEAKER_SELF : SPEAKER_UNCLEAR;
}

void unix_path_text(const char *bytes, size_t length, char out[UNIX_PATH_SIZE])
{
    if (length >= UNIX_PATH_SIZE)
        length = UNIX_PATH_SIZE - 1;
    memcpy(out, bytes, length);
    out[length] = '\0';
    if (!length || *bytes)
        return;
    /* Some programs pad an abstract name to the full size. */
    while (length > 1 && !out[length - 1])
        length--;
    for (size_t i = 0; i < length; i++)
        if (!out[i])
            out[i] = '@';
}
