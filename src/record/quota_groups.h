/* The control groups of a recording's processes, and their ancestors. Each counts its throttled
 * periods for as long as a recorded process is in it or below it. */
#ifndef WALLPROF_RECORD_QUOTA_GROUPS_H
#define WALLPROF_RECORD_QUOTA_GROUPS_H

#include "base/buffer.h"
#include "base/hash.h"
#include "target/cpu_supply.h"

struct quota_group {
    char *path;                 /* as /proc/PID/cgroup shows it */
    struct quota_group *parent; /* NULL if that cannot be read from here */
    /* Over the recording. If the quota changed, it is the one under which it was last throttled. */
    struct cpu_quota total;

    char *folder; /* NULL if no mount shows it */
    bool unified;
    size_t members;
    struct cpu_quota last; /* the last reading, if `has_last` */
    bool has_last;
    int64_t read_at;
    bool is_kept;
};

/* Starts as {0}, and the caller then fills `mounts` with the text of /proc/self/mountinfo. */
struct quota_groups {
    struct buffer mounts;
    struct quota_group **groups;
    size_t count, capacity;
    struct id_index index;
};

void quota_groups_free(struct quota_groups *groups);

/* The group for the text of a /proc/PID/cgroup; NULL if that names none for the cpu controller. */
struct quota_group *quota_groups_find(struct quota_groups *groups, const char *text);

/* Frees the groups that have not been kept since the last sweep. */
void quota_groups_sweep(struct quota_groups *groups);

/* These accept NULL, and apply to the ancestors too. */

/* A group is read when its first process comes, and when its last one goes. */
void quota_group_enter(struct quota_group *group);
void quota_group_leave(struct quota_group *group);
/* Brings the totals up to date. Calls with the same `now` read a group only once. */
void quota_group_update(struct quota_group *group, int64_t now);
/* The one that was throttled longest, or else has the lowest quota; NULL if none has a quota. */
const struct quota_group *quota_group_tightest(const struct quota_group *group);

/* The next quota_groups_sweep() spares it. */
void quota_group_keep(struct quota_group *group);

/* The length of its throttled periods, in microseconds; 0 for NULL. */
int64_t quota_group_throttled_time(const struct quota_group *group);

#endif
