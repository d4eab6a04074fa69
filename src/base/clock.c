#include "base/clock.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <time.h>

int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

bool clock_wait(int64_t deadline, int fd)
{
    for (;;) {
        int64_t left = deadline - clock_now();
        if (left < 0)
            left = 0;
        struct timespec timeout = {.tv_sec = (time_t)(left / SECOND),
                                   .tv_nsec = (long)(left % SECOND)};
        struct pollfd watched = {.fd = fd, .events = POLLIN};
        int ready = ppoll(&watched, 1, &timeout, NULL);
        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

void clock_sleep(int64_t nanoseconds)
{
    clock_wait(clock_now() + nanoseconds, -1);
}
