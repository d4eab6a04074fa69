#include "flight/files/file_series.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/outfile.h"
#include "base/text.h"
#include "flight/files/file_names.h"
#include "flight/files/file_variables.h"
#include "format/pprof/upload.h"

struct file_series {
    const struct file_series_options *options;
    struct format format;
    struct file_names names;
    struct folders folders;
    struct command_queue *queue;
    /* Counted apart, so that a stream of either kind does not push out the other. */
    struct file_set windows, others;

    bool failing;     /* the user has been told of a failure, and not yet of its end */
    int failure;      /* its error's code */
    bool last_worked; /* the last write */
    size_t missing;   /* unfinished files that no write has put on disk */
    size_t lost;      /* finished ones, since the failure */
    bool ever_lost;
};

static const char *const reason_names[] = {
    [FILE_OF_WINDOW] = "window", [FILE_OF_STALL] = "stall", [FILE_OF_SIGNAL] = "signal",
    [FILE_OF_DEATH] = "death",   [FILE_OF_END] = "end",
};

static bool is_out_of_room(int code)
{
    return code == ENOSPC || code == EDQUOT;
}

/* From errno. */
static bool cannot_write(struct error *error, const char *path)
{
    error_errno(error, "cannot write %s", path);
    if (is_out_of_room(error->code))
        return error_cure(error, "free some space there; --max-files limits what this run keeps");
    if (error->code == ENOENT)
        return error_cure(error, "make the folder; wallprof makes only those with a %% field");
    return false;
}

static char *expand(const struct file_names *names, int64_t time, struct error *error)
{
    char *expanded = file_names_expand(names, time);
    if (!expanded) {
        error_set(error, "-o '%s' gives an empty name, or too long a one", names->pattern);
        error_cure(error, "give -o a name such as 'profile-%%F-%%T.data'");
    }
    return expanded;
}

static bool open_beside(struct outfile *out, const char *path)
{
    char *folder = path_folder(path);
    bool opened = outfile_open_unnamed(out, folder, 0666);
    free(folder);
    return opened;
}

static bool check_name(const char *path, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && errno == ENAMETOOLONG)
        return cannot_write(error, path);
    if (strcmp(path, "-") == 0 || text_starts_with(path, "/dev/std") ||
        text_starts_with(path, "/dev/fd/") || !*path_leaf(path) ||
        (exists && !S_ISREG(status.st_mode))) {
        error_set(error, "-o %s cannot name a series of files, as it is %s", path,
                  !*path_leaf(path) || (exists && S_ISDIR(status.st_mode))
                      ? "a folder"
                      : "a stream or a device");
        return error_cure(error, "give -o a name such as 'profile-%%F-%%T.data'; "
                                 "--exec can send each file on");
    }
    return true;
}

bool file_series_check(const struct file_series_options *options, struct error *error)
{
    struct file_names names;
    file_names_init(&names, options->pattern);
    char *path = expand(&names, (int64_t)time(NULL) * 1000000, error);
    file_names_free(&names);
    if (!path)
        return false;
    struct folders folders = {.fixed_length = file_names_fixed_length(options->pattern)};
    struct outfile out = {0};
    bool has_folder = folders_add_file(&folders, path) || cannot_write(error, path);
    bool writable =
        has_folder && check_name(path, error) &&
        ((open_beside(&out, path) && fputc('\n', out.stream) != EOF && fflush(out.stream) == 0) ||
         cannot_write(error, path));
    if (!writable && !*error->cure)
        error_cure(error, "give -o a name that you may write to");
    outfile_discard(&out);
    folders_remove_file(&folders, path);
    folders_forget(&folders);
    free(path);
    return writable;
}

struct file_series *file_series_new(const struct file_series_options *options)
{
    struct file_series *series = must_calloc(1, sizeof *series);
    series->options = options;
    series->format = *options->format;
    if (series->format.write == pprof_write)
        series->format.write = pprof_write_for_upload;
    file_names_init(&series->names, options->pattern);
    series->folders.fixed_length = file_names_fixed_length(options->pattern);
    series->queue = command_queue_new(options->command);
    series->windows = series->others =
        (struct file_set){.folders = &series->folders, .queue = series->queue};
    return series;
}

static struct file_set *set_of(struct file_series *series, const struct series_file *file)
{
    return file->reason == FILE_OF_WINDOW ? &series->windows : &series->others;
}

/* Puts the view on disk in the folder of `path`, as yet without a name. */
static bool fill(const struct file_series *series, struct outfile *out, const char *path,
                 const struct view *view, struct stat *status, struct error *error)
{
    if (!open_beside(out, path))
        return cannot_write(error, path);
    if (!format_write(&series->format, view, series->options->report, out->stream, error))
        return false;
    return (outfile_sync(out) && fstat(fileno(out->stream), status) == 0) ||
           cannot_write(error, path);
}

/* Returns the name, or NULL. */
static char *take_free_name(struct file_series *series, struct outfile *out, const char *expanded,
                            struct error *error)
{
    for (;;) {
        char *path = file_names_next(&series->names, expanded);
        if (outfile_name_new(out, path))
            return path;
        cannot_write(error, path);
        free(path);
        if (error->code != EEXIST) {
            file_names_put_back(&series->names, expanded);
            return NULL;
        }
    }
}

static bool write_new(struct file_series *series, struct series_file *file, const struct view *view,
                      struct error *error)
{
    char *expanded = expand(&series->names, file->time, error);
    if (!expanded)
        return false;
    struct outfile out = {0};
    struct stat status;
    if ((folders_add_file(&series->folders, expanded) || cannot_write(error, expanded)) &&
        fill(series, &out, expanded, view, &status, error))
        file->path = take_free_name(series, &out, expanded, error);
    outfile_discard(&out);
    if (file->path)
        file->identity = file_identity_of(&status);
    else
        folders_remove_file(&series->folders, expanded);
    free(expanded);
    return file->path != NULL;
}

/* If the first version is gone, its name may be another file's by now. Then this drops the path. */
static bool write_again(struct file_series *series, struct series_file *file,
                        const struct view *view, struct error *error)
{
    struct outfile out = {0};
    struct stat status;
    bool written = fill(series, &out, file->path, view, &status, error);
    if (!file_is_at(&file->identity, file->path)) {
        folders_remove_file(&series->folders, file->path);
        free(file->path);
        file->path = NULL;
        written = false;
    }
    written = written && (outfile_name_over(&out, file->path) || cannot_write(error, file->path));
    outfile_discard(&out);
    if (written)
        file->identity = file_identity_of(&status);
    return written;
}

static bool write_file(struct file_series *series, struct series_file *file,
                       const struct view *view, struct error *error)
{
    if (file->path && write_again(series, file, view, error))
        return true;
    return !file->path && write_new(series, file, view, error);
}

/* Removes now what --max-files would remove once this file is written, but never the newest. */
static bool make_room(struct file_series *series, const struct series_file *file)
{
    size_t most = series->options->max_files;
    return most && (file_set_make_room(&series->windows, most) ||
                    file_set_make_room(&series->others, most) ||
                    (most > 1 && file_set_make_room(set_of(series, file), most - 1)));
}

static void report_failure(struct file_series *series, const struct error *error)
{
    if (!series->failing || series->failure != error->code)
        error_report(error);
    series->failing = true;
    series->failure = error->code;
}

static void set_missing(struct file_series *series, struct series_file *file, bool is_missing)
{
    series->missing = series->missing - file->is_missing + is_missing;
    file->is_missing = is_missing;
}

void file_series_write(struct file_series *series, struct series_file *file,
                       const struct view *view)
{
    struct error error = {0};
    do
        series->last_worked = write_file(series, file, view, &error);
    while (!series->last_worked && is_out_of_room(error.code) && make_room(series, file));
    if (!series->last_worked)
        report_failure(series, &error);
    set_missing(series, file, !file->path);
}

/* Not after each write: a disk may have room for each file's first version, and for no second. */
static void count_finished(struct file_series *series, struct series_file *file)
{
    series->lost += file->is_missing;
    series->ever_lost |= file->is_missing;
    set_missing(series, file, false);
    if (!series->failing || !series->last_worked || series->missing)
        return;
    message("files can be written again; %zu %s lost", series->lost,
            series->lost == 1 ? "was" : "were");
    series->failing = false;
    series->lost = 0;
}

void file_series_finish(struct file_series *series, struct series_file *file,
                        const struct profile *profile)
{
    count_finished(series, file);
    if (!file->path)
        return;
    if (!series->options->quiet)
        message("wrote %s", file->path);
    command_queue_add(series->queue, file->path,
                      file_variables(profile, reason_names[file->reason]),
                      file->reason == FILE_OF_WINDOW);
    if (series->options->max_files)
        file_set_add(set_of(series, file), file->path, &file->identity);
    else
        folders_forget(&series->folders);
    free(file->path);
    file->path = NULL;
    file_series_poll(series);
}

bool file_series_poll(struct file_series *series)
{
    bool busy = command_queue_poll(series->queue, clock_now());
    file_set_trim(&series->windows, series->options->max_files);
    file_set_trim(&series->others, series->options->max_files);
    return busy;
}

bool file_series_close(struct file_series *series)
{
    if (series->lost)
        message("%zu file%s could not be written", series->lost, text_plural(series->lost));
    bool complete = !series->ever_lost;
    file_set_free(&series->windows);
    file_set_free(&series->others);
    command_queue_close(series->queue);
    folders_forget(&series->folders);
    file_names_free(&series->names);
    free(series);
    return complete;
}
