#include "base/interrupt.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static const int caught[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGTSTP};

/* A signal handler can reach nothing else. */
static struct {
    int fd;
    bool catching;
    atomic_bool stop, suspension;
    struct sigaction former[COUNT_OF(caught)];
} requests = {.fd = -1};

static void on_signal(int number)
{
    int saved = errno;
    atomic_store(number == SIGTSTP ? &requests.suspension : &requests.stop, true);
    eventfd_write(requests.fd, 1);
    errno = saved;
}

bool interrupt_catch(struct error *error)
{
    if (requests.catching)
        return true;
    if (requests.fd < 0 && (requests.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return error_errno(error, "cannot prepare for signals");
    requests.catching = true;

    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        sigaction(caught[i], NULL, &requests.former[i]);
        if (caught[i] != SIGHUP || requests.former[i].sa_handler != SIG_IGN)
            sigaction(caught[i], &action, NULL);
    }
    return true;
}

void interrupt_release(void)
{
    for (size_t i = 0; requests.catching && i < COUNT_OF(caught); i++)
        sigaction(caught[i], &requests.former[i], NULL);
    requests.catching = false;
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
    on_signal(SIGTERM);
}

void interrupt_request_suspension(void)
{
    on_signal(SIGTSTP);
}

static void settle_fd(void)
{
    eventfd_t count = 0;
    eventfd_read(requests.fd, &count);
    if (interrupt_wants_stop() || interrupt_wants_suspension())
        eventfd_write(requests.fd, 1);
}

void interrupt_reset(void)
{
    atomic_store(&requests.stop, false);
    interrupt_end_suspension();
}

void interrupt_end_suspension(void)
{
    atomic_store(&requests.suspension, false);
    settle_fd();
}

void interrupt_suspend(void)
{
    interrupt_end_suspension();

    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}
