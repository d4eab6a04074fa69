/* Threads that wait in all sorts of calls, and report any that is disturbed: waiters MODE
 *
 *   quiet     each waits for good, or for an hour
 *   short     each alternates a little work with a wait that a stop would break
 *   elastic   they wait in frames of no fixed size, one with a timeout that it reports
 *   vfork     one is in uninterruptible sleep, and one spins
 *   headless  the main thread exits, and one spins */
#include <alloca.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "target.h"

enum {
    HOUR_MS = 3600 * 1000,
    TIMEOUT_MS = 300
};

static volatile int going = 1;

static void check(long result, const char *call)
{
    if (result < 0 && errno == EINTR)
        dprintf(STDOUT_FILENO, "EINTR in %s\n", call);
}

static FRAME void wait_epoll(int milliseconds)
{
    struct epoll_event event;
    int fd = epoll_create1(0);
    check(epoll_wait(fd, &event, 1, milliseconds), "epoll_wait");
    close(fd);
}

static FRAME void wait_signal(int milliseconds)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    check(sigtimedwait(&set, NULL, &timeout), "sigtimedwait");
}

static FRAME void wait_socket(int milliseconds)
{
    int pair[2];
    char byte;
    struct timeval timeout = {milliseconds / 1000, milliseconds % 1000 * 1000L};
    socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    check(recv(pair[0], &byte, 1, 0), "recv");
    close(pair[0]);
    close(pair[1]);
}

static FRAME void wait_poll(int milliseconds)
{
    check(poll(NULL, 0, milliseconds), "poll");
}

static FRAME void wait_condition(int milliseconds)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    struct timespec until = {.tv_sec = time(NULL) + milliseconds / 1000};
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&condition, &mutex, &until);
    pthread_mutex_unlock(&mutex);
}

typedef void waiting(int milliseconds);

static FRAME void *quietly(void *wait)
{
    while (going)
        ((waiting *)wait)(HOUR_MS);
    return NULL;
}

static FRAME void *wait_briefly(void *wait)
{
    while (going) {
        for (int64_t end = now_ns() + 20000; now_ns() < end;)
            continue;
        ((waiting *)wait)(1);
    }
    return NULL;
}

static FRAME void *elastically(void *wait)
{
    volatile char *room = alloca(100 * (size_t)going);
    room[0] = 1;
    quietly(wait);
    return NULL;
}

static FRAME void wait_epoll_elastically(int milliseconds)
{
    struct epoll_event *events = alloca(sizeof *events * (size_t)going);
    int fd = epoll_create1(0);
    check(epoll_wait(fd, events, 1, milliseconds), "epoll_wait");
    close(fd);
}

static FRAME void *timing_out(void *unused)
{
    while (going) {
        wait_epoll_elastically(TIMEOUT_MS);
        dprintf(STDOUT_FILENO, "timed out\n");
    }
    return unused;
}

static FRAME void *spin(void *unused)
{
    while (going)
        continue;
    return unused;
}

static FRAME void *fork_and_wait(void *unused)
{
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (vfork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
        for (;;)
            pause();
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    return unused;
}

static void start_breakable(void *(*manner)(void *))
{
    start_thread_named("epoll", manner, (void *)wait_epoll);
    start_thread_named("signal", manner, (void *)wait_signal);
    start_thread_named("socket", manner, (void *)wait_socket);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "quiet") == 0) {
        start_breakable(quietly);
        start_thread_named("poll", quietly, (void *)wait_poll);
        start_thread_named("condition", quietly, (void *)wait_condition);
    } else if (strcmp(mode, "short") == 0) {
        start_breakable(wait_briefly);
    } else if (strcmp(mode, "elastic") == 0) {
        start_thread_named("epoll", quietly, (void *)wait_epoll_elastically);
        start_thread_named("poll", elastically, (void *)wait_poll);
        start_thread_named("timeout", timing_out, NULL);
    } else {
        start_thread_named("spinner", spin, NULL);
    }
    if (strcmp(mode, "vfork") == 0)
        start_thread_named("forker", fork_and_wait, NULL);
    announce_ready();
    if (strcmp(mode, "headless") == 0) {
        prctl(PR_SET_PDEATHSIG, 0, 0, 0, 0);
        alarm(120);
        pthread_exit(NULL);
    }
    quietly((void *)wait_poll);
}
