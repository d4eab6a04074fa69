/* A stop makes a timed wait go on through restart_syscall, which a seccomp filter may forbid. This
 * notices a filter while the target lives, to say so if it then dies. */
#ifndef WALLPROF_RECORD_SECCOMP_WATCH_H
#define WALLPROF_RECORD_SECCOMP_WATCH_H

#include <sys/types.h>

#include "collect/target.h"

/* Starts as {0}. */
struct seccomp_watch {
    bool filtered;
    int64_t first_look, next_look;
};

/* Before each round. It looks ever more seldom, as filters are mostly set up at the start, and
 * seldom indeed while the target has never been stopped. */
void seccomp_watch_look(struct seccomp_watch *watch, pid_t pid, bool was_stopped);

/* Once the target has ended: adds a note if it was stopped, and may have died of that. */
void seccomp_watch_note_end(const struct seccomp_watch *watch, const struct target *target,
                            struct profile *profile);

#endif
