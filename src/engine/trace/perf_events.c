#include "engine/trace/perf_events.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "target/process.h"

enum {
    /* With more threads times CPUs, changing over between the two kinds of switch takes too long.
     */
    MOST_DEEP_EVENTS = 4096,
    SPARE_DESCRIPTORS = 64,
    MOST_LISTINGS = 4,
};

static const enum channel channel_of[SOURCE_COUNT] = {
    [SOURCE_TIMELINE] = CHANNEL_TIMELINE,    [SOURCE_SWITCH] = CHANNEL_SWITCHES,
    [SOURCE_DEEP_SWITCH] = CHANNEL_SWITCHES, [SOURCE_WAKER] = CHANNEL_SWITCHES,
    [SOURCE_CLOCK] = CHANNEL_CLOCK,          [SOURCE_WAKING] = CHANNEL_TIMELINE,
    [SOURCE_CHANGES] = CHANNEL_TIMELINE,     [SOURCE_TURNS] = CHANNEL_TIMELINE,
};

static size_t count_cpus(const struct tap *tap)
{
    return tap->stream.lane_count / CHANNEL_COUNT;
}

static bool is_for_glimpses(const struct tap_event *event)
{
    return (event->tid < 0 && channel_of[event->source] == CHANNEL_SWITCHES) ||
           event->source == SOURCE_TURNS;
}

/* Outside glimpses. */
static bool is_on(const struct tap *tap, const struct tap_event *event)
{
    return !is_for_glimpses(event) &&
           event->source != (tap->deep ? SOURCE_SWITCH : SOURCE_DEEP_SWITCH);
}

static bool turn(const struct tap_event *event, bool on)
{
    return ioctl(event->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0;
}

static bool open_on_each_cpu(struct tap *tap, enum source source, pid_t tid)
{
    for (size_t i = channel_of[source]; i < tap->stream.lane_count; i += CHANNEL_COUNT) {
        const struct lane *lane = &tap->stream.lanes[i];
        int fd = event_open(tap->abilities, source, tid, lane->cpu);
        if (fd < 0 && errno == ENODEV)
            continue; /* the CPU is offline */
        if (fd < 0)
            return errno == ESRCH;
        struct tap_event event = {.fd = fd, .source = source, .tid = tid};
        ARRAY_PUSH(tap->events, tap->count, tap->capacity, event);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, lane->ring.fd) != 0 ||
            (is_on(tap, &event) && !turn(&event, true)))
            return false;
    }
    return true;
}

static bool open_sources(struct tap *tap, const bool wanted[SOURCE_COUNT], pid_t tid)
{
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        if (wanted[source] && !open_on_each_cpu(tap, source, tid))
            return false;
    return true;
}

bool tap_add_thread(struct tap *tap, pid_t tid)
{
    return open_sources(tap, tap->wanted, tid);
}

/* A thread that is born meanwhile may or may not have inherited the events, so it gets its own
 * too. Its records may then come twice. */
static bool open_threads(struct tap *tap, pid_t pid, struct id_list *threads)
{
    struct int_map done = {0};
    bool good = true;
    for (int listing = 0; good && listing < MOST_LISTINGS; listing++) {
        size_t before = done.count;
        for (size_t i = 0; good && i < threads->count; i++) {
            if ((*int_map_slot(&done, (uint64_t)threads->ids[i]))++ == 0)
                good = tap_add_thread(tap, threads->ids[i]);
            stream_skip(&tap->stream);
        }
        if (!good || done.count == before || !process_list_threads(pid, threads))
            break;
    }
    int_map_free(&done);
    return good;
}

static bool open_cpus(struct tap *tap)
{
    bool cpu_wide = tap->abilities->cpu_clocks;
    const bool wanted[SOURCE_COUNT] = {
        [SOURCE_WAKING] = tap->abilities->has_tracepoints,
        [SOURCE_CLOCK] = cpu_wide,
        [SOURCE_CHANGES] = cpu_wide,
        [SOURCE_TURNS] = cpu_wide,
        [SOURCE_SWITCH] = cpu_wide,
        [SOURCE_WAKER] = cpu_wide && tap->wanted[SOURCE_WAKER],
    };
    return open_sources(tap, wanted, -1);
}

static size_t descriptors_needed(const struct tap *tap, size_t threads)
{
    size_t each = 0;
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        each += tap->wanted[source];
    return (threads * each + CHANNEL_COUNT + SOURCE_COUNT) * count_cpus(tap) + SPARE_DESCRIPTORS;
}

/* Leaves out the kernel's frames rather than run out of descriptors. */
static bool fit_limit(struct tap *tap, size_t threads, rlim_t limit, struct error *error)
{
    if (threads * count_cpus(tap) > MOST_DEEP_EVENTS || descriptors_needed(tap, threads) > limit)
        tap->deep = tap->wanted[SOURCE_DEEP_SWITCH] = false;
    if (descriptors_needed(tap, threads) <= limit)
        return true;
    error_set(error, "tracing %zu threads on %zu CPUs takes %zu descriptors, and the limit is %ju",
              threads, count_cpus(tap), descriptors_needed(tap, threads), (uintmax_t)limit);
    return error_cure(error, "raise ulimit -Hn, or use --engine native");
}

static bool open_events(struct tap *tap, pid_t pid, rlim_t limit, struct error *error)
{
    struct id_list threads = {0};
    process_list_threads(pid, &threads);
    stream_pause(&tap->stream, CHANNEL_SWITCHES, true);
    stream_pause(&tap->stream, CHANNEL_CLOCK, true);
    bool good = fit_limit(tap, threads.count, limit, error);
    if (good && !(open_threads(tap, pid, &threads) && open_cpus(tap))) {
        error_errno(error, "cannot open perf events on %d", pid);
        good = error_cure(error, "use --engine native");
    }
    free(threads.ids);
    return good;
}

bool tap_open(struct tap *tap, const struct abilities *abilities, pid_t pid, bool wakers, bool deep,
              struct error *error)
{
    *tap = (struct tap){
        .abilities = abilities,
        .deep = deep,
        .wanted = {[SOURCE_TIMELINE] = true,
                   [SOURCE_SWITCH] = true,
                   [SOURCE_DEEP_SWITCH] = deep,
                   [SOURCE_WAKER] = wakers,
                   [SOURCE_CLOCK] = !abilities->cpu_clocks},
    };
    rlim_t limit = descriptors_raise_limit();
    if (stream_open(&tap->stream, abilities->has_tracepoints ? &abilities->points : NULL, error) &&
        open_events(tap, pid, limit, error))
        return true;
    tap_close(tap);
    return false;
}

void tap_close(struct tap *tap)
{
    for (size_t i = 0; i < tap->count; i++)
        close(tap->events[i].fd);
    free(tap->events);
    stream_close(&tap->stream);
    *tap = (struct tap){0};
}

void tap_set_deep(struct tap *tap, bool deep)
{
    if (!tap->wanted[SOURCE_DEEP_SWITCH] || tap->deep == deep)
        return;
    tap->deep = deep;
    /* The new kind first, so that no switch goes without. */
    for (int on = 1; on >= 0; on--)
        for (const struct tap_event *event = tap->events; event < tap->events + tap->count; event++)
            if (event->tid >= 0 &&
                event->source == (deep == on ? SOURCE_DEEP_SWITCH : SOURCE_SWITCH))
                turn(event, on);
}

void tap_start_blinking(struct tap *tap, bool (*blinks)(const void *context, pid_t tid),
                        const void *context)
{
    tap_light(tap, true);
    size_t kept = 0;
    for (size_t i = 0; i < tap->count; i++) {
        if (tap->events[i].tid >= 0 && blinks(context, tap->events[i].tid))
            close(tap->events[i].fd);
        else
            tap->events[kept++] = tap->events[i];
    }
    tap->count = kept;
}

void tap_light(const struct tap *tap, bool lit)
{
    for (const struct tap_event *event = tap->events; event < tap->events + tap->count; event++)
        if (is_for_glimpses(event) ||
            (event->source == SOURCE_WAKING && !tap->wanted[SOURCE_WAKER]))
            turn(event, lit);
}

void tap_stop_blinking(const struct tap *tap)
{
    for (const struct tap_event *event = tap->events; event < tap->events + tap->count; event++)
        if (is_for_glimpses(event))
            turn(event, false);
}
