/* A progress bar on stderr, if that is a terminal. */
#ifndef WALLPROF_BASE_PROGRESS_H
#define WALLPROF_BASE_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

struct progress {
    int fd; /* -1 if there is no bar */
    bool visible;
    int64_t next_draw;
};

void progress_begin(struct progress *progress, bool wanted);

/* Whether progress_show() would draw, for a caller whose text is dear to make. */
bool progress_is_due(const struct progress *progress);

/* Draws ten times a second at most, and never waits for the terminal. `fraction` runs from 0 to
 * 1, and is negative if the end is not known. */
void progress_show(struct progress *progress, double fraction, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Takes the bar off the screen, as before a message. */
void progress_erase(struct progress *progress);
void progress_end(struct progress *progress);

#endif
