#include "tui/filters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tui/search.h"

static void set_match(struct viewer *viewer, const char *text)
{
    struct view_options options = viewer->scene->options;
    options.threads.match = text;
    viewer_set_options(viewer, &options);
}

static void set_exclude(struct viewer *viewer, const char *text)
{
    struct view_options options = viewer->scene->options;
    options.threads.exclude = text;
    viewer_set_options(viewer, &options);
}

static void set_focus(struct viewer *viewer, const char *text)
{
    struct view_options options = viewer->scene->options;
    options.focus = text;
    viewer_set_options(viewer, &options);
}

static void set_ignore(struct viewer *viewer, const char *text)
{
    struct view_options options = viewer->scene->options;
    options.ignore = text;
    viewer_set_options(viewer, &options);
}

/* Reads a number of seconds, 0 if there is none, and returns what follows. */
static const char *read_seconds(const char *text, double *seconds)
{
    text += strspn(text, " ");
    *seconds = 0;
    if (!*text || !strchr("0123456789.", *text))
        return text;
    char *end;
    *seconds = strtod(text, &end);
    return end + strspn(end, " s");
}

static void set_time_range(struct viewer *viewer, const char *text)
{
    struct view_options options = viewer->scene->options;
    const char *rest = read_seconds(text ? text : "", &options.from);
    rest = read_seconds(rest + (*rest == '-'), &options.to);
    if (*rest || !isfinite(options.from + options.to))
        viewer_say(viewer, "'%s' is not a range of seconds, such as 1.5-4", text);
    else
        viewer_set_options(viewer, &options);
}

#define THREADS_ADVICE "Parts of thread names, with commas between. Empty for no filter."
#define FUNCTIONS_ADVICE "A regular expression on function names. Empty for no filter."

static const struct question ask_match = {"Only threads", THREADS_ADVICE, set_match};
static const struct question ask_exclude = {"Exclude threads", THREADS_ADVICE, set_exclude};
static const struct question ask_focus = {"Focus on", FUNCTIONS_ADVICE, set_focus};
static const struct question ask_ignore = {"Ignore", FUNCTIONS_ADVICE, set_ignore};
static const struct question ask_time_range = {
    "Time range", "Seconds since the start: 1.5-4, or 2- or -3. Empty for all.", set_time_range};

/* A second time, it brings the other threads back. */
static void only_this_thread(struct viewer *viewer)
{
    struct detail detail = viewer_describe(viewer);
    const char *match = viewer->scene->options.threads.match;
    if (detail.thread) {
        size_t length = strlen(detail.thread);
        char *name = must_strndup(detail.thread, length - text_ends_with(detail.thread, "*"));
        set_match(viewer, !*name || (match && strcmp(match, name) == 0) ? NULL : name);
        free(name);
    } else if (match) {
        set_match(viewer, NULL);
    } else {
        viewer_say(viewer, "Select a thread in the tree first, or name one with m.");
    }
    buffer_free(&detail.name);
    buffer_free(&detail.facts);
}

static bool ask(struct viewer *viewer, enum action action)
{
    const struct view_options *options = &viewer->scene->options;
    if (action == ACTION_MATCH)
        prompt_open(&viewer->prompt, &ask_match, options->threads.match);
    else if (action == ACTION_EXCLUDE)
        prompt_open(&viewer->prompt, &ask_exclude, options->threads.exclude);
    else if (action == ACTION_FOCUS)
        prompt_open(&viewer->prompt, &ask_focus, options->focus);
    else if (action == ACTION_IGNORE)
        prompt_open(&viewer->prompt, &ask_ignore, options->ignore);
    else if (action == ACTION_TIME_RANGE)
        prompt_open(&viewer->prompt, &ask_time_range, NULL);
    return viewer->prompt.question != NULL;
}

static bool toggle(struct view_options *options, enum action action)
{
    switch (action) {
    case ACTION_ON_CPU:
        options->on_cpu ^= true;
        options->off_cpu = false;
        return true;
    case ACTION_OFF_CPU:
        options->off_cpu ^= true;
        options->on_cpu = false;
        return true;
    case ACTION_GROUP:
        options->group ^= true;
        return true;
    case ACTION_HIDE_IDLE:
        options->hide_idle ^= true;
        return true;
    case ACTION_LINES:
        options->lines ^= true;
        return true;
    case ACTION_KERNEL:
        options->kernel ^= true;
        return true;
    case ACTION_WAKERS:
        options->wakers ^= true;
        return true;
    case ACTION_RESET:
        *options = (struct view_options){.group = options->group,
                                         .short_names = options->short_names,
                                         .runnable = options->runnable,
                                         .diff_by = options->diff_by,
                                         .invert = options->invert};
        return true;
    default:
        return false;
    }
}

bool filters_act(struct viewer *viewer, enum action action)
{
    struct view_options options = viewer->scene->options;
    if (action == ACTION_SHORT_NAMES) {
        viewer->scene->options.short_names ^= true;
        search_forget(viewer);
    } else if (action == ACTION_ONLY_THREAD) {
        only_this_thread(viewer);
    } else if (toggle(&options, action)) {
        viewer_set_options(viewer, &options);
    } else {
        return ask(viewer, action);
    }
    return true;
}

static size_t mention(struct buffer *out, bool active, const char *what, const char *value)
{
    if (active)
        buffer_printf(out, "%s%s%s", out->length ? ", " : "", what, value ? value : "");
    return active;
}

size_t filters_describe(const struct scene *scene, struct buffer *out)
{
    const struct view_options *options = &scene->options;
    size_t count = mention(out, options->threads.match, "only ", options->threads.match);
    count += mention(out, options->threads.exclude, "without ", options->threads.exclude);
    count += mention(out, options->focus, "focus ", options->focus);
    count += mention(out, options->ignore, "ignore ", options->ignore);
    count += mention(out, options->on_cpu, "on CPU", NULL);
    count += mention(out, options->off_cpu, "off CPU", NULL);
    if (mention(out, options->from > 0 || options->to > 0, "time ", NULL)) {
        buffer_printf(out, "%.4g-", options->from);
        if (options->to > 0)
            buffer_printf(out, "%.4g", options->to);
        buffer_append_text(out, " s");
        count++;
    }
    if (mention(out, options->hide_idle, "", NULL)) {
        buffer_printf(out, "%zu idle hidden", scene->view.idle_threads);
        count++;
    }
    mention(out, options->lines, "lines", NULL);
    mention(out, options->kernel, "kernel", NULL);
    mention(out, options->wakers, "wakers", NULL);
    mention(out, options->group, "pools", NULL);
    mention(out, options->short_names, "short names", NULL);
    return count;
}
