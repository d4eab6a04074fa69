/* supervise NAME COMMAND...: runs the command as an interactive shell would, in a process group of
 * its own and with SIGINT not ignored. Writes its pid to NAME.pid, and later its exit status to
 * NAME.status. Exits when all its descendants have ended too, even those in other sessions.
 * On SIGTERM, or when its own parent dies, it kills them all. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void write_number(const char *name, const char *ending, int number)
{
    char path[256];
    snprintf(path, sizeof path, "%s.%s", name, ending);
    FILE *file = fopen(path, "we");
    if (!file)
        return;
    fprintf(file, "%d\n", number);
    fclose(file);
}

/* Their own children then become ours, and are killed in the next call. */
static void kill_children(void)
{
    FILE *list = fopen("/proc/thread-self/children", "re");
    if (!list)
        return;
    for (char word[16]; fscanf(list, "%15s", word) == 1;)
        kill((pid_t)strtol(word, NULL, 10), SIGKILL);
    fclose(list);
}

static _Noreturn void run(char **command)
{
    sigset_t none;
    sigemptyset(&none);
    setpgid(0, 0);
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(command[0], command);
    perror(command[0]);
    _exit(127);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    sigset_t events;
    sigemptyset(&events);
    sigaddset(&events, SIGCHLD);
    sigaddset(&events, SIGHUP);
    sigaddset(&events, SIGTERM);
    sigprocmask(SIG_BLOCK, &events, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0);

    pid_t command = fork();
    if (command < 0)
        return 1;
    if (command == 0)
        run(argv + 2);
    write_number(argv[1], "pid", command);

    for (bool ending = false;;) {
        int status = 0;
        pid_t ended = waitpid(-1, &status, WNOHANG);
        if (ended < 0)
            return 0;
        if (ended == 0) {
            if (ending)
                kill_children();
            int event = sigwaitinfo(&events, NULL);
            ending |= event == SIGHUP || event == SIGTERM;
        } else if (ended == command) {
            write_number(argv[1], "status",
                         WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
            command = 0;
        }
    }
}
