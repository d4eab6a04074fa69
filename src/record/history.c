#include "record/history.h"

#include <stdlib.h>
#include <string.h>

#include "profile/copy.h"

enum {
    MAX_TIMED_RUNS = 2000000
};

static void add_samples(struct profile *to, const struct sample_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        profile_add_run(to, list->samples[i].thread, &list->samples[i].run);
}

static void add_windows(struct profile *to, const struct history *history)
{
    struct sample_list list = {0};
    for (size_t i = 0; i < history->count; i++) {
        window_decompress(&history->windows[i], &list);
        add_samples(to, &list);
    }
    free(list.samples);
}

static void add_totals(struct profile *to, const struct profile *totals)
{
    if (!totals)
        return;
    profile_forget_times(to);
    for (size_t t = 0; t < totals->thread_count; t++)
        for (size_t i = 0; i < totals->threads[t].run_count; i++)
            profile_add_run(to, t, &totals->threads[t].runs[i]);
}

static void free_windows(struct history *history)
{
    while (history->count)
        window_free(&history->windows[--history->count]);
}

void history_add(struct history *history, struct collector *collector, struct window window)
{
    free(history->open.samples);
    history->open = window.open;
    window.open = (struct sample_list){0};
    if (window.run_count)
        ARRAY_PUSH(history->windows, history->count, history->capacity, window);
    history->run_count += window.run_count;
    if (history->run_count <= MAX_TIMED_RUNS)
        return;

    if (!history->totals) {
        history->totals = profile_new(0);
        collector_note(collector,
                       "after %d changes of stack their order was dropped, to bound the memory; "
                       "the totals are whole, but there is no timeline and no lock report",
                       MAX_TIMED_RUNS);
    }
    while (history->totals->thread_count < collector->profile->thread_count)
        profile_add_thread(history->totals, NULL, 0, 0);
    add_windows(history->totals, history);
    free_windows(history);
}

/* Interning in order gives the same ids. */
static struct profile *copy_tables(const struct profile *from)
{
    struct profile_copy copy;
    copy_begin(&copy, from, profile_new(from->traits));
    for (string_id id = 1; id < from->strings.count; id++)
        copy_string(&copy, id);
    copy_header(&copy);
    for (frame_id id = 1; id < from->frame_count; id++)
        copy_frame(&copy, id);
    for (stack_id id = 1; id < from->stack_count; id++)
        copy_stack(&copy, id);
    for (size_t t = 0; t < from->thread_count; t++)
        copy_thread(&copy, &from->threads[t]);
    copy_end(&copy);
    return copy.to;
}

struct profile *history_copy(const struct history *history, const struct collector *collector,
                             struct history *copy)
{
    *copy = (struct history){0};
    for (size_t i = 0; i < history->count; i++) {
        struct window window = history->windows[i];
        window.compressed = memcpy(must_malloc(window.size), window.compressed, window.size);
        ARRAY_PUSH(copy->windows, copy->count, copy->capacity, window);
    }
    struct sample_list *open = &copy->open;
    for (size_t i = 0; i < history->open.count; i++)
        ARRAY_PUSH(open->samples, open->count, open->capacity, history->open.samples[i]);
    struct profile *profile = copy_tables(collector->profile);
    add_totals(profile, history->totals);
    return profile;
}

/* Arrays that grow side by side would fragment the heap, which costs a third of their size. */
static void reserve_runs(struct profile *profile, const struct history *history)
{
    size_t *counts = must_calloc(profile->thread_count, sizeof *counts);
    struct sample_list list = {0};
    for (size_t w = 0; w < history->count; w++) {
        window_decompress(&history->windows[w], &list);
        for (size_t i = 0; i < list.count; i++)
            counts[list.samples[i].thread]++;
    }
    for (size_t t = 0; t < profile->thread_count; t++) {
        struct thread *thread = &profile->threads[t];
        if (counts[t])
            thread->runs =
                array_reserve(thread->runs, &thread->run_capacity, counts[t], sizeof *thread->runs);
    }
    free(list.samples);
    free(counts);
}

void history_join(struct history *history, struct profile *profile)
{
    add_totals(profile, history->totals);
    reserve_runs(profile, history);
    add_windows(profile, history);
    add_samples(profile, &history->open);
    history_free(history);
}

void history_free(struct history *history)
{
    free_windows(history);
    free(history->windows);
    free(history->open.samples);
    profile_free(history->totals);
    *history = (struct history){0};
}
