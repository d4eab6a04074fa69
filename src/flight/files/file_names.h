/* Names from a pattern with strftime's fields. None is given twice. */
#ifndef WALLPROF_FLIGHT_FILES_FILE_NAMES_H
#define WALLPROF_FLIGHT_FILES_FILE_NAMES_H

#include <stdbool.h>

#include "base/recent_map.h"

struct file_names {
    const char *pattern;
    size_t ending_length;
    bool has_date;             /* so a name does not come round again */
    struct recent_map numbers; /* the last one that was added to each name, by its hash */
    int64_t given;
};

/* The pattern must outlive them. */
void file_names_init(struct file_names *names, const char *pattern);
void file_names_free(struct file_names *names);

/* The pattern's fields filled with the local time, from microseconds since 1970. Returns NULL if
 * that is empty, or too long for a path. The caller frees it. */
char *file_names_expand(const struct file_names *names, int64_t time);

/* The expanded name itself at first; then x-2.pb.gz, x-3.pb.gz and so on. The caller frees it. */
NEVER_NULL char *file_names_next(struct file_names *names, const char *expanded);
/* Undoes the last file_names_next(), whose name has not been used. */
void file_names_put_back(struct file_names *names, const char *expanded);

/* The length of the pattern's leading folders that have no field, with their last slash. */
size_t file_names_fixed_length(const char *pattern);

#endif
