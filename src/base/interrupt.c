#include "base/interrupt.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    FIRST_REAL_TIME = 32
};

/* Global, since a signal handler takes no context. */
static struct {
    int fd;
    bool catching;
    atomic_bool stop, suspension;
    sigset_t caught;
    struct sigaction former[NSIG];
} requests = {.fd = -1};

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

static void request(atomic_bool *flag)
{
    int saved = errno;
    atomic_store(flag, true);
    eventfd_write(requests.fd, 1);
    errno = saved;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (signal_is_crash(info))
        signal_resume_crash(number, &requests.former[number]);
    else
        request(number == SIGTSTP ? &requests.suspension : &requests.stop);
}

/* A shell starts its background jobs with SIGINT and SIGQUIT ignored, which the user did not
 * ask for, so those are caught regardless. */
static bool should_catch(int number, const struct sigaction *former)
{
    if (number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGTSTP)
        return true;
    if (number == SIGUSR1) /* it may have been given another meaning */
        return former->sa_handler == SIG_DFL;
    return signal_is_fatal(number) && former->sa_handler != SIG_IGN;
}

bool interrupt_catch(struct error *error)
{
    if (requests.catching)
        return true;
    if (requests.fd < 0 && (requests.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return error_errno(error, "cannot prepare for signals");
    requests.catching = true;

    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_RESTART | SA_SIGINFO};
    sigemptyset(&requests.caught);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction *former = &requests.former[number];
        if (sigaction(number, NULL, former) == 0 && should_catch(number, former) &&
            sigaction(number, &action, NULL) == 0)
            sigaddset(&requests.caught, number);
    }
    return true;
}

void interrupt_release(void)
{
    for (int number = 1; requests.catching && number < NSIG; number++)
        if (sigismember(&requests.caught, number) == 1)
            sigaction(number, &requests.former[number], NULL);
    requests.catching = false;
}

bool interrupt_is_catching(void)
{
    return requests.catching;
}

int interrupt_fd(void)
{
    return requests.fd;
}

bool interrupt_wants_stop(void)
{
    return atomic_load(&requests.stop);
}

bool interrupt_wants_suspension(void)
{
    return atomic_load(&requests.suspension);
}

void interrupt_request_stop(void)
{
    request(&requests.stop);
}

void interrupt_request_suspension(void)
{
    request(&requests.suspension);
}

void interrupt_reset(void)
{
    atomic_store(&requests.stop, false);
    interrupt_end_suspension();
}

void interrupt_end_suspension(void)
{
    atomic_store(&requests.suspension, false);
    eventfd_read(requests.fd, &(eventfd_t){0});
    if (interrupt_wants_stop() || interrupt_wants_suspension())
        eventfd_write(requests.fd, 1);
}

void interrupt_suspend(void)
{
    interrupt_end_suspension();

    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}
