/* The paths of the files that a sleeper waits on, as its process sees them. Nothing here touches
 * such a file, whose mount may hang. */
#ifndef WALLPROF_COLLECT_FILE_PATHS_H
#define WALLPROF_COLLECT_FILE_PATHS_H

#include <limits.h>

#include "collect/sleeper.h"

/* "" if it is not known. */
struct file_path {
    char text[PATH_MAX];
};

/* A path, or a name such as "pipe:[7]". */
void file_path_of_descriptor(const struct sleeper *sleeper, int fd, struct file_path *path);
/* For the string at `address`, which may be relative to the descriptor `folder`, or to AT_FDCWD. */
void file_path_of_argument(const struct sleeper *sleeper, int folder, uint64_t address,
                           struct file_path *path);
/* The file that `maps` have at the address, if it is still there. */
void file_path_of_mapping(const struct sleeper *sleeper, const struct maps *maps, uint64_t address,
                          struct file_path *path);

/* The object of a wait; 0 for a path that is not known. */
frame_id file_path_object(struct collector *collector, const struct file_path *path);

#endif
