#include "tui/rows.h"

#include <stdlib.h>

#include "tui/browse.h"
#include "tui/list.h"

/* How many rows at the bottom are reserved for the next threads. The cursor stays above them. */
static int reserved_rows(int height)
{
    return height < 12 ? 0 : clamp(height / 5 + 1, 3, 8);
}

/* Takes up to `count` steps from `*node`, and returns how many there were. */
static int take_steps(struct outline *outline, node_id *node, int direction, int count)
{
    int taken = 0;
    for (node_id next; taken < count && (next = browse_step(outline, *node, direction)); taken++)
        *node = next;
    return taken;
}

static void pin_next_threads(struct rows *rows, struct outline *outline, int height)
{
    rows->gap = rows->count;
    if (!reserved_rows(height) || rows->count < height || outline->zoom)
        return;
    node_id thread = outline->nodes[rows->nodes[height - 1]].thread;
    int later = (int)(outline->nodes[0].child_count - thread);
    int gap = height - 1 - clamp(later, 0, reserved_rows(height) - 1);
    if (!later || gap < 1 || outline->nodes[rows->nodes[gap - 1]].thread != thread)
        return;
    rows->gap = gap;
    rows->nodes[gap] = 0;
    for (int row = gap + 1; row < height; row++)
        rows->nodes[row] = ++thread;
}

void rows_lay_out(struct rows *rows, struct outline *outline, int height)
{
    int margin = clamp(height / 8, 0, 2);
    int wanted = clamp(outline->cursor_row, margin, height - 1 - reserved_rows(height));
    node_id node = outline->cursor;
    int below = take_steps(outline, &node, +1, height - 1 - wanted);
    node = outline->cursor;
    outline->cursor_row = take_steps(outline, &node, -1, height - 1 - below);
    rows->nodes = must_realloc(rows->nodes, (size_t)height + 1, sizeof *rows->nodes);
    for (rows->count = 0; node && rows->count < height; node = browse_step(outline, node, +1))
        rows->nodes[rows->count++] = node;
    pin_next_threads(rows, outline, height);
}

void rows_follow_jump(const struct rows *rows, struct outline *outline, int height)
{
    node_id node = outline->cursor;
    int row = 0;
    for (; node && node != rows->nodes[0] && row < height; row++)
        node = browse_step(outline, node, -1);
    outline->cursor_row = node == rows->nodes[0] ? row : height / 2;
}

static void move(struct outline *outline, enum action action, int height)
{
    int distance = list_distance(action, height - reserved_rows(height));
    int direction = distance > 0 ? +1 : -1;
    if (action == ACTION_FIRST || action == ACTION_LAST) {
        outline->cursor = browse_end(outline, direction);
        return;
    }
    take_steps(outline, &outline->cursor, direction, abs(distance));
    if (abs(distance) == 1)
        outline->cursor_row += distance;
}

/* Goes to the start of the chain of sole callees, or from there to the fork above. One frame for
 * each key would take too many keys. */
static node_id step_out(const struct outline *outline, node_id node)
{
    const struct outline_node *at = &outline->nodes[node];
    node_id outer = at->head == node ? at->parent : at->head;
    return outer && outline_within(outline, outer, outline->zoom) ? outer
           : outline->zoom                                        ? outline->zoom
                                                                  : node;
}

static void open_or_close(struct outline *outline, enum action action)
{
    node_id cursor = outline->cursor;
    bool open = outline->nodes[cursor].open && !outline->nodes[cursor].leaf;
    if (open && action == ACTION_RIGHT)
        outline->cursor = outline_children(outline, cursor);
    else if (open)
        outline->nodes[cursor].open = false;
    else if (action == ACTION_LEFT)
        outline->cursor = step_out(outline, cursor);
    else
        browse_open(outline, cursor);
}

void rows_act(struct rows *rows, struct outline *outline, enum action action, int height)
{
    rows_lay_out(rows, outline, height);
    switch (action) {
    case ACTION_ENTER:
    case ACTION_LEFT:
    case ACTION_RIGHT:
        open_or_close(outline, action);
        rows_follow_jump(rows, outline, height);
        break;
    case ACTION_HOT_PATH:
        outline->cursor = browse_open_hot_path(outline, outline->cursor);
        rows_follow_jump(rows, outline, height);
        if (outline->cursor_row == height / 2)
            outline->cursor_row = height;
        break;
    case ACTION_NEXT_THREAD:
    case ACTION_PREVIOUS_THREAD:
        browse_next_thread(outline, action == ACTION_NEXT_THREAD ? +1 : -1);
        break;
    case ACTION_OPEN_ALL:
    case ACTION_CLOSE_ALL:
        browse_open_all(outline, action == ACTION_OPEN_ALL);
        break;
    case ACTION_ZOOM:
        browse_zoom(outline, outline->cursor);
        break;
    case ACTION_BACK:
        if (browse_zoom_out(outline))
            outline->cursor_row = height / 2;
        break;
    default:
        move(outline, action, height);
    }
}
