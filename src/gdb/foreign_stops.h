/* Finds the stop signals that are proven to be someone else's. All others are swallowed. */
#ifndef WALLPROF_GDB_FOREIGN_STOPS_H
#define WALLPROF_GDB_FOREIGN_STOPS_H

#include "gdb/session.h"
#include "target/process.h"

struct foreign_stops {
    /* A thread that has such a SIGSTOP in hand, or NULL. Valid until gdb next resumes. */
    const struct gdb_thread *sigstop_holder;
    bool terminal_stop; /* one has SIGTSTP, SIGTTIN or SIGTTOU, which gdb passes on by itself */
    bool group_stop;    /* the kernel has the process as stopped already */
};

/* While the target is held. Looks at `every_thread`, or else at the one that gdb reported and at
 * those for which a SIGSTOP is `waiting`: gdb may have taken someone else's for that one. */
struct foreign_stops foreign_stops_find(struct session *session, const struct id_list *waiting,
                                        bool every_thread);

#endif
