#include "tui/export.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void save(struct viewer *viewer)
{
    const struct tui_setup *setup = viewer->setup;
    struct error error;
    struct view view;
    if (!view_open(&view, viewer->profile, setup->base, &viewer->scene->options, &error)) {
        viewer_complain(viewer, &error);
        return;
    }
    if (view_check_samples(&view, &error) &&
        setup->export(setup->context, &view, viewer->export_path, &error))
        viewer_say(viewer, "Saved this view to %s", viewer->export_path);
    else
        viewer_complain(viewer, &error);
    view_close(&view);
}

static void confirm(struct viewer *viewer, const char *text)
{
    if (text && (strcasecmp(text, "y") == 0 || strcasecmp(text, "yes") == 0))
        save(viewer);
    else
        viewer_say(viewer, "Nothing was saved.");
}

static void choose_path(struct viewer *viewer, const char *path)
{
    static const struct question question = {"Replace it? (y/n)", "That file exists.", confirm};
    if (!path || strcmp(path, "-") == 0) {
        viewer_say(viewer, "Nothing was saved: that needs the name of a file.");
        return;
    }
    const char *home = text_starts_with(path, "~/") ? getenv("HOME") : NULL;
    free(viewer->export_path);
    viewer->export_path = home ? must_format("%s%s", home, path + 1) : must_strdup(path);
    if (access(viewer->export_path, F_OK) == 0)
        prompt_open(&viewer->prompt, &question, NULL);
    else
        save(viewer);
}

void export_ask(struct viewer *viewer)
{
    static const struct question question = {
        "Export to", "The ending picks the format: .svg .txt .folded .json .pb.gz .speedscope.json",
        choose_path};
    prompt_open(&viewer->prompt, &question, NULL);
}
