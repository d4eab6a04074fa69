/* many_threads N: one thread that spins, and N that sleep. On SIGUSR1 it exits; on SIGUSR2 it
 * crashes. */
#include <signal.h>
#include <sys/mman.h>

#include "target.h"

static volatile unsigned long turns;

FRAME static void *spin(void *unused)
{
    for (;;)
        turns++;
    return unused;
}

FRAME static void *doze(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    sigset_t ends;
    sigemptyset(&ends);
    sigaddset(&ends, SIGUSR1);
    sigaddset(&ends, SIGUSR2);
    /* As in MariaDB, a thread waits for these: a profiler that sent one would end the program. */
    sigaddset(&ends, SIGINT);
    sigaddset(&ends, SIGTERM);
    sigprocmask(SIG_BLOCK, &ends, NULL);

    /* Also as in MariaDB: address space that is reserved, and never used. */
    if (getenv("RESERVE") &&
        mmap(NULL, (size_t)1 << 40, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        abort();

    start_thread_named("spinner", spin, NULL);
    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 1; i > 0; i--)
        start_thread_named("sleeper", doze, NULL);
    while (!turns)
        usleep(1000);
    announce_ready();

    int number = 0;
    sigwait(&ends, &number);
    if (number == SIGUSR2)
        abort();
    return number == SIGUSR1 ? 0 : number;
}
