/* lockers SCENE: threads that wait on locks, and on things that only look like locks. */
#include <linux/futex.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#include "target.h"

static pthread_mutex_t plain_lock, recursive_lock, checking_lock, inheriting_lock, robust_lock,
    timed_lock;
static pthread_mutex_t first_lock, second_lock, third_lock;
static pthread_rwlock_t written_lock = PTHREAD_RWLOCK_INITIALIZER,
                        read_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct {
    long before[5];
    pthread_mutex_t lock;
} table;
static pthread_barrier_t all_set;

FRAME static void *take(void *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

FRAME static void *take_within_an_hour(void *mutex)
{
    pthread_mutex_timedlock(mutex, &(struct timespec){.tv_sec = time(NULL) + 3600});
    return mutex;
}

FRAME static void *take_for_reading(void *lock)
{
    pthread_rwlock_rdlock(lock);
    return lock;
}

FRAME static void *take_for_writing(void *lock)
{
    pthread_rwlock_wrlock(lock);
    return lock;
}

static void take_new(const char *waiter, pthread_mutex_t *mutex, int type, int protocol, int robust)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, type);
    pthread_mutexattr_setprotocol(&kind, protocol);
    pthread_mutexattr_setrobust(&kind, robust);
    pthread_mutex_init(mutex, &kind);
    take(mutex);
    start_thread_named(waiter, mutex == &timed_lock ? take_within_an_hour : take, mutex);
}

static void kinds(void)
{
    static pthread_mutex_t *on_heap;
    on_heap = malloc(sizeof(pthread_mutex_t));
    take_new("plain", &plain_lock, PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_NONE, 0);
    take_new("recursive", &recursive_lock, PTHREAD_MUTEX_RECURSIVE, PTHREAD_PRIO_NONE, 0);
    take_new("checking", &checking_lock, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_PRIO_NONE, 0);
    take_new("inheriting", &inheriting_lock, PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_INHERIT, 0);
    take_new("robust", &robust_lock, PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST);
    take_new("timed", &timed_lock, PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_NONE, 0);
    take_new("member", &table.lock, PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_NONE, 0);
    take_new("heap", on_heap, PTHREAD_MUTEX_NORMAL, PTHREAD_PRIO_NONE, 0);
    take_for_writing(&written_lock);
    start_thread_named("reader", take_for_reading, &written_lock);
    start_thread_named("writer", take_for_writing, &written_lock);
}

FRAME static void *await_condition(void *unused)
{
    static pthread_mutex_t mutex;
    static pthread_cond_t condition;
    for (take(&mutex);;)
        pthread_cond_wait(&condition, &mutex);
    return unused;
}

FRAME static void *await_semaphore(void *unused)
{
    static sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    for (;;)
        sem_wait(&semaphore);
    return unused;
}

/* Byte for byte, and in the call too, a contended mutex that the main thread holds. */
FRAME static void *await_lookalike(void *unused)
{
    static _Alignas(8) int lookalike[10] = {2, 0, 0, 1};
    lookalike[2] = getpid();
    for (;;)
        syscall(SYS_futex, lookalike, FUTEX_WAIT_PRIVATE, 2, NULL, NULL, 0);
    return unused;
}

FRAME static void *await_stream(void *unused)
{
    flockfile(stderr);
    return unused;
}

static void others(void)
{
    take_for_reading(&read_lock);
    flockfile(stderr);
    start_thread_named("condition", await_condition, NULL);
    start_thread_named("semaphore", await_semaphore, NULL);
    start_thread_named("lookalike", await_lookalike, NULL);
    start_thread_named("stream", await_stream, NULL);
    start_thread_named("writer", take_for_writing, &read_lock);
}

static void orphaned(void)
{
    pthread_join(start_thread_named("quitter", take, &plain_lock), NULL);
    start_thread_named("waiter", take, &plain_lock);
}

static void *(*take_second)(void *) = take;

FRAME static void *take_two(void *first)
{
    take(first);
    pthread_barrier_wait(&all_set);
    return take_second(first == &first_lock    ? &second_lock
                       : first == &second_lock ? &third_lock
                                               : &first_lock);
}

/* Returns its first thread. */
static pthread_t start_ring(void)
{
    pthread_barrier_init(&all_set, NULL, 4);
    pthread_t one = start_thread_named("one", take_two, &first_lock);
    start_thread_named("two", take_two, &second_lock);
    start_thread_named("three", take_two, &third_lock);
    pthread_barrier_wait(&all_set);
    start_thread_named("bystander", take, &first_lock);
    return one;
}

static void ring(void)
{
    start_ring();
}

FRAME static void *spin(void *unused)
{
    for (volatile unsigned long turns = 0;; turns++)
        continue;
    return unused;
}

/* gdb pauses this in every round. */
static void busy_ring(void)
{
    ring();
    start_thread_named("spinner", spin, NULL);
}

static void do_nothing(int number)
{
    (void)number;
}

FRAME static void *signal_now_and_then(void *thread)
{
    for (;;) {
        usleep(20000);
        pthread_kill(*(pthread_t *)thread, SIGUSR1);
    }
    return thread;
}

/* As a timer or SIGCHLD does to a main thread. */
static void signalled_ring(void)
{
    static pthread_t one;
    signal(SIGUSR1, do_nothing);
    one = start_ring();
    start_thread_named("signaller", signal_now_and_then, &one);
}

FRAME static void *take_again_and_again(void *mutex)
{
    for (;;)
        take(mutex);
    return mutex;
}

FRAME static void *release_now_and_then(void *mutex)
{
    for (;;) {
        usleep(50000);
        pthread_mutex_unlock(mutex);
    }
    return mutex;
}

/* A mutex as a semaphore: in every sample its taker waits for a lock that it holds itself. */
static void baton(void)
{
    start_thread_named("taker", take_again_and_again, &plain_lock);
    start_thread_named("releaser", release_now_and_then, &plain_lock);
}

static void busy_baton(void)
{
    baton();
    start_thread_named("spinner", spin, NULL);
}

static void timed_ring(void)
{
    take_second = take_within_an_hour;
    ring();
}

FRAME static void hold_long(void)
{
    usleep(30000);
}

FRAME static void hold_short(void)
{
    usleep(10000);
}

/* The pause after each turn lets the other one in. */
static void *hold_in_turn(void *is_long)
{
    for (;;) {
        take(&plain_lock);
        if (is_long)
            hold_long();
        else
            hold_short();
        pthread_mutex_unlock(&plain_lock);
        usleep(3000);
    }
    return NULL;
}

static void turns(void)
{
    start_thread_named("long", hold_in_turn, &plain_lock);
    start_thread_named("short", hold_in_turn, NULL);
}

static void *take_in_order(void *seed)
{
    pthread_mutex_t *locks[] = {&first_lock, &second_lock, &third_lock};
    for (unsigned state = *(unsigned *)seed;;) {
        int outer = rand_r(&state) % 2;
        take(locks[outer]);
        take(locks[outer + 1]);
        if (rand_r(&state) % 8 == 0)
            usleep(50);
        pthread_mutex_unlock(locks[outer + 1]);
        pthread_mutex_unlock(locks[outer]);
    }
    return NULL;
}

static void busy(void)
{
    static unsigned seeds[] = {1, 2, 3, 4, 5, 6};
    for (size_t i = 0; i < sizeof seeds / sizeof seeds[0]; i++)
        start_thread_named("busy", take_in_order, &seeds[i]);
}

FRAME static void hold_for_good(void)
{
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*set)(void);
    } scenes[] = {{"kinds", kinds}, {"others", others},         {"orphaned", orphaned},
                  {"ring", ring},   {"timed-ring", timed_ring}, {"turns", turns},
                  {"busy", busy},   {"busy-ring", busy_ring},   {"signalled-ring", signalled_ring},
                  {"baton", baton}, {"busy-baton", busy_baton}};
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof scenes[0]; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].set();
    announce_ready();
    hold_for_good();
}
