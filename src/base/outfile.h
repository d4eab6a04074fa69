/* Output that appears under its name whole or not at all. */
#ifndef WALLPROF_BASE_OUTFILE_H
#define WALLPROF_BASE_OUTFILE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct outfile {
    FILE *stream;    /* write here; errors surface in outfile_commit() */
    char *path;      /* the destination, with symbolic links followed */
    char *temporary; /* the file being written; NULL for stdout, a pipe or a device */
};

/* Tells whether `path` could be written now. Leaves nothing behind. */
bool outfile_check(const char *path, struct error *error);

/* "-" is stdout. A pipe or a device is written in place. A new file gets `mode` less the umask;
 * one that replaces a file also gets no permission that the old one lacked. On success the
 * caller ends with outfile_commit() or outfile_discard(). */
bool outfile_open(struct outfile *file, const char *path, mode_t mode, struct error *error);

/* Puts the data on disk and under its name. A reader that left early, as `head` does, is no
 * failure. On failure an older file of that name is untouched. */
bool outfile_commit(struct outfile *file, struct error *error);
void outfile_discard(struct outfile *file);

/* The folder part of `path`, or ".". The caller frees it. */
char *path_folder(const char *path);
/* The part of `path` after its last slash. */
const char *path_leaf(const char *path);
/* Whether writing to one would replace the other, however each is spelt. Accepts NULL. */
bool path_is_same(const char *one, const char *other);
/* $TMPDIR, or /tmp. */
const char *path_temporary_folder(void);

/* Whether it exists, and is no folder. */
bool path_is_file(const char *path);

#endif
