/* The text reports. Write errors are left on the stream, for whoever closes it. */
#ifndef WALLPROF_REPORT_REPORT_H
#define WALLPROF_REPORT_REPORT_H

#include <stdio.h>

#include "profile/view/view.h"

struct report_options {
    double threshold; /* percent below which a node's children are hidden */
    size_t width;     /* in columns; 0 for no limit */
    bool truncate;    /* cut long lines instead of wrapping them */
    bool color;
};

/* Each thread's call tree, as gdbpmp prints it. With a base: what grew and shrank. */
void report_tree(FILE *out, const struct view *view, const struct report_options *options);
/* Self and total for each function. */
void report_flat(FILE *out, const struct view *view, const struct report_options *options);
/* Identical stacks counted, commonest first. */
void report_stacks(FILE *out, const struct view *view, const struct report_options *options);
/* The metadata, the pauses and the notes. */
void report_info(FILE *out, const struct view *view, const struct report_options *options);

/* What the first three print for a view that has a base. */
void report_diff_tree(FILE *out, const struct view *view, const struct report_options *options);
void report_diff_flat(FILE *out, const struct view *view, const struct report_options *options);
void report_diff_stacks(FILE *out, const struct view *view, const struct report_options *options);

#endif
