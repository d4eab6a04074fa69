/* Each thread's state over time, from which a range can be picked. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "profile/view/names.h"
#include "profile/view/runs.h"
#include "tui/model/browse.h"
#include "tui/model/list.h"
#include "tui/model/search.h"
#include "tui/panes/panes.h"
#include "tui/panes/widgets.h"

/* Where time is drawn. */
struct axis {
    struct area area;
    double from, to; /* microseconds */
};

struct timeline {
    struct list list;      /* of threads and processes; its cursor follows the tree's */
    struct lazy_tree *own; /* in a diff, whose threads have no times: the view's threads */
    struct axis axis;
    int column;
    int anchor; /* the column where the range being picked began, plus 1; or 0 */
};

static bool has_times(const struct viewer *viewer)
{
    return viewer->shown->view.profile->traits & HAS_TIMES;
}

static struct lazy_tree *threads_of(struct viewer *viewer, struct timeline *timeline)
{
    if (!viewer->shown->diff)
        return viewer_tree(viewer);
    if (!timeline->own)
        timeline->own =
            lazy_tree_new(viewer->shown->view.profile, NULL, viewer->shown->ranks, false);
    return timeline->own;
}

static double end_of(const struct profile *profile)
{
    int64_t end = profile->meta.duration;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (thread->run_count && thread_end(thread) > end)
            end = thread_end(thread);
    }
    return (double)end;
}

static struct axis axis_of(const struct viewer *viewer, bool has_processes)
{
    const struct view_options *options = &viewer->shown->options;
    struct axis axis = {viewer->layout.body, options->from * 1e6, end_of(viewer->profile)};
    axis.area.left =
        has_processes ? clamp(axis.area.width * 2 / 5, 0, 56) : clamp(axis.area.width / 4, 0, 32);
    axis.area.width -= axis.area.left;
    if (options->to > 0)
        axis.to = fmin(axis.to, options->to * 1e6);
    axis.to = fmax(axis.to, axis.from + 1);
    return axis;
}

/* When a column begins. */
static double time_at(const struct axis *axis, int column)
{
    return axis->from + (axis->to - axis->from) * column / axis->area.width;
}

/* Returns the threads, with the cursors in range; or NULL if there is nothing to show. */
static struct lazy_tree *prepare(struct viewer *viewer, struct timeline *timeline)
{
    struct lazy_tree *tree = threads_of(viewer, timeline);
    if (!has_times(viewer) || !tree->cursor)
        return NULL;
    timeline->axis = axis_of(viewer, tree->has_processes);
    int last = timeline->axis.area.width - 1;
    timeline->column = clamp(timeline->column, 0, last);
    timeline->anchor = clamp(timeline->anchor, 0, last + 1);
    timeline->list.cursor = (int)tree->threads[tree->nodes[tree->cursor].thread].row;
    list_lay_out(&timeline->list, viewer->layout.body, (int)tree->row_count);
    return tree;
}

static void select_row(struct lazy_tree *tree, int row)
{
    if (tree->nodes[tree->cursor].thread != tree->rows[row])
        browse_select(tree, tree->rows[row]);
}

/* The nodes of the threads that a row shows: one, or all of a process. */
struct row_threads {
    node_id first, end;
};

static struct row_threads threads_in(const struct lazy_tree *tree, int row)
{
    node_id id = tree->rows[row];
    const struct lazy_node *node = &tree->nodes[id];
    return node->depth
               ? (struct row_threads){id, id + 1}
               : (struct row_threads){node->first_child, node->first_child + node->child_count};
}

struct columns {
    int first, last;
};

/* The range being picked, or the cursor's column alone. */
static struct columns picked(const struct timeline *timeline)
{
    int column = timeline->column, other = timeline->anchor ? timeline->anchor - 1 : column;
    return other < column ? (struct columns){other, column} : (struct columns){column, other};
}

static void apply_range(struct viewer *viewer, struct timeline *timeline)
{
    struct view_options options = viewer->shown->options;
    options.from = time_at(&timeline->axis, picked(timeline).first) / 1e6;
    options.to = time_at(&timeline->axis, picked(timeline).last + 1) / 1e6;
    timeline->anchor = timeline->column = 0;
    if (viewer_set_options(viewer, &options))
        viewer_say(viewer, "All panes now show this range; u here brings back the whole time.");
}

static void go_back(struct viewer *viewer, struct timeline *timeline)
{
    struct view_options options = viewer->shown->options;
    if (!timeline->anchor && (options.from > 0 || options.to > 0)) {
        options.from = options.to = 0;
        viewer_set_options(viewer, &options);
    }
    timeline->anchor = 0;
}

static void act(struct viewer *viewer, void *state, enum action action)
{
    struct timeline *timeline = state;
    struct lazy_tree *tree = prepare(viewer, timeline);
    if (!tree)
        return;
    if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        timeline->column += action == ACTION_LEFT ? -1 : +1;
    } else if (action == ACTION_LEAP_LEFT || action == ACTION_LEAP_RIGHT) {
        timeline->column += action == ACTION_LEAP_LEFT ? -10 : +10;
    } else if (action == ACTION_ENTER && timeline->anchor) {
        apply_range(viewer, timeline);
    } else if (action == ACTION_ENTER) {
        timeline->anchor = timeline->column + 1;
    } else if (action == ACTION_BACK) {
        go_back(viewer, timeline);
    } else if (action == ACTION_HOT_PATH) {
        viewer_show_thread(viewer, tree->profile,
                           tree->threads[tree->rows[timeline->list.cursor]].now);
    } else {
        list_move(&timeline->list, action);
        select_row(tree, timeline->list.cursor);
    }
}

static void mouse(struct viewer *viewer, void *state, struct input input)
{
    struct timeline *timeline = state;
    struct lazy_tree *tree = prepare(viewer, timeline);
    struct area area = timeline->axis.area;
    if (!tree)
        return;
    int column = clamp(input.column - area.left, 0, area.width - 1);
    if (input.key == INPUT_PRESS) {
        int row = list_row_at(&timeline->list, input);
        if (row >= 0)
            select_row(tree, row);
        timeline->anchor = area_holds(area, input.row, input.column) ? column + 1 : 0;
    }
    if (!timeline->anchor)
        return;
    timeline->column = column;
    if (input.key == INPUT_RELEASE && timeline->anchor == column + 1)
        timeline->anchor = 0;
    else if (input.key == INPUT_RELEASE)
        apply_range(viewer, timeline);
}

static bool find(struct viewer *viewer, void *state, int direction)
{
    struct timeline *timeline = state;
    struct lazy_tree *tree = prepare(viewer, timeline);
    int count = tree ? timeline->list.count : 0;
    for (int steps = 1; steps <= count; steps++) {
        int row = list_wrap(&timeline->list, steps * direction);
        const char *name = profile_text(tree->profile, tree->nodes[tree->rows[row]].name);
        if (search_matches_text(viewer, name)) {
            select_row(tree, row);
            return true;
        }
    }
    return false;
}

/* How much of a run lies between two times. A run without a duration counts as 1 us. */
static double overlap(const struct run *run, double from, double to)
{
    double start = (double)run->start, end = start + fmax((double)run->duration, 1);
    return fmax(fmin(end, to) - fmax(start, from), 0);
}

static void describe_stack(struct detail *detail, const struct profile *profile, stack_id stack)
{
    enum {
        INNERMOST = 8
    };
    for (int i = 0; stack && i < INNERMOST; i++, stack = profile->stacks[stack].parent) {
        buffer_append_text(&detail->name, i ? " « " : "");
        short_name(&detail->name, stack_name(profile, stack));
    }
}

/* The longest run of a row between two times, or NULL. Any other state wins over sleep. */
static const struct run *longest_run(const struct lazy_tree *tree, int row, double from, double to)
{
    const struct run *longest = NULL;
    double most = 0;
    for (struct row_threads at = threads_in(tree, row); at.first < at.end; at.first++) {
        const struct thread *thread = tree->threads[at.first].now;
        for (const struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
            double share = overlap(run, from, to);
            if (share > 0 && run_state(tree->profile, run) != STATE_SLEEPING)
                share += to - from;
            if (share > most) {
                most = share;
                longest = run;
            }
        }
    }
    return longest;
}

static void describe(struct viewer *viewer, void *state, struct detail *detail)
{
    struct timeline *timeline = state;
    const struct lazy_tree *tree = prepare(viewer, timeline);
    if (!tree)
        return;
    string_id name = tree->nodes[tree->rows[timeline->list.cursor]].name;
    double from = time_at(&timeline->axis, picked(timeline).first);
    double to = time_at(&timeline->axis, picked(timeline).last + 1);
    const struct run *longest = longest_run(tree, timeline->list.cursor, from, to);
    detail->thread = profile_text(tree->profile, name);
    describe_fact(detail, "%.3f-%.3f s", from / 1e6, to / 1e6);
    describe_fact(detail, "%s", thread_label(tree->profile, name));
    describe_fact(detail, "%s",
                  longest ? thread_state_name(run_state(tree->profile, longest)) : "no sample");
    if (timeline->anchor)
        buffer_append_text(&detail->name, "Move to the other end of the range, then press Enter.");
    else if (longest)
        describe_stack(detail, tree->profile, longest->activity.stack);
}

/* Shows sleep only if there is no other state. Running is as tall as its share of the column. */
static void draw_column(struct pen *pen, const double *states)
{
    static const char *const heights[] = {"▂", "▄", "▆", "█"};
    enum thread_state shown = STATE_SLEEPING;
    double all = 0;
    for (enum thread_state state = 0; state < STATE_COUNT; state++) {
        all += states[state];
        if (state != STATE_SLEEPING &&
            states[state] > (shown == STATE_SLEEPING ? 0 : states[shown]))
            shown = state;
    }
    const char *symbol = all > 0 ? state_look(shown)->symbol : " ";
    if (shown == STATE_RUNNING)
        symbol = heights[clamp((int)(states[shown] / all * 4), 0, 3)];
    pen_repeat(pen, state_look(shown)->style, symbol, 1);
}

static void add_states(double (*columns)[STATE_COUNT], const struct axis *axis,
                       const struct profile *profile, const struct thread *thread)
{
    int width = axis->area.width;
    for (const struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
        double first = ((double)run->start - axis->from) / (axis->to - axis->from) * width;
        for (int column = (int)fmin(fmax(first, 0), width); column < width; column++) {
            double from = time_at(axis, column);
            if (from > (double)run_end(run))
                break;
            columns[column][run_state(profile, run)] +=
                overlap(run, from, time_at(axis, column + 1));
        }
    }
}

static void draw_states(struct pen pen, const struct axis *axis, const struct lazy_tree *tree,
                        int row)
{
    int width = axis->area.width;
    double(*columns)[STATE_COUNT] = must_calloc((size_t)width, sizeof *columns);
    for (struct row_threads at = threads_in(tree, row); at.first < at.end; at.first++)
        add_states(columns, axis, tree->profile, tree->threads[at.first].now);
    for (int column = 0; column < width; column++)
        draw_column(&pen, columns[column]);
    free(columns);
}

static void draw_scale(struct pen pen, const struct axis *axis, const char *title)
{
    enum {
        LEAST_GAP = 10
    };
    double span = axis->to - axis->from, least = span * LEAST_GAP / axis->area.width;
    double step = pow(10, floor(log10(least)));
    step *= least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
    pen_text(&pen, STYLE_BOLD, axis->area.left > 8 ? title : "");
    for (int tick = 0; tick <= axis->area.width / LEAST_GAP; tick++) {
        double time = (ceil(axis->from / step) + tick) * step;
        int column = axis->area.left + (int)((time - axis->from) / span * axis->area.width);
        pen_take(&pen, column - pen.column);
        char text[32];
        if (snprintf(text, sizeof text, "%g s", time / 1e6) < pen_room(&pen))
            pen_printf(&pen, STYLE_DIM, "▏%s", text);
    }
}

static void draw_time_cursor(struct pen pen, int column)
{
    pen_take(&pen, column);
    pen_repeat(&pen, STYLE_SELECTED, "│", 1);
}

static void draw(struct viewer *viewer, void *state, struct canvas *canvas)
{
    struct timeline *timeline = state;
    const struct lazy_tree *tree = prepare(viewer, timeline);
    struct area body = viewer->layout.body;
    if (!tree) {
        canvas_wrap(canvas, body, STYLE_NOTICE,
                    has_times(viewer) ? " Only the base has samples in this view."
                                      : " This profile has no times, so it has no timeline.");
        return;
    }
    struct axis axis = timeline->axis;
    draw_scale(canvas_pen(canvas, viewer->layout.heading, 0), &axis,
               tree->has_processes ? " Process" : " Thread");
    int line = 0;
    for (int row = timeline->list.top; list_shows(&timeline->list, row); line++, row++) {
        const struct lazy_node *node = &tree->nodes[tree->rows[row]];
        const char *name = thread_label(tree->profile, node->name);
        struct pen start = canvas_pen(canvas, body, line), pen = start;
        pen_take(&pen, 1);
        struct pen label = pen_take(&pen, axis.area.left - 2), selection = label;
        pen_take(&label, node->parent ? 2 : 0);
        draw_thread_name(&label, search_matches_text(viewer, name) ? STYLE_MATCH : STYLE_THREAD,
                         tree, tree->rows[row]);
        pen = canvas_pen(canvas, axis.area, line);
        draw_states(pen, &axis, tree, row);
        draw_time_cursor(pen, picked(timeline).first);
        draw_time_cursor(pen, picked(timeline).last);
        if (row == timeline->list.cursor)
            draw_cursor(start, &selection);
    }
    struct pen legend = canvas_pen(canvas, body, line + 1);
    draw_state_legend(&legend, tree->nodes[0].states);
}

static void forget(struct viewer *viewer, void *state)
{
    (void)viewer;
    struct timeline *timeline = state;
    lazy_tree_free(timeline->own);
    timeline->own = NULL;
}

const struct pane timeline_pane = {
    .title = "Timeline",
    .state_size = sizeof(struct timeline),
    .act = act,
    .mouse = mouse,
    .find = find,
    .describe = describe,
    .draw = draw,
    .forget = forget,
};
