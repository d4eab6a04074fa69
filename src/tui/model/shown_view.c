#include "tui/model/shown_view.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/deadlocks.h"
#include "analysis/thread_summary.h"
#include "profile/processes.h"
#include "profile/view/names.h"
#include "tui/model/browse.h"

void shown_view_close(struct shown_view *shown)
{
    if (!shown)
        return;
    shown_view_close(shown->previous);
    for (size_t i = 0; shown->profile && i < shown->profile->strings.count; i++)
        free(shown->short_names[i]);
    free(shown->short_names);
    free(shown->search_cache);
    for (size_t i = 0; i < COUNT_OF(shown->trees); i++)
        lazy_tree_free(shown->trees[i]);
    if (shown->diff)
        diff_close(shown->diff);
    free(shown->diff);
    free(shown->ranks);
    view_close(&shown->view);
    free(shown);
}

static void keep_whole(struct shown_view *shown, string_id name)
{
    if (!shown->short_names[name])
        shown->short_names[name] = must_strdup(profile_text(shown->profile, name));
}

/* A title may look like a function with parameters, but the search must find all of it. */
static void keep_titles_whole(struct shown_view *shown)
{
    for (process_index i = 1; i < shown->profile->process_count; i++)
        keep_whole(shown, process_name(shown->profile, i));
    for (size_t i = 0; shown->diff && i < shown->diff->pool_count; i++)
        keep_whole(shown, shown->diff->pools[i].process);
}

struct shown_view *shown_view_open(const struct profile *profile, const struct profile *base,
                                   const struct view_options *options, struct error *error)
{
    struct shown_view *shown = must_calloc(1, sizeof *shown);
    shown->options = *options;
    struct view_options full_names = shown->options;
    full_names.short_names = false;
    full_names.whole_tables = true;
    if (!view_open(&shown->view, profile, base, &full_names, error)) {
        shown_view_close(shown);
        return NULL;
    }
    shown->profile = shown->view.profile;
    shown->ranks = thread_ranks(&shown->view);
    if (profile->traits & HAS_LOCKS) {
        struct deadlock_list deadlocks = deadlocks_find(profile);
        shown->deadlock_count = deadlocks.count;
        deadlocks_free(&deadlocks);
    }
    if (base) {
        shown->diff = must_malloc(sizeof *shown->diff);
        diff_open(shown->diff, &shown->view);
        shown->profile = shown->diff->profile;
    }
    shown->short_names = must_calloc(shown->profile->strings.count, sizeof *shown->short_names);
    shown->search_cache = must_calloc(shown->profile->strings.count, 1);
    keep_titles_whole(shown);
    shown->empty = true;
    for (size_t i = 0; i < shown->profile->thread_count; i++)
        shown->empty &= !shown->profile->threads[i].run_count;
    return shown;
}

static void copy_tree_state(struct shown_view *shown)
{
    const struct shown_view *old = shown->previous;
    for (size_t i = 0; i < COUNT_OF(old->trees); i++) {
        const struct lazy_tree *before = old->trees[i];
        if (!before || !before->cursor)
            continue;
        shown->trees[i] =
            lazy_tree_new(shown->profile, shown->diff, shown->ranks, before->inverted);
        if (!browse_copy_state(shown->trees[i], before)) {
            lazy_tree_free(shown->trees[i]);
            shown->trees[i] = NULL;
        }
    }
    shown_view_close(shown->previous);
    shown->previous = NULL;
}

struct lazy_tree *shown_view_tree(struct shown_view *shown, bool inverted)
{
    if (shown->previous)
        copy_tree_state(shown);
    struct lazy_tree *tree = shown->trees[inverted];
    if (tree)
        return tree;
    tree = shown->trees[inverted] =
        lazy_tree_new(shown->profile, shown->diff, shown->ranks, inverted);
    browse_show_thread(tree, tree->cursor);
    return tree;
}

void shown_view_inherit(struct shown_view *shown, struct shown_view *old)
{
    shown->previous = old->previous ? old->previous : old;
    old->previous = NULL;
    if (shown->previous != old)
        shown_view_close(old);
    if (shown->previous->view.source != shown->view.source)
        copy_tree_state(shown);
}

/* The " (file:line)" that --lines adds to a name, which must not be taken for a parameter list. */
static const char *line_suffix(const struct shown_view *shown, const char *name)
{
    const char *end = name + strlen(name), *open = strrchr(name, '('), *colon = strrchr(name, ':');
    if (!shown->options.lines || !open || open == name || open[-1] != ' ' || !colon || colon < open)
        return end;
    size_t digits = strspn(colon + 1, "0123456789");
    return digits && strcmp(colon + 1 + digits, ")") == 0 ? open - 1 : end;
}

const char *shown_view_name(struct shown_view *shown, string_id name)
{
    const char *full = profile_text(shown->profile, name);
    if (!shown->options.short_names)
        return full;
    if (!shown->short_names[name]) {
        struct buffer out = {0};
        const char *suffix = line_suffix(shown, full);
        char *function = must_strndup(full, (size_t)(suffix - full));
        short_name(&out, function);
        buffer_append_text(&out, suffix);
        free(function);
        shown->short_names[name] = buffer_take(&out);
    }
    return shown->short_names[name];
}
