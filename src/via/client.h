/* The local end of --via: has the wallprof on a transport record, and fetches what it makes. */
#ifndef WALLPROF_VIA_CLIENT_H
#define WALLPROF_VIA_CLIENT_H

#include "profile/profile.h"
#include "via/transport.h"

struct client_request {
    char *const *arguments;
    size_t argument_count;
    bool gcore;
    const char *core_path, *bundle_path; /* here; or NULL */
    /* If set, this gives the core's path in place of `core_path`, once the pid is known from the
     * profile. The client frees it. */
    char *(*name_core)(const void *context, pid_t pid);
    const void *context;
    bool quiet;
};

/* Starts as {0}. The caller frees the profile. */
struct client_result {
    struct profile *profile; /* if one came, even if the transport broke later */
    int status;              /* of the recording over there, which has told the user why */
};

/* Passes on its messages and progress, and our Ctrl-C. The caller has called interrupt_catch(). */
bool client_run(struct transport *transport, const struct client_request *request,
                struct client_result *result, struct error *error);

#endif
