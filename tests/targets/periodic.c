/* Sleeps 1 ms in one function and 9 ms in another, on a 10 ms clock. Two more threads have been
 * deadlocked from the start. */
#include "target.h"

static void sleep_until(int64_t time)
{
    struct timespec until = {.tv_sec = time / 1000000000, .tv_nsec = time % 1000000000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

FRAME static void short_sleep(int64_t end)
{
    sleep_until(end);
}

FRAME static void long_sleep(int64_t end)
{
    sleep_until(end);
}

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;

FRAME static void *lock_both(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(first == mutexes ? mutexes + 1 : mutexes);
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&both_hold_one, NULL, 3);
    start_thread_named("left", lock_both, mutexes);
    start_thread_named("right", lock_both, mutexes + 1);
    pthread_barrier_wait(&both_hold_one);
    announce_ready();
    for (int64_t tick = now_ns();; tick += 10000000) {
        short_sleep(tick + 1000000);
        long_sleep(tick + 10000000);
    }
}
