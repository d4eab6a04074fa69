/* For LD_PRELOAD: kill() may send anything but SIGCONT. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

int kill(pid_t pid, int sig)
{
    if (sig != SIGCONT)
        return (int)syscall(SYS_kill, pid, sig);
    errno = EPERM;
    return -1;
}
