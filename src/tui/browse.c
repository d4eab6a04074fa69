#include "tui/browse.h"

#include <stdlib.h>
#include <string.h>

#include "profile/view/names.h"

/* A pre-order walk below `root`. It descends into the nodes below which a name passes the test, or
 * without a test into those that are open. */
struct walk {
    struct outline *outline;
    node_id root;
    name_test *test;
    void *context;
};

static node_id enter(const struct walk *walk, node_id node)
{
    bool wanted = walk->test
                      ? !node || outline_holds(walk->outline, node, walk->test, walk->context)
                      : walk->outline->nodes[node].open;
    return wanted ? outline_children(walk->outline, node) : 0;
}

static node_id last_below(const struct walk *walk, node_id node)
{
    for (node_id first; (first = enter(walk, node));)
        node = first + walk->outline->nodes[node].child_count - 1;
    return node;
}

static node_id walk_forward(const struct walk *walk, node_id node)
{
    node_id next = enter(walk, node);
    for (; !next && node != walk->root; node = walk->outline->nodes[node].parent)
        next = outline_sibling(walk->outline, node, +1);
    return next;
}

static node_id walk_backward(const struct walk *walk, node_id node)
{
    if (node == walk->root)
        return 0;
    node_id sibling = outline_sibling(walk->outline, node, -1);
    return sibling ? last_below(walk, sibling) : walk->outline->nodes[node].parent;
}

node_id browse_step(struct outline *outline, node_id node, int direction)
{
    struct walk walk = {.outline = outline, .root = outline->zoom};
    return direction > 0 ? walk_forward(&walk, node) : walk_backward(&walk, node);
}

node_id browse_end(struct outline *outline, int direction)
{
    if (direction > 0)
        return last_below(&(struct walk){.outline = outline}, outline->zoom);
    return outline->zoom ? outline->zoom : outline->nodes[0].first_child;
}

void browse_select(struct outline *outline, node_id node)
{
    outline->cursor = node;
    while (!outline_within(outline, node, outline->zoom))
        browse_zoom_out(outline);
    while ((node = outline->nodes[node].parent))
        outline->nodes[node].open = true;
}

void browse_open(struct outline *outline, node_id node)
{
    for (node_id child; (child = outline_children(outline, node)); node = child) {
        outline->nodes[node].open = true;
        if (outline->nodes[node].child_count > 1)
            break;
    }
}

node_id browse_open_hot_path(struct outline *outline, node_id node)
{
    for (node_id child; (child = outline_children(outline, node)); node = child) {
        outline->nodes[node].open = true;
        bool ends_here = outline->nodes[node].self > outline->nodes[child].total;
        if (ends_here && !outline->inverted && !outline->diff)
            break;
    }
    return node;
}

void browse_open_all(struct outline *outline, bool open)
{
    outline->default_open = open;
    for (node_id id = 1; id < outline->count; id++)
        outline->nodes[id].open = open;
    if (open)
        return;
    while (browse_zoom_out(outline))
        continue;
    outline->cursor = outline->nodes[outline->cursor].thread;
}

void browse_zoom(struct outline *outline, node_id node)
{
    browse_select(outline, node);
    browse_open(outline, node);
    outline->zoom = node;
    outline->nodes[node].zoomed = true;
}

bool browse_zoom_out(struct outline *outline)
{
    node_id node = outline->zoom;
    if (!node)
        return false;
    outline->nodes[node].zoomed = false;
    while (node && !outline->nodes[node].zoomed)
        node = outline->nodes[node].parent;
    outline->zoom = node;
    return true;
}

void browse_show_thread(struct outline *outline, node_id thread)
{
    browse_select(outline, thread);
    outline->nodes[thread].open = true;
    outline->cursor_row = 0;
    /* In an inverted tree the first level matters most, and a long path would push it off screen.
     */
    if (!outline->inverted)
        browse_open_hot_path(outline, thread);
}

static void switch_thread(struct outline *outline, node_id thread)
{
    node_id current = outline->nodes[outline->cursor].thread;
    if (!thread || thread == current)
        return;
    outline->nodes[current].open = outline->default_open;
    browse_show_thread(outline, thread);
}

void browse_next_thread(struct outline *outline, int direction)
{
    node_id current = outline->nodes[outline->cursor].thread;
    switch_thread(outline, outline_sibling(outline, current, direction));
}

void browse_follow_thread(struct outline *outline, const struct outline *other)
{
    switch_thread(outline, other->nodes[other->cursor].thread);
}

static node_id find_from(const struct walk *walk, node_id node, int direction)
{
    while (node && !walk->test(walk->context, walk->outline->nodes[node].name))
        node = direction > 0 ? walk_forward(walk, node) : walk_backward(walk, node);
    return node;
}

node_id browse_find(struct outline *outline, int direction, name_test *test, void *context)
{
    struct walk walk = {.outline = outline, .test = test, .context = context};
    node_id next = direction > 0 ? walk_forward(&walk, outline->cursor)
                                 : walk_backward(&walk, outline->cursor);
    node_id found = find_from(&walk, next, direction);
    if (found)
        return found;
    next = direction > 0 ? walk_forward(&walk, 0) : last_below(&walk, 0);
    return find_from(&walk, next, direction);
}

static const char *name_of(const struct outline *outline, node_id node)
{
    return profile_text(outline->profile, outline->nodes[node].name);
}

/* A pool's own name ends in a star where its threads' end in numbers. */
static size_t stem_length(const char *name)
{
    char *numbered = must_strdup(name);
    size_t length = strlen(numbered);
    if (length && numbered[length - 1] == '*')
        numbered[length - 1] = '0';
    length = pool_name_length(numbered);
    free(numbered);
    return length;
}

node_id browse_find_thread(const struct outline *outline, const char *name, int32_t tid)
{
    node_id same_name = 0, same_pool = 0;
    size_t stem = stem_length(name);
    for (node_id id = outline->nodes[0].child_count; id; id--) {
        const char *other = name_of(outline, id);
        if (tid && outline->threads[id].now->tid == tid)
            return id;
        if (strcmp(other, name) == 0)
            same_name = id;
        else if (strncmp(other, name, stem) == 0 && stem_length(other) == stem)
            same_pool = id;
    }
    return same_name ? same_name : same_pool;
}

/* Whether one name is the other with a suffix, as --lines adds after a space. */
static bool same_function(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return (!*a && *b == ' ') || (!*b && *a == ' ');
}

static node_id find_child(struct outline *outline, node_id parent, const char *name)
{
    node_id similar = 0;
    for (node_id id = outline_children(outline, parent); id;
         id = outline_sibling(outline, id, +1)) {
        if (strcmp(name_of(outline, id), name) == 0)
            return id;
        if (!similar && same_function(name_of(outline, id), name))
            similar = id;
    }
    return similar;
}

/* Marks the nodes that the user has changed, and their ancestors. The caller frees the marks. */
static bool *mark_changed(const struct outline *outline)
{
    bool *changed = must_calloc(outline->count, sizeof *changed);
    changed[outline->cursor] = true;
    for (node_id id = (node_id)outline->count - 1; id; id--) {
        const struct outline_node *node = &outline->nodes[id];
        changed[id] |= node->zoomed || node->open != outline->default_open;
        changed[node->parent] |= changed[id];
    }
    return changed;
}

bool browse_copy_state(struct outline *to, const struct outline *from)
{
    if (from->default_open)
        browse_open_all(to, true);
    bool *changed = mark_changed(from);
    node_id *new_ids = must_calloc(from->count, sizeof *new_ids);
    for (node_id id = 1; id < from->count; id++) {
        const struct outline_node *old = &from->nodes[id];
        if (changed[id] && !old->parent)
            new_ids[id] = browse_find_thread(to, name_of(from, id), from->threads[id].now->tid);
        else if (changed[id] && new_ids[old->parent])
            new_ids[id] = find_child(to, new_ids[old->parent], name_of(from, id));
        if (new_ids[id] && old->open != from->default_open)
            to->nodes[new_ids[id]].open = old->open;
    }
    node_id cursor = from->cursor;
    while (cursor && !new_ids[cursor])
        cursor = from->nodes[cursor].parent;
    bool found = cursor != 0;
    if (found)
        browse_select(to, new_ids[cursor]);
    for (; cursor; cursor = from->nodes[cursor].parent) {
        to->nodes[new_ids[cursor]].zoomed = from->nodes[cursor].zoomed;
        if (!to->zoom && from->nodes[cursor].zoomed)
            to->zoom = new_ids[cursor];
    }
    to->cursor_row = from->cursor_row;
    free(new_ids);
    free(changed);
    return found;
}
