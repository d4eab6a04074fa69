#include "base/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/descriptors.h"

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

char *child_find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? must_strdup(name) : NULL;
    const char *folders = getenv("PATH");
    if (!folders)
        folders = "/usr/local/bin:/usr/bin:/bin";
    for (;;) {
        int length = (int)strcspn(folders, ":");
        char *path =
            length ? must_format("%.*s/%s", length, folders, name) : must_format("./%s", name);
        if (is_program(path))
            return path;
        free(path);
        if (!folders[length])
            return NULL;
        folders += length + 1;
    }
}

/* Our signal handlers must not run in the child, so it starts with all signals blocked. */
static pid_t fork_blocked(sigset_t *our_mask)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, our_mask);
    pid_t pid = fork();
    if (pid != 0)
        pthread_sigmask(SIG_SETMASK, our_mask, NULL);
    return pid;
}

/* Closes each descriptor from `first` on but `kept` and standard error. Holding a pipe open would
 * keep its reader waiting, be that gdb or the user's shell. */
static void close_from(int first, int kept)
{
    DIR *folder = opendir("/proc/self/fd");
    if (!folder) {
        for (int fd = first; fd < sysconf(_SC_OPEN_MAX) && fd < 1 << 20; fd++)
            if (fd != kept && fd != STDERR_FILENO)
                close(fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int fd = entry->d_name[0] == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fd != kept && fd != STDERR_FILENO && fd != dirfd(folder))
            close(fd);
    }
    closedir(folder);
}

static void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* The descriptors that are opened for one start, by the child's number for each; -1 for none. */
enum {
    EXEC_PIPE = 3, /* carries the errno of a failed exec */
    STREAM_COUNT
};

struct streams {
    int wanted[STREAM_COUNT], ours[STREAM_COUNT], theirs[STREAM_COUNT];
};

static bool open_streams(struct streams *streams)
{
    for (int i = 0; i < STREAM_COUNT; i++) {
        int ends[2];
        if (streams->wanted[i] == CHILD_CAPTURE &&
            (streams->ours[i] = memfd_create("captured", MFD_CLOEXEC)) < 0)
            return false;
        if (streams->wanted[i] != CHILD_PIPE)
            continue;
        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        streams->ours[i] = ends[i == STDIN_FILENO];
        streams->theirs[i] = ends[i != STDIN_FILENO];
        if (i != EXEC_PIPE)
            fcntl(streams->ours[i], F_SETFL, O_NONBLOCK);
    }
    return true;
}

static void redirect(struct streams *streams)
{
    for (int i = STDIN_FILENO; i <= STDERR_FILENO; i++) {
        int wanted = streams->wanted[i];
        if (wanted == CHILD_NULL)
            streams->theirs[i] = open("/dev/null", O_RDWR | O_CLOEXEC);
        dup2(wanted >= 0               ? wanted
             : wanted == CHILD_CAPTURE ? streams->ours[i]
                                       : streams->theirs[i],
             i);
        close_fd(&streams->ours[i]);
        close_fd(&streams->theirs[i]);
    }
    close_fd(&streams->ours[EXEC_PIPE]);
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        /* Ignoring it first drops a Ctrl-C that came before setsid(). */
        signal(number, SIG_IGN);
        signal(number, SIG_DFL);
    }
}

static _Noreturn void run_child(const struct child_options *options, struct streams *streams,
                                sigset_t *mask)
{
    if (options->group == CHILD_OWN_SESSION)
        setsid();
    else if (options->group == CHILD_OWN_GROUP)
        setpgid(0, 0);
    if (options->ends_with_us)
        prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);
    redirect(streams);
    if (options->closes_other_fds)
        close_from(STDERR_FILENO, streams->theirs[EXEC_PIPE]);
    for (const char *const *change = options->environment; change && *change; change++)
        putenv((char *)*change);
    if (!options->inherits_signals) {
        reset_signals();
        sigemptyset(mask);
        for (const int *number = options->blocked; number && *number; number++)
            sigaddset(mask, *number);
    }
    pthread_sigmask(SIG_SETMASK, mask, NULL);
    if (!options->argv)
        _exit(options->function(options->context));

    descriptors_limit_for_exec(options->max_open_files);
    if (options->in_child)
        options->in_child(options->context);
    execvp(options->argv[0], (char *const *)options->argv);
    int cause = errno;
    _exit(write(streams->theirs[EXEC_PIPE], &cause, sizeof cause) > 0 ? 127 : 126);
}

/* Returns 0 once the program runs, or else an errno. */
static int await_exec(const struct child_options *options, pid_t pid, int exec_fd)
{
    int cause = 0;
    if (options->in_parent)
        options->in_parent(options->context, pid, exec_fd);
    if (exec_fd >= 0 && TEMP_FAILURE_RETRY(read(exec_fd, &cause, sizeof cause)) > 0)
        child_stop(pid, SIGKILL, SECOND);
    return cause;
}

bool child_spawn(struct child *child, const struct child_options *options, struct error *error)
{
    struct streams streams = {
        {options->input, options->output, options->errors, options->argv ? CHILD_PIPE : CHILD_NULL},
        {-1, -1, -1, -1},
        {-1, -1, -1, -1},
    };
    sigset_t mask;
    pid_t pid = open_streams(&streams) ? fork_blocked(&mask) : -1;
    if (pid == 0)
        run_child(options, &streams, &mask);
    int cause = errno;
    for (int i = 0; i < STREAM_COUNT; i++)
        close_fd(&streams.theirs[i]);
    if (pid > 0)
        cause = await_exec(options, pid, streams.ours[EXEC_PIPE]);
    close_fd(&streams.ours[EXEC_PIPE]);

    *child = (struct child){cause ? -1 : pid, streams.ours[0], streams.ours[1], streams.ours[2]};
    if (!cause)
        return true;
    child_close(child);
    errno = cause;
    return error_errno(error, "cannot run %s",
                       options->argv ? options->argv[0] : "a child process");
}

char *child_captured(int fd)
{
    struct buffer text = {0};
    if (lseek(fd, 0, SEEK_SET) == 0 && buffer_read_fd(&text, fd) && text.length &&
        text.data[text.length - 1] == '\n')
        buffer_truncate(&text, text.length - 1);
    return buffer_take(&text);
}

void child_close(struct child *child)
{
    close_fd(&child->input);
    close_fd(&child->output);
    close_fd(&child->errors);
}

pid_t child_start_helper(const char *name, int *fd)
{
    int ends[2];
    *fd = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    pid_t pid = fork_blocked(&(sigset_t){0});
    if (pid == 0) {
        setsid();
        prctl(PR_SET_NAME, name, 0, 0, 0);
        close_from(0, ends[1]);
    } else {
        close(ends[1]);
    }
    if (pid < 0)
        close(ends[0]);
    else
        *fd = ends[pid == 0];
    return pid;
}

/* A plain waitpid() would also take away the stops of a child that we trace. */
static bool reap(pid_t child, int *status)
{
    siginfo_t end = {0};
    if (waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) != 0) {
        *status = 127;
        return errno != EINTR;
    }
    if (!end.si_pid || end.si_code == CLD_TRAPPED || end.si_code == CLD_STOPPED)
        return false;
    *status = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
    waitpid(child, NULL, 0);
    return true;
}

bool child_wait(pid_t child, int64_t deadline, int wake_fd, int *status)
{
    for (int64_t step = 100 * MICROSECOND;; step = clock_earlier(step * 2, 20 * MILLISECOND)) {
        if (reap(child, status))
            return true;
        int64_t now = clock_now();
        if (now >= deadline || clock_wait(clock_earlier(now + step, deadline), wake_fd))
            return false;
    }
}

int child_stop(pid_t child, int signal_number, int64_t grace)
{
    int status = 128 + SIGKILL;
    kill(child, signal_number);
    if (!child_wait(child, clock_now() + grace, -1, &status)) {
        kill(child, SIGKILL);
        child_wait(child, clock_now() + 5 * SECOND, -1, &status);
    }
    return status;
}
