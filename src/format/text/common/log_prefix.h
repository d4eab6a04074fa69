/* What mailers and loggers put before each line: quote marks and timestamps. */
#ifndef WALLPROF_FORMAT_TEXT_COMMON_LOG_PREFIX_H
#define WALLPROF_FORMAT_TEXT_COMMON_LOG_PREFIX_H

#include <stddef.h>

/* The length of the line's margin, or 0. It takes one blank at its end and no more, since
 * indentation has meaning. */
size_t log_prefix_length(const char *text);

#endif
