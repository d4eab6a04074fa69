#include "tui/model/holders.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/locks.h"
#include "profile/view/weight.h"

struct suspect {
    struct run longest; /* of the waits for it */
    double weight;
};

/* `stacks` and `lock` may each be NULL for all. Returns the weight of all waits that count. */
static double find_chief(const struct profile *profile, const struct thread *waiter,
                         const struct int_map *stacks, const char *lock, struct suspect *chief)
{
    struct int_map places = {0};
    struct suspect *suspects = must_calloc(waiter->run_count + 1, sizeof *suspects);
    double all = 0;
    for (size_t i = 0; i < waiter->run_count; i++) {
        const struct run *run = &waiter->runs[i];
        if (!run->activity.wait.object || (stacks && !int_map_find(stacks, run->activity.stack)) ||
            (lock && strcmp(lock_name_of(profile, run), lock) != 0))
            continue;
        all += run->weight;
        if (!run->activity.wait.peer)
            continue;
        uint64_t *place = int_map_slot(&places, (uint32_t)run->activity.wait.peer);
        if (!*place)
            *place = places.count;
        struct suspect *suspect = &suspects[*place];
        suspect->weight += run->weight;
        if (run->weight > suspect->longest.weight)
            suspect->longest = *run;
        if (suspect->weight > chief->weight)
            *chief = *suspect;
    }
    free(suspects);
    int_map_free(&places);
    return all;
}

static void jump(struct viewer *viewer, const struct profile *profile, const struct thread *waiter,
                 const struct int_map *stacks, const char *lock)
{
    struct suspect chief = {0};
    double all = find_chief(profile, waiter, stacks, lock, &chief);
    const struct wait *wait = &chief.longest.activity.wait;
    if (!wait->peer) {
        viewer_say(viewer, "%s",
                   all > 0 ? "This wait has no known holder."
                           : "Nothing here was seen waiting for a lock.");
        return;
    }
    const struct thread *holder = holder_of(viewer->profile, waiter, &chief.longest);
    if (!holder) {
        viewer_say(viewer, "%s was held by thread %d, which %s.",
                   lock_name_of(profile, &chief.longest), wait->peer,
                   wait->flags & WAIT_PEER_EXITED ? "has exited" : "was not recorded");
        return;
    }
    const char *name = profile_text(viewer->profile, holder->name);
    viewer_say(viewer, "%s (%d) was the holder for %.0f%% of that wait (%s).", name, holder->tid,
               weight_percent(chief.weight, all), lock_name_of(profile, &chief.longest));
    viewer_show_thread(viewer, name, holder->tid);
}

void holders_jump(struct viewer *viewer, const struct profile *profile, const struct thread *waiter,
                  const char *lock)
{
    jump(viewer, profile, waiter, NULL, lock);
}

void holders_jump_from_tree(struct viewer *viewer)
{
    const struct lazy_tree *tree = viewer_tree(viewer);
    if (!(viewer->profile->traits & HAS_LOCKS) || tree->diff) {
        viewer_say(viewer, "%s",
                   tree->diff ? "A comparison has no holders; the Locks pane has."
                              : "This profile has no record of locks.");
        return;
    }
    const struct lazy_node *node = &tree->nodes[tree->cursor];
    struct int_map stacks = {0};
    for (uint32_t i = 0; i < node->stack_count; i++)
        int_map_slot(&stacks, tree->stacks[node->first_stack + i].stack);
    if (tree->cursor)
        jump(viewer, tree->profile, tree->threads[node->thread].now, &stacks, NULL);
    int_map_free(&stacks);
}
