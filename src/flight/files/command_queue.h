/* Runs a shell command for each file: one at a time, in order, and without waiting. It reports a
 * failure once, until a command succeeds. */
#ifndef WALLPROF_FLIGHT_FILES_COMMAND_QUEUE_H
#define WALLPROF_FLIGHT_FILES_COMMAND_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/clock.h"

enum {
    COMMAND_QUEUE_LENGTH = 64
};

/* A command that has run so long is ended, if another waits for its turn. */
#define COMMAND_TIME_LIMIT (300 * SECOND)

struct command_queue;

/* The command must outlive it. With NULL, the queue takes nothing. */
NEVER_NULL struct command_queue *command_queue_new(const char *command);

/* Takes over `environment`: allocated "NAME=value" strings in an allocated list that ends in NULL.
 * A full queue skips its oldest `routine` file, or else its oldest. */
void command_queue_add(struct command_queue *queue, const char *path, char **environment,
                       bool routine);

/* Reaps, ends and starts commands. Returns whether any runs or waits. */
bool command_queue_poll(struct command_queue *queue, int64_t now);

/* Whether the file's command runs or waits. */
bool command_queue_has(const struct command_queue *queue, const char *path);
/* Takes the file's command out of the queue, unless it has started. */
void command_queue_skip(struct command_queue *queue, const char *path);

/* Leaves a command that still runs to itself, and says how many were never started. */
void command_queue_close(struct command_queue *queue);

#endif
