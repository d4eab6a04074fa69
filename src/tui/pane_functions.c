/* The flat list of functions, with the callers and callees of the selected one below it. */
#include <stdlib.h>
#include <string.h>

#include "profile/view/weight.h"
#include "tui/functions.h"
#include "tui/list.h"
#include "tui/panes.h"
#include "tui/search.h"
#include "tui/widgets.h"

struct state {
    struct functions functions;
    bool arranged; /* sorted, and with the cursors where `chosen` says */
    enum flat_order order;
    struct list lists[LIST_COUNT];
    enum function_list focus;
    char *chosen[LIST_COUNT]; /* between scenes, the selected names */
    char **trail;             /* the functions from which the user came here */
    size_t trail_count, trail_capacity;
};

static int count_of(const struct state *state, enum function_list list)
{
    return (int)state->functions.tables[list].count;
}

/* NULL if the list is empty. */
static const struct flat_row *selected(const struct state *state, enum function_list list)
{
    const struct flat_table *table = &state->functions.tables[list];
    return table->count ? &table->rows[state->lists[list].cursor] : NULL;
}

/* Callers and callees have a title above their area. If there is no room for all three lists,
 * the one in focus gets it. */
static struct area area_of(const struct viewer *viewer, const struct state *state,
                           enum function_list list)
{
    struct area area = viewer->layout.body;
    int lower = area.height >= 8 ? area.height * 2 / 5 : state->focus == LIST_ALL ? 0 : area.height;
    if (list == LIST_ALL) {
        area.height -= lower;
        return area;
    }
    area.top += area.height - lower + 1;
    area.height = lower - 1;
    if (area.width >= 60) {
        area.width /= 2;
        area.left = list == LIST_CALLEES ? area.width : 0;
    } else if ((list == LIST_CALLEES) != (state->focus == LIST_CALLEES)) {
        area.width = 0;
    }
    return area;
}

static void select_name(struct viewer *viewer, struct state *state, enum function_list list,
                        const char *name)
{
    const struct flat_table *table = &state->functions.tables[list];
    for (size_t i = 0; name && i < table->count; i++)
        if (strcmp(profile_text(viewer->scene->profile, table->rows[i].name), name) == 0)
            state->lists[list].cursor = (int)i;
}

static void settle(struct viewer *viewer, struct state *state, enum function_list list)
{
    select_name(viewer, state, list, state->chosen[list]);
    free(state->chosen[list]);
    state->chosen[list] = NULL;
    list_settle(&state->lists[list], count_of(state, list),
                clamp(area_of(viewer, state, list).height, 1, INT32_MAX));
}

/* Brings the lists up to date. Returns false if no stack has a frame. */
static bool prepare(struct viewer *viewer, struct state *state)
{
    while (functions_build_some(&state->functions, viewer->scene))
        continue;
    if (!state->arranged)
        functions_sort(&state->functions, viewer->scene, state->order);
    state->arranged = true;
    if (!count_of(state, LIST_ALL))
        return false;
    settle(viewer, state, LIST_ALL);
    functions_find_neighbours(&state->functions, selected(state, LIST_ALL)->name);
    settle(viewer, state, LIST_CALLERS);
    settle(viewer, state, LIST_CALLEES);
    if (!count_of(state, state->focus))
        state->focus = LIST_ALL;
    return true;
}

static char *selected_name(struct viewer *viewer, struct state *state, enum function_list list)
{
    const struct flat_row *row = selected(state, list);
    return row ? must_strdup(profile_text(viewer->scene->profile, row->name)) : NULL;
}

static void follow(struct viewer *viewer, struct state *state)
{
    ARRAY_PUSH(state->trail, state->trail_count, state->trail_capacity,
               selected_name(viewer, state, LIST_ALL));
    state->chosen[LIST_ALL] = selected_name(viewer, state, state->focus);
    state->lists[LIST_CALLERS] = state->lists[LIST_CALLEES] = (struct list){0};
}

static void focus_on(struct state *state, enum function_list list)
{
    if (count_of(state, list) && state->focus != list) {
        state->focus = list;
        state->lists[list] = (struct list){0};
    }
}

static void act(struct viewer *viewer, void *pane_state, enum action action)
{
    struct state *state = pane_state;
    if (!prepare(viewer, state))
        return;
    enum function_list focus = state->focus;
    if (action == ACTION_LEFT || (action == ACTION_ENTER && focus == LIST_ALL)) {
        focus_on(state, LIST_CALLERS);
    } else if (action == ACTION_RIGHT) {
        focus_on(state, LIST_CALLEES);
    } else if (action == ACTION_ENTER) {
        follow(viewer, state);
    } else if (action == ACTION_BACK && state->trail_count) {
        state->chosen[LIST_ALL] = state->trail[--state->trail_count];
    } else if (action == ACTION_BACK || (action == ACTION_UP && state->lists[focus].cursor == 0)) {
        state->focus = LIST_ALL;
    } else if (action == ACTION_SORT) {
        state->order = (state->order + 1) % (FLAT_BY_NAME + 1);
        state->arranged = false;
        state->lists[LIST_ALL] = (struct list){0};
        state->focus = LIST_ALL;
    } else {
        list_move(&state->lists[focus], action, count_of(state, focus),
                  area_of(viewer, state, focus).height);
    }
}

static void mouse(struct viewer *viewer, void *pane_state, struct input input)
{
    struct state *state = pane_state;
    if (input.key != INPUT_PRESS || !prepare(viewer, state))
        return;
    for (enum function_list list = 0; list < LIST_COUNT; list++) {
        struct area area = area_of(viewer, state, list);
        int row = state->lists[list].top + input.row - area.top;
        if (!area_holds(area, input.row, input.column) || row >= count_of(state, list))
            continue;
        if (list != LIST_ALL && list == state->focus && row == state->lists[list].cursor) {
            follow(viewer, state);
        } else {
            state->focus = list;
            state->lists[list].cursor = row;
        }
        return;
    }
}

static bool find(struct viewer *viewer, void *pane_state, int direction)
{
    struct state *state = pane_state;
    int count = prepare(viewer, state) ? count_of(state, LIST_ALL) : 0;
    for (int steps = 1; steps <= count; steps++) {
        int row = list_round(&state->lists[LIST_ALL], steps * direction, count);
        if (search_matches(viewer, state->functions.tables[LIST_ALL].rows[row].name)) {
            state->lists[LIST_ALL].cursor = row;
            state->focus = LIST_ALL;
            return true;
        }
    }
    return false;
}

static void describe(struct viewer *viewer, void *pane_state, struct detail *detail)
{
    struct state *state = pane_state;
    const struct profile *profile = viewer->scene->profile;
    if (!prepare(viewer, state))
        return;
    const struct flat_row *row = selected(state, state->focus);
    if (viewer->scene->diff)
        describe_change(detail, functions_change(&state->functions, row->name)->total);
    else
        describe_fact(detail, "%s", weight_text(profile->unit, row->total).text);
    describe_frame(detail, profile, row->frame);
}

static void draw_function_figures(struct pen *pen, struct viewer *viewer, const struct state *state,
                                  const struct flat_row *row)
{
    double whole = state->functions.tables[LIST_ALL].weight;
    struct figures figures = {.total = weight_percent(row->total, whole),
                              .self = weight_percent(row->self, whole)};
    if (viewer->scene->diff) {
        const struct diff_row *change = functions_change(&state->functions, row->name);
        figures.change = state->order == FLAT_BY_TOTAL ? change->total : change->self;
    }
    draw_figures(pen, viewer, &figures, 100);
}

static void draw_list(struct viewer *viewer, const struct state *state, struct canvas *canvas,
                      enum function_list list)
{
    const struct flat_table *table = &state->functions.tables[list];
    struct area area = area_of(viewer, state, list);
    for (int line = 0, at = state->lists[list].top; line < area.height && at < (int)table->count;
         line++, at++) {
        const struct flat_row *row = &table->rows[at];
        struct pen start = canvas_pen(canvas, area, line), pen = start;
        if (list == LIST_ALL)
            draw_function_figures(&pen, viewer, state, row);
        else
            pen_printf(&pen, STYLE_PLAIN, " %5.1f%% ", weight_percent(row->total, table->weight));
        struct pen name = pen;
        bool chosen = at == state->lists[list].cursor;
        enum style style = chosen && list == LIST_ALL ? STYLE_KEY : STYLE_PLAIN;
        pen_text(&pen, search_matches(viewer, row->name) ? STYLE_MATCH : style,
                 scene_name(viewer->scene, row->name));
        if (chosen && list == state->focus)
            draw_cursor(start, &name);
    }
}

static void draw_neighbours(struct viewer *viewer, const struct state *state, struct canvas *canvas,
                            enum function_list list)
{
    struct area title = area_of(viewer, state, list);
    title.top--;
    title.height++;
    struct pen pen = canvas_pen(canvas, title, 0);
    pen_text(&pen, STYLE_DIM, "── ");
    pen_printf(&pen, STYLE_BOLD, "%d %s%s%s ", count_of(state, list),
               list == LIST_CALLERS ? "caller" : "callee",
               text_plural(state->functions.tables[list].count),
               viewer->scene->diff ? ", as they are now" : "");
    pen_repeat(&pen, STYLE_DIM, "─", pen_room(&pen));
    draw_list(viewer, state, canvas, list);
}

static void draw(struct viewer *viewer, void *pane_state, struct canvas *canvas)
{
    static const char *const orders[] = {
        [FLAT_BY_SELF] = "self", [FLAT_BY_TOTAL] = "total", [FLAT_BY_NAME] = "name"};
    struct state *state = pane_state;
    struct pen pen = canvas_pen(canvas, viewer->layout.heading, 0);
    draw_figure_titles(&pen, viewer);
    pen_text(&pen, STYLE_BOLD, "Function");
    pen_printf(&pen, STYLE_DIM, " in all shown threads, by %s%s",
               viewer->scene->diff && state->order != FLAT_BY_NAME ? "change in " : "",
               orders[state->order]);
    if (!prepare(viewer, state))
        return;
    draw_list(viewer, state, canvas, LIST_ALL);
    draw_neighbours(viewer, state, canvas, LIST_CALLERS);
    draw_neighbours(viewer, state, canvas, LIST_CALLEES);
}

static bool work_ahead(struct viewer *viewer, void *pane_state)
{
    struct state *state = pane_state;
    /* A diff's tree is made in one piece, during which keys would wait. */
    return !viewer->scene->diff && functions_build_some(&state->functions, viewer->scene);
}

static void forget(struct viewer *viewer, void *pane_state)
{
    struct state *state = pane_state;
    for (enum function_list list = 0; state->arranged && list < LIST_COUNT; list++)
        if (!state->chosen[list])
            state->chosen[list] = selected_name(viewer, state, list);
    functions_free(&state->functions);
    state->arranged = false;
}

static void release(void *pane_state)
{
    struct state *state = pane_state;
    for (size_t i = 0; i < LIST_COUNT; i++)
        free(state->chosen[i]);
    for (size_t i = 0; i < state->trail_count; i++)
        free(state->trail[i]);
    free(state->trail);
}

const struct pane functions_pane = {
    .title = "Functions",
    .state_size = sizeof(struct state),
    .act = act,
    .mouse = mouse,
    .find = find,
    .describe = describe,
    .draw = draw,
    .work_ahead = work_ahead,
    .forget = forget,
    .release = release,
};
