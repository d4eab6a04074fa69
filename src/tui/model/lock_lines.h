/* The rows of the locks pane. */
#ifndef WALLPROF_TUI_MODEL_LOCK_LINES_H
#define WALLPROF_TUI_MODEL_LOCK_LINES_H

#include "analysis/waits.h"
#include "base/text.h"
#include "tui/terminal/canvas.h"

/* Points into its lock table. */
struct lock_line {
    struct quantity figure; /* a time or a share; may be empty */
    char *text;
    enum style style;
    int indent;
    bool forks;                    /* it begins one of several branches */
    const struct profile *profile; /* of the next two */
    const struct thread *thread;   /* that the line names, or NULL */
    frame_id frame;                /* likewise, or 0 */
    const char *object;            /* that `thread` waits on here, "" if it has none; or NULL */
    enum wait_kind kind;           /* of that wait */
};

/* Starts as {0}. */
struct lock_lines {
    struct lock_line *items;
    size_t count, capacity;
};

/* These two replace the lines. */

/* A line for each deadlock, then for each group of waits. */
void lock_lines_list(struct lock_lines *lines, const struct wait_table *table);
/* The details of one entry of that list: a deadlock's stacks, or a group's peers and waiters. */
void lock_lines_explain(struct lock_lines *lines, const struct wait_table *table, size_t entry);
/* Leaves them as {0}. */
void lock_lines_free(struct lock_lines *lines);

#endif
