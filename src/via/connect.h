/* Finds what the remote side of a prefix has to profile with, and starts it.
 *
 * The prefix is given the one word "sh", and all else goes over stdin. So it makes no difference
 * whether the prefix parses its arguments again, as ssh does, and one login serves for all. */
#ifndef WALLPROF_VIA_CONNECT_H
#define WALLPROF_VIA_CONNECT_H

#include "via/transport.h"

enum via_tool {
    VIA_NOTHING,   /* with an error */
    VIA_WALLPROF,  /* one is serving on the transport */
    VIA_GDBSERVER, /* a shell is waiting on the transport, and has a gdbserver */
};

/* Opens the transport, which the caller closes in any case. `gdbserver_lacks` is NULL if a
 * gdbserver would do; else it says why not, as a phrase after "its gdbserver". */
enum via_tool via_connect(struct transport *transport, const char *prefix,
                          const char *gdbserver_lacks, struct error *error);

/* Returns what gdb is to connect to, which the caller frees; or NULL. */
char *via_start_gdbserver(struct transport *transport, pid_t target, struct error *error);

#endif
