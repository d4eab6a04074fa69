/* The processes of a view, each with its threads: the level above the thread in every output. */
#ifndef WALLPROF_ANALYSIS_PROCESS_LIST_H
#define WALLPROF_ANALYSIS_PROCESS_LIST_H

#include "profile/view/view.h"

struct process_entry {
    /* Both are NULL for the threads that have no process. No two entries have the same. */
    char *caption; /* "cc1 (pid 12)", or "cc1 (120 processes)" */
    char *name;    /* the same, or only "cc1" if that tells it apart */
    /* See one_thread_processes(). */
    bool is_one_thread;
    bool is_crowd;
    const struct thread **threads; /* in the view's order */
    size_t thread_count, thread_capacity;
    double weight, rank;
    process_index process; /* the first, if it stands for several */
    uint64_t members;
};

struct process_list {
    struct process_entry *entries; /* busiest first */
    size_t count, capacity;
};

/* Like processes are a crowd if they are more than this. */
enum {
    CROWD_SIZE = 16
};

enum listing {
    LIST_EACH,
    LIST_CROWDS, /* one entry for each crowd */
};

/* Lists the processes that have samples. Unless there are several in the view's source, there is
 * one entry, without a caption, for all threads. The view must outlive the list. */
void process_list_open(struct process_list *list, const struct view *view, enum listing listing);
void process_list_close(struct process_list *list);

/* By entry: the weight of its stacks that hold a function of that name. The caller frees them. */
double *process_list_shares(const struct process_list *list, const struct profile *profile,
                            string_id function);

#endif
