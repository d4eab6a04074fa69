/* Threads that sleep in frames of no fixed size, with no frame pointer saved below: frame_search
 *
 * Each thread is named for its case. Two cannot be told from the stack, and so need a stop:
 * hidden.poll waits for good, and hidden.epoll with a timeout of an hour. EINTR is reported. */
#include <alloca.h>
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <ucontext.h>

#include "target.h"

typedef void job(int stay);

enum {
    HOUR_MS = 3600 * 1000,
    ROOM = 4096,
    /* More than the first copy of a stack holds. */
    VAST_ROOM = 100 << 10,
    GAP = 512
};

static volatile size_t one = 1;

/* Leaves whatever earlier calls wrote there. */
#define TAKE_ROOM(size) __asm__ volatile("" : : "r"(alloca((size)*one)) : "memory")
/* Keeps a frame's return address clear of what a later frame in its place writes. */
#define LEAVE_GAP()                                                                                \
    char gap[GAP];                                                                                 \
    __asm__ volatile("" : : "r"(gap) : "memory")
#define NO_TAIL_CALL() __asm__ volatile("")

/* Each case has a function of its own, since it matters whether its address is taken. */
#define SLEEPER(name, size)                                                                        \
    static FRAME void name(int stay)                                                               \
    {                                                                                              \
        TAKE_ROOM(size);                                                                           \
        while (stay && one)                                                                        \
            if (poll(NULL, 0, -1) < 0 && errno == EINTR)                                           \
                dprintf(STDOUT_FILENO, "EINTR in poll\n");                                         \
    }

SLEEPER(named, ROOM)
SLEEPER(vast, VAST_ROOM)
SLEEPER(pointed, ROOM)
SLEEPER(jumped_to, ROOM)
SLEEPER(hidden_poll, ROOM)
SLEEPER(in_coroutine, ROOM)

static FRAME void hidden_epoll(int stay)
{
    TAKE_ROOM(ROOM);
    struct epoll_event event;
    int fd = stay ? epoll_create1(0) : -1;
    while (stay && one)
        if (epoll_wait(fd, &event, 1, HOUR_MS) < 0 && errno == EINTR)
            dprintf(STDOUT_FILENO, "EINTR in epoll_wait\n");
}

/* Leaves a stale direct call to the sleeper. */
#define DECOY(name, sleeper)                                                                       \
    static FRAME void name(int stay)                                                               \
    {                                                                                              \
        LEAVE_GAP();                                                                               \
        sleeper(stay);                                                                             \
        NO_TAIL_CALL();                                                                            \
    }

DECOY(decoy_named, named)
DECOY(decoy_jumped_to, jumped_to)
DECOY(decoy_poll, hidden_poll)
DECOY(decoy_epoll, hidden_epoll)

static FRAME void dispatch(job *run, int stay)
{
    run(stay);
    NO_TAIL_CALL();
}

static FRAME void direct(int stay)
{
    named(stay);
    NO_TAIL_CALL();
}

static FRAME void stale(int stay)
{
    decoy_named(0);
    named(stay);
    NO_TAIL_CALL();
}

static FRAME void far(int stay)
{
    vast(stay);
    NO_TAIL_CALL();
}

static FRAME void jumper(int stay)
{
    jumped_to(stay);
}

static FRAME void *tail(void *unused)
{
    decoy_jumped_to(0);
    jumper(1);
    return unused;
}

static FRAME void *pointer(void *unused)
{
    dispatch(pointed, 1);
    return unused;
}

/* The first pass goes deeper, and the second leaves those frames in its room. */
static FRAME void recurse(int depth, int stay)
{
    TAKE_ROOM(stay ? ROOM : GAP);
    if (depth > 0)
        recurse(depth - 1, stay);
    NO_TAIL_CALL();
    while (stay && one)
        poll(NULL, 0, -1);
}

static FRAME void *recursive(void *unused)
{
    for (int stay = 0; one; stay++)
        recurse(stay ? 0 : 3, stay);
    return unused;
}

/* The stack is just as if the decoy were calling the sleeper now. */
static FRAME void *hide(void *jobs)
{
    for (int stay = 0; one; stay++)
        dispatch(((job **)jobs)[stay > 0], stay);
    return NULL;
}

static FRAME void coroutine(void)
{
    in_coroutine(1);
    NO_TAIL_CALL();
}

/* The thread's own frames lie above the coroutine's. */
static FRAME void switcher(int stay)
{
    char stack[8 * ROOM];
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&inner, coroutine, 0);
    if (stay)
        swapcontext(&outer, &inner);
}

static FRAME void *serve(void *run)
{
    dispatch((job *)run, 1);
    return NULL;
}

static FRAME void nothing(int stay)
{
    (void)stay;
}

static FRAME void *earlier(void *unused)
{
    LEAVE_GAP();
    dispatch(nothing, 0);
    return unused;
}

/* It gets the stack on which earlier() ran. */
static FRAME void *later(void *unused)
{
    TAKE_ROOM(ROOM);
    while (one)
        poll(NULL, 0, -1);
    return unused;
}

int main(void)
{
    static job *poll_jobs[] = {decoy_poll, hidden_poll};
    static job *epoll_jobs[] = {decoy_epoll, hidden_epoll};
    pthread_join(start_thread_named("earlier", earlier, NULL), NULL);
    start_thread_named("reused", later, NULL);
    start_thread_named("direct", serve, (void *)direct);
    start_thread_named("stale", serve, (void *)stale);
    start_thread_named("far", serve, (void *)far);
    start_thread_named("coroutine", serve, (void *)switcher);
    start_thread_named("tail", tail, NULL);
    start_thread_named("pointer", pointer, NULL);
    start_thread_named("recursive", recursive, NULL);
    start_thread_named("hidden.poll", hide, (void *)poll_jobs);
    start_thread_named("hidden.epoll", hide, (void *)epoll_jobs);
    announce_ready();
    TAKE_ROOM(ROOM);
    while (one)
        poll(NULL, 0, -1);
}
