/* inheritance [wait]: prints what it has inherited. With "wait" it then counts SIGINT and SIGTERM
 * until the file "finish" appears, prints the counts, and exits with 5. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "target.h"

static volatile sig_atomic_t counts[NSIG];

static void count(int number)
{
    counts[number]++;
    if (write(STDOUT_FILENO, "signalled\n", 10) < 0)
        abort();
}

static void print_inheritance(void)
{
    sigset_t mask;
    sigprocmask(SIG_SETMASK, NULL, &mask);
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            printf("ignores %d\n", number);
        if (sigismember(&mask, number) == 1)
            printf("blocks %d\n", number);
    }
    for (int fd = 0; fd < 64; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("has descriptor %d\n", fd);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    printf("may open %llu\nis in group %d\n", (unsigned long long)files.rlim_cur, getpgrp());
}

FRAME static void await_finish(void)
{
    while (access("finish", F_OK) != 0)
        usleep(5000);
}

int main(int argc, char **argv)
{
    (void)argv;
    print_inheritance();
    if (argc < 2)
        return 0;
    signal(SIGINT, count);
    signal(SIGTERM, count);
    /* Not announce_ready(): that would settle Yama's question, which is wallprof's to settle. */
    printf("ready %d\n", getpid());
    fflush(stdout);
    await_finish();
    printf("INT %d TERM %d\n", counts[SIGINT], counts[SIGTERM]);
    return 5;
}
