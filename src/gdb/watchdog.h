/* A small process that sets the target free if wallprof is killed, crashes or is stopped. */
#ifndef WALLPROF_GDB_WATCHDOG_H
#define WALLPROF_GDB_WATCHDOG_H

#include <sys/types.h>

#include "base/error.h"

struct guardian;

/* Call it while this process has one thread. Returns NULL on failure. */
struct guardian *guardian_start(pid_t target, struct error *error);
/* Accepts NULL. */
void guardian_end(struct guardian *guardian);

/* From before an attach until after the detach. `keep_stopped`: the user has stopped the target. */
void guardian_watch(struct guardian *guardian, pid_t gdb, bool keep_stopped);
/* The user turns out to have stopped it since. */
void guardian_keep_stopped(struct guardian *guardian);
void guardian_relax(struct guardian *guardian);

/* Whether it has ended gdb, since the last guardian_watch(), because wallprof was stopped. */
bool guardian_stepped_in(const struct guardian *guardian);

enum guardian_action {
    GUARDIAN_IDLE,
    GUARDIAN_AT_WORK,
    GUARDIAN_FREED, /* the target runs, or is in the user's stop */
    GUARDIAN_FAILED,
};

/* What it has done since the last guardian_watch(). Waits a while if it is at work. */
enum guardian_action guardian_await_action(const struct guardian *guardian);

#endif
