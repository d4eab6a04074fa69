#include "engine/native/oneshot.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    SAMPLE_OVERHEAD = 1 << 10
};

bool oneshot_open(struct oneshot *event, pid_t tid, size_t size)
{
    struct perf_event_attr attr = perf_software_event(PERF_COUNT_SW_TASK_CLOCK);
    attr.sample_period = 1;
    attr.wakeup_events = 1;
    attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = SAMPLED_REGISTERS;
    attr.sample_stack_user = (uint32_t)size - SAMPLE_OVERHEAD;
    *event = (struct oneshot){0};
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    int fd = perf_open(&attr, tid, -1);
    return fd >= 0 && ring_open(&event->ring, fd, size > page ? size : page);
}

void oneshot_close(struct oneshot *event)
{
    ring_close(&event->ring);
    event->armed = false;
}

bool oneshot_arm(struct oneshot *event, uint64_t delay)
{
    /* The ring has room for one sample only. */
    struct ring *ring = &event->ring;
    ring_skip(ring);
    event->armed = (!delay || ioctl(ring->fd, PERF_EVENT_IOC_PERIOD, &delay) == 0) &&
                   ioctl(ring->fd, PERF_EVENT_IOC_REFRESH, 1) == 0;
    event->armed_at = clock_now();
    return event->armed;
}

void oneshot_drop_descriptor(struct oneshot *event)
{
    close(event->ring.fd);
    event->ring.fd = -1;
}

bool oneshot_has_fired(struct oneshot *event)
{
    ring_refresh(&event->ring);
    return event->ring.tail != event->ring.head;
}

bool oneshot_take(struct oneshot *event, void *spare, struct oneshot_sample *sample)
{
    while (event->armed && oneshot_has_fired(event)) {
        const struct perf_event_header *header = ring_take(&event->ring, spare);
        if (header->type != PERF_RECORD_SAMPLE)
            continue;
        const uint64_t *words = (const void *)(header + 1);
        sample->time = (int64_t)words[0];
        sample->in_kernel = (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        user_stack_decode(words + 1, &sample->stack);
        event->armed = false;
        return true;
    }
    return false;
}
