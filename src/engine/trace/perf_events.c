#include "engine/trace/perf_events.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "target/process.h"

enum {
    /* With more threads times CPUs, turning kernel frames on or off takes too long. */
    MAX_KERNEL_FRAME_EVENTS = 4096,
    SPARE_DESCRIPTORS = 64,
    MAX_LISTINGS = 4,
};

static const enum channel channel_of[EVENT_KIND_COUNT] = {
    [EVENT_TIMELINE] = CHANNEL_TIMELINE,
    [EVENT_SWITCH] = CHANNEL_SWITCHES,
    [EVENT_KERNEL_SWITCH] = CHANNEL_SWITCHES,
    [EVENT_WAKER] = CHANNEL_SWITCHES,
    [EVENT_CLOCK] = CHANNEL_CLOCK,
    [EVENT_WAKING] = CHANNEL_TIMELINE,
    [EVENT_CPU_TASKS] = CHANNEL_TIMELINE,
    [EVENT_CPU_SWITCHES] = CHANNEL_TIMELINE,
};

static size_t count_cpus(const struct perf_events *events)
{
    return events->stream.ring_count / CHANNEL_COUNT;
}

static bool is_for_duty_cycle(const struct event *event)
{
    return (event->tid < 0 && channel_of[event->kind] == CHANNEL_SWITCHES) ||
           event->kind == EVENT_CPU_SWITCHES;
}

/* Outside a duty cycle. */
static bool is_on(const struct perf_events *events, const struct event *event)
{
    return !is_for_duty_cycle(event) &&
           event->kind != (events->kernel_frames ? EVENT_SWITCH : EVENT_KERNEL_SWITCH);
}

static bool set_enabled(const struct event *event, bool on)
{
    return ioctl(event->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0;
}

static bool open_on_each_cpu(struct perf_events *events, enum event_kind kind, pid_t tid)
{
    for (size_t i = channel_of[kind]; i < events->stream.ring_count; i += CHANNEL_COUNT) {
        const struct cpu_ring *output = &events->stream.rings[i];
        int fd = event_open(events->features, kind, tid, output->cpu);
        if (fd < 0 && errno == ENODEV)
            continue; /* the CPU is offline */
        if (fd < 0)
            return errno == ESRCH;
        struct event event = {.fd = fd, .kind = kind, .tid = tid};
        ARRAY_PUSH(events->list, events->count, events->capacity, event);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, output->ring.fd) != 0 ||
            (is_on(events, &event) && !set_enabled(&event, true)))
            return false;
    }
    return true;
}

static bool open_kinds(struct perf_events *events, const bool wanted[EVENT_KIND_COUNT], pid_t tid)
{
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (wanted[kind] && !open_on_each_cpu(events, kind, tid))
            return false;
    return true;
}

bool perf_events_add_thread(struct perf_events *events, pid_t tid)
{
    return open_kinds(events, events->wanted, tid);
}

/* A thread that is born meanwhile may or may not have inherited the events, so it gets its own
 * too. Its records may then come twice. */
static bool open_threads(struct perf_events *events, pid_t pid, struct tid_list *tids, bool skips)
{
    struct int_map done = {0};
    bool good = true;
    for (int listing = 0; good && listing < MAX_LISTINGS; listing++) {
        size_t before = done.count;
        for (size_t i = 0; good && i < tids->count; i++) {
            if ((*int_map_slot(&done, (uint64_t)tids->ids[i]))++ == 0)
                good = perf_events_add_thread(events, tids->ids[i]);
            if (skips)
                stream_skip(&events->stream);
        }
        if (!good || done.count == before || !process_list_threads(pid, tids))
            break;
    }
    int_map_free(&done);
    return good;
}

static bool open_cpus(struct perf_events *events)
{
    bool cpu_wide = events->features->cpu_clocks;
    const bool wanted[EVENT_KIND_COUNT] = {
        [EVENT_WAKING] = events->features->has_tracepoints,
        [EVENT_CLOCK] = cpu_wide,
        [EVENT_CPU_TASKS] = cpu_wide,
        [EVENT_CPU_SWITCHES] = cpu_wide,
        [EVENT_SWITCH] = cpu_wide,
        [EVENT_WAKER] = cpu_wide && events->wanted[EVENT_WAKER],
    };
    return open_kinds(events, wanted, -1);
}

static size_t descriptors_needed(const struct perf_events *events, size_t tids)
{
    size_t each = 0;
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        each += events->wanted[kind];
    return (tids * each + CHANNEL_COUNT + EVENT_KIND_COUNT) * count_cpus(events) +
           SPARE_DESCRIPTORS;
}

/* Leaves out the kernel's frames rather than run out of descriptors. */
static bool fit_limit(struct perf_events *events, size_t tids, rlim_t limit, struct error *error)
{
    if (tids * count_cpus(events) > MAX_KERNEL_FRAME_EVENTS ||
        descriptors_needed(events, tids) > limit)
        events->kernel_frames = events->wanted[EVENT_KERNEL_SWITCH] = false;
    if (descriptors_needed(events, tids) <= limit)
        return true;
    error_set(error, "tracing %zu threads on %zu CPUs takes %zu descriptors, and the limit is %ju",
              tids, count_cpus(events), descriptors_needed(events, tids), (uintmax_t)limit);
    return error_cure(error, "raise ulimit -Hn, or use --engine native");
}

/* An event hangs up once its thread, and all that have inherited it, have ended. */
static void close_ended(struct perf_events *events)
{
    size_t kept = 0;
    for (size_t i = 0; i < events->count; i++) {
        struct pollfd state = {.fd = events->list[i].fd};
        if (events->list[i].tid >= 0 && poll(&state, 1, 0) > 0 && (state.revents & POLLHUP))
            close(state.fd);
        else
            events->list[kept++] = events->list[i];
    }
    events->count = events->count_when_pruned = kept;
}

static bool has_room(const struct perf_events *events, size_t tids)
{
    return events->count + descriptors_needed(events, tids) <=
           events->limit + EVENT_KIND_COUNT * count_cpus(events);
}

bool perf_events_add_process(struct perf_events *events, pid_t pid, bool skips, struct error *error)
{
    struct tid_list tids = {0};
    process_list_threads(pid, &tids);
    if (!skips && (events->count > 2 * events->count_when_pruned || !has_room(events, tids.count)))
        close_ended(events);
    errno = EMFILE;
    bool good = has_room(events, tids.count) && open_threads(events, pid, &tids, skips);
    if (!good) {
        error_errno(error, "cannot open perf events on %d", pid);
        error_cure(error, "use --engine native");
    }
    free(tids.ids);
    return good;
}

static bool open_machine(struct perf_events *events, size_t threads, struct error *error)
{
    stream_pause(&events->stream, CHANNEL_SWITCHES, true);
    stream_pause(&events->stream, CHANNEL_CLOCK, true);
    if (!fit_limit(events, threads, events->limit, error))
        return false;
    if (open_cpus(events))
        return true;
    error_errno(error, "cannot open perf events on the CPUs");
    return error_cure(error, "use --engine native");
}

bool perf_events_open(struct perf_events *events, const struct perf_features *features,
                      size_t threads, bool wakers, bool kernel_frames, struct error *error)
{
    *events = (struct perf_events){
        .features = features,
        .kernel_frames = kernel_frames,
        .wanted = {[EVENT_TIMELINE] = true,
                   [EVENT_SWITCH] = true,
                   [EVENT_KERNEL_SWITCH] = kernel_frames,
                   [EVENT_WAKER] = wakers,
                   [EVENT_CLOCK] = !features->cpu_clocks},
    };
    events->limit = descriptors_raise_limit();
    if (stream_open(&events->stream, features->has_tracepoints ? &features->points : NULL, error) &&
        open_machine(events, threads, error))
        return true;
    perf_events_close(events);
    return false;
}

void perf_events_close(struct perf_events *events)
{
    for (size_t i = 0; i < events->count; i++)
        close(events->list[i].fd);
    free(events->list);
    stream_close(&events->stream);
    *events = (struct perf_events){0};
}

void perf_events_set_kernel_frames(struct perf_events *events, bool kernel_frames)
{
    if (!events->wanted[EVENT_KERNEL_SWITCH] || events->kernel_frames == kernel_frames)
        return;
    events->kernel_frames = kernel_frames;
    /* The new kind first, so that no switch goes without. */
    for (int on = 1; on >= 0; on--)
        for (const struct event *event = events->list; event < events->list + events->count;
             event++)
            if (event->tid >= 0 &&
                event->kind == (kernel_frames == on ? EVENT_KERNEL_SWITCH : EVENT_SWITCH))
                set_enabled(event, on);
}

void perf_events_start_duty_cycle(struct perf_events *events,
                                  bool (*duty_cycled)(const void *context, pid_t tid),
                                  const void *context)
{
    perf_events_set_on(events, true);
    size_t kept = 0;
    for (size_t i = 0; i < events->count; i++) {
        if (events->list[i].tid >= 0 && duty_cycled(context, events->list[i].tid))
            close(events->list[i].fd);
        else
            events->list[kept++] = events->list[i];
    }
    events->count = kept;
}

void perf_events_set_on(const struct perf_events *events, bool on)
{
    for (const struct event *event = events->list; event < events->list + events->count; event++)
        if (is_for_duty_cycle(event) ||
            (event->kind == EVENT_WAKING && !events->wanted[EVENT_WAKER]))
            set_enabled(event, on);
}

void perf_events_stop_duty_cycle(const struct perf_events *events)
{
    for (const struct event *event = events->list; event < events->list + events->count; event++)
        if (is_for_duty_cycle(event))
            set_enabled(event, false);
}
