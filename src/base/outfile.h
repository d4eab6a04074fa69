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

/* For output whose name is chosen last. These return false with errno set. The caller opens a file
 * in `folder`, writes, syncs, names it, and in any case ends with outfile_discard(). Until it has a
 * name, a SIGKILL leaves nothing of it, if the file system has O_TMPFILE. */
bool outfile_open_unnamed(struct outfile *file, const char *folder, mode_t mode);
bool outfile_sync(struct outfile *file);
/* Fails with EEXIST if anything has that name, even a dangling link, and may then be tried again.
 */
bool outfile_name_new(struct outfile *file, const char *path);
/* Takes the place of whatever has that name, in one step. */
bool outfile_name_over(struct outfile *file, const char *path);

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
