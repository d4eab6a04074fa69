/* Makes an id that a compaction has missed show in the profile, as STALE. */
#ifndef WALLPROF_TESTS_UNIT_STALE_IDS_H
#define WALLPROF_TESTS_UNIT_STALE_IDS_H

#include <stdio.h>

#include "profile/profile.h"

#define STALE "[stale id]"

/* For collector_compact_into(): a profile in which each id of `old` is taken by a dummy. Such
 * profiles grow with each compaction, so a large one starts again from none. */
static inline struct profile *profile_of_stale_ids(const struct profile *old)
{
    struct profile *fresh = profile_new(0);
    if (old->frame_count > 20000)
        return fresh;
    string_id stale = profile_intern(fresh, STALE);
    while (fresh->strings.count < old->strings.count) {
        char text[48];
        snprintf(text, sizeof text, STALE " %zu", fresh->strings.count);
        profile_intern(fresh, text);
    }
    while (fresh->frame_count < old->frame_count || fresh->stack_count < old->stack_count) {
        struct frame frame = {.name = stale, .address = fresh->frame_count};
        profile_stack(fresh, 0, profile_frame(fresh, &frame));
    }
    while (fresh->module_count < old->module_count && fresh->module_count < fresh->strings.count)
        profile_module(fresh, &(struct module){stale, .build_id = (string_id)fresh->module_count});
    while (fresh->process_count < old->process_count)
        profile_process(fresh,
                        &(struct process){-(int32_t)fresh->process_count, .name = stale, .end = 1});
    while (fresh->thread_count < old->thread_count)
        profile_add_thread(fresh, STALE, 0, 0);
    return fresh;
}

#endif
