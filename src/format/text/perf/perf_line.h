/* The lines of perf script, whose fields vary with perf's version and options:
 *
 *     COMMAND PID/TID [CPU] TIME: PERIOD EVENT:
 *             ADDRESS SYMBOL+OFFSET (MODULE)
 */
#ifndef WALLPROF_FORMAT_TEXT_PERF_PERF_LINE_H
#define WALLPROF_FORMAT_TEXT_PERF_PERF_LINE_H

#include "format/text/common/import.h"

/* Whatever the line lacks is 0. */
struct perf_heading {
    struct parsed_thread thread;
    bool has_time, has_period;
    int64_t time; /* microseconds */
    uint64_t period;
    struct bytes event; /* without modifiers, such as ":u" */
    const char *rest;   /* a frame, if the recording has no call graphs; or a tracepoint's data */
};

/* Their results point into `text`. */
bool perf_parse_heading(const char *text, struct perf_heading *heading);
/* `*has_module` tells whether the line has the field, even if that says "[unknown]". */
bool perf_parse_frame(const char *text, struct parsed_frame *frame, bool *has_module);

#endif
