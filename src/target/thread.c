#include "target/thread.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct thread_schedstat thread_parse_schedstat(const char *text)
{
    char *rest = NULL;
    struct thread_schedstat counts = {.ran = strtoull(text, &rest, 10)};
    counts.queued = strtoull(rest, &rest, 10);
    counts.timeslices = strtoull(rest, NULL, 10);
    return counts;
}

struct thread_schedstat thread_read_schedstat(pid_t pid, pid_t tid)
{
    char text[96];
    bool known = thread_read_file(pid, tid, "schedstat", text, sizeof text);
    return thread_parse_schedstat(known ? text : "");
}

uint64_t thread_read_timeslices(pid_t pid, pid_t tid)
{
    return thread_read_schedstat(pid, tid).timeslices;
}

/* A kernel that has the file but keeps no such counts shows zeros. So does a thread that has never
 * run, which makes our own the one to ask. */
bool thread_has_schedstat(pid_t pid, pid_t tid)
{
    char text[96];
    return thread_read_file(pid, tid, "schedstat", text, sizeof text) && *text &&
           !(thread_read_file(getpid(), getpid(), "schedstat", text, sizeof text) &&
             strcmp(text, "0 0 0\n") == 0);
}

static bool is_younger_than(pid_t pid, unsigned seconds)
{
    uint64_t birth = process_birth(pid);
    /* One that has gone since it was listed was most likely short-lived. */
    return !birth || birth + (seconds + 1) * (uint64_t)sysconf(_SC_CLK_TCK) > process_ticks_now();
}

bool thread_has_young_child(pid_t pid, pid_t tid, unsigned seconds, bool (*test)(pid_t child))
{
    char list[16384];
    if (!thread_read_file(pid, tid, "children", list, sizeof list))
        return false;
    char *rest = list;
    for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10)) > 0 && *rest == ' ';)
        if (is_younger_than(child, seconds) && (!test || test(child)))
            return true;
    return false;
}

bool thread_parse_syscall(const char *text, struct thread_syscall *call)
{
    char *end = NULL;
    *call = (struct thread_syscall){.number = strtol(text, &end, 10)};
    if (end == text)
        return false;
    if (call->number < 0)
        call->number = SYSCALL_NONE;
    for (int i = 0; call->number != SYSCALL_NONE && i < SYSCALL_ARGUMENTS; i++)
        call->arguments[i] = strtoull(end, &end, 16);
    call->sp = strtoull(end, &end, 16);
    call->pc = strtoull(end, NULL, 16);
    return call->pc != 0;
}

bool thread_read_syscall(pid_t pid, pid_t tid, struct thread_syscall *call)
{
    char text[256];
    return thread_read_file(pid, tid, "syscall", text, sizeof text) &&
           thread_parse_syscall(text, call);
}
