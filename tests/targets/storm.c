/* Takes a storm of signals from a child, which waits for each to arrive before it sends another of
 * that kind. When the file "finish" appears, prints how many were lost or came twice, and exits. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "target.h"

static struct tally {
    atomic_long sent[NSIG], received[NSIG];
} * tally;

static void count(int number)
{
    tally->received[number]++;
}

static void *doze(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void send_until_calm(pid_t target, const int *kinds, size_t kind_count)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    while (access("finish", F_OK) != 0) {
        for (size_t i = 0; i < kind_count; i++) {
            if (tally->received[kinds[i]] < tally->sent[kinds[i]])
                continue;
            tally->sent[kinds[i]]++;
            kill(target, kinds[i]);
        }
        usleep(1000);
    }
    _exit(0);
}

static long difference(int sign)
{
    long sum = 0;
    for (int number = 1; number < NSIG; number++) {
        long surplus = sign * (tally->received[number] - tally->sent[number]);
        sum += surplus > 0 ? surplus : 0;
    }
    return sum;
}

int main(int argc, char **argv)
{
    (void)argv;
    const int kinds[] = {SIGALRM, SIGPROF,  SIGPIPE,      SIGINT,
                         SIGTERM, SIGRTMIN, SIGRTMIN + 5, SIGTRAP};
    /* An argument adds SIGTRAP, which debuggers like to keep for themselves. */
    size_t kind_count = sizeof kinds / sizeof kinds[0] - (argc < 2);
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {.sa_handler = count, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < kind_count; i++)
        sigaction(kinds[i], &action, NULL);

    pid_t target = getpid();
    pid_t sender = fork();
    if (sender == 0)
        send_until_calm(target, kinds, kind_count);
    for (int i = 0; i < 4; i++)
        start_thread_named("sleeper", doze, NULL);
    announce_ready();

    waitpid(sender, NULL, 0);
    for (int64_t deadline = now_ns() + 3000000000; difference(-1) && now_ns() < deadline;)
        usleep(1000);
    long sent = 0;
    for (int number = 1; number < NSIG; number++)
        sent += tally->sent[number];
    printf("sent %ld\nlost %ld twice %ld\n", sent, difference(-1), difference(1));
    return 0;
}
