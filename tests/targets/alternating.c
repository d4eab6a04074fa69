/* alternating MICROSECONDS BYTES: a thread that works that long in via_left;descend;left, and then
 * in via_right;descend;right. The frame of descend() has that many bytes. */
#include <alloca.h>

#include "target.h"

static int64_t span;
static size_t bulk;

static FRAME void work(void)
{
    for (int64_t end = now_ns() + span; now_ns() < end;)
        continue;
}

static FRAME void left(void)
{
    work();
}

static FRAME void right(void)
{
    work();
}

static FRAME void descend(void (*leaf)(void))
{
    volatile char *room = alloca(bulk);
    for (size_t i = 0; i < bulk; i += 4096)
        room[i] = 1;
    leaf();
}

static FRAME void via_left(void)
{
    descend(left);
}

static FRAME void via_right(void)
{
    descend(right);
}

static FRAME void *alternate(void *unused)
{
    for (;;) {
        via_left();
        via_right();
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    span = strtol(argv[1], NULL, 10) * 1000;
    bulk = strtoul(argv[2], NULL, 10);
    start_thread_named("worker", alternate, NULL);
    announce_ready();
    for (;;)
        pause();
}
