/* Makes calls that a stop would spoil: sensitive MODE [SECONDS]
 * It runs for SECONDS, or else until a file named "finish" appears in the working folder, and then
 * prints its counts. Exit status: 0 if no call was spoilt, 1 if one was, 2 on any other failure,
 * 77 if the kernel lacks what the mode needs. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "target.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)

enum {
    LARGE = 4 << 20,
    PIPE_SIZE = 1 << 20,
    DATAGRAMS = 64,
    REQUESTS = 4,
    LONG_WAIT_MS = 200
};
/* The kernel's ERESTARTSYS, which the call after a shortened recvmmsg can return. */
enum {
    LEAKED_RESTART = 512
};

static atomic_long calls, shorts, interrupted, stretched;
static atomic_bool finished;
static int64_t duration, deadline;
static char ours[LARGE], theirs[LARGE];
static int pair[2];
static pthread_t waiters[30];
static int waiter_count;

static void require(bool holds, const char *what, int status)
{
    if (holds)
        return;
    fprintf(stderr, "sensitive: %s: %s\n", what, strerror(errno));
    exit(status);
}

static void must(bool holds, const char *what)
{
    require(holds, what, 2);
}

static void skip_unless(bool holds, const char *what)
{
    require(holds, what, 77);
}

static void begin(void)
{
    announce_ready();
    deadline = now_ns() + duration;
}

/* For the main thread. A stop cannot spoil access(), so this needs no thread of its own. */
static bool goes_on(void)
{
    static int64_t next_look;
    int64_t now = now_ns();
    if (duration > 0)
        return now < deadline;
    if (now < next_look)
        return true;
    next_look = now + 20 * MILLISECOND;
    return access("finish", F_OK) != 0;
}

FRAME static void work(int64_t length)
{
    for (int64_t end = now_ns() + length; now_ns() < end;)
        ;
}

static void count_call(long result, long wanted, const char *what)
{
    calls++;
    if (result >= 0)
        shorts += result < wanted;
    else if (errno == EINTR || errno == EALREADY || errno == LEAKED_RESTART)
        interrupted++;
    else
        must(errno == EAGAIN || errno == EINPROGRESS, what);
}

/* Timed waits */

struct moment {
    int64_t time;
    long sleeps, faults;
};

static struct moment this_moment(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (struct moment){now_ns(), usage.ru_nvcsw, usage.ru_minflt + usage.ru_majflt};
}

/* A wait whose timeout began anew has left the CPU by itself three times: to wait, to stop, and to
 * wait again. Load makes a wait late, but adds no such switch. A page fault can add some. */
static void count_timed_call(long result, struct moment before, int timeout_ms, const char *what)
{
    count_call(result, 0, what);
    struct moment after = this_moment();
    stretched += after.sleeps - before.sleeps >= 3 && after.faults == before.faults &&
                 after.time - before.time > timeout_ms * MILLISECOND * 3 / 2;
}

static int open_epoll(void)
{
    int fd = epoll_create1(0);
    must(fd >= 0, "epoll_create1");
    return fd;
}

FRAME static void wait_in_epoll(int fd, int timeout_ms)
{
    struct epoll_event event;
    struct moment before = this_moment();
    count_timed_call(epoll_wait(fd, &event, 1, timeout_ms), before, timeout_ms, "epoll_wait");
}

static void start_waiters(int count, const char *name, void *(*body)(void *))
{
    while (waiter_count < count)
        waiters[waiter_count++] = start_thread_named(name, body, NULL);
}

FRAME static void run_epoll(void)
{
    int fd = open_epoll();
    for (begin(); goes_on();) {
        work(100 * MICROSECOND);
        wait_in_epoll(fd, 1);
    }
}

/* TCP, since Unix sockets give neither EALREADY nor an EINTR after the time is up. */
static int listen_on_loopback(struct sockaddr_in *address)
{
    socklen_t size = sizeof *address;
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    skip_unless(fd >= 0 && bind(fd, (struct sockaddr *)address, size) == 0, "loopback");
    must(listen(fd, 0) == 0 && getsockname(fd, (struct sockaddr *)address, &size) == 0, "listen");
    return fd;
}

static void set_timeout(int fd, int option, int timeout_ms)
{
    struct timeval timeout = {.tv_usec = timeout_ms * 1000};
    must(setsockopt(fd, SOL_SOCKET, option, &timeout, sizeof timeout) == 0, "setsockopt");
}

FRAME static void *accept_nobody(void *unused)
{
    struct sockaddr_in address;
    int fd = listen_on_loopback(&address);
    set_timeout(fd, SO_RCVTIMEO, LONG_WAIT_MS);
    while (!finished) {
        work(200 * MICROSECOND);
        struct moment before = this_moment();
        count_timed_call(accept(fd, NULL, NULL), before, LONG_WAIT_MS, "accept");
    }
    return unused;
}

FRAME static void run_accept(void)
{
    struct sockaddr_in address;
    close(listen_on_loopback(&address)); /* so that a skip comes before "ready" */
    start_waiters(16, "acceptor", accept_nobody);
    for (begin(); goes_on();)
        usleep(20000);
}

/* Nothing is accepted, so the first connection fills the queue and the others time out. */
FRAME static void run_connect(void)
{
    struct sockaddr_in address;
    listen_on_loopback(&address);
    int first = socket(AF_INET, SOCK_STREAM, 0);
    skip_unless(connect(first, (struct sockaddr *)&address, sizeof address) == 0, "loopback");
    for (begin(); goes_on();) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        must(fd >= 0, "socket");
        set_timeout(fd, SO_SNDTIMEO, 1);
        work(100 * MICROSECOND);
        count_call(connect(fd, (struct sockaddr *)&address, sizeof address), 0, "connect");
        close(fd);
    }
}

/* A timed wait returns from a stop through restart_syscall, which this filter punishes. */
FRAME static void run_seccomp(void)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {.len = sizeof steps / sizeof *steps, .filter = steps};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    skip_unless(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0) == 0,
                "seccomp");
    for (begin(); goes_on();) {
        work(100 * MICROSECOND);
        count_call(poll(NULL, 0, 1), 0, "poll");
        /* On AArch64 poll is ppoll, which restarts in another way. */
        work(100 * MICROSECOND);
        count_call(usleep(1000), 0, "usleep");
    }
}

/* Ignored signals: the kernel drops them, unless the main thread is traced. Then they wake
 * another thread. */

FRAME static void *sleep_in_epoll(void *unused)
{
    for (int fd = open_epoll(); !finished;)
        wait_in_epoll(fd, LONG_WAIT_MS);
    return unused;
}

FRAME static void run_sigchld(void)
{
    start_waiters(30, "sleeper", sleep_in_epoll);
    for (begin(); goes_on();) {
        pid_t child = fork();
        must(child >= 0, "fork");
        if (child == 0)
            _exit(0);
        while (waitpid(child, NULL, WNOHANG) == 0)
            ;
    }
}

FRAME static void run_ignored(void)
{
    start_waiters(30, "sleeper", sleep_in_epoll);
    pid_t parent = getpid(), child = fork();
    must(child >= 0, "fork");
    if (child == 0) {
        while (getppid() == parent && kill(parent, SIGWINCH) == 0)
            usleep(1000);
        _exit(0);
    }
    for (begin(); goes_on();)
        work(MILLISECOND);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

/* Calls that copy */

static void open_pair(int type)
{
    must(socketpair(AF_UNIX, type, 0, pair) == 0, "socketpair");
}

FRAME static void *drain(void *unused)
{
    while (read(pair[1], theirs, LARGE) > 0)
        ;
    return unused;
}

FRAME static void *feed(void *unused)
{
    while (write(pair[1], theirs, LARGE) > 0)
        ;
    return unused;
}

FRAME static void *feed_slowly(void *unused)
{
    while (write(pair[1], theirs, 1) > 0)
        work(10 * MICROSECOND);
    return unused;
}

FRAME static void run_send(void)
{
    open_pair(SOCK_STREAM);
    start_thread_named("peer", drain, NULL);
    for (begin(); goes_on();)
        count_call(send(pair[0], ours, LARGE, 0), LARGE, "send");
}

FRAME static void run_waitall(void)
{
    open_pair(SOCK_STREAM);
    start_thread_named("peer", feed, NULL);
    for (begin(); goes_on();)
        count_call(recv(pair[0], ours, LARGE, MSG_WAITALL), LARGE, "recv");
}

FRAME static void run_urandom(void)
{
    int fd = open("/dev/urandom", O_RDONLY);
    must(fd >= 0, "/dev/urandom");
    for (begin(); goes_on();)
        count_call(read(fd, ours, LARGE), LARGE, "read");
}

FRAME static void run_recvmmsg(void)
{
    struct iovec place = {.iov_base = ours, .iov_len = 1};
    struct mmsghdr messages[DATAGRAMS];
    for (int i = 0; i < DATAGRAMS; i++)
        messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &place, .msg_iovlen = 1}};
    open_pair(SOCK_DGRAM);
    start_thread_named("peer", feed_slowly, NULL);
    for (begin(); goes_on();)
        count_call(recvmmsg(pair[0], messages, DATAGRAMS, 0, NULL), DATAGRAMS, "recvmmsg");
}

FRAME static void run_splice(void)
{
    int ends[2];
    must(pipe(ends) == 0, "pipe");
    skip_unless(fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE) >= PIPE_SIZE, "a large pipe");
    open_pair(SOCK_STREAM);
    start_thread_named("peer", drain, NULL);
    long held = 0;
    for (begin(); goes_on();) {
        if (held == 0)
            must((held = write(ends[1], ours, PIPE_SIZE)) > 0, "write");
        long moved = splice(ends[0], NULL, pair[0], NULL, (size_t)held, 0);
        count_call(moved, held, "splice");
        held -= moved > 0 ? moved : 0;
    }
}

/* io_uring */

static struct {
    int fd;
    struct io_uring_params layout;
    char *queues;
    struct io_uring_sqe *requests;
} ring;

static atomic_uint *ring_word(unsigned offset)
{
    return (atomic_uint *)(ring.queues + offset);
}

static void ring_open(void)
{
    ring.fd = (int)syscall(SYS_io_uring_setup, REQUESTS, &ring.layout);
    skip_unless(ring.fd >= 0, "io_uring");
    errno = ENOSYS;
    skip_unless(ring.layout.features & IORING_FEAT_NATIVE_WORKERS, "io_uring of Linux 5.12");
    int rights = PROT_READ | PROT_WRITE;
    ring.queues = mmap(NULL, ring.layout.sq_off.array + REQUESTS * sizeof(unsigned), rights,
                       MAP_SHARED, ring.fd, IORING_OFF_SQ_RING);
    ring.requests =
        mmap(NULL, REQUESTS * sizeof *ring.requests, rights, MAP_SHARED, ring.fd, IORING_OFF_SQES);
    must(ring.queues != MAP_FAILED && ring.requests != MAP_FAILED, "mmap");
    for (unsigned i = 0; i < REQUESTS; i++)
        ring_word(ring.layout.sq_off.array)[i] = i;
}

static void ring_submit(struct io_uring_sqe request)
{
    atomic_uint *tail = ring_word(ring.layout.sq_off.tail);
    ring.requests[*tail % REQUESTS] = request;
    ++*tail;
    must(syscall(SYS_io_uring_enter, ring.fd, 1, 0, 0, NULL, 0) == 1, "io_uring_enter");
}

static long ring_completions(void)
{
    return *ring_word(ring.layout.cq_off.tail) - *ring_word(ring.layout.cq_off.head);
}

static long ring_wait(unsigned count)
{
    long result = syscall(SYS_io_uring_enter, ring.fd, 0, count, IORING_ENTER_GETEVENTS, NULL, 0);
    return result < 0 ? result : ring_completions();
}

/* Returns the next result as a system call would. */
static long ring_take(void)
{
    while (ring_completions() == 0)
        must(ring_wait(1) >= 0 || errno == EINTR, "io_uring_enter");
    atomic_uint *head = ring_word(ring.layout.cq_off.head);
    struct io_uring_cqe *results = (struct io_uring_cqe *)(ring.queues + ring.layout.cq_off.cqes);
    int result = results[*head % ring.layout.cq_entries].res;
    ++*head;
    errno = result < 0 ? -result : 0;
    return result < 0 ? -1 : result;
}

FRAME static void *answer_in_parts(void *unused)
{
    while (read(pair[1], theirs, 1) == 1)
        for (int i = 0; i < REQUESTS; i++) {
            work(20 * MICROSECOND);
            must(write(pair[1], theirs, 1) == 1, "write");
        }
    return unused;
}

FRAME static void run_uring_enter(void)
{
    ring_open();
    open_pair(SOCK_STREAM);
    start_thread_named("peer", answer_in_parts, NULL);
    for (begin(); goes_on();) {
        for (int i = 0; i < REQUESTS; i++)
            ring_submit((struct io_uring_sqe){
                .opcode = IORING_OP_RECV, .fd = pair[0], .addr = (uintptr_t)ours, .len = 1});
        must(write(pair[0], ours, 1) == 1, "write");
        count_call(ring_wait(REQUESTS), REQUESTS, "io_uring_enter");
        for (int i = 0; i < REQUESTS; i++)
            must(ring_take() == 1, "a request to receive");
    }
}

static bool has_uring_worker(void)
{
    DIR *tasks = opendir("/proc/self/task");
    must(tasks != NULL, "/proc/self/task");
    bool found = false;
    for (struct dirent *task; !found && (task = readdir(tasks));) {
        char path[300], name[16] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        int fd = open(path, O_RDONLY);
        if (fd < 0)
            continue;
        found = read(fd, name, sizeof name) > 0 && strncmp(name, "iou-wrk", 7) == 0;
        close(fd);
    }
    closedir(tasks);
    return found;
}

/* A splice waits for its bytes in a kernel worker, which is a thread of this process. */
FRAME static void run_uring_worker(void)
{
    enum {
        BYTES = 5
    };
    int ends[2];
    ring_open();
    open_pair(SOCK_STREAM);
    must(pipe(ends) == 0, "pipe");
    struct io_uring_sqe request = {.opcode = IORING_OP_SPLICE,
                                   .splice_fd_in = pair[0],
                                   .splice_off_in = UINT64_MAX,
                                   .fd = ends[1],
                                   .off = UINT64_MAX,
                                   .len = BYTES};
    ring_submit(request);
    for (int tries = 0; !has_uring_worker(); tries++) {
        errno = ETIMEDOUT;
        must(tries < 20000, "waiting for an io_uring worker");
        usleep(1000);
    }
    for (begin(); goes_on();) {
        usleep(50000);
        must(write(pair[1], ours, BYTES) == BYTES, "write");
        long moved = ring_take();
        count_call(moved, BYTES, "a request to splice");
        must(read(moved > 0 ? ends[0] : pair[0], theirs, BYTES) > 0, "read");
        ring_submit(request);
    }
}

/* Three threads that only spin: for tests that look for a held thread, and as load. */

FRAME static void *spin(void *unused)
{
    while (!finished)
        work(MILLISECOND);
    return unused;
}

FRAME static void run_spin(void)
{
    start_waiters(2, "spinner", spin);
    for (begin(); goes_on(); calls++)
        work(MILLISECOND);
}

static const struct mode {
    const char *name;
    void (*run)(void);
} modes[] = {
    {"send", run_send},       {"waitall", run_waitall},
    {"urandom", run_urandom}, {"recvmmsg", run_recvmmsg},
    {"splice", run_splice},   {"uring_enter", run_uring_enter},
    {"connect", run_connect}, {"sigchld", run_sigchld},
    {"ignored", run_ignored}, {"uring_worker", run_uring_worker},
    {"seccomp", run_seccomp}, {"accept", run_accept},
    {"epoll", run_epoll},     {"spin", run_spin},
};
enum {
    MODE_COUNT = sizeof modes / sizeof *modes
};

static int usage(void)
{
    fputs("usage: sensitive MODE [SECONDS]\nmodes:", stderr);
    for (int i = 0; i < MODE_COUNT; i++)
        fprintf(stderr, " %s", modes[i].name);
    fputs("\n", stderr);
    return 2;
}

int main(int argc, char **argv)
{
    const struct mode *mode = NULL;
    for (int i = 0; i < MODE_COUNT && argc > 1; i++)
        if (strcmp(argv[1], modes[i].name) == 0)
            mode = &modes[i];
    if (argc == 3)
        duration = (int64_t)(strtod(argv[2], NULL) * 1e9);
    if (!mode || (argc > 2 && duration <= 0))
        return usage();

    mode->run();
    finished = true;
    for (int i = 0; i < waiter_count; i++)
        pthread_join(waiters[i], NULL);
    printf("calls %ld short %ld interrupted %ld stretched %ld\n", calls, shorts, interrupted,
           stretched);
    return shorts + interrupted + stretched > 0;
}
