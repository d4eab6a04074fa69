/* Decides which threads of two profiles are compared with each other: those of one pool, in like
 * processes. */
#ifndef WALLPROF_ANALYSIS_DIFF_PAIRING_H
#define WALLPROF_ANALYSIS_DIFF_PAIRING_H

#include "profile/view/groups.h"
#include "profile/view/pools.h"
#include "profile/view/view.h"

enum side {
    BASE,
    NOW,
    SIDES,
};

struct pairing {
    const struct view *view; /* not grouped */
    struct pools pools;
    bool by_name; /* else all threads are one pool */
    bool by_process;
    struct groups groups;
    process_index renamed[SIDES]; /* two processes that pair up though their names differ; or 0 */
};

/* The view must have a base, and outlive the pairing. */
void pairing_open(struct pairing *pairing, const struct view *view);
void pairing_close(struct pairing *pairing);

/* By thread of one of the view's sources: whether it is compared. The caller frees the answers. */
bool *pairing_choose_threads(const struct view *view, const struct profile *source);

/* The index in `pools` for a thread of that side's source. `is_process` says that it is the one
 * thread of its process. */
size_t pairing_find_pool(struct pairing *pairing, const struct profile *source,
                         const struct thread *thread, enum side side, bool is_process);

#endif
