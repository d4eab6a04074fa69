/* churn N: N threads that sleep, and a main thread that keeps starting a short thread and loading a
 * library. It appends a dot to the file "alive" every few turns. */
#include <dlfcn.h>
#include <fcntl.h>

#include "target.h"

static void *doze(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static void *live_briefly(void *unused)
{
    usleep(500);
    return unused;
}

int main(int argc, char **argv)
{
    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 1; i > 0; i--)
        start_thread_named("sleeper", doze, NULL);
    int alive = open("alive", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    announce_ready();
    do {
        for (int turn = 0; turn < 10; turn++) {
            pthread_t thread = start_thread_named("brief", live_briefly, NULL);
            void *library = dlopen("libz.so.1", RTLD_NOW);
            if (!library || dlclose(library) != 0)
                abort();
            pthread_join(thread, NULL);
        }
    } while (write(alive, ".", 1) == 1);
    return 1;
}
