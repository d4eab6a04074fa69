#include "target/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

/* Fields of `stat`, numbered as in proc(5), and the kernel's PF_ flags. */
enum {
    FIELD_STATE = 3,
    FIELD_FLAGS = 9,
    FIELD_BIRTH = 22,
    FIELD_PENDING = 31,
    FIELD_EXIT_STATUS = 52,
    FLAG_EXITING = 0x4,
    FLAG_IO_WORKER = 0x10,
    FLAG_USER_WORKER = 0x4000
};

bool thread_read_file(pid_t pid, pid_t tid, const char *name, char *out, size_t size)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t got = read(fd, out, size - 1);
    int reason = errno;
    close(fd);
    errno = reason;
    out[got > 0 ? got : 0] = '\0';
    return got >= 0;
}

static const char *skip_fields(const char *text, int count)
{
    for (; text && count > 0; count--)
        text = strchr(text + 1, ' ');
    return text;
}

bool thread_parse_stat(const char *text, struct thread_stat *stat)
{
    /* The name may hold spaces and parentheses of its own. */
    const char *open = strchr(text, '(');
    const char *close = strrchr(text, ')');
    if (!open || !close || close < open || close[1] != ' ' || !close[2])
        return false;
    const char *flags = skip_fields(close + 1, FIELD_FLAGS - FIELD_STATE);
    const char *birth = skip_fields(flags, FIELD_BIRTH - FIELD_FLAGS);
    if (!birth)
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(close - open - 1), open + 1);
    stat->state = close[2];
    unsigned long bits = strtoul(flags, NULL, 10);
    stat->exiting = strchr("ZXx", stat->state) || (bits & FLAG_EXITING);
    /* Kernels that have no such workers use the io_uring bit for a virtual CPU. */
    stat->kernel_worker = (bits & FLAG_USER_WORKER) ||
                          ((bits & FLAG_IO_WORKER) && text_starts_with(stat->name, "iou-"));
    stat->birth = strtoull(birth, NULL, 10);
    const char *pending = skip_fields(birth, FIELD_PENDING - FIELD_BIRTH);
    stat->pending = pending ? strtoull(pending, NULL, 10) : 0;
    const char *exit_status =
        stat->state == 'Z' ? skip_fields(pending, FIELD_EXIT_STATUS - FIELD_PENDING) : NULL;
    stat->exit_status = exit_status ? (int)strtol(exit_status, NULL, 10) : 0;
    return true;
}

bool thread_read_stat(pid_t pid, pid_t tid, struct thread_stat *stat)
{
    char text[1024];
    return thread_read_file(pid, tid, "stat", text, sizeof text) && thread_parse_stat(text, stat);
}

struct thread_schedstat thread_parse_schedstat(const char *text)
{
    char *rest = NULL;
    struct thread_schedstat counts = {.ran = strtoull(text, &rest, 10)};
    counts.queued = strtoull(rest, &rest, 10);
    counts.turns = strtoull(rest, NULL, 10);
    return counts;
}

struct thread_schedstat thread_read_schedstat(pid_t pid, pid_t tid)
{
    char text[96];
    bool known = thread_read_file(pid, tid, "schedstat", text, sizeof text);
    return thread_parse_schedstat(known ? text : "");
}

uint64_t thread_read_turns(pid_t pid, pid_t tid)
{
    return thread_read_schedstat(pid, tid).turns;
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
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    uint64_t birth = process_birth(pid);
    /* One that has gone since it was listed was most likely brief. */
    return !birth || birth / (uint64_t)sysconf(_SC_CLK_TCK) + seconds >= (uint64_t)uptime.tv_sec;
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
