/* Finds the processes that a selection comes to include while it is recorded. */
#ifndef WALLPROF_RECORD_DISCOVERY_H
#define WALLPROF_RECORD_DISCOVERY_H

#include "record/descendants.h"
#include "record/selection.h"
#include "target/process_scan.h"

/* Why a process is selected. The last two can cease to hold. */
enum selected_by {
    SELECTED_NOT,
    SELECTED_BY_PID,
    SELECTED_BY_DESCENT,
    SELECTED_BY_GROUP,
    SELECTED_BY_NAME,
};

struct found_process {
    pid_t pid, parent;
    uint64_t birth;
    enum selected_by reason;
    char state; /* as in /proc, or 0 */
    char name[PROCESS_NAME_LENGTH + 1];
};

/* Starts as {0}; the caller frees `items`. */
struct found_list {
    struct found_process *items;
    size_t count, capacity;
};

struct discovery {
    struct selection selection;
    struct process_scan scan;
    /* The selected processes and their descendants, whether those are selected or not. */
    struct descendants family;
    struct int_map reported; /* the birth of each that has been found, by pid */
    struct int_map in_group; /* 1 for each pid of the group's last listing */
    size_t kept_pids;        /* in `family`, when the ended ones were last dropped */
    struct tid_list ids;
    size_t left_out;    /* descendants that are not selected */
    bool saw_only_some; /* of those, since they come and go between looks */
    uint64_t looks;
    int64_t next_look;
};

/* The selection's lists must outlive it. With `finds_orphans` it does what it can to know daemons
 * for descendants. */
void discovery_init(struct discovery *discovery, const struct selection *selection,
                    bool finds_orphans);
void discovery_free(struct discovery *discovery);

/* For a process that is selected already, so that no look finds it. Fills in what is 0. */
void discovery_add(struct discovery *discovery, struct found_process *process);
/* For one that is no longer selected, or has ended. A look can find its pid again. */
void discovery_forget(struct discovery *discovery, pid_t pid, uint64_t birth);

/* Appends the new ones, parents first. Unless `forced`, it does nothing, and returns false, if the
 * last looks have cost too much. */
bool discovery_look(struct discovery *discovery, bool forced, struct found_list *found);
/* As of that look. */
bool discovery_is_in_group(const struct discovery *discovery, pid_t pid);

/* Appends the selected processes and their descendants that are alive now. */
void discovery_list_alive(const struct discovery *discovery, struct found_list *alive);

#endif
