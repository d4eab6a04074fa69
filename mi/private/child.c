#include "mi/private/child.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The child's descriptors: the standard three, then one that carries the errno of a failed exec. */
enum {
    REPORT_FD = 3,
    CHILD_FDS
};

struct pipes {
    int ours[CHILD_FDS];
    int theirs[CHILD_FDS];
};

void mi_close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Moves a descriptor clear of the numbers that the child's must get. */
static int lift(int fd)
{
    int lifted = fcntl(fd, F_DUPFD_CLOEXEC, CHILD_FDS);
    close(fd);
    return lifted;
}

static bool open_pipes(struct pipes *pipes)
{
    for (int fd = 0; fd < CHILD_FDS; fd++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        pipes->ours[fd] = lift(ends[fd == STDIN_FILENO]);
        pipes->theirs[fd] = lift(ends[fd != STDIN_FILENO]);
        if (pipes->ours[fd] < 0 || pipes->theirs[fd] < 0)
            return false;
        if (fd != REPORT_FD && fcntl(pipes->ours[fd], F_SETFL, O_NONBLOCK) != 0)
            return false;
    }
    return true;
}

static size_t count_strings(const char *const *strings)
{
    size_t count = 0;
    while (strings && strings[count])
        count++;
    return count;
}

static bool is_named_in(const char *entry, const char *const *changes)
{
    size_t length = strcspn(entry, "=");
    for (; changes && *changes; changes++)
        if (strcspn(*changes, "=") == length && strncmp(*changes, entry, length) == 0)
            return true;
    return false;
}

/* The caller frees the array; the strings are borrowed. */
static const char **changed_environment(const char *const *changes)
{
    size_t inherited = count_strings((const char *const *)environ);
    size_t changed = count_strings(changes), count = 0;
    const char **environment = calloc(inherited + changed + 1, sizeof *environment);
    if (!environment)
        return NULL;
    for (size_t i = 0; i < inherited; i++)
        if (!is_named_in(environ[i], changes))
            environment[count++] = environ[i];
    for (size_t i = 0; i < changed; i++)
        if (strchr(changes[i], '=') && !is_named_in(changes[i], changes + i + 1))
            environment[count++] = changes[i];
    return environment;
}

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    /* Containers can set a limit of a billion, which would take minutes to walk. */
    long limit = sysconf(_SC_OPEN_MAX);
    for (int fd = first; fd < limit && fd < 1 << 20; fd++)
        close(fd);
}

/* gdb keeps symbol files open, up to an eighth of its limit, and aborts when it then gives select()
 * a descriptor past FD_SETSIZE. */
static void cap_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > FD_SETSIZE) {
        limit.rlim_cur = FD_SETSIZE;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        /* Ignoring it first drops a Ctrl-C that came before setsid(). */
        signal(number, SIG_IGN);
        signal(number, SIG_DFL);
    }
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
}

/* Runs after fork(), where nothing may allocate or lock. */
static _Noreturn void become_gdb(const int *fds, const char *const *argv, const char **environment)
{
    setsid();
    reset_signals();
    for (int fd = 0; fd < CHILD_FDS; fd++)
        dup3(fds[fd], fd, fd == REPORT_FD ? O_CLOEXEC : 0);
    close_from(CHILD_FDS);
    cap_descriptors();
    execvpe(argv[0], (char *const *)argv, (char *const *)environment);
    int error = errno;
    _exit(write(REPORT_FD, &error, sizeof error) < 0 ? 126 : 127);
}

static void reap(pid_t pid)
{
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

/* Returns 0 once the program runs, or the errno of what prevented it. */
static int launch(struct pipes *pipes, const char *const *argv, const char **environment,
                  pid_t *pid)
{
    /* The caller's signal handlers must not run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    *pid = fork();
    if (*pid == 0)
        become_gdb(pipes->theirs, argv, environment);
    int error = *pid < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return error;

    mi_close_fd(&pipes->theirs[REPORT_FD]);
    while (read(pipes->ours[REPORT_FD], &error, sizeof error) < 0 && errno == EINTR)
        continue;
    if (error)
        reap(*pid);
    return error;
}

static int watch_for_end(pid_t pid)
{
#ifdef SYS_pidfd_open
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    return fd < 0 ? -1 : lift(fd);
#else
    (void)pid;
    return -1;
#endif
}

bool mi_child_start(struct mi_child *child, const char *const *argv, const char *const *changes)
{
    const char **environment = changed_environment(changes);
    if (!environment)
        return false;
    struct pipes pipes = {.ours = {-1, -1, -1, -1}, .theirs = {-1, -1, -1, -1}};
    int error = open_pipes(&pipes) ? launch(&pipes, argv, environment, &child->pid) : errno;
    if (!error) {
        child->input = take_fd(&pipes.ours[STDIN_FILENO]);
        child->output = take_fd(&pipes.ours[STDOUT_FILENO]);
        child->errors = take_fd(&pipes.ours[STDERR_FILENO]);
        child->input_reader = take_fd(&pipes.theirs[STDIN_FILENO]);
        child->end_watch = watch_for_end(child->pid);
    }
    for (int fd = 0; fd < CHILD_FDS; fd++) {
        mi_close_fd(&pipes.ours[fd]);
        mi_close_fd(&pipes.theirs[fd]);
    }
    free(environment);
    errno = error;
    return !error;
}

bool mi_child_has_ended(const struct mi_child *child, char *how, size_t size)
{
    siginfo_t info = {0};
    /* Where the caller ignores SIGCHLD, the kernel reaps it and keeps no status. */
    if (waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
        snprintf(how, size, "gdb has ended");
    else if (info.si_pid == 0)
        return false;
    else if (info.si_code == CLD_EXITED)
        snprintf(how, size, "gdb exited with status %d", info.si_status);
    else
        snprintf(how, size, "gdb was killed by signal %d (%s)", info.si_status,
                 strsignal(info.si_status));
    return true;
}

void mi_child_finish(struct mi_child *child)
{
    if (!mi_child_has_ended(child, NULL, 0))
        kill(-child->pid, SIGKILL);
    reap(child->pid);
    mi_close_fd(&child->input);
    mi_close_fd(&child->output);
    mi_close_fd(&child->errors);
    mi_close_fd(&child->input_reader);
    mi_close_fd(&child->end_watch);
}
