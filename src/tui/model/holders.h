/* From a waiter to whoever held its lock. */
#ifndef WALLPROF_TUI_MODEL_HOLDERS_H
#define WALLPROF_TUI_MODEL_HOLDERS_H

#include "tui/model/viewer.h"

/* Shows in the tree the thread that held up `waiter` longest, or says why there is none. With a
 * `lock`, only waits on that count. `waiter` may be a pool, and is not used after the jump. */
void holders_jump(struct viewer *viewer, const struct profile *profile, const struct thread *waiter,
                  const char *lock);

/* The same for the waits at and below the tree's cursor. */
void holders_jump_from_tree(struct viewer *viewer);

#endif
