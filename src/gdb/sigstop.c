#include "gdb/sigstop.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "target/thread.h"

static const int stop_signals[] = {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};

static bool is_in_state(pid_t pid, pid_t tid, char state)
{
    struct thread_stat stat;
    return thread_read_stat(pid, tid, &stat) && stat.state == state;
}

static bool is_stopped(pid_t pid, pid_t tid)
{
    return is_in_state(pid, tid, 'T');
}

static bool is_running(pid_t pid, pid_t tid)
{
    return is_in_state(pid, tid, 'R');
}

static bool is_asleep(pid_t pid, pid_t tid)
{
    return is_in_state(pid, tid, 'S');
}

static bool has_pending_stop(pid_t pid, pid_t tid)
{
    struct thread_stat stat;
    return thread_read_stat(pid, tid, &stat) && !stat.exiting &&
           signals_have(stat.pending, SIGSTOP);
}

static bool is_held(pid_t pid, pid_t tid)
{
    struct thread_stat stat;
    return thread_read_stat(pid, tid, &stat) && !stat.exiting &&
           (strchr("Tt", stat.state) || signals_have(stat.pending, SIGSTOP));
}

static bool is_held_by_parents_tracer(pid_t child)
{
    struct task_status own, parent;
    return task_read_status(child, &own) && own.state == 't' &&
           task_read_status(own.parent, &parent) && own.tracer == parent.tracer;
}

static bool waits_for_held_child(pid_t pid, pid_t tid)
{
    return thread_has_young_child(pid, tid, 1, is_held_by_parents_tracer) &&
           is_in_state(pid, tid, 'D');
}

struct unstopped_threads sigstop_find_unstopped(pid_t pid)
{
    struct unstopped_threads found = {0};
    struct tid_list threads = {0};
    struct tid_list *unsignalled = &found.unsignalled;
    bool under_way = false, some_stopped = false;
    pid_t tracer = 0;
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count; i++) {
        struct task_status thread;
        if (!task_read_status(threads.ids[i], &thread) || !thread.tracer)
            continue;
        /* A busy gdb may not have signalled these threads yet. */
        if (!tracer)
            under_way = !is_asleep(tracer = thread.tracer, thread.tracer);
        some_stopped |= thread.state == 't';
        if (thread.state == 'D') {
            found.unstoppable = threads.ids[i];
            found.deadlocked |= waits_for_held_child(pid, threads.ids[i]);
        } else if (strchr("RS", thread.state) && signals_have(thread.pending, SIGSTOP)) {
            under_way = true;
        } else if (strchr("RS", thread.state)) {
            ARRAY_PUSH(unsignalled->ids, unsignalled->count, unsignalled->capacity, threads.ids[i]);
        }
    }
    free(threads.ids);
    found.deadlocked = found.deadlocked && is_asleep(tracer, tracer);
    if (under_way || !is_asleep(tracer, tracer))
        unsignalled->count = 0;
    else if (!some_stopped && unsignalled->count)
        unsignalled->count = 1; /* gdb stops the rest */
    return found;
}

bool sigstop_in_effect(pid_t pid)
{
    return process_find_thread(pid, is_stopped);
}

bool sigstop_holds_any_thread(pid_t pid)
{
    return process_find_thread(pid, is_held);
}

void sigstop_await_stopped_again(pid_t pid)
{
    /* A sleeping thread shows that the user has continued the process meanwhile. */
    int64_t deadline = clock_now() + SECOND;
    while (process_find_thread(pid, is_running) && !process_find_thread(pid, is_asleep) &&
           clock_now() < deadline)
        clock_sleep(MILLISECOND);
}

void sigstop_await_delivery(pid_t pid, pid_t tid)
{
    /* It may run on, if it has a handler or the user has continued it. */
    int64_t deadline = clock_now() + 300 * MILLISECOND;
    while (is_running(pid, tid) && clock_now() < deadline)
        clock_sleep(MILLISECOND);
}

bool sigstop_is_pending(pid_t pid)
{
    return process_find_thread(pid, has_pending_stop);
}

void sigstop_list_pending(pid_t pid, struct tid_list *list)
{
    size_t kept = 0;
    process_list_threads(pid, list);
    for (size_t i = 0; i < list->count; i++)
        if (has_pending_stop(pid, list->ids[i]))
            list->ids[kept++] = list->ids[i];
    list->count = kept;
}

bool sigstop_may_be_pending(pid_t pid)
{
    struct task_status process;
    return !task_read_status(pid, &process) || process.signals_queued || !process.signal_limit;
}

bool sigstop_is_pending_for_process(pid_t pid)
{
    struct task_status process;
    task_read_status(pid, &process);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        if (signals_have(process.shared_pending, stop_signals[i]))
            return true;
    return false;
}

void sigstop_discard(pid_t pid)
{
    struct task_status process;
    if (!task_read_status(pid, &process))
        return;
    kill(pid, SIGCONT);
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        if (signals_have(process.shared_pending, stop_signals[i]))
            kill(pid, stop_signals[i]);
}
