#include "tui/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

/* A signal without an event is fatal. */
static const struct {
    int number;
    unsigned event;
} handled[] = {
    {SIGINT, SIGNAL_QUIT},
    {SIGTERM, SIGNAL_QUIT},
    {SIGHUP, SIGNAL_QUIT},
    {SIGQUIT, SIGNAL_QUIT},
    {SIGTSTP, SIGNAL_SUSPEND},
    {SIGWINCH, SIGNAL_REDRAW},
    {SIGCONT, SIGNAL_REDRAW},
    {SIGSEGV, 0},
    {SIGBUS, 0},
    {SIGFPE, 0},
    {SIGILL, 0},
    {SIGABRT, 0},
};

static struct sigaction old_actions[COUNT_OF(handled)];
static sigset_t old_mask;
static int wake_fd = -1; /* never closed: a handler on another thread may be about to use it */
static atomic_uint events;
static _Atomic(const struct tty *) guarded;

static void rescue(void)
{
    const struct tty *tty = atomic_exchange(&guarded, NULL);
    if (tty)
        tty_rescue(tty);
}

static void on_signal(int number)
{
    int saved_errno = errno;
    size_t i = 0;
    while (handled[i].number != number)
        i++;
    if (handled[i].event) {
        atomic_fetch_or(&events, handled[i].event);
        eventfd_write(wake_fd, 1);
    } else {
        rescue();
        sigaction(number, &old_actions[i], NULL);
        raise(number);
    }
    errno = saved_errno;
}

int signals_begin(void)
{
    if (wake_fd < 0) {
        wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (wake_fd < 0)
            return -1;
        atexit(rescue);
    }
    events = 0;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigset_t mask;
    sigemptyset(&mask);
    for (size_t i = 0; i < COUNT_OF(handled); i++) {
        sigaction(handled[i].number, &action, &old_actions[i]);
        sigaddset(&mask, handled[i].number);
    }
    pthread_sigmask(SIG_UNBLOCK, &mask, &old_mask);
    return wake_fd;
}

void signals_end(void)
{
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    for (size_t i = 0; i < COUNT_OF(handled); i++)
        sigaction(handled[i].number, &old_actions[i], NULL);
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
