/* The perf events on the targets' threads, which new threads inherit, and children if they are
 * wanted. */
#ifndef WALLPROF_ENGINE_TRACE_PERF_EVENTS_H
#define WALLPROF_ENGINE_TRACE_PERF_EVENTS_H

#include <sys/resource.h>

#include "engine/trace/event_kinds.h"
#include "engine/trace/stream.h"

struct event {
    int fd;
    enum event_kind kind;
    pid_t tid; /* or -1 */
};

struct perf_events {
    struct stream stream;
    const struct perf_features *features; /* NULL while closed */
    bool wanted[EVENT_KIND_COUNT];        /* on each thread */
    bool kernel_frames;                   /* switches come with the kernel's frames */
    struct event *list;
    size_t count, capacity;
    size_t count_when_pruned;
    rlim_t limit; /* on descriptors */
};

/* Opens the rings and the CPU-wide events, with room for so many `threads`. On success only the
 * timeline is recorded; the other channels are paused. Also raises the limit on descriptors.
 * `kernel_frames` asks for those at switches. */
bool perf_events_open(struct perf_events *events, const struct perf_features *features,
                      size_t threads, bool wakers, bool kernel_frames, struct error *error);
/* Opens the events of each of its threads. With `skips`, throws away what is recorded meanwhile. */
bool perf_events_add_process(struct perf_events *events, pid_t pid, bool skips,
                             struct error *error);
/* Accepts them closed, or all zero. */
void perf_events_close(struct perf_events *events);

/* Turns the kernel's frames at switches on or off, if they are to be had at all. */
void perf_events_set_kernel_frames(struct perf_events *events, bool kernel_frames);

/* A thread's events cost time at each of its switches, even while they are disabled. So those of
 * the threads for which `duty_cycled` is true are closed, and the CPU-wide ones are enabled in
 * their place. `kernel_frames` must be off. */
void perf_events_start_duty_cycle(struct perf_events *events,
                                  bool (*duty_cycled)(const void *context, pid_t tid),
                                  const void *context);
/* Enables or disables the CPU-wide switch events, and the wake-ups unless wakers are wanted. */
void perf_events_set_on(const struct perf_events *events, bool on);
/* Opens a thread's events, as after a duty cycle. */
bool perf_events_add_thread(struct perf_events *events, pid_t tid);
/* During an on period, once all threads have their events. */
void perf_events_stop_duty_cycle(const struct perf_events *events);

#endif
