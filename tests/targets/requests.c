/* Sleepers that are not idle: a thread for each request, one blocked on a file lock, and one on a
 * full pipe. Ends after as many requests as its argument says. */
#include <fcntl.h>
#include <sys/file.h>

#include "target.h"

static FRAME void *query_db(void *unused)
{
    usleep(100000);
    return unused;
}

static FRAME void *lock_file(void *unused)
{
    flock(open("lock", O_RDONLY | O_CREAT, 0600), LOCK_EX);
    flock(open("lock", O_RDONLY), LOCK_EX);
    return unused;
}

static FRAME void *fill_pipe(void *unused)
{
    static const char block[4096];
    int ends[2];
    if (pipe(ends) != 0)
        abort();
    while (write(ends[1], block, sizeof block) > 0)
        continue;
    return unused;
}

static FRAME void *await_work(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    start_thread_named("locker", lock_file, NULL);
    start_thread_named("writer", fill_pipe, NULL);
    start_thread_named("spare", await_work, NULL);
    usleep(100000);
    announce_ready();
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--)
        pthread_join(start_thread_named("request", query_db, NULL), NULL);
    return 0;
}
