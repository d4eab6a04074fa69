/* Files of one kind that this run wrote, oldest first, and the removal of the oldest. */
#ifndef WALLPROF_FLIGHT_FILES_FILE_SET_H
#define WALLPROF_FLIGHT_FILES_FILE_SET_H

#include <sys/stat.h>

#include "flight/files/command_queue.h"
#include "flight/files/folders.h"

/* Tells a file from another of its name. A new file often gets the inode of one just deleted. */
struct file_identity {
    dev_t device;
    ino_t inode;
    off_t size;
    struct timespec modified;
};

struct file_identity file_identity_of(const struct stat *status);
/* Whether that file is at `path`, unchanged. */
bool file_is_at(const struct file_identity *identity, const char *path);

/* Starts with the first two members set. */
struct file_set {
    struct folders *folders;     /* is told of each file that leaves the set */
    struct command_queue *queue; /* a file stays while its command runs or waits there */
    struct kept_file *files;
    size_t count, capacity;
    bool cannot_remove; /* and the user has been told */
};

void file_set_add(struct file_set *set, const char *path, const struct file_identity *identity);
/* Removes all but the `newest` files. One that was moved, replaced or changed is only forgotten. */
void file_set_trim(struct file_set *set, size_t newest);
/* For a full disk: removes one such file, even if its command has yet to start. Returns false if
 * there is none. */
bool file_set_make_room(struct file_set *set, size_t newest);
/* Leaves the files. */
void file_set_free(struct file_set *set);

#endif
