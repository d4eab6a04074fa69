/* One thread spins, two are stuck on locks that the main thread holds, and two are idle. */
#include "target.h"

static pthread_mutex_t held_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t held_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static volatile uint64_t turns;

static FRAME void *spin(void *unused)
{
    for (;;)
        turns++;
    return unused;
}

static FRAME void *take_mutex(void *unused)
{
    pthread_mutex_lock(&held_mutex);
    return unused;
}

static FRAME void *take_rwlock(void *unused)
{
    pthread_rwlock_rdlock(&held_rwlock);
    return unused;
}

static FRAME void *await_work(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    for (;;)
        pthread_cond_wait(&work, &mutex);
    return unused;
}

int main(void)
{
    pthread_mutex_lock(&held_mutex);
    pthread_rwlock_wrlock(&held_rwlock);
    start_thread_named("spinner", spin, NULL);
    start_thread_named("on-mutex", take_mutex, NULL);
    start_thread_named("on-rwlock", take_rwlock, NULL);
    start_thread_named("on-condition", await_work, NULL);
    announce_ready();
    for (;;)
        pause();
}
