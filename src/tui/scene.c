#include "tui/scene.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/deadlocks.h"
#include "profile/view/names.h"
#include "profile/view/pools.h"
#include "profile/view/summary.h"
#include "tui/browse.h"

static const char *copy_text(const char *text)
{
    return text ? must_strdup(text) : NULL;
}

/* Waiting for a lock puts a thread ahead of the idle ones, but not of those that work: some
 * programs park their spare threads on a mutex. */
static double activity_of(const struct profile *profile, const struct thread *thread)
{
    struct thread_summary summary = thread_summarize(profile, thread);
    if (summary.states[STATE_UNKNOWN] > 0)
        return summary.active;
    double awake = summary.weight - summary.states[STATE_SLEEPING];
    return awake + (summary.active - awake) / 100;
}

/* A pool ranks no higher than its most active member. Otherwise threads that rest in different
 * places would pass for one that moves, and a large pool would outweigh a thread that is busy. */
static double *rank_threads(const struct view *view)
{
    const struct profile *source = view->source, *shown = view->profile;
    double *busiest = must_calloc(source->thread_count + 1, sizeof *busiest);
    struct int_map pool_by_number = {0};
    struct pools pools;
    pools_init(&pools);
    for (size_t i = 0; view->options.group && i < source->thread_count; i++) {
        const struct thread *thread = &source->threads[i];
        const char *name = profile_text(source, thread->name);
        if (!thread_filter_accepts(&view->options.threads, name))
            continue;
        size_t pool = *int_map_slot(&pool_by_number, thread->number) = pools_place(&pools, name);
        busiest[pool] = fmax(busiest[pool], activity_of(source, thread));
    }
    double *ranks = must_calloc(shown->thread_count + 1, sizeof *ranks);
    for (size_t i = 0; i < shown->thread_count; i++) {
        const uint64_t *pool = int_map_find(&pool_by_number, shown->threads[i].number);
        ranks[i] = activity_of(shown, &shown->threads[i]);
        if (pool && shown->threads[i].members > 1)
            ranks[i] = fmin(ranks[i], busiest[*pool]);
    }
    pools_free(&pools);
    int_map_free(&pool_by_number);
    free(busiest);
    return ranks;
}

static void free_scene(struct scene *scene)
{
    for (size_t i = 0; scene->profile && i < scene->profile->strings.count; i++)
        free(scene->short_names[i]);
    free(scene->short_names);
    free(scene->search_cache);
    for (size_t i = 0; i < COUNT_OF(scene->outlines); i++)
        outline_free(scene->outlines[i]);
    if (scene->diff)
        diff_close(scene->diff);
    free(scene->diff);
    free(scene->ranks);
    view_close(&scene->view);
    free((char *)scene->options.threads.match);
    free((char *)scene->options.threads.exclude);
    free((char *)scene->options.focus);
    free((char *)scene->options.ignore);
    free(scene);
}

struct scene *scene_open(const struct profile *profile, const struct profile *base,
                         const struct view_options *options, struct error *error)
{
    struct scene *scene = must_calloc(1, sizeof *scene);
    scene->options = *options;
    scene->options.threads.match = copy_text(options->threads.match);
    scene->options.threads.exclude = copy_text(options->threads.exclude);
    scene->options.focus = copy_text(options->focus);
    scene->options.ignore = copy_text(options->ignore);
    struct view_options full_names = scene->options;
    full_names.short_names = false;
    full_names.whole_tables = true;
    if (!view_open(&scene->view, profile, base, &full_names, error)) {
        free_scene(scene);
        return NULL;
    }
    scene->profile = scene->view.profile;
    scene->ranks = rank_threads(&scene->view);
    if (profile->traits & HAS_LOCKS) {
        struct deadlock_list deadlocks = deadlocks_find(profile);
        scene->deadlock_count = deadlocks.count;
        deadlocks_free(&deadlocks);
    }
    if (base) {
        scene->diff = must_malloc(sizeof *scene->diff);
        diff_open(scene->diff, &scene->view);
        scene->profile = scene->diff->profile;
    }
    scene->short_names = must_calloc(scene->profile->strings.count, sizeof *scene->short_names);
    scene->search_cache = must_calloc(scene->profile->strings.count, 1);
    scene->empty = true;
    for (size_t i = 0; i < scene->profile->thread_count; i++)
        scene->empty &= !scene->profile->threads[i].run_count;
    return scene;
}

void scene_close(struct scene *scene)
{
    if (scene && scene->previous)
        free_scene(scene->previous);
    if (scene)
        free_scene(scene);
}

static void copy_tree_state(struct scene *scene)
{
    const struct scene *old = scene->previous;
    for (size_t i = 0; i < COUNT_OF(old->outlines); i++) {
        const struct outline *before = old->outlines[i];
        if (!before || !before->cursor)
            continue;
        scene->outlines[i] =
            outline_new(scene->profile, scene->diff, scene->ranks, before->inverted);
        if (!browse_copy_state(scene->outlines[i], before)) {
            outline_free(scene->outlines[i]);
            scene->outlines[i] = NULL;
        }
    }
    scene_close(scene->previous);
    scene->previous = NULL;
}

struct outline *scene_outline(struct scene *scene, bool inverted)
{
    if (scene->previous)
        copy_tree_state(scene);
    struct outline *outline = scene->outlines[inverted];
    if (outline)
        return outline;
    outline = scene->outlines[inverted] =
        outline_new(scene->profile, scene->diff, scene->ranks, inverted);
    browse_show_thread(outline, outline->cursor);
    return outline;
}

void scene_inherit(struct scene *scene, struct scene *old)
{
    scene->previous = old->previous ? old->previous : old;
    old->previous = NULL;
    if (scene->previous != old)
        scene_close(old);
    if (scene->previous->view.source != scene->view.source)
        copy_tree_state(scene);
}

/* The " (file:line)" that --lines adds to a name, which must not be taken for a parameter list. */
static const char *line_suffix(const struct scene *scene, const char *name)
{
    const char *end = name + strlen(name), *open = strrchr(name, '('), *colon = strrchr(name, ':');
    if (!scene->options.lines || !open || open == name || open[-1] != ' ' || !colon || colon < open)
        return end;
    size_t digits = strspn(colon + 1, "0123456789");
    return digits && strcmp(colon + 1 + digits, ")") == 0 ? open - 1 : end;
}

const char *scene_name(struct scene *scene, string_id name)
{
    const char *full = profile_text(scene->profile, name);
    if (!scene->options.short_names)
        return full;
    if (!scene->short_names[name]) {
        struct buffer out = {0};
        const char *suffix = line_suffix(scene, full);
        char *function = must_strndup(full, (size_t)(suffix - full));
        short_name(&out, function);
        buffer_append_text(&out, suffix);
        free(function);
        scene->short_names[name] = buffer_take(&out);
    }
    return scene->short_names[name];
}
