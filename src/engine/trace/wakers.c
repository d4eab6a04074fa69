#include "engine/trace/wakers.h"

#include <stdlib.h>

enum {
    MAX_OTHER_PROCESSES = 4096
};

void wakers_free(struct wakers *wakers)
{
    int_map_free(&wakers->other_processes);
    int_map_free(&wakers->joined);
}

static stack_id push_name(struct wakers *wakers, stack_id parent, const char *name)
{
    struct collector *collector = wakers->stacks->reader.collector;
    return collector_push(collector, parent, collector_named_frame(collector, name, 0));
}

static stack_id name_interrupt(struct wakers *wakers, enum waking_context context)
{
    if (!wakers->interrupt) {
        wakers->interrupt = push_name(wakers, 0, "[interrupt]");
        wakers->soft_interrupt = push_name(wakers, 0, "[soft interrupt]");
    }
    return context == BY_INTERRUPT ? wakers->interrupt : wakers->soft_interrupt;
}

/* `pid` is 0 for the idle task, and for a process outside our PID namespace. */
static stack_id name_other_process(struct wakers *wakers, pid_t pid)
{
    if (wakers->other_processes.count >= MAX_OTHER_PROCESSES)
        int_map_free(&wakers->other_processes);
    uint64_t *known = int_map_slot(&wakers->other_processes, (uint64_t)pid);
    if (!*known) {
        struct task_status status;
        char *name =
            pid > 0 && task_read_status(pid, &status)
                ? must_format("[%s %s]", status.kernel_thread ? "kernel thread" : "process",
                              status.name)
                : must_strdup("[another process]");
        *known = push_name(wakers, 0, name);
        free(name);
    }
    return (stack_id)*known;
}

/* The waker's stack, under its name. */
static stack_id join(struct wakers *wakers, const struct sampled_thread *by, stack_id stack)
{
    uint64_t *known = int_map_slot(&wakers->joined, (uint64_t)by->name_as_waker << 32 | stack);
    if (!*known)
        *known = collector_push_all(wakers->stacks->reader.collector,
                                    push_name(wakers, 0, by->name), stack);
    return (stack_id)*known;
}

struct waker wakers_identify(struct wakers *wakers, const struct perf_record *record,
                             struct sampled_thread *by)
{
    /* The thread that an interrupt happens to run on is not the waker. */
    if (record->context != BY_THREAD)
        return (struct waker){.name = name_interrupt(wakers, record->context)};
    if (!by)
        return (struct waker){.name = name_other_process(wakers, record->pid)};

    if (!by->name_as_waker)
        by->name_as_waker = push_name(wakers, push_name(wakers, 0, by->name), FRAME_NAME_UNSAMPLED);
    struct waker waker = {.name = by->name_as_waker};
    if (record->has_stack) {
        struct activity activity;
        trace_stacks_from_sample(wakers->stacks, &record->stack, &activity);
        waker.stack = join(wakers, by, activity.stack);
    }
    return waker;
}
