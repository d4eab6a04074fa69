/* A thread that sleeps below a frame of 48 MiB. */
#include "target.h"

enum {
    FRAME_SIZE = 48 << 20
};

static FRAME void nap(void)
{
    announce_ready();
    pause();
}

static FRAME void *huge(void *unused)
{
    volatile char bulk[FRAME_SIZE];
    bulk[0] = 1;
    nap();
    return bulk[0] ? unused : NULL;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 * FRAME_SIZE);
    pthread_create(&thread, &attributes, huge, NULL);
    pthread_setname_np(thread, "huge");
    return pthread_join(thread, NULL);
}
