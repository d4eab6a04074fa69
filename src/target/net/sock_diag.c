#include "target/net/sock_diag.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <string.h>
#include <sys/socket.h>

enum {
    REPLY_SIZE = 32768, /* the most that the kernel puts in one part of a listing */
    SHUT_FOR_RECEIVING = 1,
};

union reply {
    struct nlmsghdr first;
    char bytes[REPLY_SIZE];
};

struct request {
    struct nlmsghdr header;
    union {
        struct inet_diag_req_v2 inet;
        struct unix_diag_req local;
    };
};

static struct request make_request(enum socket_table table, uint32_t states)
{
    struct request request = {
        .header = {.nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST}};
    if (table == TABLE_UNIX) {
        request.header.nlmsg_len = NLMSG_LENGTH(sizeof request.local);
        request.local = (struct unix_diag_req){
            .sdiag_family = AF_UNIX,
            .udiag_states = states,
            .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
            .udiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE},
        };
    } else {
        request.header.nlmsg_len = NLMSG_LENGTH(sizeof request.inet);
        request.inet = (struct inet_diag_req_v2){
            .sdiag_family = table_is_ipv6(table) ? AF_INET6 : AF_INET,
            .sdiag_protocol = table_is_tcp(table) ? IPPROTO_TCP : IPPROTO_UDP,
            .idiag_states = states,
            .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE},
        };
    }
    return request;
}

static bool send_request(int diag, const struct request *request)
{
    return send(diag, request, request->header.nlmsg_len, MSG_DONTWAIT) > 0;
}

struct attribute {
    const char *data;
    size_t size;
};

/* Of a message whose attributes follow `head` bytes. Its size is 0 if it is missing. */
static struct attribute find_attribute(const struct nlmsghdr *message, size_t head, int type)
{
    const char *bytes = (const char *)message;
    for (size_t at = NLMSG_SPACE(head); at + sizeof(struct rtattr) <= message->nlmsg_len;) {
        struct rtattr found;
        memcpy(&found, bytes + at, sizeof found);
        if (found.rta_len < sizeof found || at + found.rta_len > message->nlmsg_len)
            break;
        if (found.rta_type == type)
            return (struct attribute){bytes + at + sizeof found, found.rta_len - sizeof found};
        at += RTA_ALIGN(found.rta_len);
    }
    return (struct attribute){bytes, 0};
}

/* An older kernel's attribute may be shorter, which leaves the rest of `out` as it was. */
static void copy_attribute(const struct nlmsghdr *message, size_t head, int type, void *out,
                           size_t size)
{
    struct attribute found = find_attribute(message, head, type);
    memcpy(out, found.data, found.size < size ? found.size : size);
}

static const void *payload(const struct nlmsghdr *message)
{
    return message + 1;
}

static void parse_unix(const struct nlmsghdr *message, struct socket_facts *facts)
{
    const struct unix_diag_msg *head = payload(message);
    struct attribute name = find_attribute(message, sizeof *head, UNIX_DIAG_NAME);
    unix_path_text(name.data, name.size, facts->path);
    facts->entry.inode = head->udiag_ino;
    facts->entry.state = head->udiag_state;
    facts->entry.unix_named = name.size;
    facts->entry.unix_datagram = head->udiag_type == SOCK_DGRAM;
    copy_attribute(message, sizeof *head, UNIX_DIAG_PEER, &facts->entry.unix_peer,
                   sizeof facts->entry.unix_peer);
}

static void parse_unix_details(const struct nlmsghdr *message, struct socket_facts *facts)
{
    const size_t head = sizeof(struct unix_diag_msg);
    struct unix_diag_rqlen queues = {0};
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    uint8_t shutdown = 0;
    copy_attribute(message, head, UNIX_DIAG_RQLEN, &queues, sizeof queues);
    copy_attribute(message, head, UNIX_DIAG_MEMINFO, memory, sizeof memory);
    copy_attribute(message, head, UNIX_DIAG_SHUTDOWN, &shutdown, sizeof shutdown);
    facts->unread = queues.udiag_rqueue;
    facts->undelivered = queues.udiag_wqueue;
    facts->full = memory[SK_MEMINFO_WMEM_ALLOC] > memory[SK_MEMINFO_SNDBUF] / 4;
    facts->unix_shut = shutdown & SHUT_FOR_RECEIVING;
}

static void parse_inet(const struct nlmsghdr *message, struct socket_facts *facts)
{
    const struct inet_diag_msg *head = payload(message);
    bool ipv6 = head->idiag_family == AF_INET6;
    enum socket_table ipv4_table = table_is_tcp(facts->entry.table) ? TABLE_TCP4 : TABLE_UDP4;
    facts->entry = (struct socket_entry){
        .inode = head->idiag_inode,
        .user = head->idiag_uid,
        .interface = head->id.idiag_if,
        .local = endpoint_make(head->id.idiag_src, ipv6, ntohs(head->id.idiag_sport)),
        .remote = endpoint_make(head->id.idiag_dst, ipv6, ntohs(head->id.idiag_dport)),
        .table = (uint8_t)(ipv4_table + ipv6),
        .state = head->idiag_state,
    };
    facts->unread = head->idiag_rqueue;
    facts->undelivered = head->idiag_wqueue;
}

static void parse_tcp_details(const struct nlmsghdr *message, struct socket_facts *facts)
{
    const size_t head = sizeof(struct inet_diag_msg);
    struct tcp_info info = {0};
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    copy_attribute(message, head, INET_DIAG_INFO, &info, sizeof info);
    copy_attribute(message, head, INET_DIAG_SKMEMINFO, memory, sizeof memory);
    facts->full = memory[SK_MEMINFO_WMEM_QUEUED] > memory[SK_MEMINFO_SNDBUF] / 3 * 2;
    /* A SYN that was sent again counts as a retransmission, but not as data. */
    uint32_t sent = info.tcpi_data_segs_out, repeated = info.tcpi_total_retrans;
    facts->traffic = (struct tcp_traffic){
        .data_in = info.tcpi_data_segs_in,
        .data_out = sent > repeated ? sent - repeated : sent > 0,
        .bare_in = info.tcpi_segs_in - info.tcpi_data_segs_in,
        .bare_out = info.tcpi_segs_out - sent,
        .bytes_in = info.tcpi_bytes_received,
        .bytes_out = info.tcpi_bytes_acked,
        .sent_ago = info.tcpi_last_data_sent,
        .received_ago = info.tcpi_last_data_recv,
        .acked_ago = info.tcpi_last_ack_recv,
    };
    facts->entry.speaker = (uint8_t)socket_last_speaker(facts);
}

static bool parse(const struct nlmsghdr *message, enum socket_table table,
                  struct socket_facts *facts)
{
    size_t head = table == TABLE_UNIX ? sizeof(struct unix_diag_msg) : sizeof(struct inet_diag_msg);
    if (message->nlmsg_type != SOCK_DIAG_BY_FAMILY || message->nlmsg_len < NLMSG_LENGTH(head))
        return false;
    *facts = (struct socket_facts){.entry.table = (uint8_t)table};
    if (table == TABLE_UNIX)
        parse_unix(message, facts);
    else
        parse_inet(message, facts);
    if (table_is_tcp(table))
        parse_tcp_details(message, facts);
    return true;
}

static void put_endpoint(const struct endpoint *endpoint, bool ipv6, __be32 *address, __be16 *port)
{
    size_t size = ipv6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);
    memcpy(address, endpoint->address.s6_addr + sizeof endpoint->address - size, size);
    *port = htons(endpoint->port);
}

static struct request make_query(const struct socket_entry *entry)
{
    struct request request = make_request(entry->table, UINT32_MAX);
    if (entry->table == TABLE_UNIX) {
        request.local.udiag_ino = entry->inode;
        request.local.udiag_show |= UDIAG_SHOW_RQLEN | UDIAG_SHOW_MEMINFO;
        return request;
    }
    /* Traffic of IPv4 is looked up as such, whatever the socket's family. For UDP the kernel takes
     * the two ends in the other order. */
    bool ipv6 = !endpoint_is_ipv4(&entry->local), udp = table_is_udp(entry->table);
    struct inet_diag_sockid *id = &request.inet.id;
    put_endpoint(udp ? &entry->remote : &entry->local, ipv6, id->idiag_src, &id->idiag_sport);
    put_endpoint(udp ? &entry->local : &entry->remote, ipv6, id->idiag_dst, &id->idiag_dport);
    id->idiag_if = entry->interface;
    request.inet.sdiag_family = ipv6 ? AF_INET6 : AF_INET;
    request.inet.idiag_ext = 1 << (INET_DIAG_INFO - 1) | 1 << (INET_DIAG_SKMEMINFO - 1);
    return request;
}

bool sock_diag_query(int diag, const struct socket_entry *entry, struct socket_facts *facts)
{
    struct request request = make_query(entry);
    union reply reply;
    /* The kernel has answered by the time that send() returns. */
    if (!send_request(diag, &request) ||
        recv(diag, &reply, sizeof reply, MSG_DONTWAIT) < (ssize_t)sizeof reply.first ||
        !parse(&reply.first, entry->table, facts))
        return false;
    if (facts->entry.table == TABLE_UNIX)
        parse_unix_details(&reply.first, facts);
    return true;
}

typedef void message_receiver(const struct nlmsghdr *message, void *context);

static enum listing_step receive_part(int diag, message_receiver *receive, void *context)
{
    union reply reply;
    ssize_t size = recv(diag, &reply, sizeof reply, MSG_DONTWAIT);
    if (size <= 0)
        return LISTING_FAILED;
    for (size_t at = 0; at + sizeof reply.first <= (size_t)size;) {
        const struct nlmsghdr *message = (const void *)(reply.bytes + at);
        if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_len < sizeof *message)
            return LISTING_FAILED;
        if (message->nlmsg_type == NLMSG_DONE)
            return *(const int *)payload(message) < 0 ? LISTING_FAILED : LISTING_ENDED;
        receive(message, context);
        at += NLMSG_ALIGN(message->nlmsg_len);
    }
    return LISTING_MORE;
}

static void search_backlog(const struct nlmsghdr *message, void *context)
{
    struct socket_facts *wanted = context;
    struct attribute clients =
        find_attribute(message, sizeof(struct unix_diag_msg), UNIX_DIAG_ICONS);
    for (size_t at = 0; !wanted->entry.table && at + sizeof(uint32_t) <= clients.size;
         at += sizeof(uint32_t))
        if (memcmp(clients.data + at, &wanted->entry.inode, sizeof(uint32_t)) == 0)
            parse(message, TABLE_UNIX, wanted);
}

bool sock_diag_find_backlog(int diag, uint32_t inode, struct socket_facts *listener)
{
    struct request request = make_request(TABLE_UNIX, 1 << SOCKET_LISTEN);
    request.header.nlmsg_flags |= NLM_F_DUMP;
    request.local.udiag_show |= UDIAG_SHOW_ICONS;
    *listener = (struct socket_facts){.entry.inode = inode};
    for (bool more = send_request(diag, &request); more;)
        more = receive_part(diag, search_backlog, listener) == LISTING_MORE;
    return listener->entry.table == TABLE_UNIX;
}

bool sock_diag_list_listeners(int diag, enum socket_table table)
{
    struct request request = make_request(table, 1U << SOCKET_LISTEN);
    request.header.nlmsg_flags |= NLM_F_DUMP;
    return send_request(diag, &request);
}

/* The kernel's filter: each step jumps ahead by `yes` or `no` bytes. A row is kept if that leads to
 * the very end, and left out if it leads one step beyond. */
struct program {
    struct rtattr header;
    struct inet_diag_bc_op steps[2 + 3 * 2 * PORT_LIST_SIZE];
};

static void write_program(struct program *program, const struct port_filter *filter)
{
    const unsigned char step = sizeof *program->steps;
    size_t count = (size_t)filter->local.count + filter->remote.count;
    unsigned short size = (unsigned short)((2 + 3 * count) * step), left = size;
    struct inet_diag_bc_op *next = program->steps;
    program->header = (struct rtattr){RTA_LENGTH(size), INET_DIAG_REQ_BYTECODE};
    /* A listener has no remote port. */
    *next++ = (struct inet_diag_bc_op){INET_DIAG_BC_D_GE, 2 * step, left};
    *next++ = (struct inet_diag_bc_op){.no = 1};
    left = (unsigned short)(left - 2 * step);
    for (size_t i = 0; i < count; i++, left = (unsigned short)(left - 3 * step)) {
        bool is_local = i < filter->local.count;
        *next++ = (struct inet_diag_bc_op){is_local ? INET_DIAG_BC_S_EQ : INET_DIAG_BC_D_EQ,
                                           2 * step, 3 * step};
        *next++ = (struct inet_diag_bc_op){
            .no =
                is_local ? filter->local.ports[i] : filter->remote.ports[i - filter->local.count]};
        *next++ = (struct inet_diag_bc_op){INET_DIAG_BC_JMP, step, (unsigned short)(left - step)};
    }
}

bool sock_diag_list(int diag, enum socket_table table, const struct port_filter *filter)
{
    /* No descriptor stands for a socket in these two states. Later bits ask for longer walks. */
    const uint32_t held = 0xfffU & ~(1U << SOCKET_TIME_WAIT | 1U << SOCKET_SYN_RECV);
    struct {
        struct request request;
        struct program program;
    } message = {.request = make_request(table, table_is_tcp(table) ? held : UINT32_MAX)};
    message.request.header.nlmsg_flags |= NLM_F_DUMP;
    if (filter) {
        write_program(&message.program, filter);
        message.request.header.nlmsg_len += message.program.header.rta_len;
        message.request.inet.idiag_ext = 1 << (INET_DIAG_INFO - 1);
    }
    return send(diag, &message, message.request.header.nlmsg_len, MSG_DONTWAIT) > 0;
}

struct listing {
    enum socket_table table;
    socket_receiver *receive;
    void *context;
};

static void pass_row(const struct nlmsghdr *message, void *context)
{
    const struct listing *listing = context;
    struct socket_facts facts;
    if (parse(message, listing->table, &facts))
        listing->receive(listing->context, &facts);
}

enum listing_step sock_diag_step(int diag, enum socket_table table, socket_receiver *receive,
                                 void *context)
{
    return receive_part(diag, pass_row, &(struct listing){table, receive, context});
}
