/* The registry of formats: one row for each thing that wallprof reads or writes. */
#ifndef WALLPROF_FORMAT_FORMAT_H
#define WALLPROF_FORMAT_FORMAT_H

#include <stdio.h>

#include "base/error.h"
#include "profile/view/view.h"
#include "report/report.h"

struct format;

/* The writable format of that name, or NULL. */
const struct format *format_named(const char *name);
/* The format that goes with a file name's ending; gdbpmp's for any other name. */
const struct format *format_for_path(const char *path);
/* The writable formats' names, joined by ", ". The caller frees them. */
char *format_list_writable(void);
/* Whether its output would garble a terminal. */
bool format_is_binary(const struct format *format);

/* Reads a file, or stdin for "-", in whichever format its content shows. Returns NULL with an
 * error that names the file. What was skipped is told in a message and in the profile's notes. */
struct profile *format_load(const char *path, struct error *error);

/* Writes the view to `path` atomically, or to stdout for "-". */
bool format_save(const struct format *format, const struct view *view,
                 const struct report_options *options, const char *path, struct error *error);

#endif
