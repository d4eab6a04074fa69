/* Whole writes, and private folders for temporary files. */
#ifndef WALLPROF_BASE_IO_H
#define WALLPROF_BASE_IO_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Returns false with errno set. */
bool write_fully(int fd, const void *bytes, size_t length);

bool all_zeros(const char *bytes, size_t length);

/* Makes a folder in `parent` that only we can enter. Returns its path, or NULL. */
char *scratch_create(const char *parent, struct error *error);
/* Removes it with the files in it, and frees the path. Accepts NULL. */
void scratch_remove(char *path);

#endif
