/* Sums up many runs as one thing that some threads did. */
#ifndef WALLPROF_ANALYSIS_DOING_H
#define WALLPROF_ANALYSIS_DOING_H

#include "profile/view/pools.h"
#include "profile/view/time_use.h"

/* Threads that did one thing. All ids and pointers are of the profile that was analysed. */
struct doing {
    const struct thread *thread; /* of the pool that did most of it */
    const struct run *run;       /* a long run of that, which gives the stack and the wait */
    size_t thread_count;         /* of those that did a good part of it */
    size_t like_count;           /* how many of those are in the pool of `thread` */
    const struct thread *other;  /* one of those in another pool, or NULL */
    enum time_use use;
    stack_id site;        /* the part of the stack that ends in the function to name */
    bool one_path;        /* most of it has the callers of `site` */
    bool is_lock;         /* a wait for a lock, though its kind may not say so */
    uint32_t connections; /* that their polls stood for together, on average */
    size_t objects;       /* how many different ones the waits were on */
};

/* A run, or a part of it, and how much it counts for. */
struct share {
    const struct thread *thread;
    const struct run *run;
    double weight;
};

/* Starts as {0}; the caller frees `items`. */
struct share_list {
    struct share *items;
    size_t count, capacity;
    double weight;
};

void shares_add(struct share_list *list, struct share share);

/* Equal for runs that count as the same thing: waits for one named lock or in one place, and all
 * running of one pool. */
uint64_t doing_key(struct time_judge *judge, const struct thread *thread, const struct run *run,
                   enum time_use use);

/* Of a list that is not empty. If `threads` is not NULL, the indexes of the `thread_count` threads
 * become its keys. */
struct doing doing_of(struct time_judge *judge, const struct share_list *list, enum time_use use,
                      struct int_map *threads);

/* For sums of weights in an int_map. */
void tally_add(struct int_map *tally, uint64_t key, double weight);
double tally_weight(struct int_entry entry);
/* The first of the heaviest; {0} if the tally is empty. */
struct int_entry tally_heaviest(const struct int_map *tally);

#endif
