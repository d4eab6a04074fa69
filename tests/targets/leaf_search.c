/* Threads that sleep in functions which, on AArch64, have their return address only in the link
 * register: leaf_search
 *
 * Each thread is named for its case. There, `hidden` cannot be told from the stack. */
#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>

#include "target.h"

typedef void job(void);

static volatile int going = 1;
static int word;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

#define WAIT_WHILE(value) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0)

static FRAME void lock(void)
{
    pthread_mutex_lock(&held);
}

static FRAME void await(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    while (going)
        pthread_cond_wait(&condition, &mutex);
}

static FRAME void in_poll(void)
{
    poll(NULL, 0, -1);
}

static FRAME void in_nanosleep(void)
{
    nanosleep(&(struct timespec){.tv_sec = 3600}, NULL);
}

static FRAME void wait_raw(void)
{
    WAIT_WHILE(0);
}

static FRAME void raw(void)
{
    wait_raw();
}

/* Returns at once, and leaves a stale frame that called the same leaf. */
static FRAME void decoy(void)
{
    WAIT_WHILE(1);
}

static FRAME void wait_roomily(void)
{
    char unused[512];
    __asm__ volatile("" : : "r"(unused) : "memory");
    WAIT_WHILE(0);
}

static FRAME void stale(void)
{
    decoy();
    wait_roomily();
}

static FRAME void wait_twice(void)
{
    WAIT_WHILE(1);
    WAIT_WHILE(0);
}

static FRAME void twice(void)
{
    wait_twice();
}

static FRAME void *serve(void *run)
{
    while (going)
        ((job *)run)();
    return NULL;
}

static FRAME void *start(void *unused)
{
    while (going)
        WAIT_WHILE(0);
    return unused;
}

int main(void)
{
    pthread_mutex_lock(&held);
    start_thread_named("mutex", serve, (void *)lock);
    start_thread_named("condition", serve, (void *)await);
    start_thread_named("poll", serve, (void *)in_poll);
    start_thread_named("nanosleep", serve, (void *)in_nanosleep);
    start_thread_named("raw", serve, (void *)raw);
    start_thread_named("stale", serve, (void *)stale);
    start_thread_named("twice", serve, (void *)twice);
    start_thread_named("hidden", serve, (void *)wait_raw);
    start_thread_named("start", start, NULL);
    announce_ready();
    while (going)
        pause();
}
