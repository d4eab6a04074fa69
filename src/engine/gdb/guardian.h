/* A small process that sets the target free if wallprof is killed, crashes or is stopped. */
#ifndef WALLPROF_ENGINE_GDB_GUARDIAN_H
#define WALLPROF_ENGINE_GDB_GUARDIAN_H

#include <sys/types.h>

#include "base/error.h"

struct guardian;

/* Call it while this process has one thread. Returns NULL on failure. */
struct guardian *guardian_start(pid_t target, struct error *error);
/* Accepts NULL. */
void guardian_end(struct guardian *guardian);

/* From before an attach until after the detach. `keep_stopped`: the user has stopped the target. */
void guardian_watch(struct guardian *guardian, pid_t gdb, bool keep_stopped);
void guardian_relax(struct guardian *guardian);

/* Whether it has ended gdb, since the last guardian_watch(), because wallprof was stopped. */
bool guardian_stepped_in(const struct guardian *guardian);

#endif
