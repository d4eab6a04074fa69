/* Finds, from their siginfo, the stop signals that someone other than wallprof or gdb has sent. A
 * stop signal whose sender is in doubt counts as ours, and is suppressed. */
#ifndef WALLPROF_GDB_FOREIGN_STOPS_H
#define WALLPROF_GDB_FOREIGN_STOPS_H

#include "gdb/session.h"
#include "target/process.h"

struct foreign_stops {
    /* A thread that gdb has stopped with such a SIGSTOP, or NULL. Valid until gdb next resumes. */
    const struct gdb_thread *sigstop_holder;
    bool terminal_stop; /* a thread has SIGTSTP, SIGTTIN or SIGTTOU, which gdb delivers */
    bool group_stop;    /* the process is already in a group-stop */
};

/* The target must be paused. Checks `every_thread`, or else the one that gdb reported and those in
 * `waiting`, which have a SIGSTOP pending: gdb may have mistaken someone else's for that one. */
struct foreign_stops foreign_stops_find(struct session *session, const struct tid_list *waiting,
                                        bool every_thread);

#endif
