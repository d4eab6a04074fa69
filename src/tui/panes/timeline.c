/* How each thread used its time: moving in it, picking a range, and going to stalls and matches. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/stalls.h"
#include "tui/model/browse.h"
#include "tui/model/commands.h"
#include "tui/model/search.h"
#include "tui/panes/panes.h"
#include "tui/panes/timeline_detail.h"
#include "tui/panes/timeline_picture.h"
#include "tui/panes/widgets.h"

/* It keeps times and not columns, so that the cursor stays put as the axis changes. */
struct timeline {
    struct list list;       /* of threads and processes; its cursor follows the tree's */
    struct lazy_tree *tree; /* the viewer's; in a diff, whose threads have no times, its own */
    struct time_grid grid;
    double time;   /* of the cursor */
    double anchor; /* where the range being picked began */
    bool picking;
    bool narrowed; /* a range was picked since a finding led here */
    size_t stall;  /* the index of the one that was gone to last, plus 1; or 0 */
};

static bool has_times(const struct viewer *viewer)
{
    return viewer->shown->view.profile->traits & HAS_TIMES;
}

/* Brings the grid and the list up to date. Returns false if there is nothing to show. */
static bool prepare(struct viewer *viewer, struct timeline *timeline)
{
    struct shown_view *shown = viewer->shown;
    if (!has_times(viewer))
        return false;
    if (!timeline->tree)
        timeline->tree = shown->diff ? lazy_tree_new(shown->view.profile, NULL, shown->ranks, false)
                                     : shown_view_tree(shown, false);
    const struct lazy_tree *tree = timeline->tree;
    if (!tree->cursor)
        return false;
    time_grid_update(&timeline->grid, viewer, tree, timeline_time_area(viewer, tree).width);
    timeline->list.cursor = (int)tree->threads[tree->nodes[tree->cursor].thread].row;
    list_lay_out(&timeline->list, timeline_rows_area(&timeline->grid), (int)tree->row_count);
    return true;
}

/* Does nothing for -1. */
static void select_row(struct timeline *timeline, int row)
{
    struct lazy_tree *tree = timeline->tree;
    if (row >= 0 && tree->nodes[tree->cursor].thread != tree->rows[row])
        browse_select(tree, tree->rows[row]);
}

static int cursor_column(const struct timeline *timeline)
{
    return axis_column(&timeline->grid.axis, timeline->time);
}

static void select_column(struct timeline *timeline, int column)
{
    const struct time_axis *axis = &timeline->grid.axis;
    timeline->time = axis_time(axis, clamp(column, 0, axis->width - 1) + 0.5);
}

/* The range being picked, or the cursor's column alone. */
static struct columns picked(const struct timeline *timeline)
{
    int column = cursor_column(timeline);
    int other = timeline->picking ? axis_column(&timeline->grid.axis, timeline->anchor) : column;
    return other < column ? (struct columns){other, column} : (struct columns){column, other};
}

static void show_range(struct viewer *viewer, struct timeline *timeline, double from, double to)
{
    struct view_options options = viewer->shown->options;
    options.from = from / 1e6;
    options.to = to / 1e6;
    timeline->time = from;
    timeline->picking = false;
    timeline->narrowed = true;
    if (viewer_set_options(viewer, &options))
        viewer_say(viewer, "All panes now show this range; u here brings back the whole time.");
}

static void begin_or_end_range(struct viewer *viewer, struct timeline *timeline)
{
    const struct time_axis *axis = &timeline->grid.axis;
    if (timeline->picking) {
        show_range(viewer, timeline, axis_time(axis, picked(timeline).first),
                   axis_time(axis, picked(timeline).last + 1));
    } else {
        timeline->picking = true;
        timeline->anchor = timeline->time;
    }
}

static void go_back(struct viewer *viewer, struct timeline *timeline)
{
    struct view_options options = viewer->shown->options;
    bool has_range = options.from > 0 || options.to > 0;
    if (timeline->picking) {
        timeline->picking = false;
    } else if (has_range && (timeline->narrowed || !viewer->at_evidence)) {
        options.from = options.to = 0;
        viewer_set_options(viewer, &options);
    } else {
        viewer_leave_evidence(viewer);
    }
}

static struct columns stall_columns(const struct timeline *timeline, const struct stall *stall)
{
    return axis_columns(&timeline->grid.axis, (double)stall->start, (double)stall->end);
}

static bool cursor_is_during(const struct timeline *timeline, const struct stall *stall)
{
    struct columns columns = stall_columns(timeline, stall);
    return columns.first <= cursor_column(timeline) && cursor_column(timeline) <= columns.last;
}

/* A stall at the cursor's time, and unless `any_row` in its row; or NULL. Several may share a
 * column, so the one that was gone to comes first. */
static const struct stall *stall_at_cursor(struct viewer *viewer, const struct timeline *timeline,
                                           bool any_row)
{
    const struct stall_list *list = diagnosis_stalls(&viewer->diagnosis);
    const struct stall *best = NULL;
    int highest = any_row ? -1 : 1;
    for (size_t i = 0; i < list->count; i++) {
        const struct stall *stall = &list->stalls[i];
        if (!cursor_is_during(timeline, stall))
            continue;
        int rank = 2 * time_grid_has_stall(&timeline->grid, timeline->list.cursor, stall) +
                   (i + 1 == timeline->stall);
        if (rank > highest) {
            highest = rank;
            best = stall;
        }
    }
    return best;
}

/* The cursor goes beside the stall's mark if there is room, so as not to hide it. */
static void select_stall(struct viewer *viewer, struct timeline *timeline, size_t index)
{
    const struct stall *stall = &diagnosis_stalls(&viewer->diagnosis)->stalls[index];
    struct columns columns = stall_columns(timeline, stall);
    select_column(timeline, clamp(columns.first + 1, 0, columns.last));
    timeline->time = fmin(fmax(timeline->time, (double)stall->start), (double)stall->end - 1);
    select_row(timeline, time_grid_row_of(&timeline->grid, stall->stalled.thread));
    timeline->stall = index + 1;
}

static void tell_stall(struct viewer *viewer, const struct stall_list *list, size_t index)
{
    char *text = stall_text(viewer->profile, &list->stalls[index]);
    struct buffer line = {0};
    for (char *rest = text; rest;)
        buffer_printf(&line, "%s%s", line.length ? "; " : "", strsep(&rest, "\n"));
    viewer_say(viewer, "%zu of %zu: %s", index + 1, list->count, buffer_text(&line));
    buffer_free(&line);
    free(text);
}

/* Wraps around at the ends. */
static void step_to_stall(struct viewer *viewer, struct timeline *timeline, int direction)
{
    const struct stall_list *list = diagnosis_stalls(&viewer->diagnosis);
    if (!list->count) {
        struct error error;
        if (stalls_check_profile(viewer->profile, &error))
            viewer_say(viewer, "No thread in this view stalled for %g s or more.", DEFAULT_STALL);
        else
            viewer_complain(viewer, &error);
        return;
    }
    size_t index = timeline->stall - 1;
    if (index < list->count && cursor_is_during(timeline, &list->stalls[index])) {
        index += direction > 0;
    } else {
        for (index = 0; index < list->count; index++)
            if (stall_columns(timeline, &list->stalls[index]).first >= cursor_column(timeline))
                break;
    }
    index = (index + list->count - (direction < 0)) % list->count;
    select_stall(viewer, timeline, index);
    tell_stall(viewer, list, index);
}

static void show_stall_only(struct viewer *viewer, struct timeline *timeline)
{
    const struct stall *stall = stall_at_cursor(viewer, timeline, true);
    if (stall)
        show_range(viewer, timeline, (double)stall->start, (double)stall->end);
    else
        viewer_say(viewer, "There is no stall at this time; } goes to the next one.");
}

static struct thread_run run_at_cursor(struct viewer *viewer, struct timeline *timeline)
{
    return time_grid_run(&timeline->grid, timeline->list.cursor, picked(timeline),
                         stall_at_cursor(viewer, timeline, false));
}

/* Stays at the same time, to show what the holder did then. */
static void go_to_holder(struct viewer *viewer, struct timeline *timeline)
{
    struct thread_run at = run_at_cursor(viewer, timeline);
    if (!at.run || !at.run->activity.wait.kind) {
        viewer_say(viewer, "No wait was recorded here.");
        return;
    }
    const struct time_axis *axis = &timeline->grid.axis;
    struct share share = {at.thread, at.run, at.run->weight};
    struct cause_list causes =
        causes_find(diagnosis_judge(&viewer->diagnosis),
                    &(struct share_list){.items = &share, .count = 1, .weight = share.weight},
                    llround(axis_time(axis, picked(timeline).first)),
                    llround(axis_time(axis, picked(timeline).last + 1)));
    const struct doing *holder = holders_first_cause(viewer, &causes);
    if (holder && viewer_single_out(viewer, viewer->profile, holder->thread) &&
        prepare(viewer, timeline))
        select_row(timeline, time_grid_row_of(&timeline->grid, holder->thread));
    free(causes.items);
}

static void act(struct viewer *viewer, void *state, enum action action)
{
    static const int distances[ACTION_COUNT] = {
        [ACTION_LEFT] = -1, [ACTION_RIGHT] = 1, [ACTION_LEAP_LEFT] = -10, [ACTION_LEAP_RIGHT] = 10};
    struct timeline *timeline = state;
    if (!prepare(viewer, timeline))
        return;
    const struct lazy_tree *tree = timeline->tree;
    if (distances[action]) {
        select_column(timeline, cursor_column(timeline) + distances[action]);
    } else if (action == ACTION_ENTER) {
        begin_or_end_range(viewer, timeline);
    } else if (action == ACTION_BACK) {
        go_back(viewer, timeline);
    } else if (action == ACTION_NEXT_STALL || action == ACTION_PREVIOUS_STALL) {
        step_to_stall(viewer, timeline, action == ACTION_NEXT_STALL ? +1 : -1);
    } else if (action == ACTION_ONLY_STALL) {
        show_stall_only(viewer, timeline);
    } else if (action == ACTION_HOLDER) {
        go_to_holder(viewer, timeline);
    } else if (action == ACTION_HOT_PATH) {
        viewer_show_thread(viewer, tree->profile,
                           tree->threads[tree->rows[timeline->list.cursor]].now);
    } else {
        list_move(&timeline->list, action);
        select_row(timeline, timeline->list.cursor);
    }
}

static void mouse(struct viewer *viewer, void *state, struct input input)
{
    struct timeline *timeline = state;
    if (!prepare(viewer, timeline))
        return;
    struct area area = timeline_time_area(viewer, timeline->tree);
    if (input.key == INPUT_PRESS) {
        select_row(timeline, list_row_at(&timeline->list, input));
        timeline->picking = area_holds(area, input.row, input.column);
    }
    if (!timeline->picking)
        return;
    select_column(timeline, input.column - area.left);
    if (input.key == INPUT_PRESS)
        timeline->anchor = timeline->time;
    else if (input.key == INPUT_RELEASE && picked(timeline).first == picked(timeline).last)
        timeline->picking = false;
    else if (input.key == INPUT_RELEASE)
        begin_or_end_range(viewer, timeline);
}

/* A match begins where a thread enters the function; a thread's name matches in `name_column`. */
static bool match_begins(const struct timeline *timeline, int row, int column, int name_column)
{
    const struct time_grid *grid = &timeline->grid;
    const struct lazy_node *node = &grid->tree->nodes[grid->tree->rows[row]];
    if (node->depth && time_grid_found(grid, row, column) &&
        (!column || !time_grid_found(grid, row, column - 1)))
        return true;
    return column == name_column &&
           search_matches_text(grid->viewer, profile_text(grid->tree->profile, node->name));
}

/* Goes through the rows of a column, and then on in time. */
static bool find(struct viewer *viewer, void *state, int direction)
{
    struct timeline *timeline = state;
    if (!prepare(viewer, timeline))
        return false;
    int64_t rows = timeline->list.count, count = rows * timeline->grid.axis.width;
    int64_t at = cursor_column(timeline) * rows + timeline->list.cursor;
    int name_column = timeline->grid.found ? 0 : cursor_column(timeline);
    for (int64_t steps = 0; steps < count; steps++) {
        at = (at + count + direction) % count;
        if (match_begins(timeline, (int)(at % rows), (int)(at / rows), name_column)) {
            select_row(timeline, (int)(at % rows));
            select_column(timeline, (int)(at / rows));
            return true;
        }
    }
    return false;
}

static void show_finding(struct viewer *viewer, void *state, const struct finding *finding)
{
    struct timeline *timeline = state;
    if (!prepare(viewer, timeline))
        return;
    timeline->picking = timeline->narrowed = false;
    timeline->time = (double)finding->start;
    select_row(timeline, time_grid_row_of(&timeline->grid, finding->doing.thread));
    const struct stall_list *list = diagnosis_stalls(&viewer->diagnosis);
    for (size_t i = 0; i < list->count; i++)
        if (list->stalls[i].start == finding->start &&
            list->stalls[i].stalled.thread == finding->doing.thread)
            select_stall(viewer, timeline, i);
}

static void describe(struct viewer *viewer, void *state, struct detail *detail)
{
    struct timeline *timeline = state;
    if (!prepare(viewer, timeline))
        return;
    struct thread_run at = run_at_cursor(viewer, timeline);
    describe_moment(detail, &timeline->grid, timeline->list.cursor, picked(timeline), &at,
                    stall_at_cursor(viewer, timeline, false));
    if (timeline->picking)
        buffer_append_text(&detail->name, "Move to the other end of the range, then press Enter.");
    else if (at.run)
        describe_run(detail, &timeline->grid, &at);
}

static void draw(struct viewer *viewer, void *state, struct canvas *canvas)
{
    struct timeline *timeline = state;
    if (prepare(viewer, timeline))
        timeline_draw(canvas, &timeline->grid, &timeline->list, picked(timeline));
    else
        canvas_wrap(canvas, viewer->layout.body, STYLE_NOTICE,
                    has_times(viewer) ? " Only the base has samples in this view."
                                      : " This profile has no times, so it has no timeline.");
}

static void forget(struct viewer *viewer, void *state)
{
    struct timeline *timeline = state;
    time_grid_close(&timeline->grid);
    if (viewer->shown->diff)
        lazy_tree_free(timeline->tree);
    timeline->tree = NULL;
}

const struct pane timeline_pane = {
    .title = "Timeline",
    .state_size = sizeof(struct timeline),
    .act = act,
    .mouse = mouse,
    .find = find,
    .show_finding = show_finding,
    .describe = describe,
    .draw = draw,
    .forget = forget,
};
