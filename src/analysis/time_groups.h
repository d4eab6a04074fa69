/* Sorts all the time that a view's filters keep into groups that may each become a finding. */
#ifndef WALLPROF_ANALYSIS_TIME_GROUPS_H
#define WALLPROF_ANALYSIS_TIME_GROUPS_H

#include "analysis/doing.h"
#include "profile/view/options.h"

struct time_group {
    uint64_t key;
    enum time_use use;
    struct share_list shares;
};

/* A thread's weight from --from to --to, whatever the filters on states and functions. */
struct thread_time {
    double total, uses[USE_COUNT];
    double life;  /* `total`, and the gaps between its runs */
    bool is_idle; /* as --hide-idle has it */
};

struct time_groups {
    struct time_group *items;
    size_t count, capacity;
    struct int_map by_key;
    struct thread_time *threads; /* by index; 0 for those that -m and -x leave out */
    double span;                 /* the weight of a thread that lived throughout */
};

/* The key of the group for a run. It is its doing_key(), but threads that one quota holds back are
 * one group. */
uint64_t time_group_key(struct time_judge *judge, const struct thread *thread,
                        const struct run *run, enum time_use use);

/* Of idle time, only the waits on other processes are grouped. The options must have passed
 * view_check_options(). The caller frees the groups. */
struct time_groups time_groups_find(struct time_judge *judge, const struct view_options *options);
void time_groups_free(struct time_groups *groups);

#endif
