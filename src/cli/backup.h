/* A copy of a recording that is on disk from before its naming until its output is written. */
#ifndef WALLPROF_CLI_BACKUP_H
#define WALLPROF_CLI_BACKUP_H

#include <sys/types.h>

#include "profile/profile.h"

/* Starts as {0}, or with a `path` that it takes over and for which it starts no reporter. */
struct backup {
    char *path;      /* NULL while there is none */
    pid_t reporter;  /* the process that tells the user of the file if wallprof dies, if above 0 */
    int reporter_fd; /* our end of a socket pair, whose closing it waits for */
};

/* Writes or replaces the backup, in any folder that has room. With none, it does nothing. */
void backup_save(struct backup *backup, const struct profile *profile);

/* Deletes the backup, if there is one, or with `keep` says where it is. */
void backup_end(struct backup *backup, bool keep);

/* Saves a named profile for good in any folder that has room. Returns its path, which the caller
 * frees, or NULL. */
char *backup_save_named(const struct profile *profile);

#endif
