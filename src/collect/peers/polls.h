/* Decides how much of a poll set to read at each look. */
#ifndef WALLPROF_COLLECT_PEERS_POLLS_H
#define WALLPROF_COLLECT_PEERS_POLLS_H

#include "collect/peers/look.h"
#include "target/thread.h"

/* For `polls` of the finder. */
struct recent_map polls_make(void);

/* For a call for which poll_call_of() is not POLL_CALL_NONE. */
struct wait poll_wait(struct look *look, const struct thread_syscall *call);

#endif
