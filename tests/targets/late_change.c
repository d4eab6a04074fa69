/* late_change CHANGE: once the file "now" appears, it changes its life.
 *   exec    a thread other than the main one runs this program anew
 *   orphan  the main thread exits
 *   vfork   a thread goes into uninterruptible sleep, as the parent of a child that lingers
 *   rename  the worker takes a new name */
#include <signal.h>
#include <string.h>

#include "target.h"

static const char *change = "";

FRAME static void before_change(void)
{
    while (access("now", F_OK) != 0)
        usleep(2000);
}

FRAME static void after_change(void)
{
    puts("changed");
    fflush(stdout);
    for (;;)
        usleep(2000);
}

FRAME static void wait_for_lingering_child(void)
{
    // NOLINTBEGIN(clang-analyzer-*,bugprone-*,cert-*): the misuse of vfork is the point
    if (vfork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
        if (write(STDOUT_FILENO, "changed\n", 8) == 8)
            sleep(600);
        _exit(0);
    }
    // NOLINTEND(clang-analyzer-*,bugprone-*,cert-*)
}

static void *work(void *program)
{
    before_change();
    if (strcmp(change, "exec") == 0)
        execl(program, program, "anew", (char *)NULL);
    if (strcmp(change, "vfork") == 0)
        wait_for_lingering_child();
    if (strcmp(change, "rename") == 0)
        pthread_setname_np(pthread_self(), "renamed");
    after_change();
    return NULL;
}

int main(int argc, char **argv)
{
    change = argc > 1 ? argv[1] : "";
    if (strcmp(change, "anew") == 0) {
        announce_ready();
        after_change();
    }
    start_thread_named("worker", work, argv[0]);
    announce_ready();
    before_change();
    if (strcmp(change, "orphan") == 0)
        pthread_exit(NULL);
    for (;;)
        usleep(2000);
}
