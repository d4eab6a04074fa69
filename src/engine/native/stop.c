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
#include "collect/syscalls.h"
#include "engine/native/call_site.h"

/* A thread on a CPU stops within this time. */
#define PROMPT (80 * MICROSECOND)
/* A call that has waited for less than this has only just begun. */
#define JUST_BEGUN MILLISECOND

/* The kernel's ERESTART_RESTARTBLOCK. */
enum {
    RESUMES_APART = 516
};

/* Global, for the handler. Whatever it reads is changed only while SIGCHLD is blocked. */
static struct {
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

static void conclude(struct stop *stop, enum stop_phase phase)
{
    stop->phase = phase;
    tracing.news = true;
}

static bool read_status(const struct stop *stop, struct task_status *status)
{
    char text[8192];
    if (!thread_read_file(stop->pid, stop->tid, "status", text, sizeof text))
        return false;
    task_parse_status(text, stop->tid, status);
    return true;
}

#ifdef __x86_64__
/* A thread also shows as running when its timeout is over and it waits for a CPU. That one has had
 * a new turn since the look, and has slept only for this stop. */
static bool call_has_just_begun(const struct stop *stop)
{
    struct task_status thread;
    return stop->was_running && stop->asked - stop->looked < JUST_BEGUN &&
           ((stop->turns && thread_read_turns(stop->pid, stop->tid) == stop->turns) ||
            (read_status(stop, &thread) && thread.sleeps >= stop->sleeps + 2));
}

/* Hides from the call what it can of the stop. Returns true if that changed the registers. */
static bool examine_call(struct stop *stop, struct user_regs_struct *raw)
{
    struct stop_findings *findings = &stop->findings;
    const struct thread_syscall *call = &findings->call;
    findings->outcome = registers_read_call(raw, &findings->call);
    findings->result = (int64_t)raw->rax;
    bool broken = findings->outcome == CALL_BROKEN && syscall_may_restart(call->number);
    bool forbidden = findings->outcome == CALL_RESTARTS && findings->result == -RESUMES_APART &&
                     stop->filtered && call->number != SYS_restart_syscall;
    if (findings->job_stopped || (!broken && !forbidden))
        return false;
    /* An EINTR is the lesser harm beside a timeout that starts anew, or a filter that kills. */
    if (syscall_may_time_out(call) && !call_has_just_begun(stop))
        raw->rax = (uint64_t)-EINTR;
    else
        registers_restart_call(raw);
    findings->result = (int64_t)raw->rax;
    return true;
}
#else
static bool examine_call(struct stop *stop, struct user_regs_struct *raw)
{
    struct stop_findings *findings = &stop->findings;
    call_site_read(stop->tid, &stop->snapshot.registers, &findings->call);
    /* The result has taken the place of the first argument. */
    findings->result = (int64_t)raw->regs[0];
    findings->call.arguments[0] = UINT64_MAX;
    findings->outcome = findings->call.number == SYSCALL_NONE ? CALL_NONE
                        : findings->result == -EINTR          ? CALL_BROKEN
                                                              : CALL_RETURNED;
    return false;
}
#endif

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
    registers_from_ptrace(&stop->snapshot.registers, &raw);
    if (examine_call(stop, &raw))
        ptrace(PTRACE_SETREGSET, stop->tid, NT_PRSTATUS, &place);
    snapshot_copy_stack(&stop->snapshot, stop->tid);
}

/* A signal to the process goes by way of its main thread. While that is traced, one that would
 * have been dropped can wake any other thread. */
static bool got_ignored_signal(const struct stop *stop, int in_hand)
{
    const uint64_t by_default =
        1 << (SIGCHLD - 1) | 1 << (SIGCONT - 1) | 1 << (SIGURG - 1) | 1 << (SIGWINCH - 1);
    struct task_status thread;
    if (stop->tid != stop->pid || !read_status(stop, &thread))
        return false;
    uint64_t came = thread.shared_pending | (in_hand ? UINT64_C(1) << (in_hand - 1) : 0);
    return came & (thread.ignored | (by_default & ~thread.caught)) & ~thread.blocked;
}

/* Returns false if the thread has not stopped. */
static bool take_and_let_go(struct stop *stop, int64_t noticed)
{
    siginfo_t why;
    if (ptrace(PTRACE_GETSIGINFO, stop->tid, NULL, &why) != 0)
        return false;
    /* Otherwise a signal of the target's came first, and must be passed on. */
    bool by_request = why.si_code == (PTRACE_EVENT_STOP << 8 | why.si_signo);
    struct stop_findings *findings = &stop->findings;
    findings->job_stopped = by_request && why.si_signo != SIGTRAP;
    take_snapshot(stop);
    findings->turns = stop->was_running ? 0 : thread_read_turns(stop->pid, stop->tid);
    findings->ignored_signal = got_ignored_signal(stop, by_request ? 0 : why.si_signo);
    /* Timed before the thread is woken, since it may take our CPU. */
    findings->late = noticed - stop->asked > PROMPT;
    findings->pause = clock_now() - (findings->late ? noticed : stop->asked);

    /* This fails only if the thread has just been killed: then its end is still to be collected. */
    if (ptrace(PTRACE_DETACH, stop->tid, NULL, (long)(by_request ? 0 : why.si_signo)) != 0)
        return true;
    conclude(stop, stop->spoilt ? STOP_LOST : STOP_TAKEN);
    return true;
}

/* A traced thread that has ended holds up its parent's wait, and any exec, until it is collected.
 */
static void collect_end(struct stop *stop)
{
    siginfo_t info;
    waitid(P_PID, (id_t)stop->tid, &info, WEXITED | WNOHANG | __WALL);
    conclude(stop, STOP_LOST);
}

/* A thread that calls exec takes over the main thread's id, and the old main thread vanishes. */
static void check_identity(struct stop *stop)
{
    if (ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL) == 0)
        return;
    stop->tid = stop->pid;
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
    (void)number, (void)context;
    int saved_errno = errno;
    int64_t noticed = clock_now();
    for (struct stop *stop = tracing.stops; stop; stop = stop->next)
        if (stop->phase == STOP_PENDING && stop->tid == info->si_pid)
            take_and_let_go(stop, noticed);
    /* One signal can stand for several. */
    for (struct stop *stop = tracing.stops; stop; stop = stop->next)
        if (stop->phase == STOP_PENDING)
            attend(stop, noticed);
    errno = saved_errno;
}

void stops_begin(void)
{
    struct sigaction action = {.sa_sigaction = on_child_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGCHLD, &action, NULL);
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

/* Copies the stack from where it last was. With the caches warm, the copy that counts takes a
 * fraction of the time. */
static void rehearse(struct snapshot *snapshot, const struct stop_request *request)
{
    snapshot_set_reach(snapshot, request->reach);
    snapshot->cgo = request->cgo;
    registers_set(&snapshot->registers, architecture.sp, request->sp);
    snapshot_copy_stack(snapshot, request->tid);
}

/* Gives STOP_PENDING if the thread is now traced. */
static enum stop_phase look_and_seize(struct stop *stop, const struct stop_request *request)
{
    struct task_status thread;
    stop->turns = thread_read_turns(stop->pid, stop->tid);
    stop->looked = clock_now();
    if (!read_status(stop, &thread))
        return STOP_LOST;
    stop->sleeps = thread.sleeps;
    stop->filtered = thread.seccomp;
    stop->was_running = thread.state == 'R';
    /* By now it may be in a call that a stop would spoil. */
    if (stop->was_running == request->asleep || (request->asleep && stop->turns != request->turns))
        return STOP_MOVED;
    /* A thread that is on a CPU has had one more turn than it has ended. */
    bool queued = stop->turns && stop->turns <= thread.sleeps + thread.preemptions;
    if (stop->was_running && queued &&
        (request->has_breakable_wait || (request->has_resumed_wait && stop->filtered)))
        return STOP_QUEUED;
    /* This waits for an exec that is under way, which in turn waits for the handler to collect the
     * threads that it has killed. So SIGCHLD cannot be blocked yet. And the kernel refuses a main
     * thread in the moment when an exec replaces it. */
    for (int tries = 0; tries < 2; tries++)
        if (ptrace(PTRACE_SEIZE, stop->tid, NULL, NULL) == 0)
            return STOP_PENDING;
    return STOP_REFUSED;
}

struct stop *stop_ask(const struct stop_request *request)
{
    struct stop *stop = spare_stop();
    stop->pid = request->pid;
    stop->tid = request->tid;
    stop->claimed = true;
    stop->spoilt = false;
    rehearse(&stop->snapshot, request);
    enum stop_phase phase = look_and_seize(stop, request);
    if (phase != STOP_PENDING) {
        stop->phase = phase;
        return stop;
    }

    set_blocked(SIG_BLOCK, NULL);
    ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL);
    stop->asked = clock_now();
    stop->phase = STOP_PENDING;
    int64_t now = stop->asked;
    do
        attend(stop, now);
    while (request->watch && stop->phase == STOP_PENDING &&
           (now = clock_now()) < stop->asked + PROMPT);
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
