#include "analysis/peer_stacks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "profile/view/runs.h"

/* A time in which the number of waiters did not change. */
struct span {
    int64_t start, end;
    int waiters;
};

struct adder {
    struct calltree *tree;
    const struct view *view;
    struct time_judge *judge;
    bool skips_idle;
};

void wait_edges_add(struct wait_edges *edges, const struct run *wait)
{
    ARRAY_PUSH(edges->items, edges->count, edges->capacity, (struct wait_edge){wait->start, 1});
    ARRAY_PUSH(edges->items, edges->count, edges->capacity, (struct wait_edge){run_end(wait), -1});
}

static int compare_edges(const void *left, const void *right)
{
    const struct wait_edge *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static void add_thread(const struct adder *adder, const struct thread *thread, struct span span)
{
    const struct thread *shown = view_thread_of(adder->view, thread);
    for (size_t i = thread_run_after(thread, span.start);
         i < thread->run_count && thread->runs[i].start < span.end; i++) {
        const struct run *run = &thread->runs[i], *named = thread_run_at(shown, run->start);
        if (!named || (adder->skips_idle && time_use_of(adder->judge, thread, run) == USE_IDLE))
            continue;
        int64_t overlap = MIN(run_end(run), span.end) - MAX(run->start, span.start);
        calltree_add_stack(adder->tree, named->activity.stack, (double)overlap * span.waiters);
    }
}

/* A sweep over the edges, so that many waiters at once cost no more than one. */
void peer_stacks_add(struct calltree *tree, const struct view *view, struct time_judge *judge,
                     const struct thread *waiter, const struct wait *wait, struct wait_edges *edges)
{
    if (!edges->count)
        return;
    qsort(edges->items, edges->count, sizeof *edges->items, compare_edges);
    const struct peer_index *index = time_judge_peers(judge);
    for (const struct thread *thread = NULL;
         (thread = peer_next_thread(index, waiter, wait, PEER_ANY_TIME, thread));) {
        struct adder adder = {tree, view, judge,
                              !wait_peer_is_thread(wait->kind) &&
                                  time_judge_lifetimes(judge)[thread->process].threads > 1};
        struct span span = {0};
        for (size_t i = 0; i < edges->count; i++) {
            span.end = edges->items[i].time;
            if (span.waiters > 0 && span.end > span.start)
                add_thread(&adder, thread, span);
            span.start = span.end;
            span.waiters += edges->items[i].change;
        }
    }
}
