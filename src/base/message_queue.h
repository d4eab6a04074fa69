/* Standard error for a process that must not wait for it: a terminal may be stopped, and a pipe or
 * the journal full. */
#ifndef WALLPROF_BASE_MESSAGE_QUEUE_H
#define WALLPROF_BASE_MESSAGE_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

/* From now on message() does not wait, here or in a fork. Lines are held until standard error has
 * room; beyond 64 KiB they are only counted. */
void message_queue_start(void);

/* Takes a copy of a line that ends in a newline. False unless the queue has been started. */
bool message_queue_add(const char *line);

/* Writes what is held, as far as there is room by the deadline. */
void message_queue_flush(int64_t deadline);

/* Whether writing to standard error can only fail: it is closed, hung up, or has no reader. */
bool standard_error_is_gone(void);

#endif
