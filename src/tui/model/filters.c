#include "tui/model/filters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tui/model/search.h"

#define OPTION(member) offsetof(struct view_options, member)
#define THREADS_ADVICE "Parts of thread names, with commas between. Empty for no filter."
#define FUNCTIONS_ADVICE "A regular expression on function names. Empty for no filter."

/* The filters that take a text, in the order of the status line. */
static const struct text_filter {
    enum action action;
    size_t offset;
    const char *status, *label, *advice;
} text_filters[] = {
    {ACTION_MATCH, OPTION(threads.match), "only ", "Only threads", THREADS_ADVICE},
    {ACTION_EXCLUDE, OPTION(threads.exclude), "without ", "Exclude threads", THREADS_ADVICE},
    {ACTION_FOCUS, OPTION(focus), "focus ", "Focus on", FUNCTIONS_ADVICE},
    {ACTION_IGNORE, OPTION(ignore), "ignore ", "Ignore", FUNCTIONS_ADVICE},
};

/* The options that a key turns on and off. */
static const struct {
    enum action action;
    size_t offset;
} toggles[] = {
    {ACTION_ON_CPU, OPTION(on_cpu)}, {ACTION_OFF_CPU, OPTION(off_cpu)},
    {ACTION_GROUP, OPTION(group)},   {ACTION_HIDE_IDLE, OPTION(hide_idle)},
    {ACTION_LINES, OPTION(lines)},   {ACTION_KERNEL, OPTION(kernel)},
    {ACTION_WAKERS, OPTION(wakers)},
};

static const char **text_of(struct view_options *options, const struct text_filter *filter)
{
    return (const char **)(void *)((char *)options + filter->offset);
}

static void set_text_filter(struct viewer *viewer, const char *text)
{
    struct view_options options = viewer->shown->options;
    *text_of(&options, viewer->prompt.question.context) = text;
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
    struct view_options options = viewer->shown->options;
    const char *rest = read_seconds(text ? text : "", &options.from);
    rest = read_seconds(rest + (*rest == '-'), &options.to);
    if (*rest || !isfinite(options.from + options.to))
        viewer_say(viewer, "'%s' is not a range of seconds, such as 1.5-4", text);
    else
        viewer_set_options(viewer, &options);
}

/* Pressed a second time, the key removes the filter. */
static void only_this_thread(struct viewer *viewer)
{
    struct view_options options = viewer->shown->options;
    const char *thread = viewer_describe(viewer)->thread, *match = options.threads.match;
    if (!thread && !match) {
        viewer_say(viewer, "Select a thread in the tree first, or name one with m.");
        return;
    }
    char *name = thread ? must_strndup(thread, strlen(thread) - text_ends_with(thread, "*")) : NULL;
    options.threads.match = !name || !*name || (match && strcmp(match, name) == 0) ? NULL : name;
    viewer_set_options(viewer, &options);
    free(name);
}

static bool ask(struct viewer *viewer, enum action action)
{
    for (const struct text_filter *f = text_filters; f < text_filters + COUNT_OF(text_filters); f++)
        if (f->action == action)
            prompt_open(&viewer->prompt,
                        (struct question){f->label, f->advice, set_text_filter, f, false},
                        *text_of(&viewer->shown->options, f));
    if (action == ACTION_TIME_RANGE)
        prompt_open(&viewer->prompt,
                    (struct question){
                        .label = "Time range",
                        .advice = "Seconds since the start: 1.5-4, or 2- or -3. Empty for all.",
                        .answer = set_time_range},
                    NULL);
    return viewer->prompt.open;
}

static bool toggle(struct view_options *options, enum action action)
{
    /* These two exclude each other. */
    options->on_cpu &= action != ACTION_OFF_CPU;
    options->off_cpu &= action != ACTION_ON_CPU;
    for (size_t i = 0; i < COUNT_OF(toggles); i++) {
        if (toggles[i].action == action) {
            *(bool *)((char *)options + toggles[i].offset) ^= true;
            return true;
        }
    }
    return false;
}

bool filters_act(struct viewer *viewer, enum action action)
{
    struct view_options options = viewer->shown->options;
    if (action == ACTION_SHORT_NAMES) {
        viewer->shown->options.short_names ^= true;
        search_clear_cache(viewer);
    } else if (action == ACTION_ONLY_THREAD) {
        only_this_thread(viewer);
    } else if (action == ACTION_RESET) {
        viewer_set_options(viewer, &(struct view_options){.group = options.group,
                                                          .short_names = options.short_names,
                                                          .runnable = options.runnable,
                                                          .diff_by = options.diff_by,
                                                          .invert = options.invert});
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

size_t filters_describe(struct shown_view *shown, struct buffer *out)
{
    struct view_options *options = &shown->options;
    size_t count = 0;
    for (const struct text_filter *f = text_filters; f < text_filters + COUNT_OF(text_filters); f++)
        count += mention(out, *text_of(options, f), f->status, *text_of(options, f));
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
        buffer_printf(out, "%zu idle hidden", shown->view.idle_threads);
        count++;
    }
    mention(out, options->lines, "lines", NULL);
    mention(out, options->kernel, "kernel", NULL);
    mention(out, options->wakers, "wakers", NULL);
    mention(out, options->group, "pools", NULL);
    mention(out, options->short_names, "short names", NULL);
    return count;
}
