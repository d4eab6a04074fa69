#include "analysis/process_tree.h"

#include <stdlib.h>
#include <sys/param.h>

#include "profile/gaps.h"
#include "profile/processes.h"
#include "profile/view/idle.h"
#include "profile/view/runs.h"

struct links {
    process_index parent, first_child, next_sibling;
    bool listed;
};

static int by_pid_and_start(const struct process *a, const struct process *b)
{
    if (a->input != b->input)
        return a->input < b->input ? -1 : 1;
    if (a->pid != b->pid)
        return a->pid < b->pid ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static int compare_indexes(const void *left, const void *right, void *context)
{
    const struct process *processes = context;
    return by_pid_and_start(&processes[*(const process_index *)left],
                            &processes[*(const process_index *)right]);
}

/* A pid can be used again: takes the last that began no later than the child, or else the first. */
static process_index find_parent(const struct profile *profile, const process_index *sorted,
                                 const struct process *child)
{
    struct process wanted = {.pid = child->parent, .start = child->start, .input = child->input};
    size_t count = profile->process_count - 1, after = 0;
    for (size_t high = count; after < high;) {
        size_t middle = after + (high - after) / 2;
        if (by_pid_and_start(&profile->processes[sorted[middle]], &wanted) > 0)
            high = middle;
        else
            after = middle + 1;
    }
    for (size_t i = after ? after - 1 : 0; i <= after && i < count; i++) {
        const struct process *found = &profile->processes[sorted[i]];
        if (found->pid == wanted.pid && found->input == wanted.input)
            return sorted[i];
    }
    return 0;
}

static uint64_t input_key(uint32_t input, uint32_t id)
{
    return (uint64_t)input << 32 | id;
}

/* In a merge: whether the thread is from another input than the first that had its process. */
static bool is_seen_again(const struct profile *profile, const struct thread *thread)
{
    const struct process *process = &profile->processes[thread->process];
    return thread->process && thread->input != process->input && process->members <= 1;
}

/* From an input and a pid to the process, for those that an earlier input had too. */
static struct int_map find_seen_again(const struct profile *profile)
{
    struct int_map seen = {0};
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (is_seen_again(profile, thread))
            *int_map_slot(&seen, input_key(thread->input, (uint32_t)thread_pid(profile, thread))) =
                thread->process;
    }
    return seen;
}

static struct links *link_processes(const struct profile *profile)
{
    size_t count = profile->process_count;
    struct links *links = must_calloc(count, sizeof *links);
    process_index *sorted = must_calloc(count, sizeof *sorted);
    for (process_index i = 1; i < count; i++)
        sorted[i - 1] = i;
    qsort_r(sorted, count - 1, sizeof *sorted, compare_indexes, profile->processes);
    struct int_map seen_again = find_seen_again(profile);
    for (process_index i = (process_index)count - 1; i; i--) {
        const struct process *child = &profile->processes[i];
        process_index parent = find_parent(profile, sorted, child);
        const uint64_t *earlier =
            int_map_find(&seen_again, input_key(child->input, (uint32_t)child->parent));
        if (!parent && earlier)
            parent = (process_index)*earlier;
        links[i].parent = parent;
        links[i].next_sibling = links[parent].first_child;
        links[parent].first_child = i;
    }
    int_map_free(&seen_again);
    free(sorted);
    return links;
}

/* Lists `root` and all below it from `node` on, and returns the place after them. */
static struct process_node *list_family(struct process_node *node, struct links *links,
                                        process_index root)
{
    uint32_t depth = 0;
    for (process_index at = root;;) {
        bool is_new = !links[at].listed;
        if (is_new)
            *node++ = (struct process_node){at, depth ? links[at].parent : 0, depth, 0};
        links[at].listed = true;
        if (is_new && links[at].first_child) {
            at = links[at].first_child;
            depth++;
            continue;
        }
        for (; depth && !links[at].next_sibling; depth--)
            at = links[at].parent;
        if (!depth)
            return node;
        at = links[at].next_sibling;
    }
}

/* The inputs of a merge differ in length, so samples stand in for a start or end that is unknown.
 */
static int64_t wall_time(const struct profile *profile, const struct process *process,
                         struct lifetime sampled)
{
    bool has_runs = sampled.end > 0;
    int64_t start = process->start ? process->start : has_runs ? sampled.start : 0;
    int64_t end = process->end ? process->end : has_runs ? sampled.end : profile->meta.duration;
    return end > start ? recorded_between(profile, start, end) : 0;
}

/* By process: its time in all inputs that had it, as their samples show. The caller frees them. */
static int64_t *merged_wall_times(const struct profile *profile)
{
    /* One for each process in its first input, and then those of later inputs. */
    struct part {
        process_index process;
        struct lifetime sampled;
    } *parts = must_calloc(profile->process_count + profile->thread_count, sizeof *parts);
    struct int_map later = {0};
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (!thread->run_count)
            continue;
        size_t index = thread->process;
        if (is_seen_again(profile, thread)) {
            uint64_t *slot = int_map_slot(&later, input_key(thread->input, thread->process));
            index = *slot = *slot ? *slot : profile->process_count + later.count - 1;
        }
        struct lifetime *sampled = &parts[index].sampled;
        int64_t start = thread->runs[0].start;
        sampled->start = parts[index].process ? MIN(sampled->start, start) : start;
        sampled->end = MAX(sampled->end, thread_end(thread));
        parts[index].process = thread->process;
    }
    int64_t *times = must_calloc(profile->process_count, sizeof *times);
    for (size_t i = 1; i < profile->process_count; i++)
        times[i] = wall_time(profile, &profile->processes[i], parts[i].sampled);
    const struct part *first = parts + profile->process_count;
    for (const struct part *part = first; part < first + later.count; part++) {
        int64_t *time = &times[part->process];
        *time += MIN(part->sampled.end - part->sampled.start, INT64_MAX - *time);
    }
    int_map_free(&later);
    free(parts);
    return times;
}

struct process_node *process_tree(const struct profile *profile)
{
    struct process_node *nodes = must_calloc(profile->process_count, sizeof *nodes), *end = nodes;
    struct links *links = link_processes(profile);
    for (process_index i = links[0].first_child; i; i = links[i].next_sibling)
        end = list_family(end, links, i);
    /* What is left is in a circle of parents, which only a damaged file has. */
    for (process_index i = 1; i < profile->process_count; i++)
        end = list_family(end, links, i);
    int64_t *merged = profile_input_count(profile) > 1 ? merged_wall_times(profile) : NULL;
    for (struct process_node *node = nodes; node < end; node++)
        node->wall_time =
            merged ? merged[node->process]
                   : wall_time(profile, &profile->processes[node->process], (struct lifetime){0});
    free(merged);
    free(links);
    return nodes;
}
