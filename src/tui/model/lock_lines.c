#include "tui/model/lock_lines.h"

#include <stdio.h>
#include <stdlib.h>

#include "profile/processes.h"
#include "profile/weight.h"
#include "report/deadlocks.h"
#include "report/waits.h"

enum {
    DEEPEST_INDENT = 12
};

/* Calls below this share of a lock's time stay closed, in percent. */
#define LEAST_SHARE 0.5

static void add(struct lock_lines *lines, struct lock_line line)
{
    ARRAY_PUSH(lines->items, lines->count, lines->capacity, line);
}

void lock_lines_free(struct lock_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
    *lines = (struct lock_lines){0};
}

static struct quantity share(double part, double whole)
{
    struct quantity out;
    snprintf(out.text, sizeof out.text, "%.1f%%", weight_percent(part, whole));
    return out;
}

static char *lock_text(const struct wait_table *table, const struct wait_group *lock)
{
    char *waiter = wait_user_text(table, &lock->waiters.items[0]);
    char *object = wait_group_text(table, lock);
    struct buffer text = {0};
    buffer_printf(&text, "%s: ", object);
    if (lock->waiters.count > 1)
        buffer_printf(&text, "%zu waiters", lock->waiters.count);
    else
        buffer_printf(&text, "%s waits", waiter);
    free(waiter);
    free(object);
    if (!lock->peers.count || !lock->peers.items[0].wait.peer) {
        buffer_append_text(&text, lock->peers.count > 1 ? "" : ", no known holder");
        return buffer_take(&text);
    }
    char *holder = wait_user_text(table, &lock->peers.items[0]);
    buffer_printf(&text, ", held %sby %s", lock->peers.count > 1 ? "most " : "", holder);
    free(holder);
    return buffer_take(&text);
}

void lock_lines_list(struct lock_lines *lines, const struct wait_table *table)
{
    lock_lines_free(lines);
    const struct profile *unfiltered = table->unfiltered.profile;
    for (size_t i = 0; i < table->deadlocks.count; i++) {
        const struct deadlock *deadlock = &table->deadlocks.deadlocks[i];
        add(lines, (struct lock_line){.text = deadlock_text(unfiltered, deadlock),
                                      .style = STYLE_ERROR,
                                      .profile = unfiltered,
                                      .thread = deadlock->links[0].thread,
                                      .lock = deadlock->links[0].lock});
    }
    for (size_t i = 0; i < table->count; i++) {
        const struct wait_group *lock = &table->groups[i];
        add(lines, (struct lock_line){.figure = microseconds_text(lock->time),
                                      .text = lock_text(table, lock),
                                      .style = lock->use == USE_BLOCKED ? STYLE_PLAIN : STYLE_DIM,
                                      .profile = table->filtered.profile,
                                      .thread = lock->waiters.items[0].thread,
                                      .lock = lock->name});
    }
}

static void add_title(struct lock_lines *lines, const char *title)
{
    add(lines, (struct lock_line){.text = must_strdup(title), .style = STYLE_BOLD});
}

static struct lock_line frame_line(const struct profile *profile, frame_id frame, int indent)
{
    const char *name = profile_text(profile, profile->frames[frame].name);
    return (struct lock_line){
        .text = must_strdup(name), .indent = indent, .profile = profile, .frame = frame};
}

static void explain_deadlock(struct lock_lines *lines, const struct profile *profile,
                             const struct deadlock *deadlock)
{
    for (const struct deadlock_link *link = deadlock->links;
         link < deadlock->links + deadlock->count; link++) {
        char *waiter = thread_caption(profile, link->thread);
        char *text = must_format("%s waits for %s in:", waiter, link->lock);
        free(waiter);
        add(lines, (struct lock_line){.text = text,
                                      .style = STYLE_THREAD,
                                      .profile = profile,
                                      .thread = link->thread,
                                      .lock = link->lock});
        for (stack_id at = link->run->activity.stack; at; at = profile->stacks[at].parent)
            add(lines, frame_line(profile, profile->stacks[at].frame, 1));
    }
}

/* `waited_for` is the lock's name if these are its waiters, else NULL. */
static void add_users(struct lock_lines *lines, const char *title, const struct wait_table *table,
                      const struct profile *profile, const struct wait_users *users, double whole,
                      const char *waited_for)
{
    add_title(lines, title);
    for (const struct wait_user *user = users->items; user < users->items + users->count; user++)
        add(lines, (struct lock_line){.figure = share(user->time, whole),
                                      .text = wait_user_text(table, user),
                                      .style = user->thread ? STYLE_THREAD : STYLE_DIM,
                                      .indent = 1,
                                      .profile = profile,
                                      .thread = user->thread,
                                      .lock = waited_for});
}

/* As in the call tree, only a fork indents. */
static void add_tree(struct lock_lines *lines, const char *title, const struct calltree *tree,
                     double whole)
{
    if (tree->count <= 1)
        return;
    add_title(lines, title);
    const struct call_node *nodes = tree->nodes;
    int *forks = must_calloc(tree->count, sizeof *forks);
    size_t depth = 0;
    bool descend = true;
    for (node_id id = 0; (id = calltree_next(tree, id, descend, &depth));) {
        bool forked = nodes[nodes[nodes[id].parent].first_child].next_sibling != 0;
        forks[id] = forks[nodes[id].parent] + forked;
        struct lock_line line =
            frame_line(tree->profile, nodes[id].frame, 1 + clamp(forks[id], 0, DEEPEST_INDENT));
        line.figure = share(nodes[id].total, whole);
        line.forks = forked;
        add(lines, line);
        descend = weight_percent(nodes[id].total, whole) >= LEAST_SHARE;
    }
    free(forks);
}

void lock_lines_explain(struct lock_lines *lines, const struct wait_table *table, size_t entry)
{
    lock_lines_free(lines);
    if (entry < table->deadlocks.count) {
        explain_deadlock(lines, table->unfiltered.profile, &table->deadlocks.deadlocks[entry]);
        return;
    }
    const struct wait_group *lock = &table->groups[entry - table->deadlocks.count];
    if (lock->peers.count)
        add_users(lines, "Held meanwhile by", table, table->unfiltered.profile, &lock->peers,
                  lock->time, NULL);
    add_tree(lines, "What the holder was doing", &lock->meanwhile, lock->time);
    add_users(lines, "Waiters", table, table->filtered.profile, &lock->waiters, lock->time,
              lock->name);
    add_tree(lines, "Where they waited", &lock->waiting, lock->time);
}
