/* Waits in a function that gcc splits: its first test goes into the callers, and the rest becomes
 * guarded.part.0. With an argument, it waits in unlikely.cold. */
#include "target.h"

static volatile int steps;

FRAME static void rest(void)
{
    announce_ready();
    while (steps >= 0)
        pause();
}

__attribute__((cold)) FRAME static void complain(void)
{
    rest();
    steps++;
}

FRAME static void unlikely(int count)
{
    if (count > 1) {
        complain();
        printf("%d\n", steps);
    }
    steps++;
}

void guarded(int count);

void guarded(int count)
{
    if (__builtin_expect(count != 1, 1))
        return;
    rest();
    for (int i = 0; i < steps; i++) {
        printf("%d %d\n", i, steps);
        printf("%d %d %d\n", steps, i, steps);
        printf("%d %d %d %d\n", steps, steps, i, steps);
    }
}

FRAME static void first(int count)
{
    guarded(count);
    steps++;
    guarded(steps);
}

int main(int argc, char **argv)
{
    unlikely(argc);
    first(argc);
    return !argv;
}
