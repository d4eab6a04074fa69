/* Decides how much of a poll set to read at each look. */
#ifndef WALLPROF_COLLECT_PEERS_POLLS_H
#define WALLPROF_COLLECT_PEERS_POLLS_H

#include "collect/ids/renumbering.h"
#include "collect/peers/look.h"
#include "target/thread.h"

/* For `polls` of the finder. */
struct recent_map polls_make(void);
void polls_renumber(struct recent_map *polls, struct renumbering *renumbering);

/* For a call for which poll_call_of() is not POLL_CALL_NONE. */
struct wait poll_wait(struct look *look, const struct thread_syscall *call);

#endif
