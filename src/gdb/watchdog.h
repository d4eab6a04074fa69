/* A helper process, one for each target, that ends gdb and continues the target if wallprof is
 * killed, crashes or is stopped. ps shows it as gdb-guardian. */
#ifndef WALLPROF_GDB_WATCHDOG_H
#define WALLPROF_GDB_WATCHDOG_H

#include <sys/types.h>

#include "base/error.h"

struct watchdog;

/* Call it while this process has one thread. Returns NULL on failure. */
struct watchdog *watchdog_start(pid_t target, struct error *error);
/* Accepts NULL. */
void watchdog_end(struct watchdog *watchdog);

/* Arm it before an attach, and disarm it after the detach. With `keep_stopped` it does not continue
 * the target, which someone else has stopped. */
void watchdog_arm(struct watchdog *watchdog, pid_t gdb, bool keep_stopped);
/* Sets `keep_stopped` while it is armed. */
void watchdog_keep_stopped(struct watchdog *watchdog);
void watchdog_disarm(struct watchdog *watchdog);

/* Whether it has ended gdb, since the last watchdog_arm(), because wallprof was stopped. */
bool watchdog_has_fired(const struct watchdog *watchdog);

enum watchdog_action {
    WATCHDOG_IDLE,
    WATCHDOG_BUSY,
    WATCHDOG_RELEASED, /* the target runs, or was stopped by someone else */
    WATCHDOG_FAILED,
};

/* What it has done since the last watchdog_arm(). Waits a while if it is busy. */
enum watchdog_action watchdog_await_action(const struct watchdog *watchdog);

#endif
