#include "analysis/process_list.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/thread_summary.h"
#include "profile/view/groups.h"
#include "profile/weight.h"

/* A filter that leaves one of several threads does not take their level away. */
static bool *find_one_thread_processes(const struct view *view)
{
    bool *is_one = one_thread_processes(view->profile);
    bool *was_one = one_thread_processes(view->source ? view->source : view->profile);
    for (size_t i = 0; i < view->profile->process_count; i++)
        is_one[i] &= was_one[i];
    free(was_one);
    return is_one;
}

struct lister {
    struct process_list *list;
    const struct profile *profile;
    struct groups groups;
    uint32_t *group_of;    /* by process; 0 if it has no samples */
    uint64_t *group_sizes; /* in processes that are listed, and with those that they stand for */
    uint64_t *group_members;
    struct int_map entries; /* from a process, or the first of a crowd, to its entry plus 1 */
};

static void find_groups(struct lister *lister)
{
    const struct profile *profile = lister->profile;
    lister->group_of = must_calloc(profile->process_count, sizeof *lister->group_of);
    lister->group_sizes = must_calloc(profile->process_count, sizeof *lister->group_sizes);
    lister->group_members = must_calloc(profile->process_count, sizeof *lister->group_members);
    groups_init(&lister->groups, LIKE_WAITING);
    for (size_t i = 0; i < profile->thread_count; i++) {
        process_index process = profile->threads[i].process;
        if (!process || !profile->threads[i].run_count || lister->group_of[process])
            continue;
        uint32_t group = lister->group_of[process] = groups_add(&lister->groups, profile, process);
        lister->group_sizes[group]++;
        lister->group_members[group] += MAX(profile->processes[process].members, 1);
    }
}

static struct process_entry *entry_for(struct lister *lister, process_index process,
                                       enum listing listing)
{
    struct process_list *list = lister->list;
    uint32_t group = lister->group_of[process];
    struct process_entry entry = {
        .process = process,
        .members = MAX(lister->profile->processes[process].members, 1),
        .is_one_thread = true,
        .is_crowd = listing == LIST_CROWDS && lister->group_sizes[group] > CROWD_SIZE,
    };
    if (entry.is_crowd) {
        entry.process = lister->groups.items[group].first;
        entry.members = lister->group_members[group];
    }
    uint64_t *slot = int_map_slot(&lister->entries, entry.process);
    if (!*slot) {
        ARRAY_PUSH(list->entries, list->count, list->capacity, entry);
        *slot = list->count;
    }
    return &list->entries[*slot - 1];
}

static void add_threads(struct lister *lister, const struct view *view, enum listing listing)
{
    const struct profile *profile = lister->profile;
    bool *is_one = find_one_thread_processes(view);
    double *ranks = thread_ranks(view);
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        if (thread->process && !lister->group_of[thread->process])
            continue;
        struct process_entry *entry = entry_for(lister, thread->process, listing);
        ARRAY_PUSH(entry->threads, entry->thread_count, entry->thread_capacity, thread);
        entry->is_one_thread &= is_one[thread->process];
        entry->weight += thread_weight(thread);
        entry->rank += ranks[i];
    }
    free(ranks);
    free(is_one);
}

/* A pid may be there twice: from two inputs, or used again. Only the later ones are marked. */
static char *distinct_caption(const struct profile *profile, process_index index,
                              struct string_table *captions)
{
    const struct process *process = &profile->processes[index];
    char *caption = process_caption(profile, index);
    size_t known = captions->count;
    if (strings_intern_text(captions, caption) == known)
        return caption;
    struct buffer longer = {0};
    buffer_append_text(&longer, caption);
    buffer_truncate(&longer, longer.length - 1);
    if (process->input)
        buffer_printf(&longer, ", input %llu", process->input + 1ULL);
    if (process->start || !process->input)
        buffer_printf(&longer, ", from %s", microseconds_text((double)process->start).text);
    buffer_append_char(&longer, ')');
    free(caption);
    return buffer_take(&longer);
}

/* From each name to how many processes have it. */
static struct int_map count_names(const struct profile *profile)
{
    struct int_map counts = {0};
    for (process_index i = 1; i < profile->process_count; i++)
        ++*int_map_slot(&counts, process_name(profile, i));
    return counts;
}

static void name_entries(struct lister *lister, bool is_grouped)
{
    const struct profile *profile = lister->profile;
    struct int_map counts = count_names(profile);
    struct string_table captions;
    strings_init(&captions);
    for (size_t i = 0; i < lister->list->count; i++) {
        struct process_entry *entry = &lister->list->entries[i];
        uint32_t group = lister->group_of[entry->process];
        string_id name = process_name(profile, entry->process);
        if (entry->is_crowd) {
            entry->name = groups_name(&lister->groups, group);
            entry->caption =
                must_format("%s (%s)", entry->name, process_count_text(entry->members).text);
        } else if (entry->process) {
            bool is_group = (is_grouped || entry->members > 1) && lister->group_sizes[group] == 1;
            bool is_sole =
                *int_map_find(&counts, name) == 1 && !profile->processes[entry->process].host;
            entry->caption = distinct_caption(profile, entry->process, &captions);
            entry->name = must_strdup(name && (is_group || is_sole) ? profile_text(profile, name)
                                                                    : entry->caption);
        }
    }
    strings_free(&captions);
    int_map_free(&counts);
}

static int busiest_first(const void *left, const void *right)
{
    const struct process_entry *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return (a->threads[0] > b->threads[0]) - (a->threads[0] < b->threads[0]);
}

static void list_all_threads(struct process_list *list, const struct profile *profile)
{
    struct process_entry all = {.weight = profile_weight(profile)};
    for (size_t i = 0; i < profile->thread_count; i++)
        ARRAY_PUSH(all.threads, all.thread_count, all.thread_capacity, &profile->threads[i]);
    ARRAY_PUSH(list->entries, list->count, list->capacity, all);
}

void process_list_open(struct process_list *list, const struct view *view, enum listing listing)
{
    *list = (struct process_list){0};
    if (!has_several_processes(view->profile)) {
        list_all_threads(list, view->profile);
        return;
    }
    struct lister lister = {.list = list, .profile = view->profile};
    find_groups(&lister);
    add_threads(&lister, view, listing);
    name_entries(&lister, view->options.group);
    if (list->count)
        qsort(list->entries, list->count, sizeof *list->entries, busiest_first);
    groups_free(&lister.groups);
    free(lister.group_of);
    free(lister.group_sizes);
    free(lister.group_members);
    int_map_free(&lister.entries);
}

void process_list_close(struct process_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->entries[i].caption);
        free(list->entries[i].name);
        free(list->entries[i].threads);
    }
    free(list->entries);
}

double *process_list_shares(const struct process_list *list, const struct profile *profile,
                            string_id function)
{
    bool *holds = must_calloc(profile->stack_count, sizeof *holds);
    for (stack_id id = 1; id < profile->stack_count; id++) {
        struct stack stack = profile->stacks[id];
        holds[id] = holds[stack.parent] || profile->frames[stack.frame].name == function;
    }
    double *weights = must_calloc(list->count + 1, sizeof *weights);
    for (size_t i = 0; i < list->count; i++) {
        for (size_t t = 0; t < list->entries[i].thread_count; t++) {
            const struct thread *thread = list->entries[i].threads[t];
            for (size_t r = 0; r < thread->run_count; r++)
                weights[i] += holds[thread->runs[r].activity.stack] ? thread->runs[r].weight : 0;
        }
    }
    free(holds);
    return weights;
}
