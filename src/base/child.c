#include "base/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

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

static void redirect(posix_spawn_file_actions_t *actions, int from, int to)
{
    if (from < 0)
        posix_spawn_file_actions_addopen(actions, to, "/dev/null", O_RDWR, 0);
    else if (from != to)
        posix_spawn_file_actions_adddup2(actions, from, to);
}

pid_t child_start(const struct child_setup *setup, struct error *error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    redirect(&actions, setup->input, STDIN_FILENO);
    redirect(&actions, setup->output, STDOUT_FILENO);
    redirect(&actions, setup->errors, STDERR_FILENO);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    int flags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    posix_spawnattr_setflags(&attributes,
                             (short)(flags | (setup->own_session ? POSIX_SPAWN_SETSID : 0)));

    pid_t child = -1;
    int failure = posix_spawnp(&child, setup->argv[0], &actions, &attributes,
                               (char *const *)setup->argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!failure)
        return child;
    errno = failure;
    error_errno(error, "cannot run %s", setup->argv[0]);
    return -1;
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

/* Holding a pipe open would keep its reader waiting, be that gdb or the user's shell. */
static void close_all_but(int kept)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != kept && fd != STDERR_FILENO && fd != dirfd(folder))
            close(fd);
    }
    if (folder)
        closedir(folder);
}

pid_t child_fork_helper(const char *name, int kept_fd)
{
    sigset_t all;
    sigset_t former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    pid_t child = fork();
    if (child == 0) {
        setsid();
        prctl(PR_SET_NAME, name, 0, 0, 0);
        close_all_but(kept_fd);
    } else {
        pthread_sigmask(SIG_SETMASK, &former, NULL);
    }
    return child;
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
