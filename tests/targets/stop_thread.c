/* stop_thread PID: sends a SIGSTOP to the main thread alone, as a debugger does. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long pid = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    return syscall(SYS_tgkill, pid, pid, SIGSTOP) != 0;
}
