/* The perf events on a process's threads. The kernel passes them on to new threads. */
#ifndef WALLPROF_ENGINE_TRACE_TAP_H
#define WALLPROF_ENGINE_TRACE_TAP_H

#include <sys/resource.h>

#include "engine/trace/sources.h"
#include "engine/trace/stream.h"

struct tap_event {
    int fd;
    enum source source;
    pid_t tid; /* or -1 */
    bool blinks;
};

struct tap {
    struct stream stream;
    const struct abilities *abilities;
    bool wanted[SOURCE_COUNT]; /* on each thread */
    bool deep;                 /* switches come with the kernel's frames */
    struct tap_event *events;
    size_t count, capacity;
    struct rlimit old_limit;
};

/* On success the timeline is flowing, and the other channels are paused. Raises the soft limit on
 * descriptors until it is closed. `deep` asks for the kernel's frames at switches. */
bool tap_open(struct tap *tap, const struct abilities *abilities, pid_t pid, bool wakers, bool deep,
              struct error *error);
void tap_close(struct tap *tap);

/* Turns the kernel's frames at switches on or off, if they are to be had at all. */
void tap_set_deep(struct tap *tap, bool deep);

/* Chooses the events that tap_light() acts on: those of the threads for which `blinks` is true,
 * and the wake-ups unless wakers are wanted. The last choice must be lit, and `deep` off. */
void tap_choose_blinking(struct tap *tap, bool (*blinks)(const void *context, pid_t tid),
                         const void *context);
void tap_light(const struct tap *tap, bool lit);

#endif
