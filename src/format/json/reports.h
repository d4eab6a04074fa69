/* The results of --why, --stalls and --waits as data. wallprof-profile(5) describes it. */
#ifndef WALLPROF_FORMAT_JSON_REPORTS_H
#define WALLPROF_FORMAT_JSON_REPORTS_H

#include <stdio.h>

#include "analysis/findings.h"
#include "analysis/waits.h"

/* What was not asked for is NULL. The rest is of `profile`. */
struct json_reports {
    const struct profile *profile;
    const struct findings *findings;
    const struct stall_list *stalls;
    const struct wait_table *waits;
};

/* Writes one JSON object. Leaves write errors on the stream. */
void json_write_reports(FILE *out, const struct json_reports *reports);

#endif
