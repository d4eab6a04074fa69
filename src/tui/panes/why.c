/* The findings of --why, from which Enter goes to the evidence. */
#include <stdlib.h>
#include <string.h>

#include "profile/view/names.h"
#include "profile/view/runs.h"
#include "report/why.h"
#include "tui/model/commands.h"
#include "tui/model/list.h"
#include "tui/model/search.h"
#include "tui/model/why_lines.h"
#include "tui/panes/panes.h"
#include "tui/panes/widgets.h"

/* Finds a finding again among those of other filters, or of a later snapshot. */
struct finding_key {
    enum finding_kind kind;
    const char *thread, *function; /* kept by the viewer; NULL for no finding */
};

struct why {
    const struct findings *findings; /* NULL until needed, or if there is an `error` */
    struct error error;
    struct why_lines lines;
    int cursor; /* a finding */
    int top;    /* the first line on the screen */
    struct finding_key saved;
};

static struct finding_key key_of(struct viewer *viewer, const struct finding *finding)
{
    const struct profile *profile = viewer->profile;
    const char *name = profile_text(profile, finding->doing.thread->name);
    char *pool = must_strndup(name, pool_name_length(name));
    struct finding_key key = {finding->kind, viewer_keep(viewer, pool),
                              viewer_keep(viewer, stack_name(profile, finding->doing.site))};
    free(pool);
    return key;
}

/* Of findings that are alike, it takes the one nearest to the old place. */
static void restore_cursor(struct viewer *viewer, struct why *why)
{
    int best = -1;
    for (int i = 0; why->saved.thread && i < (int)why->findings->count; i++) {
        struct finding_key key = key_of(viewer, &why->findings->items[i]);
        if (key.kind == why->saved.kind && key.thread == why->saved.thread &&
            key.function == why->saved.function &&
            (best < 0 || abs(i - why->cursor) < abs(best - why->cursor)))
            best = i;
    }
    why->cursor = best < 0 ? 0 : best;
}

/* Brings the lines up to date. Returns the selected finding, or NULL if there is none. */
static const struct finding *prepare(struct viewer *viewer, struct why *why)
{
    if (!why->findings) {
        why->findings = diagnosis_findings(&viewer->diagnosis, &why->error);
        if (!why->findings)
            return NULL;
        restore_cursor(viewer, why);
    }
    return why->findings->count ? &why->findings->items[why->cursor] : NULL;
}

static enum pane_id pane_of_evidence(const struct viewer *viewer, const struct finding *finding)
{
    if (finding->kind == FINDING_DEADLOCK)
        return PANE_LOCKS;
    bool is_moment = finding->kind == FINDING_STALL || finding->kind == FINDING_STOPPED;
    return is_moment && viewer->profile->traits & HAS_TIMES ? PANE_TIMELINE : PANE_TREE;
}

static void go_to_evidence(struct viewer *viewer, const struct finding *finding)
{
    enum pane_id pane = pane_of_evidence(viewer, finding);
    if (pane != PANE_TREE) {
        viewer_show_pane(viewer, pane);
        viewer->panes[pane]->show_finding(viewer, viewer->states[pane], finding);
    } else if (!viewer_show_doing(viewer, &finding->doing)) {
        return;
    }
    viewer->at_evidence = true;
}

/* The holder, or for a stall without one the likeliest cause; NULL after saying that there is none.
 */
static const struct doing *cause_of(struct viewer *viewer, const struct finding *finding)
{
    const struct stall *stall = finding->kind == FINDING_STALL ? finding->stall : NULL;
    const struct cause_list *causes = stall ? &stall->causes : &finding->causes;
    if (stall && !causes->count && stall->meanwhile_count)
        return &stall->meanwhile[0];
    return holders_first_cause(viewer, causes);
}

static void go_to_cause(struct viewer *viewer, const struct finding *finding)
{
    if (finding->kind == FINDING_DEADLOCK) {
        const struct deadlock *deadlock = finding->deadlock;
        viewer_show_thread(viewer, viewer->profile, deadlock->links[1 % deadlock->count].thread);
    } else {
        const struct doing *cause = cause_of(viewer, finding);
        if (cause)
            viewer_show_doing(viewer, cause);
    }
    viewer->at_evidence = viewer->tab != PANE_WHY;
}

/* Shows all of the selected finding if it fits, and else keeps within it. */
static void scroll(struct why *why, int height)
{
    struct line_span span = why_lines_of(&why->lines, why->cursor);
    int low = span.end - height, high = span.first;
    why->top = low <= high ? clamp(why->top, low, high) : clamp(why->top, high, low);
    why->top = clamp(why->top, 0, (int)why->lines.count - height);
}

/* Scrolls within a finding that is taller than the screen, and on to the closing lines. */
static void move(const struct viewer *viewer, struct why *why, enum action action)
{
    int height = viewer->layout.body.height, distance = list_distance(action, height);
    scroll(why, height); /* keys in a burst have no redraw between them */
    struct line_span span = why_lines_of(&why->lines, why->cursor);
    bool has_more = distance > 0 ? span.end > why->top + height : span.first < why->top;
    if (abs(distance) > 1 || has_more)
        why->top = clamp(why->top + distance, 0, (int)why->lines.count);
    int last = (int)why->findings->count - 1;
    if (abs(distance) > 1 && why->lines.count)
        why->cursor =
            why->lines.items[clamp(span.first + distance, 0, (int)why->lines.count - 1)].finding;
    else if (!has_more)
        why->cursor += distance;
    why->cursor = clamp(why->cursor, 0, last);
}

static void act(struct viewer *viewer, void *state, enum action action)
{
    struct why *why = state;
    const struct finding *finding = prepare(viewer, why);
    if (finding && action == ACTION_ENTER)
        go_to_evidence(viewer, finding);
    else if (finding && action == ACTION_HOLDER)
        go_to_cause(viewer, finding);
    else if (why->findings)
        move(viewer, why, action);
}

/* A click selects a finding; on the selected one, it goes to the evidence. */
static void mouse(struct viewer *viewer, void *state, struct input input)
{
    struct why *why = state;
    int line = why->top + input.row - viewer->layout.body.top;
    if (input.key != INPUT_PRESS || !prepare(viewer, why) || line >= (int)why->lines.count ||
        !area_holds(viewer->layout.body, input.row, input.column) ||
        why->lines.items[line].kind == LINE_CLOSING)
        return;
    if (why->lines.items[line].finding == why->cursor)
        act(viewer, state, ACTION_ENTER);
    else
        why->cursor = why->lines.items[line].finding;
}

static bool find(struct viewer *viewer, void *state, int direction)
{
    struct why *why = state;
    int count = prepare(viewer, why) ? (int)why->findings->count : 0;
    bool found = false;
    for (int steps = 1; steps <= count && !found; steps++) {
        int index = (why->cursor + steps * direction + count) % count;
        char *text = finding_text(why->findings, &why->findings->items[index]);
        found = search_matches_text(viewer, text);
        if (found)
            why->cursor = index;
        free(text);
    }
    return found;
}

static void describe(struct viewer *viewer, void *state, struct detail *detail)
{
    const struct finding *finding = prepare(viewer, state);
    if (!finding)
        return;
    const struct profile *profile = viewer->profile;
    detail->thread = profile_text(profile, finding->doing.thread->name);
    describe_fact(detail, "Enter shows this in %s; u comes back",
                  viewer->panes[pane_of_evidence(viewer, finding)]->title);
    if (finding->doing.site)
        describe_frame(detail, profile, profile->stacks[finding->doing.site].frame);
}

static void draw_heading(const struct viewer *viewer, const struct why *why, struct pen pen)
{
    if (why->top + viewer->layout.body.height < (int)why->lines.count)
        pen_right(&pen, STYLE_NOTICE, " more below ");
    if (viewer->shown->diff)
        pen_text(&pen, STYLE_NOTICE, " Findings in the new profile alone; 1 shows what changed");
    else
        pen_text(&pen, STYLE_BOLD, why->findings->count ? " Findings, the costliest first" : "");
}

static void draw_line(const struct viewer *viewer, const struct why *why, struct pen pen, int index)
{
    const struct why_line *line = &why->lines.items[index];
    bool is_deadlock =
        line->kind == LINE_HEAD && why->findings->items[line->finding].kind == FINDING_DEADLOCK;
    enum style style = is_deadlock               ? STYLE_ERROR
                       : line->kind == LINE_HEAD ? STYLE_BOLD
                                                 : STYLE_PLAIN;
    struct pen start = pen;
    pen_take(&pen, 1);
    struct pen text = pen;
    pen_text(&pen, search_matches_text(viewer, line->text) ? STYLE_MATCH : style, line->text);
    if (line->kind != LINE_HEAD || line->finding != why->cursor)
        return;
    if (index == why_lines_of(&why->lines, why->cursor).first)
        draw_cursor(start, &text);
    else
        pen_paint(&text, STYLE_SELECTED);
}

static void draw(struct viewer *viewer, void *state, struct canvas *canvas)
{
    struct why *why = state;
    struct area body = viewer->layout.body;
    prepare(viewer, why);
    if (!why->findings) {
        char *text = must_format(" %s; %s", why->error.cause, why->error.cure);
        canvas_wrap(canvas, body, STYLE_NOTICE, text);
        free(text);
        return;
    }
    why_lines_update(&why->lines, why->findings, canvas, body.width - 2);
    scroll(why, body.height);
    draw_heading(viewer, why, canvas_pen(canvas, viewer->layout.heading, 0));
    for (int row = 0; row < body.height && why->top + row < (int)why->lines.count; row++)
        draw_line(viewer, why, canvas_pen(canvas, body, row), why->top + row);
}

static void forget(struct viewer *viewer, void *state)
{
    struct why *why = state;
    if (why->findings && why->findings->count && viewer->touched)
        why->saved = key_of(viewer, &why->findings->items[why->cursor]);
    why_lines_free(&why->lines);
    why->findings = NULL;
}

const struct pane why_pane = {
    .title = "Why",
    .state_size = sizeof(struct why),
    .act = act,
    .mouse = mouse,
    .find = find,
    .describe = describe,
    .draw = draw,
    .forget = forget,
};
