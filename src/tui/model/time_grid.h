/* What each row of the timeline did in each column. The rows are the view's, but the runs are the
 * source profile's: only those can be judged, and they tell a pool's threads apart. */
#ifndef WALLPROF_TUI_MODEL_TIME_GRID_H
#define WALLPROF_TUI_MODEL_TIME_GRID_H

#include "analysis/run_filter.h"
#include "tui/model/run_search.h"
#include "tui/model/time_axis.h"

struct time_cell {
    bool sampled;
    bool on_disk;      /* most of its blocked time is in disk wait */
    bool stall_begins; /* of one of its threads */
    enum time_use use; /* idle only if there is no other; else the commonest other */
    float share;       /* of that use */
};

/* Starts as {0}. It is good for one shown view. */
struct time_grid {
    struct viewer *viewer;
    const struct lazy_tree *tree; /* its `rows` are the grid's */
    struct time_axis axis;
    struct run_filter filter;
    node_id *nodes;           /* by thread of the source: its node in `tree`, or 0 */
    struct time_cell **cells; /* by row; NULL until needed */
    struct run_search search;
    bool *found; /* by row and column, and in one more row for any; NULL without a match */
};

/* Brings it up to date. `tree` has the threads of the shown view, and stays the same. */
void time_grid_update(struct time_grid *grid, struct viewer *viewer, const struct lazy_tree *tree,
                      int width);
/* Leaves it as {0}. */
void time_grid_close(struct time_grid *grid);

/* One for each column. */
const struct time_cell *time_grid_cells(struct time_grid *grid, int row);

/* The row of a thread of the source, or -1 if it is not shown. */
int time_grid_row_of(const struct time_grid *grid, const struct thread *thread);
/* Whether a row shows one of the threads of a stall. */
bool time_grid_has_stall(const struct time_grid *grid, int row, const struct stall *stall);

/* Whether a run there matches the search. Row `row_count` stands for any. */
static inline bool time_grid_found(const struct time_grid *grid, int row, int column)
{
    return grid->found && grid->found[(size_t)row * (size_t)grid->axis.width + (size_t)column];
}

/* A run of the source. */
struct thread_run {
    const struct thread *thread;
    const struct run *run; /* or NULL for none */
    enum time_use use;
};

/* The longest run of a row in some columns. One that matches the search wins over all others, then
 * one of `stall`, which may be NULL; any other use wins over idle. */
struct thread_run time_grid_run(struct time_grid *grid, int row, struct columns columns,
                                const struct stall *stall);

#endif
