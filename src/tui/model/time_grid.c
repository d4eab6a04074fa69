#include "tui/model/time_grid.h"

#include <math.h>
#include <stdlib.h>

#include "profile/view/runs.h"

static void drop_cells(struct time_grid *grid)
{
    for (uint32_t row = 0; row < grid->tree->row_count; row++) {
        free(grid->cells[row]);
        grid->cells[row] = NULL;
    }
}

void time_grid_close(struct time_grid *grid)
{
    if (!grid->tree)
        return;
    drop_cells(grid);
    free(grid->cells);
    free(grid->nodes);
    free(grid->found);
    run_filter_close(&grid->filter);
    run_search_close(&grid->search);
    *grid = (struct time_grid){0};
}

static node_id *nodes_of_threads(const struct view *view, const struct lazy_tree *tree)
{
    node_id *by_shown = must_calloc(view->profile->thread_count + 1, sizeof *by_shown);
    for (node_id id = 1; id <= tree->row_count; id++)
        if (tree->nodes[id].depth)
            by_shown[tree->threads[id].now - view->profile->threads] = id;
    node_id *nodes = must_calloc(view->source->thread_count + 1, sizeof *nodes);
    for (size_t i = 0; i < view->source->thread_count; i++) {
        const struct thread *shown = view_thread_of(view, &view->source->threads[i]);
        nodes[i] = shown ? by_shown[shown - view->profile->threads] : 0;
    }
    free(by_shown);
    return nodes;
}

static node_id node_of(const struct time_grid *grid, const struct thread *thread)
{
    return grid->nodes[thread - grid->viewer->profile->threads];
}

int time_grid_row_of(const struct time_grid *grid, const struct thread *thread)
{
    node_id node = node_of(grid, thread);
    return node ? (int)grid->tree->threads[node].row : -1;
}

/* The row of a process shows all its threads. */
static bool row_shows(const struct time_grid *grid, int row, const struct thread *thread)
{
    node_id node = node_of(grid, thread), shown = grid->tree->rows[row];
    return node && (node == shown || grid->tree->nodes[node].parent == shown);
}

bool time_grid_has_stall(const struct time_grid *grid, int row, const struct stall *stall)
{
    for (size_t i = 0; i < stall->stalled.thread_count; i++)
        if (row_shows(grid, row, stall->threads[i]))
            return true;
    return false;
}

/* A run without a duration counts as 1 us. */
static double end_of(const struct run *run)
{
    return (double)run->start + fmax((double)run->duration, 1);
}

static double overlap(const struct run *run, double from, double to)
{
    return fmax(fmin(end_of(run), to) - fmax((double)run->start, from), 0);
}

/* The runs of a thread that the view keeps between two times. */
struct run_walk {
    struct time_grid *grid;
    double from, to;
    const struct run *next, *end;
};

/* The first of a real thread's runs that starts after a time. */
static const struct run *run_after(const struct thread *thread, double time)
{
    size_t low = 0, high = thread->run_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if ((double)thread->runs[middle].start > time)
            high = middle;
        else
            low = middle + 1;
    }
    return thread->runs + low;
}

static struct run_walk walk_runs(struct time_grid *grid, const struct thread *thread, double from,
                                 double to)
{
    struct run_walk walk = {grid, from, to, thread->runs, thread->runs + thread->run_count};
    if (thread->members <= 1) {
        walk.next = run_after(thread, from);
        walk.next -= walk.next > thread->runs;
        walk.end = run_after(thread, to);
    }
    return walk;
}

static const struct run *next_run(struct run_walk *walk)
{
    while (walk->next < walk->end) {
        const struct run *run = walk->next++;
        if ((double)run->start < walk->to && end_of(run) > walk->from &&
            run_filter_keeps(&walk->grid->filter, run))
            return run;
    }
    return NULL;
}

static struct columns columns_of(const struct time_grid *grid, const struct run *run)
{
    return axis_columns(&grid->axis, (double)run->start, end_of(run));
}

static void mark_found(struct time_grid *grid, node_id node, struct columns columns)
{
    const struct lazy_tree *tree = grid->tree;
    size_t width = (size_t)grid->axis.width;
    if (!grid->found)
        grid->found = must_calloc(tree->row_count + 1ULL, width * sizeof *grid->found);
    for (int column = columns.first; column <= columns.last; column++) {
        bool *found = grid->found + column;
        found[tree->row_count * width] = true;
        for (node_id id = node; id; id = tree->nodes[id].parent)
            found[tree->threads[id].row * width] = true;
    }
}

static void find_matches(struct time_grid *grid)
{
    const struct profile *profile = grid->viewer->profile;
    free(grid->found);
    grid->found = NULL;
    for (size_t i = 0; grid->search.text && i < profile->thread_count; i++) {
        if (!grid->nodes[i])
            continue;
        struct run_walk walk =
            walk_runs(grid, &profile->threads[i], grid->axis.from, grid->axis.to);
        for (const struct run *run; (run = next_run(&walk));)
            if (run_search_matches(&grid->search, grid->viewer, &run->activity))
                mark_found(grid, grid->nodes[i], columns_of(grid, run));
    }
}

void time_grid_update(struct time_grid *grid, struct viewer *viewer, const struct lazy_tree *tree,
                      int width)
{
    if (!grid->tree) {
        *grid = (struct time_grid){
            .viewer = viewer,
            .tree = tree,
            .nodes = nodes_of_threads(&viewer->shown->view, tree),
            .cells = must_calloc(tree->row_count + 1ULL, sizeof(struct time_cell *)),
        };
        run_filter_open(&grid->filter, viewer->profile, &viewer->shown->options);
    }
    bool resized = grid->axis.width != width;
    if (resized) {
        drop_cells(grid);
        grid->axis = time_axis_of(viewer->profile, &viewer->shown->options, width);
    }
    if (run_search_update(&grid->search, viewer) || resized)
        find_matches(grid);
}

/* The time in one column. */
struct sums {
    double uses[USE_COUNT];
    double on_disk;
};

static void add_thread(struct sums *sums, struct time_grid *grid, const struct thread *thread)
{
    const struct time_axis *axis = &grid->axis;
    struct time_judge *judge = diagnosis_judge(&grid->viewer->diagnosis);
    struct run_walk walk = walk_runs(grid, thread, axis->from, axis->to);
    for (const struct run *run; (run = next_run(&walk));) {
        enum time_use use = time_use_of(judge, thread, run);
        struct columns columns = columns_of(grid, run);
        for (int column = columns.first; column <= columns.last; column++) {
            double time = overlap(run, axis_time(axis, column), axis_time(axis, column + 1));
            sums[column].uses[use] += time;
            if (use == USE_BLOCKED && run->activity.state == STATE_DISK)
                sums[column].on_disk += time;
        }
    }
}

static struct time_cell cell_of(const struct sums *sums)
{
    enum time_use shown = USE_IDLE;
    double all = 0;
    for (enum time_use use = 0; use < USE_COUNT; use++) {
        all += sums->uses[use];
        if (use != USE_IDLE && sums->uses[use] > (shown == USE_IDLE ? 0 : sums->uses[shown]))
            shown = use;
    }
    return (struct time_cell){.sampled = all > 0,
                              .on_disk = 2 * sums->on_disk > sums->uses[USE_BLOCKED],
                              .use = shown,
                              .share = all > 0 ? (float)(sums->uses[shown] / all) : 0};
}

static struct time_cell *make_cells(struct time_grid *grid, int row)
{
    const struct profile *profile = grid->viewer->profile;
    size_t width = (size_t)grid->axis.width;
    struct sums *sums = must_calloc(width, sizeof *sums);
    for (size_t i = 0; i < profile->thread_count; i++)
        if (row_shows(grid, row, &profile->threads[i]))
            add_thread(sums, grid, &profile->threads[i]);
    struct time_cell *cells = must_calloc(width, sizeof *cells);
    for (size_t column = 0; column < width; column++)
        cells[column] = cell_of(&sums[column]);
    free(sums);
    const struct stall_list *stalls = diagnosis_stalls(&grid->viewer->diagnosis);
    for (size_t i = 0; i < stalls->count; i++)
        if (time_grid_has_stall(grid, row, &stalls->stalls[i]))
            cells[axis_column(&grid->axis, (double)stalls->stalls[i].start)].stall_begins = true;
    return cells;
}

const struct time_cell *time_grid_cells(struct time_grid *grid, int row)
{
    if (!grid->cells[row])
        grid->cells[row] = make_cells(grid, row);
    return grid->cells[row];
}

static bool is_in_stall(const struct stall *stall, const struct thread *thread,
                        const struct run *run)
{
    return stall && thread == stall->stalled.thread &&
           overlap(run, (double)stall->start, (double)stall->end) > 0;
}

struct thread_run time_grid_run(struct time_grid *grid, int row, struct columns columns,
                                const struct stall *stall)
{
    const struct profile *profile = grid->viewer->profile;
    struct time_judge *judge = diagnosis_judge(&grid->viewer->diagnosis);
    double from = axis_time(&grid->axis, columns.first);
    double to = axis_time(&grid->axis, columns.last + 1), most = 0;
    struct thread_run best = {0};
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (!row_shows(grid, row, thread))
            continue;
        struct run_walk walk = walk_runs(grid, thread, from, to);
        for (const struct run *run; (run = next_run(&walk));) {
            enum time_use use = time_use_of(judge, thread, run);
            int rank = 4 * run_search_matches(&grid->search, grid->viewer, &run->activity) +
                       2 * is_in_stall(stall, thread, run) + (use != USE_IDLE);
            double score = rank + overlap(run, from, to) / (to - from);
            if (score > most) {
                most = score;
                best = (struct thread_run){thread, run, use};
            }
        }
    }
    return best;
}
