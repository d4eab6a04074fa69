/* Usage: steps random|turns STEPS WAIT FIRST_WAIT CALLS
 * Calls one of the first STEPS of 20 functions after another. Each waits WAIT microseconds, but
 * step10 waits FIRST_WAIT. Ends after CALLS calls, or never if that is 0. */
#include <string.h>

#include "target.h"

static volatile int sink;

#define DEFINE(n)                                                                                  \
    static FRAME void step##n(useconds_t wait)                                                     \
    {                                                                                              \
        usleep(wait);                                                                              \
        sink = n;                                                                                  \
    }
#define LIST(n) step##n,
#define TEN(X, a) X(a##0) X(a##1) X(a##2) X(a##3) X(a##4) X(a##5) X(a##6) X(a##7) X(a##8) X(a##9)
#define ALL(X) TEN(X, 1) TEN(X, 2)

ALL(DEFINE)

static void (*const steps[])(useconds_t) = {ALL(LIST)};

int main(int argc, char **argv)
{
    if (argc != 6)
        return 2;
    long count = strtol(argv[2], NULL, 10), wait = strtol(argv[3], NULL, 10);
    long first_wait = strtol(argv[4], NULL, 10), calls = strtol(argv[5], NULL, 10);
    if (count < 1 || count > (long)(sizeof steps / sizeof *steps))
        return 2;
    srandom((unsigned)now_ns());
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
    if (!calls)
        announce_ready();
    for (long call = 0; !calls || call < calls; call++) {
        long step = (strcmp(argv[1], "random") == 0 ? random() : call) % count;
        steps[step]((useconds_t)(step ? wait : first_wait));
    }
    return 0;
}
