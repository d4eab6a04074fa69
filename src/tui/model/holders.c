/* From a waiter to whoever held its lock. */
#include <stdlib.h>

#include "analysis/lock_holder.h"
#include "profile/processes.h"
#include "profile/weight.h"
#include "tui/model/commands.h"

char *holders_peer_text(const struct profile *profile, const struct wait *wait)
{
    if (wait_peer_is_thread(wait->kind))
        return must_format("thread %d", wait->peer);
    return must_format("%s (pid %d)",
                       wait->peer_name ? profile_text(profile, wait->peer_name) : "a process",
                       wait->peer);
}

const struct doing *holders_first_cause(struct viewer *viewer, const struct cause_list *causes)
{
    if (!causes->count) {
        viewer_say(viewer, "This wait has no known holder.");
        return NULL;
    }
    const struct cause *cause = &causes->items[0];
    if (cause->doing.run)
        return &cause->doing;
    char *peer = holders_peer_text(viewer->profile, cause->wait);
    viewer_say(viewer, "This wait is for %s, which %s.", peer,
               cause->wait->flags & WAIT_PEER_EXITED ? "has exited" : "was not recorded");
    free(peer);
    return NULL;
}

void holders_jump(struct viewer *viewer, const struct profile *profile, const struct thread *waiter,
                  const struct int_map *stacks, const char *lock)
{
    double all;
    struct holder_share most = main_holder(profile, waiter, stacks, lock, &all);
    if (!most.longest) {
        viewer_say(viewer, "%s",
                   all > 0 ? "This wait has no known holder."
                           : "Nothing here was seen waiting for a lock.");
        return;
    }
    const struct wait *wait = &most.longest->activity.wait;
    waiter = waiter_in_pool(viewer->profile, profile, waiter, most.longest);
    const struct thread *holder = holder_of(viewer->profile, waiter, most.longest);
    if (!holder) {
        viewer_say(viewer, "%s was held by thread %d, which %s.",
                   lock_name_of(profile, most.longest), wait->peer,
                   wait->flags & WAIT_PEER_EXITED ? "has exited" : "was not recorded");
        return;
    }
    char *name = thread_caption(viewer->profile, holder);
    viewer_say(viewer, "%s was the holder for %.0f%% of that wait (%s).", name,
               weight_percent(most.weight, all), lock_name_of(profile, most.longest));
    free(name);
    viewer_show_thread(viewer, viewer->profile, holder);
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
    if (!node->depth)
        node = &tree->nodes[node->first_child];
    struct int_map stacks = {0};
    for (uint32_t i = 0; i < node->stack_count; i++)
        int_map_slot(&stacks, tree->stacks[node->first_stack + i].stack);
    if (tree->cursor)
        holders_jump(viewer, tree->profile, tree->threads[node->thread].now, &stacks, NULL);
    int_map_free(&stacks);
}
