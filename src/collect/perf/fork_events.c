#include "collect/perf/fork_events.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
    RING_SIZE = 128 << 10 /* for 2,000 forks and exits of a CPU between two reads */
};

struct task_record {
    struct perf_event_header header;
    int32_t pid, parent_pid, tid, parent_tid;
    int64_t time;
};

static bool open_ring(struct fork_events *events, int cpu)
{
    struct perf_event_attr attr = perf_software_event(PERF_COUNT_SW_DUMMY);
    attr.disabled = 0;
    attr.task = 1;
    struct ring ring = {0};
    int fd = perf_open(&attr, -1, cpu);
    if (fd < 0)
        return errno == ENODEV; /* the CPU is offline */
    if (!ring_open(&ring, fd, RING_SIZE))
        return false;
    ARRAY_PUSH(events->rings, events->ring_count, events->ring_capacity, ring);
    return true;
}

void fork_events_open(struct fork_events *events)
{
    long cpus = sysconf(_SC_NPROCESSORS_CONF);
    for (int cpu = 0; cpu < cpus; cpu++) {
        if (!open_ring(events, cpu)) {
            fork_events_close(events);
            return;
        }
    }
}

void fork_events_close(struct fork_events *events)
{
    for (size_t i = 0; i < events->ring_count; i++)
        ring_close(&events->rings[i]);
    free(events->rings);
    free(events->forks);
    *events = (struct fork_events){0};
}

/* Forks after the horizon stay for the next read, since
 * another CPU's earlier ones may have come too late for this. */
static bool read_ring(struct fork_events *events, struct ring *ring, int64_t horizon)
{
    static uint64_t spare[RECORD_SIZE_LIMIT / sizeof(uint64_t)];
    ring_refresh(ring);
    bool whole = !ring_is_full(ring);
    while (ring->tail < ring->head) {
        uint64_t position = ring->tail;
        const struct task_record *record = (const void *)ring_take(ring, spare);
        if (record->header.type != PERF_RECORD_FORK || record->pid != record->tid || !record->pid)
            continue;
        if (record->time > horizon) {
            ring->tail = position;
            break;
        }
        ARRAY_PUSH(events->forks, events->count, events->capacity,
                   (struct fork_event){record->time, record->parent_pid, record->pid});
    }
    ring_release(ring);
    return whole;
}

static int by_time(const void *a, const void *b)
{
    const struct fork_event *first = a, *second = b;
    return (first->time > second->time) - (first->time < second->time);
}

bool fork_events_read(struct fork_events *events)
{
    int64_t horizon = clock_now();
    bool whole = true;
    events->count = 0;
    for (size_t i = 0; i < events->ring_count; i++)
        whole &= read_ring(events, &events->rings[i], horizon);
    if (events->count)
        qsort(events->forks, events->count, sizeof *events->forks, by_time);
    return whole;
}
