/* A small process that sets the target free if wallprof is killed, crashes or is stopped. */
#ifndef WALLPROF_GDB_WATCHDOG_H
#define WALLPROF_GDB_WATCHDOG_H

#include <sys/types.h>

#include "base/error.h"

struct watchdog;

/* Call it while this process has one thread. Returns NULL on failure. */
struct watchdog *watchdog_start(pid_t target, struct error *error);
/* Accepts NULL. */
void watchdog_end(struct watchdog *watchdog);

/* From before an attach until after the detach. `keep_stopped`: the user has stopped the target. */
void watchdog_arm(struct watchdog *watchdog, pid_t gdb, bool keep_stopped);
/* The user turns out to have stopped it since. */
void watchdog_keep_stopped(struct watchdog *watchdog);
void watchdog_disarm(struct watchdog *watchdog);

/* Whether it has ended gdb, since the last watchdog_arm(), because wallprof was stopped. */
bool watchdog_has_fired(const struct watchdog *watchdog);

enum watchdog_action {
    WATCHDOG_IDLE,
    WATCHDOG_BUSY,
    WATCHDOG_FREED, /* the target runs, or is in the user's stop */
    WATCHDOG_FAILED,
};

/* What it has done since the last watchdog_arm(). Waits a while if it is at work. */
enum watchdog_action watchdog_await_action(const struct watchdog *watchdog);

#endif
