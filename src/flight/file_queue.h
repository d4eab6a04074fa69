/* The profiles that wait for their lines and inlined calls. Debug info can take minutes to read, so
 * one that has waited a moment is written with plain names, and again later. */
#ifndef WALLPROF_FLIGHT_FILE_QUEUE_H
#define WALLPROF_FLIGHT_FILE_QUEUE_H

#include "flight/flight_options.h"
#include "symbols/slice_namer.h"

struct file_queue;

/* Both must outlive it. */
NEVER_NULL struct file_queue *file_queue_new(const struct flight_options *options,
                                             struct slice_namer *namer);

/* Takes over the profile. `time` is as in `struct series_file`. */
void file_queue_add(struct file_queue *queue, struct profile *profile, enum file_reason reason,
                    int64_t time);

/* Does what can be done without waiting. Call it again when the namer's descriptor is readable, or
 * at the time that it returns. */
int64_t file_queue_work(struct file_queue *queue);
/* Whether, as of that call, every file is final and every command has ended. */
bool file_queue_is_done(const struct file_queue *queue);

/* Writes the rest with the names that they have. False if any file could not be written. */
bool file_queue_close(struct file_queue *queue);

#endif
