/* Carries the ids that are still in use from the collector's tables to new ones, in a compaction.
 * Each function replaces an old id with the new one, and so keeps what that stands for. It must be
 * called exactly once for each place that holds an id. An id of 0 stays 0. */
#ifndef WALLPROF_COLLECT_RENUMBERING_H
#define WALLPROF_COLLECT_RENUMBERING_H

#include "profile/copy.h"

struct renumbering {
    struct profile_copy copy;
    size_t *threads; /* by old index: the new one plus 1, or 0 */
};

/* Replaces each id of the profile, and each index of a thread, that `holder` keeps. */
typedef void id_renumberer(void *holder, struct renumbering *renumbering);

void renumber_stack(struct renumbering *renumbering, stack_id *stack);
void renumber_process(struct renumbering *renumbering, process_index *process);
/* An index into the profile's threads, of which 0 is one too. */
void renumber_thread(struct renumbering *renumbering, size_t *thread);
void renumber_wait(struct renumbering *renumbering, struct wait *wait);
void renumber_activity(struct renumbering *renumbering, struct activity *activity);

/* The new id of a frame that something else has kept so far; or else 0. */
frame_id renumbering_find_frame(const struct renumbering *renumbering, frame_id frame);
/* Whether something has kept this process so far. */
bool renumbering_has_process(const struct renumbering *renumbering, process_index process);

/* For a map in which a value of 0 stands for a key that has gone. */
void drop_empty_entries(struct int_map *map);

#endif
