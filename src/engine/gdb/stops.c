#include "engine/gdb/stops.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "target/process.h"
#include "target/thread.h"

static bool has(uint64_t signals, int number)
{
    return signals >> (number - 1) & 1;
}

bool stops_send(pid_t pid, pid_t tid)
{
    return syscall(SYS_tgkill, pid, tid, SIGSTOP) == 0;
}

struct stragglers stops_find_stragglers(pid_t pid, bool resend)
{
    struct stragglers found = {0};
    struct id_list threads = {0};
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count; i++) {
        struct task_status thread;
        if (!task_read_status(threads.ids[i], &thread) || !thread.tracer)
            continue;
        if (thread.state == 'D')
            found.unstoppable = threads.ids[i];
        else if (resend && strchr("RS", thread.state) && !has(thread.pending, SIGSTOP))
            found.stops_sent += stops_send(pid, threads.ids[i]);
    }
    free(threads.ids);
    return found;
}

static bool any_thread(pid_t pid, bool (*test)(pid_t pid, pid_t tid))
{
    struct id_list threads = {0};
    bool found = false;
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count && !found; i++)
        found = test(pid, threads.ids[i]);
    free(threads.ids);
    return found;
}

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

bool stops_pending_for(pid_t pid, pid_t tid)
{
    struct task_status thread;
    return task_read_status(tid, &thread) && thread.process == pid && has(thread.pending, SIGSTOP);
}

bool stops_in_force(pid_t pid)
{
    return any_thread(pid, is_stopped);
}

void stops_await_return(pid_t pid)
{
    /* A sleeper shows that the user has continued it meanwhile. */
    int64_t deadline = clock_now() + SECOND;
    while (any_thread(pid, is_running) && !any_thread(pid, is_asleep) && clock_now() < deadline)
        clock_sleep(MILLISECOND);
}

void stops_await_delivery(pid_t pid, pid_t tid)
{
    /* It may run on, if it has a handler or the user has continued it. */
    int64_t deadline = clock_now() + 300 * MILLISECOND;
    while (is_running(pid, tid) && clock_now() < deadline)
        clock_sleep(MILLISECOND);
}

bool stops_pending(pid_t pid)
{
    return any_thread(pid, stops_pending_for);
}

void stops_discard(pid_t pid)
{
    struct task_status process;
    if (!task_read_status(pid, &process))
        return;
    kill(pid, SIGCONT);
    static const int discarded[] = {SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < COUNT_OF(discarded); i++)
        if (has(process.shared_pending, discarded[i]))
            kill(pid, discarded[i]);
}

/* A thread can have a SIGSTOP in hand, neither pending nor in force yet. SIGCONT cancels that too,
 * and costs nothing unless there is a handler; if there is one, wait for proof. */
static void resume(pid_t pid)
{
    struct task_status process;
    if (!task_read_status(pid, &process))
        return;
    int64_t deadline = clock_now() + 300 * MILLISECOND;
    while (has(process.caught, SIGCONT) && !stops_pending(pid) && !stops_in_force(pid)) {
        if (clock_now() > deadline)
            return;
        clock_sleep(5 * MILLISECOND);
    }
    kill(pid, SIGCONT);
}

static bool is_newborn(pid_t pid)
{
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    uint64_t born = process_birth(pid) / (uint64_t)sysconf(_SC_CLK_TCK);
    return born + 3 >= (uint64_t)uptime.tv_sec;
}

/* The child of a traced thread starts with a SIGSTOP, which gdb would have taken away. */
static bool resume_children(pid_t pid, pid_t tid)
{
    char list[16384];
    if (!thread_read_file(pid, tid, "children", list, sizeof list))
        return false;
    char *rest = list;
    for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10)) > 0 && *rest == ' ';)
        if (is_newborn(child) && (stops_pending(child) || stops_in_force(child)))
            kill(child, SIGCONT);
    return false;
}

void stops_undo(pid_t pid)
{
    resume(pid);
    for (int look = 0; look < 3; look++) {
        clock_sleep(20 * MILLISECOND);
        any_thread(pid, resume_children);
    }
}
