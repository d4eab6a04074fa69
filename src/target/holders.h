/* Finds the process that has a pipe or socket open. The kernel keeps no such index, so this reads
 * lists of descriptors, the likeliest first, and remembers them. */
#ifndef WALLPROF_TARGET_HOLDERS_H
#define WALLPROF_TARGET_HOLDERS_H

#include "base/recent_map.h"
#include "target/open_files.h"
#include "target/process.h"

struct holders {
    struct recent_map tables, searches;
    struct tid_list all; /* the machine's processes */
    int64_t listed_at;
    pid_t last_found;
};

struct holders holders_make(void);
/* Cheap to call often. */
void holders_expire(struct holders *holders, int64_t now);
void holders_free(struct holders *holders);

/* Replaces the list with the machine's processes, roughly the newest first. */
void holders_list_processes(struct tid_list *list);

struct holder_query {
    uint64_t key;    /* as in `struct open_file` */
    unsigned access; /* OPEN_READS or OPEN_WRITES: how it must be open */
    pid_t waiter;    /* the process at the near end */
    /* Asked before each step, with `context`. A search that it ends goes on at the next call. */
    bool (*may_work)(void *context);
    void *context;
};

struct holder {
    pid_t pid; /* 0 if there is none to be seen, or several */
    char name[PROCESS_NAME_LENGTH + 1];
};

/* The waiter counts only if no other process has it too. Others are looked for in the holder's
 * parent, siblings and children, which may share it by a fork. False if it is not known yet. */
bool holders_find(struct holders *holders, const struct holder_query *query, struct holder *holder);

enum {
    HOLDER_PARENT = -1 /* as a pid: the waiter's parent */
};

/* Whether this one process had it when that was first asked. False also if the search was ended,
 * or it is not among the first few hundred descriptors. */
bool holders_check(struct holders *holders, const struct holder_query *query, pid_t pid);

#endif
