/* A command prefix that is running, with its stdin and stdout as the way to the remote side. */
#ifndef WALLPROF_VIA_TRANSPORT_H
#define WALLPROF_VIA_TRANSPORT_H

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* {0} is closed. */
struct transport {
    const char *prefix;
    pid_t pid; /* it leads a process group, so that Ctrl-C reaches only wallprof */
    int to, from;
    struct buffer received; /* and not yet taken */
    bool has_terminal;
    bool prompted;  /* it has had the terminal, as for a password */
    bool timed_out; /* it was closed for not answering */
    int status;     /* of the prefix, once it is closed */
};

/* Has the shell run the prefix with `words` after it. Its stderr is ours. */
bool transport_open(struct transport *transport, const char *prefix, const char *words,
                    struct error *error);

/* Returns false if the transport is broken, or takes nothing for a minute. */
bool transport_send(struct transport *transport, const void *bytes, size_t length);

/* Adds to `received` what has come, if anything. Returns false at the end of the transport. */
bool transport_receive(struct transport *transport);

/* Skips whatever comes before `marker`, such as a greeting, and returns the rest of that line,
 * which the caller frees. The prefix may use the terminal meanwhile, to ask for a password. On
 * failure it returns NULL, and has closed the transport. */
char *transport_await(struct transport *transport, const char *marker, struct error *error);

/* Lets the remote side see the end of its input, and ends the prefix if that does not. Safe to call
 * twice. */
void transport_close(struct transport *transport);

#endif
