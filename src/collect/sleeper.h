/* A thread that is asleep, for the code that finds what it waits on. */
#ifndef WALLPROF_COLLECT_SLEEPER_H
#define WALLPROF_COLLECT_SLEEPER_H

#include "collect/collector.h"

struct sleeper {
    struct collector *collector;
    struct target *target;
    pid_t tid;
    enum thread_state state; /* STATE_SLEEPING or STATE_DISK */
    bool alone;              /* its process has no other thread */
    const struct thread_syscall *call;
};

/* The kernel function in which it sleeps; "" if the kernel does not say. */
struct wait_channel {
    char name[128];
};

struct wait_channel sleeper_channel(const struct sleeper *sleeper);

/* Copies its memory. False unless all of that could be read. */
bool sleeper_read(const struct sleeper *sleeper, uint64_t address, void *out, size_t length);

/* Sets the peer of `wait` to a process, with its name, unless that is gone. */
void sleeper_name_peer(const struct sleeper *sleeper, pid_t pid, struct wait *wait);

#endif
