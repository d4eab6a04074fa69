#include "base/clock.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int64_t clock_cpu_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

bool clock_poll(int64_t deadline, struct pollfd *watched, nfds_t count)
{
    for (;;) {
        int64_t left = deadline - clock_now();
        if (left < 0)
            left = 0;
        struct timespec timeout = {.tv_sec = (time_t)(left / SECOND),
                                   .tv_nsec = (long)(left % SECOND)};
        int ready = ppoll(watched, count, &timeout, NULL);
        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

bool clock_wait(int64_t deadline, int fd)
{
    return clock_poll(deadline, &(struct pollfd){.fd = fd, .events = POLLIN}, 1);
}

/* On a busy CPU, a thread that wakes may have to wait for the next tick, or until the running
 * thread sleeps; samples taken then would be biased. Since Linux 6.12, one with a shorter slice
 * goes first. Older kernels ignore the request. */
void clock_request_short_slice(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.slice = 100 * MICROSECOND;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void clock_sleep(int64_t nanoseconds)
{
    clock_wait(clock_now() + nanoseconds, -1);
}
