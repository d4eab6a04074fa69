#include "tui/terminal/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "base/interrupt.h"

static struct sigaction old_actions[NSIG];
static sigset_t handled, old_mask;
static int wake_fd = -1; /* never closed: a handler on another thread may be about to use it */
static atomic_uint events;
static _Atomic(const struct tty *) guarded;

static void restore_terminal(void)
{
    const struct tty *tty = atomic_exchange(&guarded, NULL);
    if (tty)
        tty_restore_in_handler(tty);
}

/* 0 if the signal is to end the process. */
static unsigned event_of(const siginfo_t *info)
{
    int number = info->si_signo;
    if (number == SIGTSTP)
        return SIGNAL_SUSPEND;
    if (number == SIGWINCH || number == SIGCONT)
        return SIGNAL_REDRAW;
    /* A fault signal sent with kill() asks for a core. Allow it, unless a recording is running. */
    if (signal_is_crash(info) || (signal_is_fault(number) && !interrupt_is_catching()))
        return 0;
    return SIGNAL_QUIT;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    unsigned event = event_of(info);
    if (event) {
        atomic_fetch_or(&events, event);
        eventfd_write(wake_fd, 1);
    } else {
        restore_terminal();
        signal_resume_crash(number, &old_actions[number]);
    }
    errno = saved_errno;
}

static bool should_handle(int number, const struct sigaction *old)
{
    static const int always[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH, SIGCONT};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        if (number == always[i])
            return true;
    return signal_is_fatal(number) && old->sa_handler != SIG_IGN;
}

int signals_begin(void)
{
    if (wake_fd < 0) {
        wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (wake_fd < 0)
            return -1;
        atexit(restore_terminal);
    }
    events = 0;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_RESTART | SA_SIGINFO};
    sigemptyset(&handled);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction *old = &old_actions[number];
        if (sigaction(number, NULL, old) == 0 && should_handle(number, old) &&
            sigaction(number, &action, NULL) == 0)
            sigaddset(&handled, number);
    }
    pthread_sigmask(SIG_UNBLOCK, &handled, &old_mask);
    return wake_fd;
}

void signals_end(void)
{
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    /* The shell may pass a hang-up on after the viewer has already seen the terminal go. */
    if (old_actions[SIGHUP].sa_handler == SIG_DFL)
        old_actions[SIGHUP].sa_handler = SIG_IGN;
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&handled, number) == 1)
            sigaction(number, &old_actions[number], NULL);
}

unsigned signals_take(void)
{
    eventfd_t count;
    eventfd_read(wake_fd, &count);
    return atomic_exchange(&events, 0);
}

void signals_guard(const struct tty *tty)
{
    guarded = tty;
}

void signals_stop_process(void)
{
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}
