/* Waits in `first`, and after each SIGUSR1 in the next of `second` and `third`, always below an
 * inlined call. With -DLARGE its file is too large for wallprof to copy. */
#include "target.h"

#include <signal.h>

#ifndef FIRST
#define FIRST first
#endif

#ifdef LARGE
const char ballast[1 << 20] = {1};
#endif

static sigset_t next;
static volatile int steps;

__attribute__((always_inline)) static inline void folded(void)
{
    steps += sigwaitinfo(&next, NULL); /* in folded */
}

FRAME static void FIRST(void)
{
    folded();
}

FRAME static void second(void)
{
    folded(); /* in second */
}

FRAME static void third(void)
{
    folded();
}

int main(void)
{
    sigemptyset(&next);
    sigaddset(&next, SIGUSR1);
    sigprocmask(SIG_BLOCK, &next, NULL);
    announce_ready();
    FIRST();
    second();
    third();
    return 0;
}
