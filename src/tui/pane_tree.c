/* The call tree, and the inverted one. */
#include <stdlib.h>

#include "profile/view/weight.h"
#include "tui/browse.h"
#include "tui/panes.h"
#include "tui/rows.h"
#include "tui/search.h"
#include "tui/widgets.h"

static void act(struct viewer *viewer, void *state, enum action action)
{
    rows_act(state, viewer_outline(viewer), action, viewer->layout.body.height);
}

static bool find(struct viewer *viewer, void *state, int direction)
{
    struct outline *outline = viewer_outline(viewer);
    rows_lay_out(state, outline, viewer->layout.body.height);
    bool found = search_outline(viewer, state, direction);
    rows_follow_jump(state, outline, viewer->layout.body.height);
    return found;
}

/* A click selects a row; on the selected one, it opens or closes. */
static void mouse(struct viewer *viewer, void *state, struct input input)
{
    struct rows *rows = state;
    struct outline *outline = viewer_outline(viewer);
    rows_lay_out(rows, outline, viewer->layout.body.height);
    int row = input.row - viewer->layout.body.top;
    if (input.key != INPUT_PRESS || row < 0 || row >= rows->count)
        return;
    if (row == rows->gap) {
        act(viewer, state, ACTION_PAGE_DOWN);
    } else if (row > rows->gap) {
        browse_show_thread(outline, rows->nodes[row]);
    } else if (rows->nodes[row] == outline->cursor) {
        act(viewer, state, ACTION_ENTER);
    } else {
        outline->cursor = rows->nodes[row];
        outline->cursor_row = row;
    }
}

/* Which levels of forks get room on the screen. Deeper trees slide sideways with the cursor. */
struct indentation {
    uint32_t first, last;
    uint32_t root; /* the level of the zoom */
};

static struct indentation choose_indentation(const struct rows *rows, const struct outline *outline,
                                             int room)
{
    uint32_t span = (uint32_t)clamp(room / 5, 1, 40), deepest = 0;
    for (int row = 0; row < rows->gap; row++)
        if (outline->nodes[rows->nodes[row]].level > deepest)
            deepest = outline->nodes[rows->nodes[row]].level;
    uint32_t root = outline->nodes[outline->zoom].level;
    uint32_t cursor = outline->nodes[outline->cursor].level;
    uint32_t last = deepest < cursor + span / 2 ? deepest : cursor + span / 2;
    uint32_t first = last > root + span ? last - span : root;
    return (struct indentation){.first = first, .last = first + span, .root = root};
}

/* Only a fork indents: a chain of sole callees stays in one column. */
static void draw_guides(struct pen *pen, const struct outline *outline, node_id id,
                        struct indentation indentation)
{
    uint32_t level = outline->nodes[id].level;
    if (indentation.first > indentation.root)
        pen_text(pen, STYLE_DIM, level < indentation.first ? "« " : "  ");
    else if (outline->nodes[outline->zoom].depth <= 1)
        pen_text(pen, STYLE_DIM, "  ");
    int levels =
        clamp((int)level - (int)indentation.first, 0, (int)(indentation.last - indentation.first));
    struct pen guides = pen_take(pen, 2 * levels);
    if (level > indentation.last)
        pen_right(&guides, STYLE_DIM, "» ");
    for (node_id head = outline->nodes[id].head; outline->nodes[head].level > indentation.first;
         head = outline->nodes[outline->nodes[head].parent].head) {
        if (outline->nodes[head].level + (level > indentation.last) > indentation.last)
            continue;
        bool more = outline_sibling(outline, head, +1) != 0;
        pen_right(&guides, STYLE_DIM, head == id ? (more ? "├─" : "└─") : (more ? "│ " : "  "));
    }
}

static void draw_marker(struct pen *pen, const struct outline_node *node)
{
    pen_text(pen, node->open ? STYLE_DIM : STYLE_BOLD,
             node->leaf   ? "  "
             : node->open ? "▾ "
                          : "▸ ");
}

static void draw_thread(struct pen *pen, struct viewer *viewer, node_id id)
{
    const struct outline *outline = viewer_outline(viewer);
    const struct outline_node *node = &outline->nodes[id];
    const struct outline_thread *thread = &outline->threads[id];
    draw_marker(pen, node);
    draw_thread_name(pen, search_matches(viewer, node->name) ? STYLE_MATCH : STYLE_THREAD,
                     thread_label(outline->profile, node->name), thread->now);
    /* The scale also counts what the filters leave out. */
    const struct diff_scale *scale =
        outline->diff ? &outline->diff->pools[thread->pool].scale : NULL;
    if (scale && (scale->base.weight <= 0 || scale->now.weight <= 0))
        pen_text(pen, STYLE_NOTICE, scale->now.weight > 0 ? "  new" : "  gone");
    else if (!outline->diff && !scene_has_states(viewer->scene) && thread->rank == 0 &&
             node->stack_count <= thread->now->members)
        pen_text(pen, STYLE_DIM, thread->now->members > 1 ? "  1 stack each" : "  1 stack");
    else if (!outline->diff && !scene_has_states(viewer->scene))
        pen_printf(pen, STYLE_DIM, "  %u stack%s", node->stack_count,
                   text_plural(node->stack_count));
}

static void draw_node_figures(struct pen *pen, struct viewer *viewer, node_id id)
{
    const struct outline *outline = viewer_outline(viewer);
    const struct outline_node *node = &outline->nodes[id];
    double whole = outline->nodes[node->thread].total;
    struct figures figures = {.total = weight_percent(node->total, whole),
                              .self = weight_percent(node->self, whole),
                              .states = node->states};
    if (outline->diff)
        figures.change = outline_change(outline, id);
    double full = outline->zoom ? weight_percent(outline->nodes[outline->zoom].total, whole) : 100;
    if (node->depth == 1 && !outline->diff)
        draw_thread_figures(pen, viewer, node->total, node->states);
    else
        draw_figures(pen, viewer, &figures, full);
}

static void draw_row(struct pen row, struct viewer *viewer, node_id id,
                     struct indentation indentation)
{
    const struct outline *outline = viewer_outline(viewer);
    const struct outline_node *node = &outline->nodes[id];
    struct pen pen = row;
    draw_node_figures(&pen, viewer, id);
    if (node->depth > 1)
        draw_guides(&pen, outline, id, indentation);
    struct pen name = pen;
    if (node->depth == 1) {
        draw_thread(&pen, viewer, id);
    } else {
        draw_marker(&pen, node);
        enum style style = node->self > 0 && !outline->inverted ? STYLE_BOLD : STYLE_PLAIN;
        pen_text(&pen, search_matches(viewer, node->name) ? STYLE_MATCH : style,
                 scene_name(viewer->scene, node->name));
    }
    if (id == outline->cursor)
        draw_cursor(row, &name);
}

static void draw_heading(struct pen *pen, struct viewer *viewer, node_id top)
{
    const struct outline *outline = viewer_outline(viewer);
    string_id thread = outline->nodes[outline->nodes[top].thread].name;
    if (outline->nodes[top].depth > 1) {
        pen_text(pen, STYLE_DIM, "in ");
        pen_text(pen, STYLE_THREAD, thread_label(outline->profile, thread));
    } else {
        pen_text(pen, STYLE_BOLD, outline->inverted ? "Function › callers" : "Thread › calls");
    }
    if (outline->zoom)
        pen_text(pen, STYLE_NOTICE, "  zoomed: u goes back");
    pen_take(pen, 1);
    if (outline->diff)
        pen_right(pen, STYLE_DIM, "~ is sampling noise");
    else if (scene_has_states(viewer->scene))
        draw_state_legend(pen, outline->nodes[0].states);
    else if (!outline->zoom)
        pen_right(pen, STYLE_DIM, "threads that move most come first");
}

static void draw(struct viewer *viewer, void *state, struct canvas *canvas)
{
    struct rows *rows = state;
    struct outline *outline = viewer_outline(viewer);
    rows_lay_out(rows, outline, viewer->layout.body.height);
    struct area heading = viewer->layout.heading;
    struct pen pen = canvas_pen(canvas, heading, 0);
    draw_figure_titles(&pen, viewer);
    int name_column = pen.column;
    draw_heading(&pen, viewer, rows->nodes[0]);
    struct indentation indentation = choose_indentation(rows, outline, heading.width - name_column);
    for (int row = 0; row < rows->count; row++) {
        pen = canvas_pen(canvas, viewer->layout.body, row);
        if (row != rows->gap) {
            draw_row(pen, viewer, rows->nodes[row], indentation);
            continue;
        }
        uint32_t later = outline->nodes[0].child_count - rows->nodes[row + 1] + 1;
        pen_take(&pen, name_column);
        pen_printf(&pen, STYLE_DIM, "  … more below, then %u other thread%s:", later,
                   text_plural(later));
    }
}

static void release(void *state)
{
    free(((struct rows *)state)->nodes);
}

#define TREE_OPERATIONS                                                                            \
    .state_size = sizeof(struct rows), .act = act, .mouse = mouse, .find = find,                   \
    .describe = describe_outline, .draw = draw, .release = release

const struct pane tree_pane = {.title = "Tree", TREE_OPERATIONS};
const struct pane inverted_pane = {.title = "Inverted", TREE_OPERATIONS};
