/* Finds the places where threads wait in the middle of their work, by comparing them with the
 * place where the same threads, or their like, wait for work. */
#ifndef WALLPROF_PROFILE_VIEW_WORK_WAITS_H
#define WALLPROF_PROFILE_VIEW_WORK_WAITS_H

#include "profile/view/call_site.h"
#include "profile/view/lifetimes.h"

/* What a run is, before any comparison. */
enum wait_role {
    ROLE_OTHER,     /* no sleep, or one that is blocked in any case */
    ROLE_UNDECIDED, /* a sleep that may be either */
    ROLE_SESSION,   /* a wait for the next request on a client's connection */
    ROLE_LISTENER,  /* a wait for a new client */
};

typedef enum wait_role role_finder(void *context, const struct thread *thread,
                                   const struct run *run);

/* By stack: whether an undecided sleep at that call site is within work. The caller frees them. */
bool *find_work_waits(struct call_sites *sites, const struct lifetime *processes,
                      role_finder *role_of, void *context);

#endif
