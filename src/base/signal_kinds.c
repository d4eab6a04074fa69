#include "base/signal_kinds.h"

#include <unistd.h>

enum {
    FIRST_REAL_TIME = 32
};

bool signal_is_fatal(int number)
{
    switch (number) {
    case SIGKILL:
    case SIGSTOP:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGCONT:
    case SIGCHLD:
    case SIGURG:
    case SIGWINCH:
        return false;
    default:
        /* The C library keeps the first real-time signals for itself. */
        return number < FIRST_REAL_TIME || number >= SIGRTMIN;
    }
}

bool signal_is_fault(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
           number == SIGTRAP || number == SIGSYS || number == SIGABRT;
}

bool signal_is_crash(const siginfo_t *info)
{
    bool from_kernel = info->si_code > 0;
    return signal_is_fault(info->si_signo) && (from_kernel || info->si_pid == getpid());
}

void signal_resume_crash(int number, const struct sigaction *former)
{
    /* The handler of SIGBUS for mapped files passes on what is not its own, which would loop. */
    sigaction(number, number == SIGBUS ? &(struct sigaction){.sa_handler = SIG_DFL} : former, NULL);
    raise(number);
}
