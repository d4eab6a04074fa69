/* Threads with awkward stacks: stacks SHAPE...
 * Each shape gets two threads: SHAPE.run ends in spin(), and SHAPE.nap in nap(). */
#include <alloca.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>

#include "target.h"

typedef void action(void);

enum {
    FRAMES = 10000,
    BULK = 2 << 20,
    SIGNAL_STACK = 1 << 18
};

static sem_t in_place;
static volatile int going = 1;
static __thread action *bottom;

static FRAME void spin(void)
{
    sem_post(&in_place);
    while (going)
        continue;
}

static FRAME void nap(void)
{
    sem_post(&in_place);
    while (going)
        pause();
}

static FRAME void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        bottom();
}

static FRAME void deep(void)
{
    recurse(FRAMES);
}

static FRAME void bulky(void)
{
    volatile char bulk[BULK];
    for (size_t i = 0; i < sizeof bulk; i += 512)
        bulk[i] = 1;
    bottom();
}

/* A frame of no fixed size: only the frame pointer leads out of it. */
static FRAME void elastic(void)
{
    volatile char *room = alloca(1000 * (size_t)going);
    room[0] = 1;
    bottom();
}

static FRAME void on_signal(int number)
{
    (void)number;
    bottom();
}

static FRAME void interrupted(void)
{
    raise(SIGUSR1);
}

static FRAME void handler(void)
{
    interrupted();
}

static FRAME void altstack(void)
{
    static __thread stack_t stack = {.ss_size = SIGNAL_STACK};
    stack.ss_sp = malloc(SIGNAL_STACK);
    sigaltstack(&stack, NULL);
    interrupted();
}

static FRAME void corrupt(void)
{
    void *volatile *frame = __builtin_frame_address(0);
    frame[1] = (void *)0x1234;
    bottom();
}

static FRAME void own_caller(void)
{
    void *volatile *frame = __builtin_frame_address(0);
    frame[0] = (void *)frame;
    bottom();
}

/* Its frame pointer is saved in own_caller(), which points it back at itself. */
static FRAME void cyclic(void)
{
    volatile char *room = alloca(16 * (size_t)going);
    room[0] = 1;
    own_caller();
}

static FRAME void vdso(void)
{
    if (bottom == nap)
        nap();
    sem_post(&in_place);
    while (going)
        now_ns();
}

/* Leaves a whole, stale chain of frames where roomy() will have its unused buffer. */
static FRAME void roomy(int stay)
{
    volatile char unused[2048];
    unused[sizeof unused - 1] = 1;
    if (stay)
        bottom();
}

static FRAME void decoy(int depth)
{
    if (depth > 0)
        decoy(depth - 1);
    else
        roomy(0);
}

static FRAME void stale(void)
{
    decoy(8);
    roomy(1);
}

static const struct shape {
    const char *name;
    action *build;
} shapes[] = {
    {"deep", deep},       {"bulky", bulky},       {"elastic", elastic},
    {"handler", handler}, {"altstack", altstack}, {"corrupt", corrupt},
    {"cyclic", cyclic},   {"vdso", vdso},         {"stale", stale},
};

static struct {
    action *build, *bottom;
} order;

static FRAME void *begin(void *unused)
{
    bottom = order.bottom;
    order.build();
    return unused;
}

static void start(const struct shape *shape, const char *suffix, action *end)
{
    char name[16];
    snprintf(name, sizeof name, "%s.%s", shape->name, suffix);
    order.build = shape->build;
    order.bottom = end;
    start_thread_named(name, begin, NULL);
    sem_wait(&in_place);
}

int main(int argc, char **argv)
{
    struct sigaction handling = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    sigaction(SIGUSR1, &handling, NULL);
    sem_init(&in_place, 0, 0);
    for (int i = 1; i < argc; i++) {
        for (size_t j = 0; j < sizeof shapes / sizeof *shapes; j++) {
            if (strcmp(argv[i], shapes[j].name) == 0) {
                start(&shapes[j], "nap", nap);
                start(&shapes[j], "run", spin);
            }
        }
    }
    announce_ready();
    nap();
}
