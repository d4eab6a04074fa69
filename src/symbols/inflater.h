/* A zlib stream, inflated as far as it is needed into room for the whole. Only the parts that
 * have been inflated, and not forgotten since, take memory. */
#ifndef WALLPROF_SYMBOLS_INFLATER_H
#define WALLPROF_SYMBOLS_INFLATER_H

#include <stdbool.h>
#include <stddef.h>

struct inflater;

/* `size` is that of the result. NULL if that cannot be true. `input` must outlive the result. */
struct inflater *inflater_open(const void *input, size_t input_size, size_t size);
/* Accepts NULL. */
void inflater_close(struct inflater *inflater);

/* The room. What has not been inflated reads as zeros. */
void *inflater_bytes(const struct inflater *inflater);

/* Inflates up to `end`, or to the end of all. False if the stream is damaged before that. */
bool inflater_reach(struct inflater *inflater, size_t end);
/* Gives back the whole pages between two offsets. */
void inflater_forget(struct inflater *inflater, size_t start, size_t end);
/* Inflates everything, including what was forgotten. */
bool inflater_restore(struct inflater *inflater);

#endif
