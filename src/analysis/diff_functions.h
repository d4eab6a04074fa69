/* What grew and shrank in each function. A stack counts once, however often a function recurs. */
#ifndef WALLPROF_ANALYSIS_DIFF_FUNCTIONS_H
#define WALLPROF_ANALYSIS_DIFF_FUNCTIONS_H

#include "analysis/diff.h"

struct diff_row {
    string_id name;
    frame_id frame; /* one of the frames of that name */
    struct change self, total;
};

/* A row for each function of a pool, or of DIFF_MERGED, biggest change in self first. The caller
 * frees the rows. */
struct diff_row *diff_functions(const struct diff *diff, size_t pool, size_t *count);

#endif
