/* Describes what is under the timeline's cursor. */
#ifndef WALLPROF_TUI_PANES_TIMELINE_DETAIL_H
#define WALLPROF_TUI_PANES_TIMELINE_DETAIL_H

#include "tui/model/time_grid.h"

/* The facts: the time, the thread, and its use of that time. `stall` may be NULL. */
void describe_moment(struct detail *detail, const struct time_grid *grid, int row,
                     struct columns columns, const struct thread_run *at,
                     const struct stall *stall);
/* The name: what the run waits on and who is at the other end, and its innermost frames. */
void describe_run(struct detail *detail, const struct time_grid *grid, const struct thread_run *at);

#endif
