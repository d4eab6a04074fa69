#include "cli/viewer.h"

#ifdef HAVE_CURSES

#include <stdlib.h>
#include <string.h>

#include "base/outfile.h"
#include "tui/tui.h"

struct viewer {
    const struct options *options;
    const struct viewer_feed *feed;
    struct save_offer *offer;
};

bool viewer_is_usable(void)
{
    return tui_usable();
}

static bool export_view(void *context, const struct view *view, const char *path,
                        struct error *error)
{
    const struct viewer *viewer = context;
    struct report_options report = {.threshold = viewer->options->report.threshold};
    if (strcmp(path, "-") == 0)
        return error_set(error, "name a file: standard output is the viewer's screen");
    return format_save(format_for_path(path), view, &report, path, error);
}

static bool answer_offer(void *context, const char *path, struct error *error)
{
    return save_offer_answer(((const struct viewer *)context)->offer, path, error);
}

static struct profile *refresh(void *context, bool *finished)
{
    const struct viewer_feed *feed = ((const struct viewer *)context)->feed;
    return feed->refresh(feed->context, finished);
}

static void before_suspend(void *context)
{
    const struct viewer_feed *feed = ((const struct viewer *)context)->feed;
    feed->suspend(feed->context);
}

static void after_suspend(void *context)
{
    const struct viewer_feed *feed = ((const struct viewer *)context)->feed;
    feed->resume(feed->context);
}

static char *make_title(const struct viewer *viewer)
{
    const struct options *options = viewer->options;
    if (viewer->feed || viewer->offer)
        return must_format("pid %d", viewer->feed ? viewer->feed->pid : viewer->offer->pid);
    if (options->input_count > 1)
        return must_format("%s and %zu more", path_leaf(options->inputs[0]),
                           options->input_count - 1);
    return must_strdup(path_leaf(options->inputs[0]));
}

bool viewer_show(const struct options *options, const struct profile *profile,
                 const struct profile *base, const struct viewer_feed *feed,
                 struct save_offer *offer, struct error *error)
{
    struct viewer viewer = {.options = options, .feed = feed, .offer = offer};
    char *title = make_title(&viewer);
    char *offered_path = offer ? save_offer_default_path(offer->pid) : NULL;
    struct tui_setup setup = {
        .profile = profile,
        .base = base,
        .options = options->view,
        .title = title,
        .locks = options->locks,
        .color = options->allows_color,
        .export = export_view,
        .offered_path = offered_path,
        .answer_offer = answer_offer,
        .refresh = feed ? refresh : NULL,
        .before_suspend = feed ? before_suspend : NULL,
        .after_suspend = feed ? after_suspend : NULL,
        .context = &viewer,
    };
    bool shown = tui_run(&setup, error);
    free(title);
    free(offered_path);
    return shown;
}

#else

bool viewer_is_usable(void)
{
    return false;
}

bool viewer_show(const struct options *options, const struct profile *profile,
                 const struct profile *base, const struct viewer_feed *feed,
                 struct save_offer *offer, struct error *error)
{
    (void)options, (void)profile, (void)base, (void)feed, (void)offer;
    return error_set(error, "this wallprof was built without the viewer");
}

#endif
