#include "engine/native/stop_risk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "collect/syscalls.h"

enum {
    YOUNG_SECONDS = 2
};

#define CHILDREN_SPAN (10 * SECOND)

static bool is_nonblocking(pid_t tid, int fd)
{
    char name[32], text[256];
    snprintf(name, sizeof name, "fdinfo/%d", fd);
    const char *flags =
        thread_read_file(tid, tid, name, text, sizeof text) ? strstr(text, "flags:") : NULL;
    return flags && (strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

/* It opens nothing of the target's: even that could be felt. */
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

static bool is_filtered(pid_t tid)
{
    struct task_status thread;
    return task_read_status(tid, &thread) && thread.seccomp;
}

bool stop_risk_spares_sleeper(pid_t tid, const struct thread_syscall *call)
{
    return syscall_survives_stop(call) && !(syscall_resumes_apart(call) && is_filtered(tid));
}

void stop_risk_note_sleep(struct stop_risk *risk, pid_t tid, const struct thread_syscall *call)
{
    if (risk->lasting)
        return;
    /* A device that makes its data never sleeps. */
    struct transfer transfer = syscall_transfer(call);
    risk->lasting = transfer.kind != TRANSFER_IN && can_be_cut(tid, &transfer);
    risk->has_breakable_wait |= syscall_may_restart(call->number) && syscall_may_time_out(call);
    risk->has_resumed_wait |= syscall_resumes_apart(call) && syscall_may_time_out(call);
    /* Elsewhere a stop that lands just as the thread enters such a wait can be hidden. */
    if (!CAN_RESTART_CALLS)
        risk->lasting |= (syscall_is_wait(call) && syscall_may_restart(call->number)) ||
                         (syscall_resumes_apart(call) && is_filtered(tid));
}

bool stop_risk_note_stop(struct stop_risk *risk, pid_t tid, const struct stop_findings *findings,
                         bool has_siblings)
{
    if (findings->job_stopped)
        return false;
    struct transfer transfer = syscall_transfer(&findings->call);
    bool in_call = findings->outcome != CALL_NONE;
    bool failed = in_call && findings->result == -EINTR;
    bool exposed = in_call && (transfer.kind != TRANSFER_IN || findings->result > 0) &&
                   can_be_cut(tid, &transfer);
    bool cut = exposed && findings->result >= 0 && (uint64_t)findings->result < transfer.wanted;
    bool woke_sibling = findings->ignored_signal && has_siblings;
    /* The first failure may be the first sight of that wait, and later stops take more care. */
    risk->lasting |= (failed && risk->has_failed) || exposed || woke_sibling;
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
    if (risk->lasting || !has_siblings)
        return risk->lasting;
    int64_t now = clock_now();
    if (risk->children_until - now < CHILDREN_SPAN / 2 &&
        thread_has_young_child(pid, tid, YOUNG_SECONDS, NULL) && ignores_children(tid))
        risk->children_until = now + CHILDREN_SPAN;
    return now < risk->children_until;
}
