#include "record/history.h"

#include <stdlib.h>

#include "profile/copy.h"

enum {
    MAX_TIMED_RUNS = 2000000
};

/* Without `copy`, the profile has the collector's ids. */
static void add_run(struct profile *to, struct profile_copy *copy, size_t thread, struct run run)
{
    if (copy)
        run.activity = copy_activity(copy, &run.activity);
    profile_add_run(to, thread, &run);
}

static void add_samples(struct profile *to, struct profile_copy *copy,
                        const struct sample_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        add_run(to, copy, list->samples[i].thread, list->samples[i].run);
}

static void add_windows(struct profile *to, struct profile_copy *copy,
                        const struct history *history)
{
    struct sample_list list = {0};
    for (size_t i = 0; i < history->count; i++) {
        window_decompress(&history->windows[i], &list);
        add_samples(to, copy, &list);
    }
    free(list.samples);
}

static void add_all(struct profile *to, struct profile_copy *copy, const struct history *history)
{
    const struct profile *totals = history->totals;
    if (totals)
        profile_forget_times(to);
    for (size_t t = 0; totals && t < totals->thread_count; t++)
        for (size_t i = 0; i < totals->threads[t].run_count; i++)
            add_run(to, copy, t, totals->threads[t].runs[i]);
    add_windows(to, copy, history);
    add_samples(to, copy, &history->open);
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
    add_windows(history->totals, NULL, history);
    free_windows(history);
}

struct profile *history_snapshot(const struct history *history, const struct collector *collector)
{
    const struct profile *tables = collector->profile;
    struct profile_copy copy;
    copy_begin(&copy, tables, profile_new(tables->traits));
    copy_header(&copy);
    for (size_t t = 0; t < tables->thread_count; t++)
        copy_thread(&copy, &tables->threads[t]);
    add_all(copy.to, &copy, history);
    copy_end(&copy);
    return copy.to;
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

void history_join(struct history *history, struct collector *collector)
{
    reserve_runs(collector->profile, history);
    add_all(collector->profile, NULL, history);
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
