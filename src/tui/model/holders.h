/* From a waiter to whoever held its lock. */
#ifndef WALLPROF_TUI_MODEL_HOLDERS_H
#define WALLPROF_TUI_MODEL_HOLDERS_H

#include "tui/model/viewer.h"

/* Shows in the tree the thread that held up `waiter` longest, or says why there is none. For
 * `stacks` and `lock` see main_holder(). `waiter` may be a pool. May replace the shown view. */
void holders_jump(struct viewer *viewer, const struct profile *profile, const struct thread *waiter,
                  const struct int_map *stacks, const char *lock);

/* The same for the waits at and below the tree's cursor. */
void holders_jump_from_tree(struct viewer *viewer);

#endif
