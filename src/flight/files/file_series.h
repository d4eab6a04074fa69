/* The files of one run: their names, their number, and the command that runs for each. It reports
 * its own failures, each kind once until it has passed. */
#ifndef WALLPROF_FLIGHT_FILES_FILE_SERIES_H
#define WALLPROF_FLIGHT_FILES_FILE_SERIES_H

#include "flight/files/file_set.h"
#include "format/format.h"

struct file_series_options {
    const char *pattern; /* with strftime's fields */
    const struct format *format;
    const struct report_options *report;
    size_t max_files;    /* of windows, and as many of the other files; 0 for no limit */
    const char *command; /* for sh -c; or NULL */
    bool quiet;
};

enum file_reason {
    FILE_OF_WINDOW,
    FILE_OF_STALL,
    FILE_OF_SIGNAL,
    FILE_OF_DEATH,
    FILE_OF_END,
};

/* Starts with the first two members set. */
struct series_file {
    enum file_reason reason;
    int64_t time; /* for its name, in microseconds since 1970 */
    char *path;   /* NULL until it is written */
    struct file_identity identity;
    bool is_missing; /* each write of it has failed */
};

struct file_series;

/* Whether such files could be written now. Leaves nothing behind. */
bool file_series_check(const struct file_series_options *options, struct error *error);

/* The options must outlive it. */
NEVER_NULL struct file_series *file_series_new(const struct file_series_options *options);

/* Writes the view under a name that no file has; or, the second time, over what it wrote for this
 * `file`. A failure leaves the first version. pprof is fitted to a server's limits. */
void file_series_write(struct file_series *series, struct series_file *file,
                       const struct view *view);
/* The file will not change again: says where it is, queues its command, and removes the oldest
 * files. Frees the path, which may be NULL. */
void file_series_finish(struct file_series *series, struct series_file *file,
                        const struct profile *profile);

/* Starts and reaps commands, without waiting. Returns whether any runs or is queued. */
bool file_series_poll(struct file_series *series);

/* Leaves a command that still runs to itself, and says how many were never started. Returns false
 * if any file could not be written. */
bool file_series_close(struct file_series *series);

#endif
