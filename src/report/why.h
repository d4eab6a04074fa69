/* The report of --why, and its texts for the viewer and for a recording's closing lines. */
#ifndef WALLPROF_REPORT_WHY_H
#define WALLPROF_REPORT_WHY_H

#include "analysis/findings.h"
#include "report/report.h"

/* At most 40 lines. */
void report_why(FILE *out, const struct findings *findings, const struct report_options *options);

/* A finding without its number: a line, and then each line of its causes after a '\n'. The text is
 * printable. The caller frees it. */
char *finding_text(const struct findings *findings, const struct finding *finding);

/* The lines after the findings, likewise: "Nothing stands out", "50 threads were idle". May be "".
 */
char *findings_remarks_text(const struct findings *findings);
/* The same, and if nothing was found or a finding has no stack, the profile's first notes. */
char *findings_closing_text(const struct findings *findings);

#endif
