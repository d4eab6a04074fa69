/* One call site leads in turn to wrapper(), which calls work(), and to work() itself. The frame of
 * work() has no fixed size, so both stacks can hold the same return addresses in the same places.
 */
#include <alloca.h>

#include "target.h"

static FRAME void work(size_t size)
{
    volatile char *room = alloca(size);
    room[0] = 1;
    usleep(3000);
}

static FRAME void wrapper(size_t size)
{
    work(size);
}

static void (*volatile const steps[])(size_t) = {wrapper, work};

int main(void)
{
    announce_ready();
    for (unsigned i = 0;; i++)
        steps[i % 2](i % 2 ? 80 : 64);
}
