/* Usage: vfork_holder PID TID
 * Does to a process what a deadlocked gdb 8.2 does: it lets the thread wait for its vfork child,
 * and never resumes that child. */
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    pid_t pid = (pid_t)strtol(argv[1], NULL, 10);
    pid_t tid = (pid_t)strtol(argv[2], NULL, 10);
    if (ptrace(PTRACE_SEIZE, pid, 0L, 0L) != 0 ||
        ptrace(PTRACE_SEIZE, tid, 0L, (long)PTRACE_O_TRACEVFORK) != 0)
        return 1;
    for (int status = 0; status >> 16 != PTRACE_EVENT_VFORK;) {
        pid_t stopped = waitpid(-1, &status, __WALL);
        if (stopped == pid || stopped == tid)
            ptrace(PTRACE_CONT, stopped, 0L, 0L);
        else
            status = 0;
    }
    return pause();
}
