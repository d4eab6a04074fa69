#include "engine/native/stop.h"

#include <elf.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/native/syscalls.h"

/* A thread on a CPU stops within this time. */
#define PROMPT (80 * MICROSECOND)

/* Global, for the handler. Whatever it reads is changed only while SIGCHLD is blocked. */
static struct {
    pid_t pid, tracer;
    bool is_our_child;
    bool installed;
    struct sigaction old_action;
    struct stop *stops; /* those that are neither pending nor claimed are spare */
    atomic_bool news;
} tracing;

static void set_blocked(int how, sigset_t *old)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(how, &child, old);
}

static pid_t own_thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static void conclude(struct stop *stop, enum stop_phase phase)
{
    stop->phase = phase;
    tracing.news = true;
}

static void take_snapshot(struct stop *stop)
{
    struct user_regs_struct raw;
    struct iovec place = {.iov_base = &raw, .iov_len = sizeof raw};
    /* A 32-bit program's registers are shorter. */
    if (ptrace(PTRACE_GETREGSET, stop->tid, NT_PRSTATUS, &place) != 0 ||
        place.iov_len != sizeof raw) {
        stop->spoilt = true;
        return;
    }
    /* First of all, hide the EINTR that the stop has caused. */
    stop->outcome = registers_read_call(&raw, &stop->call);
    if (stop->outcome == CALL_BROKEN && !stop->job_stopped &&
        syscall_may_restart(stop->call.number) && registers_restart_call(&raw))
        ptrace(PTRACE_SETREGSET, stop->tid, NT_PRSTATUS, &place);

    registers_from_ptrace(&stop->snapshot.registers, &raw);
    if (stop->claimed)
        snapshot_copy_stack(&stop->snapshot, stop->tid);
}

/* Returns false if the thread has not stopped. */
static bool take_and_let_go(struct stop *stop, int64_t noticed)
{
    siginfo_t why;
    if (ptrace(PTRACE_GETSIGINFO, stop->tid, NULL, &why) != 0)
        return false;
    /* Otherwise a signal of the target's came first, and must be passed on. */
    bool by_request = why.si_code == (PTRACE_EVENT_STOP << 8 | why.si_signo);
    stop->job_stopped = by_request && why.si_signo != SIGTRAP;
    take_snapshot(stop);
    /* Timed before the thread is woken, since it may take our CPU. */
    stop->late = noticed - stop->asked > PROMPT;
    stop->pause = clock_now() - (stop->late ? noticed : stop->asked);

    /* This fails only if the thread has just been killed: then its end is still to be collected. */
    if (ptrace(PTRACE_DETACH, stop->tid, NULL, (long)(by_request ? 0 : why.si_signo)) != 0)
        return true;
    conclude(stop, stop->spoilt ? STOP_LOST : STOP_TAKEN);
    return true;
}

/* A traced thread that has ended holds up its parent's wait, and any exec, until it is collected.
 * But our own child's exit status is not for us to take. */
static void collect_end(struct stop *stop)
{
    siginfo_t info;
    if (stop->tid != tracing.pid || !tracing.is_our_child)
        waitid(P_PID, (id_t)stop->tid, &info, WEXITED | WNOHANG | __WALL);
    conclude(stop, STOP_LOST);
}

/* A thread that calls exec takes over the main thread's id, and the old main thread vanishes. */
static void check_identity(struct stop *stop)
{
    if (ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL) == 0)
        return;
    stop->tid = tracing.pid;
    stop->spoilt = true;
    if (ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL) != 0)
        conclude(stop, STOP_LOST);
    else
        take_and_let_go(stop, clock_now());
}

static void attend(struct stop *stop, int64_t noticed)
{
    /* Without WNOWAIT the kernel would forget a signal that the thread is about to get, and that
     * signal would be lost if wallprof died now. */
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)stop->tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        check_identity(stop);
    else if (info.si_pid && info.si_code == CLD_TRAPPED)
        take_and_let_go(stop, noticed);
    else if (info.si_pid)
        collect_end(stop);
}

static void on_child_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    int64_t noticed = clock_now();
    if (own_thread_id() != tracing.tracer) {
        syscall(SYS_tgkill, getpid(), tracing.tracer, number);
        errno = saved_errno;
        return;
    }
    for (struct stop *stop = tracing.stops; stop; stop = stop->next)
        if (stop->phase == STOP_PENDING && stop->tid == info->si_pid)
            take_and_let_go(stop, noticed);
    /* One signal can stand for several. */
    for (struct stop *stop = tracing.stops; stop; stop = stop->next)
        if (stop->phase == STOP_PENDING)
            attend(stop, noticed);
    errno = saved_errno;
}

void stops_begin(pid_t pid)
{
    struct task_status status;
    set_blocked(SIG_BLOCK, NULL);
    tracing.pid = pid;
    tracing.tracer = own_thread_id();
    tracing.is_our_child = task_read_status(pid, &status) && status.parent == getpid();
    struct sigaction action = {.sa_sigaction = on_child_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    if (!tracing.installed)
        sigaction(SIGCHLD, &action, &tracing.old_action);
    tracing.installed = true;
    set_blocked(SIG_UNBLOCK, NULL);
}

void stops_end(void)
{
    set_blocked(SIG_BLOCK, NULL);
    for (struct stop **link = &tracing.stops; *link;) {
        struct stop *stop = *link;
        snapshot_free(&stop->snapshot);
        if (stop->phase == STOP_PENDING) {
            link = &stop->next;
        } else {
            *link = stop->next;
            free(stop);
        }
    }
    tracing.installed = tracing.stops != NULL;
    if (!tracing.installed)
        sigaction(SIGCHLD, &tracing.old_action, NULL);
    set_blocked(SIG_UNBLOCK, NULL);
}

static struct stop *spare_stop(void)
{
    for (struct stop *stop = tracing.stops; stop; stop = stop->next)
        if (!stop->claimed && stop->phase != STOP_PENDING)
            return stop;
    struct stop *stop = must_calloc(1, sizeof *stop);
    stop->phase = STOP_LOST;
    set_blocked(SIG_BLOCK, NULL);
    stop->next = tracing.stops;
    tracing.stops = stop;
    set_blocked(SIG_UNBLOCK, NULL);
    return stop;
}

void stop_rehearse(pid_t tid, size_t reach, uint64_t sp)
{
    struct snapshot *snapshot = &spare_stop()->snapshot;
    snapshot_set_reach(snapshot, reach);
    registers_set(&snapshot->registers, architecture.sp, sp);
    snapshot_copy_stack(snapshot, tid);
}

struct stop *stop_ask(pid_t tid, size_t reach, bool watch)
{
    struct stop *stop = spare_stop();
    snapshot_set_reach(&stop->snapshot, reach);
    /* This waits for an exec that is under way, which in turn waits for the handler to collect the
     * threads that it has killed. So SIGCHLD cannot be blocked yet. */
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return NULL;

    set_blocked(SIG_BLOCK, NULL);
    stop->asked = clock_now();
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    stop->tid = tid;
    stop->claimed = true;
    stop->spoilt = false;
    stop->phase = STOP_PENDING;
    int64_t now = stop->asked;
    do
        attend(stop, now);
    while (watch && stop->phase == STOP_PENDING && (now = clock_now()) < stop->asked + PROMPT);
    set_blocked(SIG_UNBLOCK, NULL);
    return stop;
}

void stop_release(struct stop *stop)
{
    stop->claimed = false;
}

void stops_review(void)
{
    for (struct stop *stop = tracing.stops; stop; stop = stop->next) {
        if (stop->phase != STOP_PENDING)
            continue;
        set_blocked(SIG_BLOCK, NULL);
        if (stop->phase == STOP_PENDING && !take_and_let_go(stop, clock_now()))
            check_identity(stop);
        set_blocked(SIG_UNBLOCK, NULL);
    }
}

bool stops_wait(int64_t deadline, int wake_fd)
{
    sigset_t usual;
    set_blocked(SIG_BLOCK, &usual);
    for (int64_t left; !tracing.news && (left = deadline - clock_now()) > 0;) {
        struct timespec timeout = {.tv_sec = left / SECOND, .tv_nsec = left % SECOND};
        struct pollfd watched = {.fd = wake_fd, .events = POLLIN};
        if (ppoll(&watched, 1, &timeout, &usual) >= 0 || errno != EINTR)
            break;
    }
    set_blocked(SIG_UNBLOCK, NULL);
    return atomic_exchange(&tracing.news, false);
}
