/* A deadlock in words. */
#ifndef WALLPROF_REPORT_DEADLOCKS_H
#define WALLPROF_REPORT_DEADLOCKS_H

#include "analysis/deadlocks.h"
#include "report/printer.h"

/* One line that starts with the word DEADLOCK, and says who waits for whom. The caller frees it. */
char *deadlock_text(const struct profile *profile, const struct deadlock *deadlock);
/* What a link waits for: a lock's name, "file lock /a", "a child's end". Likewise. */
char *deadlock_link_text(const struct profile *profile, const struct deadlock_link *link);

/* That line, then each thread's stack. */
void print_deadlock(struct printer *printer, const struct profile *profile,
                    const struct deadlock *deadlock);

#endif
