#include "cli/deliver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/text.h"
#include "cli/viewer.h"
#include "profile/view/weight.h"
#include "report/locks.h"

static bool check_folder(const char *option, const char *folder, struct error *error)
{
    struct stat status;
    if (folder && stat(folder, &status) != 0)
        return error_errno(error, "cannot use %s %s", option, folder);
    if (folder && !S_ISDIR(status.st_mode))
        return error_set(error, "cannot use %s %s: it is not a folder", option, folder);
    return true;
}

bool deliver_check(const struct options *options, struct error *error)
{
    return check_folder("--debug-dir", options->record.debug_dir, error) &&
           check_folder("--sysroot", options->record.config.sysroot, error) &&
           (!options->output || outfile_check(options->output, error)) &&
           (!options->bundle || outfile_check(options->bundle, error));
}

static bool wants_viewer(const struct options *options)
{
    return !options->output && !options->info && !options->bundle;
}

bool deliver_is_interactive(const struct options *options)
{
    return wants_viewer(options) && viewer_is_usable();
}

static bool terminal_has_hung_up(void)
{
    struct termios modes;
    return tcgetattr(STDOUT_FILENO, &modes) != 0 && errno == EIO;
}

bool deliver_offers_saving(const struct options *options)
{
    return wants_viewer(options) && (viewer_is_usable() || terminal_has_hung_up());
}

typedef void report_printer(FILE *out, const struct view *view,
                            const struct report_options *options);

static bool print(report_printer *printer, const struct view *view,
                  const struct report_options *options, struct error *error)
{
    struct outfile out;
    if (!outfile_open(&out, "-", 0, error))
        return false;
    printer(out.stream, view, options);
    return outfile_commit(&out, error);
}

static bool write_locks(const struct options *options, const struct profile *profile,
                        const char *path, struct error *error)
{
    struct lock_table table;
    struct outfile out;
    if (!locks_open(&table, profile, &options->view, error))
        return false;
    bool opened = outfile_open(&out, path, 0666, error);
    if (opened)
        report_locks(out.stream, &table, &options->report);
    locks_close(&table);
    return opened && outfile_commit(&out, error);
}

/* With --locks, that report takes the text tree's place. */
static bool writes_only_locks(const struct options *options)
{
    return options->locks && (!options->format || options->format == format_named("text"));
}

/* The flame graph and --info say this themselves. A log of backtraces is few samples by nature. */
static void warn_of_thin_base(const struct options *options, const struct profile *base)
{
    char *caution = weight_base_caution(base);
    if (caution && base->meta.recorder && !options->record.quiet && !options->info &&
        options->format != format_named("svg"))
        message("%s", caution);
    free(caution);
}

static bool write_view(const struct options *options, const struct view *view, struct error *error)
{
    if (view->idle_threads && !options->record.quiet)
        message("left out %zu idle thread%s", view->idle_threads, text_plural(view->idle_threads));
    if (!options->info && !view_check_samples(view, error))
        return false;
    if (options->output && !writes_only_locks(options) &&
        !format_save(options->format, view, &options->report, options->output, error))
        return false;
    const char *locks_path = writes_only_locks(options) && options->output ? options->output : "-";
    if (options->locks && !write_locks(options, view->source, locks_path, error))
        return false;
    if (options->info)
        return print(report_info, view, &options->report, error);
    return options->output || options->locks || print(report_tree, view, &options->report, error);
}

/* Our own formats keep wakers and kernel frames apart from the stacks, for any later view. */
static struct view_options view_to_write(const struct options *options)
{
    struct view_options view = options->view;
    if (options->format && options->format->keeps_states && !options->diff_base)
        view.wakers = view.kernel = view.runnable = false;
    return view;
}

bool deliver(const struct options *options, const struct profile *profile,
             const struct profile *base, struct error *error)
{
    if (options->bundle && !options->output && !options->info && !options->locks)
        return true;
    if (deliver_is_interactive(options))
        return viewer_show(options, profile, base, NULL, NULL, error);
    struct view view;
    struct view_options wanted = view_to_write(options);
    if (!view_open(&view, profile, base, &wanted, error))
        return false;
    bool written = write_view(options, &view, error);
    if (written)
        warn_of_thin_base(options, base);
    view_close(&view);
    return written;
}

bool deliver_recording(const struct options *options, const struct profile *profile,
                       const struct profile *base, struct save_offer *offer, struct error *error)
{
    if (!deliver_offers_saving(options))
        return deliver(options, profile, base, error);
    if (deliver_is_interactive(options) && !viewer_show(options, profile, base, NULL, offer, error))
        return false;
    return save_offer_fulfil(offer, options, profile, error);
}

void deliver_elsewhere(const struct profile *profile, struct backup *backup)
{
    char *path = backup_save_named(profile);
    if (path) {
        message("the samples are saved in %s instead", path);
        free(path);
        backup_remove(backup);
        return;
    }
    if (backup->path) {
        backup_keep(backup);
        return;
    }
    struct error error;
    struct view view = {.profile = profile};
    message("no folder would take the samples, so they are printed; wallprof -i reads them back");
    if (!print(report_tree, &view, &(struct report_options){0}, &error))
        report_tree(stderr, &view, &(struct report_options){0});
}
