/* The reports of --waits and --locks, and the texts that the viewer shares with them. */
#ifndef WALLPROF_REPORT_WAITS_H
#define WALLPROF_REPORT_WAITS_H

#include "analysis/waits.h"
#include "report/report.h"

/* The deadlocks, then each blocked wait with its waiters' and peers' stacks, then a line for each
 * of the others. */
void report_waits(FILE *out, const struct wait_table *table, const struct report_options *options);
/* The same for a table from waits_open_locks(). */
void report_locks(FILE *out, const struct wait_table *table, const struct report_options *options);

/* The caller frees each of these texts. */

/* What a group waited on: "mutex cache_lock", "a lock with no known holder". */
char *wait_group_text(const struct wait_table *table, const struct wait_group *group);
/* The function that it waited in most, and how many others there were. */
char *wait_site_text(const struct wait_table *table, const struct wait_group *group);
/* Who a waiter or a peer is, as far as that is known. */
char *wait_user_text(const struct wait_table *table, const struct wait_user *user);

#endif
