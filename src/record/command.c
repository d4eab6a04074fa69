#include "record/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/interrupt.h"

static const int handed_on[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};
/* Those whose action wallprof has changed by the time of the fork. */
static const int changed[] = {SIGPIPE, SIGXFSZ, SIGCHLD};

/* For the signal handler: the pipe to the courier. */
static int courier_fd = -1;

/* In place of a signal's number. */
enum {
    RELEASED = 0
};

static void tell_courier(int number)
{
    unsigned char byte = (unsigned char)number;
    while (write(courier_fd, &byte, 1) < 0 && errno == EINTR)
        continue;
}

static void on_signal(int number)
{
    int saved = errno;
    tell_courier(number);
    interrupt_request_stop();
    errno = saved;
}

/* A signal to the whole process group, such as Ctrl-C, reaches the command by itself, and must not
 * reach it twice. The courier is in that group too, and so can tell: it has the signal pending.
 * It also continues the command if wallprof is killed before it has sent RELEASED. */
static _Noreturn void run_courier(int fd, pid_t command)
{
    prctl(PR_SET_NAME, "signal-courier", 0, 0, 0);
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        close(standard);
    bool held = true;
    for (unsigned char number; read(fd, &number, 1) == 1;) {
        if (number == RELEASED) {
            held = false;
            continue;
        }
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        if (sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = 50 * MILLISECOND}) < 0)
            kill(command, number);
    }
    if (held)
        kill(command, SIGCONT);
    _exit(0);
}

/* The courier closes its copies of `report_fd` and `start_fd`. */
static void start_courier(struct command *command, int report_fd, int start_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    if ((command->courier = fork()) == 0) {
        close(report_fd);
        close(start_fd);
        close(ends[1]);
        run_courier(ends[0], command->pid);
    }
    close(ends[0]);
    courier_fd = ends[1];
    fcntl(courier_fd, F_SETFL, O_NONBLOCK);
}

static void end_courier(const struct command *command)
{
    if (command->courier > 0)
        child_stop(command->courier, SIGKILL, SECOND);
    close(courier_fd);
    courier_fd = -1;
}

static void hand_on_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(handed_on); i++) {
        struct sigaction now;
        if (sigaction(handed_on[i], NULL, &now) == 0 && now.sa_handler != SIG_IGN)
            sigaction(handed_on[i], &action, NULL);
    }
}

static _Noreturn void become(char *const *argv, const sigset_t *ignored, const sigset_t *mask,
                             int report_fd, int start_fd)
{
    char unused;
    while (read(start_fd, &unused, 1) > 0)
        continue;
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        signal(changed[i], sigismember(ignored, changed[i]) ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    /* Yama lets only ancestors trace, and gdb is a sibling. This admits wallprof's descendants. */
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    execvp(argv[0], argv);
    int cause = errno;
    _exit(write(report_fd, &cause, sizeof cause) > 0 ? 127 : 126);
}

static void hold(struct command *command)
{
    siginfo_t info = {0};
    command->held = kill(command->pid, SIGSTOP) == 0;
    if (command->held)
        waitid(P_PID, (id_t)command->pid, &info, WSTOPPED | WEXITED | WNOWAIT);
}

/* A SIGSTOP from here could find the command in a call, and cut that short. So the kernel is to
 * send it when the exec closes the pipe, before the command's first instruction. */
static void stop_at_exec(pid_t child, int report_fd)
{
    if (fcntl(report_fd, F_SETSIG, SIGSTOP) == 0 && fcntl(report_fd, F_SETOWN, child) == 0)
        fcntl(report_fd, F_SETFL, O_ASYNC);
}

/* Returns 0 once the exec has succeeded, or else an errno. */
static int spawn(struct command *command, char *const *argv, const sigset_t *ignored,
                 const sigset_t *mask)
{
    int report[2];
    int start[2];
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    if (pipe2(start, O_CLOEXEC) != 0) {
        int cause = errno;
        close(report[0]);
        close(report[1]);
        return cause;
    }
    if ((command->pid = fork()) == 0) {
        close(report[0]);
        close(start[1]);
        become(argv, ignored, mask, report[1], start[0]);
    }
    int cause = command->pid < 0 ? errno : 0;
    close(report[1]);
    close(start[0]);
    if (!cause) {
        start_courier(command, report[0], start[1]);
        stop_at_exec(command->pid, report[0]);
    }
    close(start[1]);
    if (!cause && read(report[0], &cause, sizeof cause) > 0) {
        end_courier(command);
        child_stop(command->pid, SIGKILL, SECOND);
    } else if (!cause) {
        hold(command);
    }
    close(report[0]);
    return cause;
}

bool command_start(struct command *command, char *const *argv, const sigset_t *ignored,
                   struct error *error)
{
    /* Nothing may end wallprof while the command is held and no handler is there to free it. */
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);

    *command = (struct command){0};
    int cause = spawn(command, argv, ignored, &mask);
    if (!cause) {
        interrupt_catch(error);
        hand_on_signals();
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (!cause)
        return true;

    char *found = child_find_program(argv[0]);
    errno = cause;
    error_errno(error, "cannot run %s", argv[0]);
    if (found && cause == ENOENT)
        error_cure(error, "%s exists, so its interpreter or dynamic loader is missing", found);
    free(found);
    return false;
}

void command_release(struct command *command)
{
    if (command->held) {
        kill(command->pid, SIGCONT);
        tell_courier(RELEASED);
    }
    command->held = false;
}

bool command_has_ended(const struct command *command)
{
    /* To a tracer, waitid() reports stops whatever it was asked for. */
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           (info.si_pid && info.si_code != CLD_TRAPPED);
}

int command_wait(struct command *command)
{
    command_release(command);
    for (int64_t step = MILLISECOND; !command_has_ended(command);
         step = clock_earlier(2 * step, 20 * MILLISECOND)) {
        if (interrupt_wants_suspension())
            interrupt_suspend();
        clock_sleep(step);
    }
    /* The courier goes first: until the command is reaped, its pid cannot be another's. */
    end_courier(command);

    int status = 0;
    child_wait(command->pid, INT64_MAX, -1, &status);
    return status;
}
