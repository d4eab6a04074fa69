#include "record/left_out.h"

#include <stdlib.h>

#include "record/container.h"

enum {
    NAMED_PROCESSES = 5,
    SUGGESTED_PIDS = 40
};

static const char *processes(size_t count)
{
    return count == 1 ? "process" : "processes";
}

void left_out_note_children(struct profile *profile, const struct discovery *discovery,
                            const char *option)
{
    size_t count = discovery->left_out;
    if (count)
        profile_note(profile, "%s%zu child %s left out; %s records children too",
                     discovery->saw_only_some ? "at least " : "", count,
                     count == 1 ? "process was" : "processes were", option);
}

static bool has_pid(const struct found_list *list, pid_t pid)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return true;
    return false;
}

/* "(a, b); wallprof -p 1,2 --children", of those whose parent is not in the list. */
static char *describe_topmost(const struct found_list *list)
{
    struct buffer names = {0}, pids = {0};
    size_t count = 0;
    for (size_t i = 0; i < list->count && count < SUGGESTED_PIDS; i++) {
        pid_t pid = list->items[i].pid;
        struct thread_stat stat;
        if (has_pid(list, list->items[i].parent))
            continue;
        if (count <= NAMED_PROCESSES && thread_read_stat(pid, pid, &stat))
            buffer_printf(&names, "%s%s", names.length ? ", " : "",
                          count < NAMED_PROCESSES ? stat.name : "...");
        buffer_printf(&pids, "%s%d", count++ ? "," : "", pid);
    }
    char *text =
        must_format("(%s); wallprof -p %s --children", buffer_text(&names), buffer_text(&pids));
    buffer_free(&names);
    buffer_free(&pids);
    return text;
}

void left_out_note_daemons(struct collector *collector, const struct discovery *discovery)
{
    struct found_list alive = {0};
    discovery_list_alive(discovery, &alive);
    if (alive.count) {
        char *text = describe_topmost(&alive);
        collector_note(collector, "the command left %zu %s running %s follows %s", alive.count,
                       processes(alive.count), text, alive.count == 1 ? "it" : "them");
        free(text);
    }
    free(alive.items);
}

/* Those in the container that do not descend from its init. Returns whether there are any. */
static bool note_neighbours(struct collector *collector, const struct discovery *discovery,
                            const struct task_status *init)
{
    struct found_list family = {0}, others = {0};
    discovery_list_alive(discovery, &family);
    container_list_others(init, &others);
    size_t count = 0;
    for (size_t i = 0; i < others.count; i++)
        if (!has_pid(&family, others.items[i].pid))
            others.items[count++] = others.items[i];
    others.count = count;
    if (count) {
        char *text = describe_topmost(&others);
        collector_note(collector,
                       "%s only holds its container open, and %zu other %s there %s left out %s "
                       "records %s",
                       init->name, count, processes(count), count == 1 ? "was" : "were", text,
                       count == 1 ? "it" : "them");
        free(text);
    }
    free(family.items);
    free(others.items);
    return count > 0;
}

void left_out_note_container(struct collector *collector, const struct discovery *discovery,
                             pid_t pid)
{
    struct task_status init;
    if (task_read_status(pid, &init) && container_is_init(&init) &&
        note_neighbours(collector, discovery, &init))
        return;
    char *suggestion = container_suggest(&discovery->selection);
    if (suggestion)
        collector_note(collector, "%s", suggestion);
    free(suggestion);
}

void left_out_note_refusals(struct collector *collector)
{
    if (collector->refusals <= LISTED_REFUSALS)
        return;
    size_t more = collector->refusals - LISTED_REFUSALS;
    collector_note(collector, "left out: %zu more %s that could not be traced", more,
                   processes(more));
}
