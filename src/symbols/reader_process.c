#include "symbols/reader_process.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/child.h"

enum {
    /* About a tenth of a CPU that is in use. At 19, a large file would take many minutes. */
    BACKGROUND_NICE = 10,
    FIRST_TO_BE_KILLED = 1000,
};

static void write_setting(const char *path, int value)
{
    FILE *setting = fopen(path, "we");
    if (setting) {
        fprintf(setting, "%d", value);
        fclose(setting);
    }
}

static void lower_priority(void)
{
    if (getpriority(PRIO_PROCESS, 0) < BACKGROUND_NICE)
        setpriority(PRIO_PROCESS, 0, BACKGROUND_NICE);
    /* A helper has a session of its own, and the kernel may share CPUs by session first. */
    write_setting("/proc/self/autogroup", BACKGROUND_NICE);
}

pid_t reader_process_start(const char *name, bool is_background, int *fd)
{
    pid_t parent = getpid(), child = child_start_helper(name, fd);
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    write_setting("/proc/self/oom_score_adj", FIRST_TO_BE_KILLED);
    if (is_background)
        lower_priority();
    /* safe_mmap() needs its handler to run. */
    sigset_t bus_error;
    sigemptyset(&bus_error);
    sigaddset(&bus_error, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &bus_error, NULL);
    return 0;
}
