/* bursts RUN SLEEP: runs in burst() and then sleeps, for so many microseconds each. On SIGTERM it
 * prints the percentage of its time that was not in the sleep. */
#include <signal.h>

#include "target.h"

static volatile sig_atomic_t going = 1;

static void on_term(int number)
{
    (void)number;
    going = 0;
}

static FRAME int64_t burst(int64_t span)
{
    int64_t start = now_ns(), now = start;
    while (now < start + span)
        now = now_ns();
    return now - start;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int64_t span = strtol(argv[1], NULL, 10) * 1000, busy = 0, start = now_ns();
    signal(SIGTERM, on_term);
    announce_ready();
    while (going) {
        busy += burst(span);
        usleep((useconds_t)strtol(argv[2], NULL, 10));
    }
    printf("%.1f\n", 100.0 * (double)busy / (double)(now_ns() - start));
    return 0;
}
