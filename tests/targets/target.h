/* Shared by the small programs that the tests profile. */
#ifndef WALLPROF_TESTS_TARGET_H
#define WALLPROF_TESTS_TARGET_H

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function as one frame under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* Tells the test that it may attach, which Yama then allows too. The program ends with the
 * test's shell, should that be killed. */
static inline void announce_ready(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, 9, 0, 0, 0);
    puts("ready");
    fflush(stdout);
}

static inline pthread_t start_thread_named(const char *name, void *(*body)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, argument) != 0)
        abort();
    pthread_setname_np(thread, name);
    return thread;
}

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
