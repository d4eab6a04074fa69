#include "engine/native/stop_risk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/outfile.h"
#include "collect/syscalls.h"

enum {
    YOUNG_SECONDS = 2
};

#define CHILDREN_SPAN (10 * SECOND)
/* Most programs that call exec do so before they have run this long. */
#define START_UP_CPU_TIME (4 * MILLISECOND)

static bool is_nonblocking(pid_t tid, int fd)
{
    char name[32], text[256];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    const char *flags =
        thread_read_file(tid, tid, name, text, sizeof text) ? strstr(text, "flags:") : NULL;
    return flags && (strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

/* Whether a stop can cut this transfer short. It does not open the file, which has side effects. */
static bool can_be_cut(pid_t tid, const struct transfer *transfer)
{
    if (transfer->kind == TRANSFER_NONE || transfer->kind == TRANSFER_ANY)
        return transfer->kind == TRANSFER_ANY;
    char path[64];
    struct statx file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, transfer->fd);
    /* Without this flag, a network file system that hangs would hang wallprof too. */
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &file) != 0)
        return true;
    if (transfer->kind == TRANSFER_IN)
        return S_ISCHR(file.stx_mode);
    bool is_file = S_ISREG(file.stx_mode) || S_ISBLK(file.stx_mode);
    return !(transfer->kind == TRANSFER_OUT && is_file) && !is_nonblocking(tid, transfer->fd);
}

static bool has_seccomp(pid_t tid)
{
    struct task_status thread;
    return task_read_status(tid, &thread) && thread.seccomp;
}

bool stop_risk_sleeper_is_safe(pid_t tid, const struct thread_syscall *call)
{
    return syscall_survives_stop(call) && !(syscall_uses_restart_block(call) && has_seccomp(tid));
}

void stop_risk_note_sleep(struct stop_risk *risk, pid_t tid, const struct thread_syscall *call)
{
    if (risk->permanent)
        return;
    /* A device that generates its data, such as /dev/urandom, never sleeps. */
    struct transfer transfer = syscall_transfer(call);
    risk->permanent = transfer.kind != TRANSFER_IN && can_be_cut(tid, &transfer);
    risk->has_breakable_wait |= syscall_may_restart(call->number) && syscall_may_time_out(call);
    risk->has_resumed_wait |= syscall_uses_restart_block(call) && syscall_may_time_out(call);
    /* Where calls can be restarted, a stop just as the thread enters such a wait is harmless. */
    if (!CAN_RESTART_CALLS)
        risk->permanent |= (syscall_is_wait(call) && syscall_may_restart(call->number)) ||
                           (syscall_uses_restart_block(call) && has_seccomp(tid));
}

bool stop_risk_note_stop(struct stop_risk *risk, pid_t tid, const struct stop_details *details,
                         bool has_siblings)
{
    if (details->job_stopped)
        return false;
    struct transfer transfer = syscall_transfer(&details->call);
    bool in_call = details->outcome != CALL_NONE;
    bool failed = in_call && details->result == -EINTR;
    bool exposed = in_call && (transfer.kind != TRANSFER_IN || details->result > 0) &&
                   can_be_cut(tid, &transfer);
    bool cut = exposed && details->result >= 0 && (uint64_t)details->result < transfer.wanted;
    bool woke_sibling = details->ignored_signal && has_siblings;
    /* One failure is tolerated: the wait may have been unknown, and later stops avoid it. */
    risk->permanent |= (failed && risk->has_failed) || exposed || woke_sibling;
    risk->has_failed |= failed;
    risk->has_breakable_wait |= failed;
    return failed || cut || woke_sibling;
}

static bool ignores_children(pid_t tid)
{
    struct task_status thread;
    return task_read_status(tid, &thread) && !signals_have(thread.caught | thread.blocked, SIGCHLD);
}

/* The kernel drops an ignored SIGCHLD unless the parent thread is traced. Then it goes to another
 * thread, whose wait fails. */
bool stop_risk_is_high(struct stop_risk *risk, pid_t pid, pid_t tid, bool has_siblings)
{
    if (risk->permanent || !has_siblings)
        return risk->permanent;
    int64_t now = clock_now();
    if (risk->children_until - now < CHILDREN_SPAN / 2 &&
        thread_has_young_child(pid, tid, YOUNG_SECONDS, NULL) && ignores_children(tid))
        risk->children_until = now + CHILDREN_SPAN;
    return now < risk->children_until;
}

/* A shell, or another program whose work is to start one. */
static bool is_launcher(pid_t pid)
{
    static const char *const launchers[] = {
        "sh",      "bash", "dash",    "zsh",  "ksh",    "ksh93", "mksh",   "busybox",
        "fish",    "tcsh", "env",     "nice", "ionice", "nohup", "setsid", "stdbuf",
        "taskset", "chrt", "timeout", "time", "xargs",  "flock"};
    char *path = process_program_path(pid);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(launchers) && !found; i++)
        found = strcmp(path_leaf(path), launchers[i]) == 0;
    free(path);
    return found;
}

bool stop_risk_may_exec(pid_t pid, const struct thread_schedstat *counts)
{
    return (counts && counts->ran < START_UP_CPU_TIME) || is_launcher(pid);
}

bool stop_risk_spoilt_exec(pid_t tid, const struct stop_details *details)
{
    struct stat program;
    return (details->call.number == SYS_execve || details->call.number == SYS_execveat) &&
           details->result == 0 && stat(task_path(tid, "exe").text, &program) == 0 &&
           (((program.st_mode & S_ISUID) && program.st_uid != geteuid()) ||
            ((program.st_mode & S_ISGID) && program.st_gid != getegid()));
}
