/* Finds what the far side of a prefix has to profile with, and starts it.
 *
 * The prefix is given the one word "sh", and all else goes over stdin. So it makes no difference
 * whether the prefix parses its arguments again, as ssh does, and one login serves for all. */
#ifndef WALLPROF_VIA_FAR_SIDE_H
#define WALLPROF_VIA_FAR_SIDE_H

#include "via/link.h"

enum far_tool {
    FAR_NOTHING,   /* with an error */
    FAR_WALLPROF,  /* one is serving on the link */
    FAR_GDBSERVER, /* a shell is waiting on the link, and has a gdbserver */
};

/* Opens the link, which the caller closes in any case. */
enum far_tool far_side_reach(struct link *link, const char *prefix, bool gdbserver_will_do,
                             struct error *error);

/* Returns what gdb is to connect to, which the caller frees; or NULL. */
char *far_side_start_gdbserver(struct link *link, pid_t target, struct error *error);

#endif
