/* A copy of a recording that is on disk from before its naming until its output is written. */
#ifndef WALLPROF_CLI_BACKUP_H
#define WALLPROF_CLI_BACKUP_H

#include <sys/types.h>

#include "profile/profile.h"

/* Starts as {0}. */
struct backup {
    char *path;      /* NULL while there is none */
    pid_t reporter;  /* the process that tells the user of the file if wallprof dies, if above 0 */
    int reporter_fd; /* our end of a socket pair, whose closing it waits for */
};

/* Sets the backup's file to `path`, which it takes over. No reporter is started for that path. */
void backup_set_path(struct backup *backup, char *path);

/* Writes or replaces the backup, in any folder that has room. With none, it does nothing. */
void backup_save(struct backup *backup, const struct profile *profile);

/* Each ends the backup, if there is one: by deleting it, or by saying where it is. */
void backup_remove(struct backup *backup);
void backup_keep(struct backup *backup);

/* Saves a named profile for good in any folder that has room. Returns its path, which the caller
 * frees, or NULL. */
char *backup_save_named(const struct profile *profile);

#endif
