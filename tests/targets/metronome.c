/* Sleeps 1 ms in one function and 9 ms in another, on a 10 ms clock. Two more threads have been
 * deadlocked from the start. */
#include "target.h"

static void sleep_until(int64_t time)
{
    struct timespec until = {.tv_sec = time / 1000000000, .tv_nsec = time % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

FRAME static void short_beat(int64_t end)
{
    sleep_until(end);
}

FRAME static void long_beat(int64_t end)
{
    sleep_until(end);
}

static pthread_mutex_t forks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t seated;

FRAME static void *take_both_forks(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&seated);
    pthread_mutex_lock(first == forks ? forks + 1 : forks);
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&seated, NULL, 3);
    start_thread_named("left", take_both_forks, forks);
    start_thread_named("right", take_both_forks, forks + 1);
    pthread_barrier_wait(&seated);
    announce_ready();
    for (int64_t tick = now_ns();; tick += 10000000) {
        short_beat(tick + 1000000);
        long_beat(tick + 10000000);
    }
}
