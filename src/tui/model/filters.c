/* The keys that change the view's options. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "profile/processes.h"
#include "profile/view/clock_time.h"
#include "tui/model/commands.h"
#include "tui/model/search.h"

#define THREADS_ADVICE "Parts of thread names, with commas between. Empty for no filter."
#define FUNCTIONS_ADVICE "A regular expression on function names. Empty for no filter."

/* The option that an action asks a text for, or NULL. */
static const char **text_option(struct view_options *options, enum action action)
{
    const char **texts[ACTION_COUNT] = {
        [ACTION_MATCH] = &options->threads.match,
        [ACTION_EXCLUDE] = &options->threads.exclude,
        [ACTION_FOCUS] = &options->focus,
        [ACTION_IGNORE] = &options->ignore,
    };
    return texts[action];
}

/* The option that an action turns on and off, or NULL. */
static bool *flag_option(struct view_options *options, enum action action)
{
    bool *flags[ACTION_COUNT] = {
        [ACTION_ON_CPU] = &options->on_cpu, [ACTION_OFF_CPU] = &options->off_cpu,
        [ACTION_GROUP] = &options->group,   [ACTION_HIDE_IDLE] = &options->hide_idle,
        [ACTION_LINES] = &options->lines,   [ACTION_KERNEL] = &options->kernel,
        [ACTION_WAKERS] = &options->wakers, [ACTION_WAIT_OBJECTS] = &options->wait_objects,
    };
    return flags[action];
}

static void set_text_filter(struct viewer *viewer, const char *text)
{
    struct view_options options = viewer->shown->options;
    *text_option(&options, viewer->asked_by) = text;
    viewer_set_options(viewer, &options);
}

/* Reads one end of a range: seconds, 0 if it is empty, or a clock time. Trims the text. */
static bool read_time(char *text, double *seconds, struct clock_time *time)
{
    text += strspn(text, " ");
    for (char *end = text + strlen(text); end > text && end[-1] == ' ';)
        *--end = '\0';
    *seconds = 0;
    if (strchr(text, ':'))
        return clock_time_parse(text, time);
    if (*text && strchr("0123456789.", *text)) {
        *seconds = strtod(text, &text);
        text += strspn(text, " s");
    }
    return !*text && isfinite(*seconds);
}

static void set_time_range(struct viewer *viewer, const char *text)
{
    struct view_options options = viewer->shown->options;
    struct clock_time from = {0}, to = {0};
    struct error error;
    char *first = must_strdup(text ? text : ""), *second = strchrnul(first, '-');
    if (*second)
        *second++ = '\0';
    if (!read_time(first, &options.from, &from) || !read_time(second, &options.to, &to))
        viewer_say(viewer,
                   "'%s' is not a range of seconds, such as 1.5-4, or of clock times, such as "
                   "16:37:39.9-16:37:42",
                   text);
    else if (!clock_times_apply(&from, &to, viewer->profile, &options, &error))
        viewer_complain(viewer, &error);
    else
        viewer_set_options(viewer, &options);
    free(first);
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
    /* The name of a group has a '*' wherever its titles differ. */
    if (name && has_several_processes(viewer->profile))
        name[strcspn(name, "*")] = '\0';
    bool removes = !name || !*name || (match && strcmp(match, name) == 0);
    options.threads.match = removes ? NULL : viewer_keep(viewer, name);
    viewer_set_options(viewer, &options);
    free(name);
}

static const struct question questions[ACTION_COUNT] = {
    [ACTION_MATCH] = {"Only threads", THREADS_ADVICE, set_text_filter, false},
    [ACTION_EXCLUDE] = {"Exclude threads", THREADS_ADVICE, set_text_filter, false},
    [ACTION_FOCUS] = {"Focus on", FUNCTIONS_ADVICE, set_text_filter, false},
    [ACTION_IGNORE] = {"Ignore", FUNCTIONS_ADVICE, set_text_filter, false},
    [ACTION_TIME_RANGE] =
        {"Time range", "Seconds or clock times: 1.5-4, 2-, -3 or 16:37:39-16:37:42. Empty for all.",
         set_time_range, false},
};

bool filters_act(struct viewer *viewer, enum action action)
{
    struct view_options options = viewer->shown->options;
    const char **text = text_option(&options, action);
    bool *flag = flag_option(&options, action);
    if (questions[action].label) {
        viewer->asked_by = action;
        viewer_ask(viewer, &questions[action], text ? *text : NULL);
    } else if (flag) {
        *flag = !*flag;
        /* These two exclude each other. */
        options.on_cpu &= action != ACTION_OFF_CPU;
        options.off_cpu &= action != ACTION_ON_CPU;
        viewer_set_options(viewer, &options);
    } else if (action == ACTION_SHORT_NAMES) {
        viewer->shown->options.short_names ^= true;
        search_clear_cache(viewer);
    } else if (action == ACTION_ONLY_THREAD) {
        only_this_thread(viewer);
    } else if (action == ACTION_RESET) {
        viewer_set_options(viewer, &(struct view_options){.group = options.group,
                                                          .short_names = options.short_names,
                                                          .runnable = options.runnable,
                                                          .diff_by = options.diff_by,
                                                          .diff_rest = options.diff_rest,
                                                          .invert = options.invert});
    } else {
        return false;
    }
    return true;
}
