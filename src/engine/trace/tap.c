#include "engine/trace/tap.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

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
    [SOURCE_CHANGES] = CHANNEL_TIMELINE,
};

static size_t count_cpus(const struct tap *tap)
{
    return tap->stream.lane_count / CHANNEL_COUNT;
}

static bool is_on(const struct tap *tap, enum source source)
{
    return source != (tap->deep ? SOURCE_SWITCH : SOURCE_DEEP_SWITCH);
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
        ARRAY_PUSH(tap->events, tap->count, tap->capacity,
                   (struct tap_event){.fd = fd, .source = source, .tid = tid});
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, lane->ring.fd) != 0 ||
            (is_on(tap, source) && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0))
            return false;
    }
    return true;
}

static bool open_thread(struct tap *tap, pid_t tid)
{
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        if (tap->wanted[source] && !open_on_each_cpu(tap, source, tid))
            return false;
    stream_skip(&tap->stream);
    return true;
}

/* A thread that is born meanwhile may or may not have inherited the events, so it gets its own
 * too. Its records may then come twice. */
static bool open_threads(struct tap *tap, pid_t pid, struct id_list *threads)
{
    struct int_map done = {0};
    bool good = true;
    for (int listing = 0; good && listing < MOST_LISTINGS; listing++) {
        size_t before = done.count;
        for (size_t i = 0; good && i < threads->count; i++)
            if ((*int_map_slot(&done, (uint64_t)threads->ids[i]))++ == 0)
                good = open_thread(tap, threads->ids[i]);
        if (!good || done.count == before || !process_list_threads(pid, threads))
            break;
    }
    int_map_free(&done);
    return good;
}

static bool open_cpus(struct tap *tap)
{
    return (!tap->abilities->cpu_clocks || (open_on_each_cpu(tap, SOURCE_CLOCK, -1) &&
                                            open_on_each_cpu(tap, SOURCE_CHANGES, -1))) &&
           (!tap->abilities->has_tracepoints || open_on_each_cpu(tap, SOURCE_WAKING, -1));
}

static size_t descriptors_needed(const struct tap *tap, size_t threads)
{
    size_t each = 0;
    for (enum source source = 0; source < SOURCE_COUNT; source++)
        each += tap->wanted[source];
    return (threads * each + CHANNEL_COUNT + 3) * count_cpus(tap) + SPARE_DESCRIPTORS;
}

/* Leaves out the kernel's frames rather than run out of descriptors. */
static bool fit_limit(struct tap *tap, size_t threads, struct error *error)
{
    rlim_t limit = tap->old_limit.rlim_max;
    if (threads * count_cpus(tap) > MOST_DEEP_EVENTS || descriptors_needed(tap, threads) > limit)
        tap->deep = tap->wanted[SOURCE_DEEP_SWITCH] = false;
    if (descriptors_needed(tap, threads) <= limit)
        return true;
    error_set(error, "tracing %zu threads on %zu CPUs takes %zu descriptors, and the limit is %ju",
              threads, count_cpus(tap), descriptors_needed(tap, threads), (uintmax_t)limit);
    return error_cure(error, "raise ulimit -Hn, or use --engine native");
}

static bool open_events(struct tap *tap, pid_t pid, struct error *error)
{
    struct id_list threads = {0};
    process_list_threads(pid, &threads);
    stream_pause(&tap->stream, CHANNEL_SWITCHES, true);
    stream_pause(&tap->stream, CHANNEL_CLOCK, true);
    bool good = fit_limit(tap, threads.count, error);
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
    getrlimit(RLIMIT_NOFILE, &tap->old_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){tap->old_limit.rlim_max, tap->old_limit.rlim_max});
    if (stream_open(&tap->stream, abilities->has_tracepoints ? &abilities->points : NULL, error) &&
        open_events(tap, pid, error))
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
    setrlimit(RLIMIT_NOFILE, &tap->old_limit);
    *tap = (struct tap){0};
}

void tap_set_deep(struct tap *tap, bool deep)
{
    if (!tap->wanted[SOURCE_DEEP_SWITCH] || tap->deep == deep)
        return;
    tap->deep = deep;
    for (size_t i = 0; i < tap->count; i++)
        if (tap->events[i].source == (deep ? SOURCE_DEEP_SWITCH : SOURCE_SWITCH))
            ioctl(tap->events[i].fd, PERF_EVENT_IOC_ENABLE, 0);
    for (size_t i = 0; i < tap->count; i++)
        if (!is_on(tap, tap->events[i].source))
            ioctl(tap->events[i].fd, PERF_EVENT_IOC_DISABLE, 0);
}

void tap_choose_blinking(struct tap *tap, bool (*blinks)(const void *context, pid_t tid),
                         const void *context)
{
    for (size_t i = 0; i < tap->count; i++) {
        struct tap_event *event = &tap->events[i];
        if (event->tid < 0)
            event->blinks = event->source == SOURCE_WAKING && !tap->wanted[SOURCE_WAKER];
        else
            event->blinks = is_on(tap, event->source) && blinks(context, event->tid);
    }
}

void tap_light(const struct tap *tap, bool lit)
{
    for (size_t i = 0; i < tap->count; i++)
        if (tap->events[i].blinks)
            ioctl(tap->events[i].fd, lit ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}
