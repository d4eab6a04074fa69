/* Deadlocks and waits by object, with the peers and waiters of the selected one below them. */
#include <stdlib.h>
#include <string.h>

#include "tui/model/commands.h"
#include "tui/model/list.h"
#include "tui/model/lock_lines.h"
#include "tui/model/search.h"
#include "tui/panes/panes.h"
#include "tui/panes/widgets.h"

enum part {
    ENTRIES,
    EXPLANATION,
    PART_COUNT,
};

struct locks {
    struct wait_table table;
    bool open, short_names;
    struct error error; /* why it is not open */
    struct lock_lines lines[PART_COUNT];
    struct list lists[PART_COUNT];
    int focus;               /* a part */
    int explained;           /* which entry, plus 1 */
    const char *saved_name;  /* between shown views: the selected group's name_of() */
    enum time_use saved_use; /* its use, */
    process_index
        saved_process; /* and the process of its first waiter, as each may have such a lock */
};

enum {
    FIGURE_WIDTH = 9
};

static int count_of(const struct locks *locks, enum part part)
{
    return (int)locks->lines[part].count;
}

static const struct lock_line *selected(const struct locks *locks, enum part part)
{
    return &locks->lines[part].items[locks->lists[part].cursor];
}

/* The explanation has a rule above its area. With no room for both, the part in focus gets it. */
static struct area area_of(const struct viewer *viewer, const struct locks *locks, enum part part)
{
    struct area area = viewer->layout.body;
    if (area.height < 6) {
        area.height = (int)part == locks->focus ? area.height : 0;
        return area;
    }
    int upper = clamp(count_of(locks, ENTRIES), 1, area.height / 3);
    area.top += part == ENTRIES ? 0 : upper + 1;
    area.height = part == ENTRIES ? upper : area.height - upper - 1;
    return area;
}

/* Its object, or else its call site. */
static const char *name_of(const struct wait_table *table, const struct wait_group *group)
{
    bool by_object = *group->name && group->objects == 1;
    return by_object ? group->name
                     : profile_text(table->source, table->source->frames[group->site].name);
}

static void forget(struct viewer *viewer, void *state)
{
    struct locks *locks = state;
    if (!locks->open)
        return;
    size_t index = (size_t)locks->lists[ENTRIES].cursor - locks->table.deadlocks.count;
    if (index < locks->table.count) {
        const struct wait_group *group = &locks->table.groups[index];
        locks->saved_name = viewer_keep(viewer, name_of(&locks->table, group));
        locks->saved_use = group->use;
        locks->saved_process = group->waiters.items[0].thread->process;
    }
    for (size_t i = 0; i < PART_COUNT; i++)
        lock_lines_free(&locks->lines[i]);
    waits_close(&locks->table);
    locks->open = false;
    locks->explained = 0;
}

static void open_table(struct viewer *viewer, struct locks *locks)
{
    locks->short_names = viewer->shown->options.short_names;
    locks->open =
        waits_open(&locks->table, viewer->profile, &viewer->shown->options, &locks->error);
    if (!locks->open)
        return;
    lock_lines_list(&locks->lines[ENTRIES], &locks->table);
    bool found_same = false;
    for (size_t i = 0; viewer->touched && locks->saved_name && i < locks->table.count; i++) {
        const struct wait_group *lock = &locks->table.groups[i];
        bool is_same = lock->waiters.items[0].thread->process == locks->saved_process;
        if (strcmp(name_of(&locks->table, lock), locks->saved_name) != 0 ||
            lock->use != locks->saved_use || (found_same && !is_same))
            continue;
        locks->lists[ENTRIES].cursor = (int)(locks->table.deadlocks.count + i);
        found_same = is_same;
    }
    locks->saved_name = NULL;
}

/* Brings the lines up to date. Returns false if there are none. */
static bool prepare(struct viewer *viewer, struct locks *locks)
{
    if (locks->short_names != viewer->shown->options.short_names)
        forget(viewer, locks);
    if (!locks->open)
        open_table(viewer, locks);
    if (!count_of(locks, ENTRIES))
        return false;
    list_lay_out(&locks->lists[ENTRIES], area_of(viewer, locks, ENTRIES), count_of(locks, ENTRIES));
    int entry = locks->lists[ENTRIES].cursor;
    if (locks->explained != entry + 1)
        lock_lines_explain(&locks->lines[EXPLANATION], &locks->table, (size_t)entry);
    locks->explained = entry + 1;
    if (locks->focus == ENTRIES)
        locks->lists[EXPLANATION] = (struct list){0};
    list_lay_out(&locks->lists[EXPLANATION], area_of(viewer, locks, EXPLANATION),
                 count_of(locks, EXPLANATION));
    return true;
}

/* On a line that names no waiter, it takes the entry's longest waiter. */
static void go_to_holder(struct viewer *viewer, const struct locks *locks)
{
    const struct lock_line *line = selected(locks, locks->focus);
    if (!line->object)
        line = selected(locks, ENTRIES);
    bool in_deadlock = locks->lists[ENTRIES].cursor < (int)locks->table.deadlocks.count;
    holders_jump(viewer, &(struct wait_choice){.view = in_deadlock ? &locks->table.unfiltered
                                                                   : &locks->table.filtered,
                                               .waiter = line->thread,
                                               .object = line->object,
                                               .kind = line->kind});
}

static void act(struct viewer *viewer, void *state, enum action action)
{
    struct locks *locks = state;
    if (!prepare(viewer, locks))
        return;
    enum part focus = locks->focus;
    const struct lock_line *line = selected(locks, focus);
    if (action == ACTION_HOLDER)
        go_to_holder(viewer, locks);
    else if (action == ACTION_ENTER && focus == ENTRIES)
        locks->focus = EXPLANATION;
    else if (action == ACTION_ENTER && line->thread)
        viewer_show_thread(viewer, line->profile, line->thread);
    else if (action == ACTION_BACK && focus == ENTRIES)
        viewer_leave_evidence(viewer);
    else if (action == ACTION_BACK || (action == ACTION_UP && !locks->lists[focus].cursor))
        locks->focus = ENTRIES;
    else
        list_move(&locks->lists[focus], action);
}

static void mouse(struct viewer *viewer, void *state, struct input input)
{
    struct locks *locks = state;
    if (input.key == INPUT_PRESS && prepare(viewer, locks) &&
        lists_click(locks->lists, PART_COUNT, &locks->focus, input))
        act(viewer, state, ACTION_ENTER);
}

static bool find(struct viewer *viewer, void *state, int direction)
{
    struct locks *locks = state;
    int count = prepare(viewer, locks) ? count_of(locks, locks->focus) : 0;
    for (int steps = 1; steps <= count; steps++) {
        int row = list_wrap(&locks->lists[locks->focus], steps * direction);
        if (search_matches_text(viewer, locks->lines[locks->focus].items[row].text)) {
            locks->lists[locks->focus].cursor = row;
            return true;
        }
    }
    return false;
}

/* The table's deadlocks are in a copy of the profile, whose threads have the same numbers. */
static void show_finding(struct viewer *viewer, void *state, const struct finding *finding)
{
    struct locks *locks = state;
    if (!prepare(viewer, locks))
        return;
    locks->focus = ENTRIES;
    for (size_t i = 0; i < locks->table.deadlocks.count; i++)
        if (locks->table.deadlocks.deadlocks[i].links[0].thread->number ==
            finding->deadlock->links[0].thread->number)
            locks->lists[ENTRIES].cursor = (int)i;
}

static void describe(struct viewer *viewer, void *state, struct detail *detail)
{
    struct locks *locks = state;
    if (!prepare(viewer, locks))
        return;
    const struct lock_line *line = selected(locks, locks->focus);
    if (line->frame)
        describe_frame(detail, line->profile, line->frame);
    else
        buffer_append_text(&detail->name, line->text);
    if (line->thread && locks->focus == EXPLANATION) {
        detail->thread = profile_text(line->profile, line->thread->name);
        describe_fact(detail, "Enter shows this thread in the tree");
    }
}

static void draw_part(struct viewer *viewer, const struct locks *locks, struct canvas *canvas,
                      enum part part)
{
    const struct list *list = &locks->lists[part];
    for (int at = list->top; list_shows(list, at); at++) {
        const struct lock_line *line = &locks->lines[part].items[at];
        struct pen start = canvas_pen(canvas, list->area, at - list->top), pen = start;
        pen_take(&pen, 1);
        if (line->indent || *line->figure.text) {
            struct pen figure = pen_take(&pen, list->area.width >= 30 ? FIGURE_WIDTH : 0);
            pen_right(&figure, STYLE_PLAIN, line->figure.text);
            pen_take(&pen, line->indent ? 2 * (line->indent - line->forks) : 2);
        }
        pen_text(&pen, STYLE_DIM, line->forks ? "├─" : "");
        struct pen name = pen;
        bool chosen = at == list->cursor;
        enum style style = chosen && part == ENTRIES ? STYLE_KEY : line->style;
        pen_text(&pen, search_matches_text(viewer, line->text) ? STYLE_MATCH : style, line->text);
        if (chosen && (int)part == locks->focus)
            draw_cursor(start, &name);
    }
}

static void draw(struct viewer *viewer, void *state, struct canvas *canvas)
{
    struct locks *locks = state;
    struct area body = viewer->layout.body;
    if (!prepare(viewer, locks)) {
        char *text = locks->open ? must_strdup(" No thread in this view was seen waiting.")
                                 : must_format(" %s; %s", locks->error.cause, locks->error.cure);
        canvas_wrap(canvas, body, STYLE_NOTICE, text);
        free(text);
        return;
    }
    struct pen pen = canvas_pen(canvas, viewer->layout.heading, 0);
    pen_printf(&pen, STYLE_BOLD, " %*s  On", FIGURE_WIDTH,
               locks->table.unit == UNIT_MICROSECONDS ? "Waited" : "Samples");
    char *place =
        must_format("%d of %d ", locks->lists[ENTRIES].cursor + 1, count_of(locks, ENTRIES));
    pen_right(&pen, STYLE_DIM, place);
    free(place);
    pen = canvas_pen(canvas, body, locks->lists[EXPLANATION].area.top - body.top - 1);
    pen_repeat(&pen, STYLE_DIM, "─", body.width);
    draw_part(viewer, locks, canvas, ENTRIES);
    draw_part(viewer, locks, canvas, EXPLANATION);
}

const struct pane locks_pane = {
    .title = "Locks",
    .state_size = sizeof(struct locks),
    .act = act,
    .mouse = mouse,
    .find = find,
    .show_finding = show_finding,
    .describe = describe,
    .draw = draw,
    .forget = forget,
};
