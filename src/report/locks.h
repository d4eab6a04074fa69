/* The report of --locks, and the texts that the viewer shares with it. */
#ifndef WALLPROF_REPORT_LOCKS_H
#define WALLPROF_REPORT_LOCKS_H

#include "analysis/locks.h"
#include "report/report.h"

/* The deadlocks, then each lock with its waiters' and holders' stacks, then the other waits. */
void report_locks(FILE *out, const struct lock_table *table, const struct report_options *options);

/* One line that starts with the word DEADLOCK, and says who waits for whom. The caller frees it. */
char *deadlock_text(const struct profile *profile, const struct deadlock *deadlock);

/* A thread_caption(), or what is known of a holder that is no thread of the profile. Likewise. */
char *lock_user_text(const struct profile *profile, const struct lock_user *user);

#endif
