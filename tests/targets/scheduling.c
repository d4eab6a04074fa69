/* Threads whose time on and off the CPU is known. Each argument starts one scene; see `scenes`.
 * On SIGUSR1 it prints the time, and the counts and nanoseconds that the scenes have measured. */
#include <dlfcn.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "target.h"

enum {
    MS = 1000000
};

static _Atomic long long busy_ns, idle_ns, passes;

static inline __attribute__((always_inline)) void spin(int64_t span)
{
    for (int64_t end = now_ns() + span; now_ns() < end;) {
    }
}

static void nap(int64_t span)
{
    nanosleep(&(struct timespec){.tv_sec = span / 1000000000, .tv_nsec = span % 1000000000}, NULL);
}

static void stay_on_one_cpu(void)
{
    cpu_set_t cpus;
    sched_getaffinity(getpid(), sizeof cpus, &cpus);
    int first = 0;
    while (!CPU_ISSET(first, &cpus))
        first++;
    CPU_ZERO(&cpus);
    CPU_SET(first, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
}

FRAME static void work(int64_t span)
{
    spin(span);
}

FRAME static void rest(int64_t span)
{
    nap(span);
}

FRAME static void doze(int64_t span)
{
    nap(span);
}

FRAME static void *mixed(void *unused)
{
    for (int64_t due = now_ns();;) {
        int64_t start = now_ns();
        work(3 * MS);
        int64_t middle = now_ns();
        due = due + 10 * MS > middle ? due + 10 * MS : middle + 7 * MS;
        rest(due - middle);
        busy_ns += middle - start;
        idle_ns += now_ns() - middle;
    }
    return unused;
}

FRAME static void *sleep_forever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

FRAME static void *slow(void *unused)
{
    for (;;) {
        rest(150 * MS);
        doze(50 * MS);
    }
    return unused;
}

FRAME static void *hog(void *unused)
{
    stay_on_one_cpu();
    for (;;)
        work(MS);
    return unused;
}

static sem_t parcel;

FRAME static void hand_over(void)
{
    sem_post(&parcel);
}

FRAME static void *producer(void *unused)
{
    for (;;) {
        rest(300 * MS);
        hand_over();
    }
    return unused;
}

FRAME static void *await_parcel(void *unused)
{
    for (;;)
        sem_wait(&parcel);
    return unused;
}

FRAME static void *read_input(void *unused)
{
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
    }
    return unused;
}

/* Two threads take turns on one CPU. While the first waits in await_short() the second works for
 * one unit, and while it waits in await_long() for three. After $CALM_MS the first turns slow. */
static sem_t turns[2];
static int64_t unit, calm_at;

FRAME static void await_short(void)
{
    sem_post(&turns[1]);
    sem_wait(&turns[0]);
}

FRAME static void await_long(void)
{
    sem_post(&turns[1]);
    sem_wait(&turns[0]);
}

/* Under this policy a thread that is woken does not preempt its waker. */
static void take_turns_strictly(void)
{
    stay_on_one_cpu();
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

FRAME static void *ping(void *unused)
{
    take_turns_strictly();
    for (; !calm_at || now_ns() < calm_at; passes += 4) {
        work(2 * unit);
        await_short();
        work(2 * unit);
        await_long();
    }
    start_thread_named("offspring", slow, NULL);
    return slow(unused);
}

FRAME static void *pong(void *unused)
{
    take_turns_strictly();
    for (int units = 1;; units = 4 - units) {
        sem_wait(&turns[1]);
        work(units * unit);
        sem_post(&turns[0]);
    }
    return unused;
}

FRAME static void *brief(void *unused)
{
    pthread_setname_np(pthread_self(), "brief");
    doze(50 * MS);
    return unused;
}

FRAME static void *churn(void *unused)
{
    for (pthread_t thread; pthread_create(&thread, NULL, brief, NULL) == 0;)
        pthread_join(thread, NULL);
    return unused;
}

FRAME static void *deep(void *unused)
{
    volatile char filler[100000];
    for (filler[0] = 0;; filler[1] = filler[0])
        work(MS);
    return unused;
}

/* Loads ./one.so and ./two.so by turns, and has each call back. */
FRAME static void *plugins(void *unused)
{
    for (int i = 0;; i++) {
        void *library = dlopen(i % 2 ? "./two.so" : "./one.so", RTLD_NOW);
        void (*call)(void (*)(int64_t), int64_t) = NULL;
        if (!library || !(*(void **)&call = dlsym(library, i % 2 ? "via_two" : "via_one")))
            abort();
        call(i % 2 ? doze : rest, i % 16 < 2 ? 50 * MS : MS);
        dlclose(library);
    }
    return unused;
}

static const struct {
    const char *name;
    void *(*body)(void *);
} scenes[] = {
    {"mixed", mixed},       {"asleep", sleep_forever},  {"slow", slow}, {"hog", hog},
    {"producer", producer}, {"consumer", await_parcel}, {"ping", ping}, {"pong", pong},
    {"reader", read_input}, {"churn", churn},           {"deep", deep}, {"plugins", plugins},
};

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigaddset(&signals, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    sem_init(&parcel, 0, 0);
    sem_init(&turns[0], 0, 0);
    sem_init(&turns[1], 0, 0);
    unit = setting("UNIT_NS", 4000);
    calm_at = getenv("CALM_MS") ? now_ns() + setting("CALM_MS", 0) * MS : 0;

    for (int i = 1; i < argc; i++)
        for (size_t s = 0; s < sizeof scenes / sizeof *scenes; s++)
            if (strcmp(argv[i], scenes[s].name) == 0)
                start_thread_named(argv[i], scenes[s].body, NULL);
    announce_ready();
    alarm((unsigned)setting("LIFE", 0));

    for (int number; sigwait(&signals, &number) == 0 && number == SIGUSR1; fflush(stdout))
        printf("%lld %lld %lld %lld\n", (long long)now_ns(), passes, busy_ns, idle_ns);
    /* SIGUSR2 turns it into another program. */
    execlp("sleep", "sleep", "1000", NULL);
    return 1;
}
