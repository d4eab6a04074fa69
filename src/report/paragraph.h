/* Lays out a numbered text of several lines, wrapped between words. */
#ifndef WALLPROF_REPORT_PARAGRAPH_H
#define WALLPROF_REPORT_PARAGRAPH_H

#include "report/report.h"

/* Returns the printable `text` after `label`, with each further line of it indented, and each line
 * ended. The caller frees it. */
char *paragraph_text(const char *label, const char *text, const struct report_options *options);

size_t count_lines(const char *text);

#endif
