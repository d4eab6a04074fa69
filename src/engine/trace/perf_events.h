/* The perf events on a process's threads. The kernel passes them on to new threads. */
#ifndef WALLPROF_ENGINE_TRACE_PERF_EVENTS_H
#define WALLPROF_ENGINE_TRACE_PERF_EVENTS_H

#include "engine/trace/sources.h"
#include "engine/trace/stream.h"

struct tap_event {
    int fd;
    enum source source;
    pid_t tid; /* or -1 */
};

struct tap {
    struct stream stream;
    const struct abilities *abilities;
    bool wanted[SOURCE_COUNT]; /* on each thread */
    bool deep;                 /* switches come with the kernel's frames */
    struct tap_event *events;
    size_t count, capacity;
};

/* On success the timeline is flowing, and the other channels are paused. Also raises the limit on
 * descriptors. `deep` asks for the kernel's frames at switches. */
bool tap_open(struct tap *tap, const struct abilities *abilities, pid_t pid, bool wakers, bool deep,
              struct error *error);
void tap_close(struct tap *tap);

/* Turns the kernel's frames at switches on or off, if they are to be had at all. */
void tap_set_deep(struct tap *tap, bool deep);

/* The kernel spends time on a thread's events at each of its switches, even while they are off. So
 * the threads for which `blinks` is true lose theirs, and are seen through those of the CPUs. These
 * begin lit. `deep` must be off. */
void tap_start_blinking(struct tap *tap, bool (*blinks)(const void *context, pid_t tid),
                        const void *context);
/* Acts on the CPUs' switches, and on the wake-ups unless wakers are wanted. */
void tap_light(const struct tap *tap, bool lit);
/* Gives a thread its events again. */
bool tap_add_thread(struct tap *tap, pid_t tid);
/* While they are lit, once all threads have their events. */
void tap_stop_blinking(const struct tap *tap);

#endif
