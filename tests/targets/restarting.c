/* A daemon for the tests of restarts and joins.
 *
 *   plain      sleeps
 *   workers    keeps forking workers that live for 100 ms
 *   detach     forks at SIGUSR1, and lets the parent exit; prints "child PID"
 *   exec       becomes sleep(1) at SIGUSR1
 *   stall      works in short bursts, and from SIGUSR1 to SIGUSR2 spins in rebuild_index() */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "target.h"

static volatile sig_atomic_t last_signal;

static void on_signal(int number)
{
    last_signal = number;
}

FRAME static void rebuild_index(void)
{
    while (last_signal == SIGUSR1)
        continue;
}

FRAME static void serve(const char *mode)
{
    for (;;) {
        usleep(20000);
        if (strcmp(mode, "workers") == 0 && fork() == 0) {
            usleep(100000);
            _exit(0);
        }
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        if (last_signal != SIGUSR1)
            continue;
        if (strcmp(mode, "stall") == 0)
            rebuild_index();
        if (strcmp(mode, "exec") == 0)
            execlp("sleep", "sleep", "600", (char *)NULL);
        last_signal = 0;
        pid_t child = strcmp(mode, "detach") == 0 ? fork() : 0;
        if (child) {
            printf("child %d\n", child);
            exit(0);
        }
    }
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, on_signal);
    signal(SIGUSR2, on_signal);
    announce_ready();
    serve(argc > 1 ? argv[1] : "plain");
}
