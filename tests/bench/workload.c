/* What the sampling benchmarks profile.
 *
 *   workload crowd THREADS METER   threads that sleep 20 frames deep, and one that spins
 *   workload dozing THREADS        threads that each wake about every ten seconds
 *   workload duty                  3 ms in busy(), then 7 ms in resting()
 *   workload spin                  one thread that spins
 *   workload naps                  30 us of spinning, then a sleep of 50 us
 *   workload lockstep              1 ms in brief(), 9 ms in lengthy(), on a 10 ms clock
 *
 * The spinner keeps a struct meter in the file METER, where reading it disturbs nothing. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "../targets/target.h"

enum {
    DEPTH = 20,
    GAP = 2000, /* nanoseconds between two readings of the clock that count as lost */
    MILLISECOND = 1000000
};

struct meter {
    int64_t now, lost;
};

static volatile struct meter *meter;

static FRAME void spin(void)
{
    for (int64_t before = now_ns();; before = meter->now) {
        meter->now = now_ns();
        if (meter->now - before > GAP)
            meter->lost += meter->now - before;
    }
}

static FRAME void rest(void)
{
    for (;;)
        pause();
}

static FRAME void doze(void)
{
    for (;;)
        usleep((useconds_t)(random() % 20000) * 1000);
}

static FRAME void descend(int depth, void (*bottom)(void))
{
    if (depth > 0)
        descend(depth - 1, bottom);
    else
        bottom();
}

static void *deep_thread(void *bottom)
{
    descend(DEPTH, (void (*)(void))bottom);
    return NULL;
}

static inline void spin_until(int64_t end)
{
    while (now_ns() < end)
        continue;
}

static FRAME void busy(void)
{
    spin_until(now_ns() + 3 * MILLISECOND);
}

static FRAME void resting(int64_t end)
{
    struct timespec until = {.tv_sec = end / 1000000000, .tv_nsec = end % 1000000000};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) != 0)
        continue;
}

static void *duty_thread(void *unused)
{
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
    for (;;) {
        busy();
        resting(now_ns() + 7 * MILLISECOND);
    }
    return unused;
}

static void *spin_thread(void *unused)
{
    for (;;)
        busy();
    return unused;
}

static void *nap_thread(void *unused)
{
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
    for (;;) {
        spin_until(now_ns() + 30000);
        resting(now_ns() + 50000);
    }
    return unused;
}

static FRAME void brief(int64_t tick)
{
    spin_until(tick + MILLISECOND);
}

static FRAME void lengthy(int64_t tick)
{
    spin_until(tick + 10 * MILLISECOND);
}

static void *lockstep_thread(void *unused)
{
    for (;;) {
        int64_t tick = now_ns() / (10 * MILLISECOND) * (10 * MILLISECOND);
        brief(tick);
        lengthy(tick);
    }
    return unused;
}

static void open_meter(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (fd < 0 || ftruncate(fd, sizeof *meter) != 0)
        abort();
    meter = mmap(NULL, sizeof *meter, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (meter == MAP_FAILED)
        abort();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long threads = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "crowd") == 0 && argc == 4) {
        open_meter(argv[3]);
        for (long i = 2; i < threads; i++)
            start_thread_named("sleeper", deep_thread, (void *)rest);
        start_thread_named("spinner", deep_thread, (void *)spin);
    } else if (strcmp(mode, "dozing") == 0) {
        for (long i = 1; i < threads; i++)
            start_thread_named("dozer", deep_thread, (void *)doze);
    } else if (strcmp(mode, "duty") == 0) {
        start_thread_named("duty", duty_thread, NULL);
    } else if (strcmp(mode, "spin") == 0) {
        start_thread_named("spinner", spin_thread, NULL);
    } else if (strcmp(mode, "naps") == 0) {
        start_thread_named("napper", nap_thread, NULL);
    } else if (strcmp(mode, "lockstep") == 0) {
        start_thread_named("lockstep", lockstep_thread, NULL);
    } else {
        return 2;
    }
    announce_ready();
    descend(DEPTH, rest);
}
