/* Waits on pipes, sockets and poll sets. A child named "peer" has the other ends.
 *
 *   kinds              a thread for each kind of wait
 *   backend HOW STATE  one thread with a client over tcp or unix, that is idle, locked or sleeping,
 *                      or has answered and waits for something else
 *   proxy STATE IDLE   one thread with an epoll set, idle or busy, and so many more idle clients
 *   crowd COUNT        likewise, with so many clients that each await the backend
 *   chat               asks a slow peer again the moment that it has answered
 *   heartbeat          an event loop that sends a report now and then, and gets no answer
 *   serve ADDRESS      takes one connection on port 7000
 *   ask ADDRESS BYTES  makes that connection from port 40000, sends so much, and awaits an answer
 *
 * It prints "NAME ADDRESS" for each socket that a test needs to know. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "target.h"

enum {
    MOST_ENDS = 16384,
    TICKS_US = 25000, /* more than a tick of the kernel's clock */
};

union address {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct sockaddr_un local;
};

struct pair {
    int near, far;
};

static enum {
    BOTH,
    NEAR,
    FAR
} owners[MOST_ENDS];

static int must(long result)
{
    if (result < 0) {
        perror("wait_peers");
        exit(1);
    }
    return (int)result;
}

static struct pair split(int near, int far)
{
    owners[near] = NEAR;
    owners[far] = FAR;
    return (struct pair){near, far};
}

/* Returns true in the child. */
static bool fork_peer(const char *name, bool keeps_far_ends)
{
    int ready[2];
    must(pipe(ready));
    bool is_child = !must(fork());
    for (int fd = 0; fd < MOST_ENDS; fd++)
        if (owners[fd] == (is_child ? NEAR : FAR) && (is_child || !keeps_far_ends)) {
            close(fd);
            owners[fd] = BOTH;
        }
    if (is_child) {
        prctl(PR_SET_NAME, name);
        prctl(PR_SET_PDEATHSIG, 9);
        prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    }
    close(ready[1]);
    if (!is_child)
        must(read(ready[0], &(char){0}, 1));
    close(ready[0]);
    return is_child;
}

static void rest(void)
{
    for (;;)
        pause();
}

static socklen_t size_of(const union address *address)
{
    return address->any.sa_family == AF_UNIX ? sizeof address->local : sizeof address->ipv6;
}

/* A host, a path, or an abstract name after @. */
static union address parse(const char *text, int port)
{
    union address address = {.local = {AF_UNIX}};
    if (inet_pton(AF_INET, text, &address.ipv4.sin_addr) == 1)
        address.any.sa_family = AF_INET;
    else if (inet_pton(AF_INET6, text, &address.ipv6.sin6_addr) == 1)
        address.any.sa_family = AF_INET6;
    else
        snprintf(address.local.sun_path + (*text == '@'), 100, "%s", text + (*text == '@'));
    if (address.any.sa_family != AF_UNIX)
        address.ipv4.sin_port = htons((uint16_t)port);
    return address;
}

static union address address_of(int fd)
{
    union address address = {0};
    must(getsockname(fd, &address.any, &(socklen_t){sizeof address}));
    return address;
}

static int tell(const char *name, int fd)
{
    printf("%s %d\n", name, ntohs(address_of(fd).ipv4.sin_port));
    return fd;
}

static int bound(const char *where, int port, int type)
{
    union address address = parse(where, port);
    int fd = must(socket(address.any.sa_family, type, 0));
    if (address.any.sa_family == AF_UNIX)
        unlink(address.local.sun_path);
    must(bind(fd, &address.any, size_of(&address)));
    return fd;
}

static int listener(const char *where, int backlog, int owner)
{
    int fd = bound(where, 0, SOCK_STREAM);
    must(listen(fd, backlog));
    owners[fd] = owner;
    return fd;
}

static int connect_to(int server, int type)
{
    union address address = address_of(server);
    int fd = must(socket(address.any.sa_family, type, 0));
    if (connect(fd, &address.any, size_of(&address)) != 0 && !(type & SOCK_NONBLOCK))
        must(-1);
    owners[fd] = NEAR;
    return fd;
}

static struct pair outgoing(int server)
{
    int fd = connect_to(server, SOCK_STREAM);
    return split(fd, must(accept(server, NULL, NULL)));
}

static struct pair incoming(int server)
{
    struct pair pair = outgoing(server);
    return split(pair.far, pair.near);
}

static struct pair pipe_pair(bool reads)
{
    int ends[2];
    must(pipe(ends));
    return split(ends[!reads], ends[reads]);
}

static void say(int from, int to)
{
    must(write(from, "x", 1));
    must(read(to, &(char){0}, 1));
}

/* Each letter is a message: n from the near end, f from the far one; a dot is a pause. */
static int talk(struct pair pair, const char *script)
{
    for (; *script; script++)
        if (*script == '.')
            usleep(TICKS_US);
        else
            say(*script == 'n' ? pair.near : pair.far, *script == 'n' ? pair.far : pair.near);
    return pair.near;
}

static int filled(int fd)
{
    static char bytes[65536];
    fcntl(fd, F_SETFL, O_NONBLOCK);
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){16384}, sizeof(int));
    while (write(fd, bytes, sizeof bytes) > 0 || poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 250) > 0)
        continue;
    fcntl(fd, F_SETFL, 0);
    return fd;
}

static int watch(int set, int fd, uint32_t events)
{
    if (set < 0)
        set = must(epoll_create1(0));
    must(epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = events}));
    return set;
}

#define EDGES (EPOLLIN | EPOLLOUT | EPOLLET)

static void reads(int fd)
{
    (void)!read(fd, &(char){0}, 1);
}

static void writes(int fd)
{
    static char bytes[65536];
    (void)!write(fd, bytes, sizeof bytes);
}

static void accepts(int fd)
{
    accept(fd, NULL, NULL);
}

static void connects(int server)
{
    static _Thread_local int fd;
    union address address = address_of(server);
    fd = fd ? fd : must(socket(address.any.sa_family, SOCK_STREAM, 0));
    (void)!connect(fd, &address.any, size_of(&address));
}

static void polls(int fd)
{
    static _Thread_local int wake[2], event;
    if (!event) {
        must(pipe(wake));
        event = must(eventfd(0, 0));
    }
    struct pollfd set[] = {{wake[0], POLLIN, 0}, {fd, POLLIN, 0}, {event, POLLIN, 0}, {-1, 0, 0}};
    poll(set, 4, -1);
}

static void selects_for_room(int fd)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(fd, &set);
    select(fd + 1, NULL, &set, NULL, NULL);
}

static void epolls(int set)
{
    epoll_wait(set, &(struct epoll_event){0}, 1, -1);
}

static struct job {
    const char *name;
    void (*wait)(int fd);
    int fd;
} jobs[64];
static size_t job_count;

static void add(const char *name, void (*wait)(int fd), int fd)
{
    jobs[job_count++] = (struct job){name, wait, fd};
}

static void *run_job(void *argument)
{
    for (const struct job *job = argument;;)
        job->wait(job->fd);
    return NULL;
}

static void add_pipes(void)
{
    int own[2], ends[2];
    add("pipe_empty", reads, pipe_pair(true).near);
    add("pipe_full", writes, filled(pipe_pair(false).near));
    add("pipe_polled", polls, pipe_pair(true).near);
    add("pipe_selected", selects_for_room, filled(pipe_pair(false).near));
    must(pipe(own));
    split(own[0], own[1]);
    owners[own[1]] = NEAR;
    add("pipe_own", reads, own[0]);
    struct pair unclosed = pipe_pair(true);
    owners[unclosed.far] = BOTH;
    add("pipe_unclosed", reads, unclosed.near);
    must(mkfifo("fifo", 0600));
    int writer = must(open("fifo", O_RDWR));
    add("fifo", reads, split(must(open("fifo", O_RDONLY)), writer).near);
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    add("socketpair", reads, split(ends[0], ends[1]).near);
}

static void add_unix_sockets(void)
{
    int theirs = listener("theirs", 8, FAR), ours = listener("ours", 8, NEAR);
    add("unix_out", reads, talk(outgoing(theirs), "nf"));
    int unread = outgoing(theirs).near;
    must(write(unread, "x", 1));
    add("unix_unread", reads, unread);
    add("unix_in", reads, talk(incoming(ours), "fn"));
    char abstract[32];
    snprintf(abstract, sizeof abstract, "@wait_peers.%lld", (long long)now_ns());
    printf("abstract %s\n", abstract + 1);
    add("unix_abstract", reads, outgoing(listener(abstract, 1, FAR)).near);
    add("unix_accept", accepts, ours);
    add("unix_queued", reads, connect_to(theirs, SOCK_STREAM));
    int crowded = listener("crowded", 0, BOTH);
    connect_to(crowded, SOCK_STREAM);
    add("unix_connect", connects, crowded);
}

static void add_inet_sockets(void)
{
    int theirs = tell("theirs", listener("127.0.0.1", 8, FAR));
    int ours = tell("ours", listener("127.0.0.1", 8, NEAR));
    add("tcp_asked", reads, talk(outgoing(theirs), "n.f.n"));
    add("tcp_answered", reads, talk(outgoing(theirs), "n.f"));
    add("tcp_fast_reply", reads, talk(outgoing(theirs), "nfnfnf"));
    add("tcp_fast_ask", reads, talk(outgoing(theirs), "nfnfn"));
    add("tcp_silent", reads, outgoing(theirs).near);
    add("tcp_polled", polls, talk(outgoing(theirs), "n"));
    add("tcp_full", writes, filled(outgoing(theirs).near));
    struct pair client = incoming(ours);
    tell("client", client.far);
    add("tcp_in", reads, talk(client, "f.n"));
    add("tcp_accept", accepts, ours);
    int closed = listener("127.0.0.1", 1, BOTH);
    client = incoming(closed);
    tell("orphan", client.far);
    add("tcp_no_listener", reads, talk(client, "f.n"));
    int queued = connect_to(theirs, SOCK_STREAM);
    must(write(queued, "x", 1));
    add("tcp_queued", reads, queued);
    int receiver = tell("udp", bound("127.0.0.1", 0, SOCK_DGRAM));
    add("udp", reads, split(connect_to(receiver, SOCK_DGRAM), receiver).near);
    add("udp_bound", reads, tell("udp_bound", bound("127.0.0.1", 0, SOCK_DGRAM)));
    union address ipv6 = parse("::1", 0);
    if (bind(socket(AF_INET6, SOCK_DGRAM, 0), &ipv6.any, size_of(&ipv6)) == 0)
        add("tcp6", reads, talk(outgoing(tell("ipv6", listener("::1", 1, FAR))), "n"));
    close(closed);
}

static void add_poll_sets(void)
{
    int first = tell("first", listener("127.0.0.1", 8, FAR));
    int second = tell("second", listener("127.0.0.2", 8, FAR));
    int gate = tell("gate", listener("127.0.0.1", 8, NEAR)), set = watch(-1, gate, EPOLLIN);
    add("epoll_accept", epolls, watch(set, must(eventfd(0, 0)), EPOLLIN));
    set = watch(-1, talk(incoming(gate), "f.n"), EDGES);
    add("epoll_idle", epolls, watch(set, talk(outgoing(first), "n.f"), EDGES));
    set = watch(-1, talk(outgoing(first), "n.f"), EDGES);
    for (int i = 0; i < 3; i++)
        watch(set, talk(outgoing(i ? first : second), "n"), EDGES);
    add("epoll_due", epolls, set);
    set = watch(-1, talk(outgoing(first), "n.f"), EDGES);
    add("epoll_full", epolls, watch(set, filled(outgoing(second).near), EDGES));
    int crowded = tell("crowded", listener("127.0.0.1", 0, BOTH));
    connect_to(crowded, SOCK_STREAM);
    add("tcp_connect", connects, crowded);
    set = watch(-1, connect_to(crowded, SOCK_STREAM | SOCK_NONBLOCK), EPOLLOUT);
    add("epoll_connect", epolls,
        watch(set, connect_to(crowded, SOCK_STREAM | SOCK_NONBLOCK), EDGES));
}

static void kinds(void)
{
    struct pair shared = pipe_pair(true);
    if (fork_peer("other_peer", true))
        rest();
    add("pipe_shared", reads, shared.near);
    add_pipes();
    add_unix_sockets();
    add_inet_sockets();
    add_poll_sets();
    fflush(stdout);
    if (fork_peer("peer", false))
        rest();
    for (size_t i = 0; i < job_count; i++)
        start_thread_named(jobs[i].name, run_job, &jobs[i]);
    announce_ready();
    rest();
}

static void backend(const char *how, const char *state)
{
    int server = listener(strcmp(how, "tcp") == 0 ? "127.0.0.1" : "ours", 1, NEAR);
    struct pair client = incoming(server);
    bool is_idle = strcmp(state, "idle") == 0, is_done = strcmp(state, "answered") == 0;
    talk(client, is_idle || is_done ? "fnfn" : "fnf");
    if (fork_peer("peer", false)) {
        if (!is_idle && !is_done)
            reads(client.far);
        rest();
    }
    int set = watch(-1, must(eventfd(0, 0)), EPOLLIN);
    if (is_idle)
        watch(set, client.near, EPOLLIN);
    announce_ready();
    for (;;)
        strcmp(state, "sleeping") == 0 ? (void)sleep(1000) : epolls(set);
}

static void proxy(const char *state, int idle_clients)
{
    if (idle_clients)
        must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_ENDS, MOST_ENDS}));
    int gate = listener("127.0.0.1", 8, NEAR), set = watch(-1, gate, EPOLLIN);
    int upstream = tell("upstream", listener("127.0.0.1", 8, FAR));
    for (int i = 0; i < idle_clients; i++)
        watch(set, incoming(gate).near, EDGES);
    for (int i = 0; i < 4; i++) {
        struct pair client = incoming(gate), request = outgoing(upstream);
        watch(set, talk(client, "f"), EDGES);
        watch(set, talk(request, "n"), EDGES);
        if (strcmp(state, "idle") == 0 || i == 0) {
            talk(request, ".f");
            talk(client, "n");
        }
    }
    fflush(stdout);
    if (fork_peer("peer", false))
        rest();
    announce_ready();
    for (;;)
        epolls(set);
}

static void crowd(int count)
{
    must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_ENDS, MOST_ENDS}));
    int gate = listener("127.0.0.1", 8, NEAR), set = watch(-1, gate, EPOLLIN);
    int upstream = tell("upstream", listener("127.0.0.1", 8, FAR));
    for (int i = 0; i < count; i++) {
        watch(set, talk(incoming(gate), "f"), EDGES);
        watch(set, talk(outgoing(upstream), "n"), EDGES);
    }
    fflush(stdout);
    if (fork_peer("peer", false))
        rest();
    announce_ready();
    for (;;)
        epolls(set);
}

/* Each answer has two segments, and the next request goes out within the same tick. */
static void chat(void)
{
    struct pair pair = outgoing(tell("upstream", listener("127.0.0.1", 1, FAR)));
    fflush(stdout);
    if (fork_peer("peer", false))
        for (setsockopt(pair.far, IPPROTO_TCP, 1 /* TCP_NODELAY */, &(int){1}, sizeof(int));;) {
            reads(pair.far);
            usleep(150000);
            must(write(pair.far, "x", 1));
            must(write(pair.far, "x", 1));
        }
    announce_ready();
    for (;;) {
        must(write(pair.near, "x", 1));
        must(recv(pair.near, (char[2]){0}, 2, MSG_WAITALL));
    }
}

static void heartbeat(void)
{
    struct pair pair = outgoing(tell("upstream", listener("127.0.0.1", 1, FAR)));
    int set = watch(watch(-1, listener("127.0.0.1", 1, NEAR), EPOLLIN), pair.near, EPOLLIN);
    /* So that its counters alone do not show what it is. */
    for (int i = 0; i < 100; i++)
        talk(pair, "nf");
    fflush(stdout);
    if (fork_peer("peer", false))
        for (;;)
            reads(pair.far);
    announce_ready();
    for (;;) {
        must(write(pair.near, "x", 1));
        epoll_wait(set, &(struct epoll_event){0}, 1, 200);
    }
}

static void serve(const char *where)
{
    int server = bound(where, 7000, SOCK_STREAM);
    must(listen(server, 1));
    prctl(PR_SET_NAME, "server");
    announce_ready();
    reads(must(accept(server, NULL, NULL)));
    rest();
}

static void ask(const char *where, size_t size)
{
    static char bytes[64];
    union address address = parse(where, 7000);
    int fd = bound("0.0.0.0", 40000, SOCK_STREAM);
    must(connect(fd, &address.any, size_of(&address)));
    must(write(fd, bytes, size % sizeof bytes));
    announce_ready();
    reads(fd);
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    if (strcmp(mode, "kinds") == 0)
        kinds();
    else if (strcmp(mode, "backend") == 0 && count == 4)
        backend(words[2], words[3]);
    else if (strcmp(mode, "proxy") == 0 && count == 4)
        proxy(words[2], (int)strtol(words[3], NULL, 10));
    else if (strcmp(mode, "crowd") == 0 && count == 3)
        crowd((int)strtol(words[2], NULL, 10));
    else if (strcmp(mode, "chat") == 0)
        chat();
    else if (strcmp(mode, "heartbeat") == 0)
        heartbeat();
    else if (strcmp(mode, "serve") == 0 && count == 3)
        serve(words[2]);
    else if (strcmp(mode, "ask") == 0 && count == 4)
        ask(words[2], strtoul(words[3], NULL, 10));
    return 2;
}
