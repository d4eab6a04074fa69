#include "cli/save_offer.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/outfile.h"

char *save_offer_default_path(pid_t pid)
{
    struct stat status;
    char *path = must_format("wallprof-%d.data", pid);
    for (int number = 2; lstat(path, &status) == 0; number++) {
        free(path);
        path = must_format("wallprof-%d-%d.data", pid, number);
    }
    return path;
}

bool save_offer_answer(struct save_offer *offer, const char *path, struct error *error)
{
    if (path && !outfile_check(path, error))
        return false;
    free(offer->path);
    offer->path = path ? must_strdup(path) : NULL;
    offer->declined = !path;
    return true;
}

bool save_offer_save(const struct save_offer *offer, const struct options *options,
                     const struct profile *profile, struct error *error)
{
    struct view view;
    if (offer->declined)
        return true;
    if (!view_open(&view, profile, NULL, &(struct view_options){0}, error))
        return false;
    char *path = offer->path ? must_strdup(offer->path) : save_offer_default_path(offer->pid);
    struct report_options report = {.threshold = options->report.threshold};
    bool saved = format_save(format_for_path(path), &view, &report, path, error);
    if (saved)
        message("saved in %s", path);
    free(path);
    view_close(&view);
    return saved;
}
