/* Sorts processes into groups of like ones. */
#ifndef WALLPROF_PROFILE_VIEW_GROUPS_H
#define WALLPROF_PROFILE_VIEW_GROUPS_H

#include "profile/processes.h"

struct group {
    const struct profile *profile;
    process_index first; /* of that profile */
    size_t shared;       /* how much of its name all the others have */
    bool mixed;          /* whether their names differ */
};

struct groups {
    enum likeness likeness;
    /* In order of appearance. The first is for threads without a process. */
    struct group *items;
    size_t count, capacity;
    struct string_table kinds;
    struct int_map by_kind;
    struct buffer scratch;
};

void groups_init(struct groups *groups, enum likeness likeness);
void groups_free(struct groups *groups);

/* The index of the process's group, which is added if it is new; 0 for process 0. The profile must
 * outlive the groups. */
uint32_t groups_add(struct groups *groups, const struct profile *profile, process_index process);

/* "cc1" or "postgres: app shop 10.0.0.1(*) *". The caller frees it. */
char *groups_name(const struct groups *groups, uint32_t index);
/* The same, interned in `profile`. */
string_id groups_intern_name(const struct groups *groups, uint32_t index, struct profile *profile);

#endif
