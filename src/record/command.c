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

static const int forwarded[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP};
/* Those whose action wallprof has changed by the time of the fork. */
static const int changed[] = {SIGPIPE, SIGXFSZ, SIGCHLD, SIGUSR1};

/* For the signal handler: the pipe to the forwarder. */
static int forwarder_fd = -1;

/* In place of a signal's number. */
enum {
    RELEASED = 0
};

static void tell_forwarder(int number)
{
    unsigned char byte = (unsigned char)number;
    (void)TEMP_FAILURE_RETRY(write(forwarder_fd, &byte, 1));
}

static void on_signal(int number)
{
    int saved = errno;
    tell_forwarder(number);
    interrupt_request_stop();
    errno = saved;
}

/* A signal to the whole process group, such as Ctrl-C, reaches the command by itself, and must not
 * reach it twice. The forwarder is in that group too, and so can tell: it has the signal pending.
 * It also continues the command if wallprof is killed before it has sent RELEASED. */
static int run_forwarder(void *context)
{
    const struct command *command = context;
    prctl(PR_SET_NAME, "signal-courier", 0, 0, 0);
    bool held = true;
    for (unsigned char number; read(STDIN_FILENO, &number, 1) == 1;) {
        if (number == RELEASED) {
            held = false;
            continue;
        }
        sigset_t one;
        sigemptyset(&one);
        sigaddset(&one, number);
        if (sigtimedwait(&one, NULL, &(struct timespec){.tv_nsec = 50 * MILLISECOND}) < 0)
            kill(command->pid, number);
    }
    if (held)
        kill(command->pid, SIGCONT);
    return 0;
}

/* The caller has all signals blocked, and the forwarder keeps them so. */
static void start_forwarder(struct command *command)
{
    struct child forwarder;
    struct child_options options = {
        .function = run_forwarder,
        .context = command,
        .input = CHILD_PIPE,
        .output = CHILD_NULL,
        .errors = CHILD_NULL,
        .inherits_signals = true,
        .closes_other_fds = true,
    };
    child_spawn(&forwarder, &options, &(struct error){0});
    command->forwarder = forwarder.pid;
    forwarder_fd = forwarder.input;
}

static void end_forwarder(const struct command *command)
{
    if (command->forwarder > 0)
        child_stop(command->forwarder, SIGKILL, SECOND);
    close(forwarder_fd);
    forwarder_fd = -1;
}

static void forward_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(forwarded); i++) {
        struct sigaction now;
        if (sigaction(forwarded[i], NULL, &now) == 0 && now.sa_handler != SIG_IGN)
            sigaction(forwarded[i], &action, NULL);
    }
}

struct startup {
    struct command *command;
    const sigset_t *ignored;
    sigset_t mask;  /* the one that wallprof was given */
    int barrier[2]; /* the child waits for this pipe to be closed */
};

static void prepare_exec(void *context)
{
    const struct startup *startup = context;
    char unused;
    close(startup->barrier[1]);
    while (read(startup->barrier[0], &unused, 1) > 0)
        continue;
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        signal(changed[i], sigismember(startup->ignored, changed[i]) ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, &startup->mask, NULL);
    /* Yama lets only ancestors trace, and gdb is a sibling. This admits wallprof's descendants. */
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
}

/* A SIGSTOP from here could find the command in a call, and cut that short. So the kernel is to
 * send it when the exec closes the pipe, before the command's first instruction. */
static void stop_at_exec(void *context, pid_t child, int exec_fd)
{
    struct startup *startup = context;
    startup->command->pid = child;
    close(startup->barrier[0]);
    start_forwarder(startup->command);
    if (fcntl(exec_fd, F_SETSIG, SIGSTOP) == 0 && fcntl(exec_fd, F_SETOWN, child) == 0)
        fcntl(exec_fd, F_SETFL, O_ASYNC);
    close(startup->barrier[1]);
}

static void hold(struct command *command)
{
    siginfo_t info = {0};
    command->held = kill(command->pid, SIGSTOP) == 0;
    if (command->held)
        waitid(P_PID, (id_t)command->pid, &info, WSTOPPED | WEXITED | WNOWAIT);
}

static bool spawn(struct startup *startup, char *const *argv, struct error *error)
{
    struct child_options options = {
        .argv = (const char *const *)argv,
        .input = STDIN_FILENO,
        .output = STDOUT_FILENO,
        .errors = STDERR_FILENO,
        .inherits_signals = true,
        .in_child = prepare_exec,
        .in_parent = stop_at_exec,
        .context = startup,
    };
    if (pipe2(startup->barrier, O_CLOEXEC) != 0)
        return error_errno(error, "cannot run %s", argv[0]);
    if (child_spawn(&(struct child){0}, &options, error))
        return true;
    if (startup->command->pid) {
        end_forwarder(startup->command);
    } else {
        close(startup->barrier[0]);
        close(startup->barrier[1]);
    }
    char *found = child_find_program(argv[0]);
    if (found && error->code == ENOENT)
        error_cure(error, "%s exists, so its interpreter or dynamic loader is missing", found);
    free(found);
    return false;
}

bool command_start(struct command *command, char *const *argv, const sigset_t *ignored,
                   struct error *error)
{
    *command = (struct command){0};
    struct startup startup = {.command = command, .ignored = ignored};
    /* Nothing may end wallprof while the command is held and no handler is there to free it. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &startup.mask);
    bool started = spawn(&startup, argv, error);
    if (started) {
        hold(command);
        interrupt_catch(error);
        forward_signals();
    }
    sigprocmask(SIG_SETMASK, &startup.mask, NULL);
    return started;
}

void command_release(struct command *command)
{
    if (command->held) {
        kill(command->pid, SIGCONT);
        tell_forwarder(RELEASED);
    }
    command->held = false;
}

static bool has_ended(const struct command *command)
{
    /* To a tracer, waitid() reports stops whatever it was asked for. */
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)command->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           (info.si_pid && info.si_code != CLD_TRAPPED);
}

int command_wait(struct command *command)
{
    command_release(command);
    for (int64_t step = MILLISECOND; !has_ended(command);
         step = clock_earlier(2 * step, 20 * MILLISECOND)) {
        if (interrupt_wants_suspension())
            interrupt_suspend();
        clock_sleep(step);
    }
    /* The forwarder goes first: until the command is reaped, its pid cannot be another's. */
    end_forwarder(command);

    int status = 0;
    child_wait(command->pid, INT64_MAX, -1, &status);
    return status;
}
