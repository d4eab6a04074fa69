#include "tui/model/tree_rows.h"

#include <stdlib.h>

#include "tui/model/browse.h"
#include "tui/model/list.h"

/* How many rows at the bottom are reserved for the next threads. The cursor stays above them. */
static int reserved_rows(int height)
{
    return height < 12 ? 0 : clamp(height / 5 + 1, 3, 8);
}

/* Takes up to `count` steps from `*node`, and returns how many there were. */
static int take_steps(struct lazy_tree *tree, node_id *node, int direction, int count)
{
    int taken = 0;
    for (node_id next; taken < count && (next = browse_step(tree, *node, direction)); taken++)
        *node = next;
    return taken;
}

int tree_rows_count_after(const struct lazy_tree *tree, node_id node)
{
    node_id count = 0;
    for (; node; node = tree->nodes[node].parent) {
        const struct lazy_node *parent = &tree->nodes[tree->nodes[node].parent];
        count += parent->first_child + parent->child_count - 1 - node;
    }
    return (int)count;
}

static void pin_next_threads(struct tree_rows *rows, struct lazy_tree *tree, int height)
{
    rows->gap = rows->count;
    if (!reserved_rows(height) || rows->count < height || tree->zoom)
        return;
    node_id thread = tree->nodes[rows->nodes[height - 1]].thread;
    int later = tree_rows_count_after(tree, thread);
    int gap = height - 1 - clamp(later, 0, reserved_rows(height) - 1);
    if (!later || gap < 1 || tree->nodes[rows->nodes[gap - 1]].thread != thread)
        return;
    rows->gap = gap;
    rows->nodes[gap] = 0;
    for (int row = gap + 1; row < height; row++)
        rows->nodes[row] = thread = lazy_tree_after(tree, thread);
}

void tree_rows_lay_out(struct tree_rows *rows, struct lazy_tree *tree, int height)
{
    int margin = clamp(height / 8, 0, 2);
    int wanted = clamp(tree->cursor_row, margin, height - 1 - reserved_rows(height));
    node_id node = tree->cursor;
    int below = take_steps(tree, &node, +1, height - 1 - wanted);
    node = tree->cursor;
    tree->cursor_row = take_steps(tree, &node, -1, height - 1 - below);
    rows->nodes = must_realloc(rows->nodes, (size_t)height + 1, sizeof *rows->nodes);
    for (rows->count = 0; node && rows->count < height; node = browse_step(tree, node, +1))
        rows->nodes[rows->count++] = node;
    pin_next_threads(rows, tree, height);
}

void tree_rows_follow_jump(const struct tree_rows *rows, struct lazy_tree *tree, int height)
{
    node_id node = tree->cursor;
    int row = 0;
    for (; node && node != rows->nodes[0] && row < height; row++)
        node = browse_step(tree, node, -1);
    tree->cursor_row = node == rows->nodes[0] ? row : height / 2;
}

static void move(struct lazy_tree *tree, enum action action, int height)
{
    int distance = list_distance(action, height - reserved_rows(height));
    int direction = distance > 0 ? +1 : -1;
    if (action == ACTION_FIRST || action == ACTION_LAST) {
        tree->cursor = browse_end(tree, direction);
        return;
    }
    take_steps(tree, &tree->cursor, direction, abs(distance));
    if (abs(distance) == 1)
        tree->cursor_row += distance;
}

/* Goes to the start of the chain of sole callees, or from there to the fork above. One frame for
 * each key would take too many keys. */
static node_id step_out(const struct lazy_tree *tree, node_id node)
{
    const struct lazy_node *at = &tree->nodes[node];
    node_id outer = at->head == node ? at->parent : at->head;
    return outer && lazy_tree_within(tree, outer, tree->zoom) ? outer
           : tree->zoom                                       ? tree->zoom
                                                              : node;
}

static void open_or_close(struct lazy_tree *tree, enum action action)
{
    node_id cursor = tree->cursor;
    bool open = tree->nodes[cursor].open && !tree->nodes[cursor].leaf;
    if (open && action == ACTION_RIGHT)
        tree->cursor = lazy_tree_children(tree, cursor);
    else if (open)
        tree->nodes[cursor].open = false;
    else if (action == ACTION_LEFT)
        tree->cursor = step_out(tree, cursor);
    else
        browse_open(tree, cursor);
}

void tree_rows_act(struct tree_rows *rows, struct lazy_tree *tree, enum action action, int height)
{
    tree_rows_lay_out(rows, tree, height);
    switch (action) {
    case ACTION_ENTER:
    case ACTION_LEFT:
    case ACTION_RIGHT:
        open_or_close(tree, action);
        tree_rows_follow_jump(rows, tree, height);
        break;
    case ACTION_HOT_PATH:
        tree->cursor = browse_open_hot_path(tree, tree->cursor);
        tree_rows_follow_jump(rows, tree, height);
        if (tree->cursor_row == height / 2)
            tree->cursor_row = height;
        break;
    case ACTION_NEXT_THREAD:
    case ACTION_PREVIOUS_THREAD:
        browse_next_thread(tree, action == ACTION_NEXT_THREAD ? +1 : -1);
        break;
    case ACTION_OPEN_ALL:
    case ACTION_CLOSE_ALL:
        browse_open_all(tree, action == ACTION_OPEN_ALL);
        break;
    case ACTION_ZOOM:
        browse_zoom(tree, tree->cursor);
        break;
    case ACTION_BACK:
        if (browse_zoom_out(tree))
            tree->cursor_row = height / 2;
        break;
    default:
        move(tree, action, height);
    }
}
