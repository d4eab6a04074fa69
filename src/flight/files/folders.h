/* The folders that were made for files, and are removed with the last of them. */
#ifndef WALLPROF_FLIGHT_FILES_FOLDERS_H
#define WALLPROF_FLIGHT_FILES_FOLDERS_H

#include <stdbool.h>
#include <stddef.h>

/* Starts with `fixed_length` set. */
struct folders {
    size_t fixed_length; /* of the part of each path that must exist already */
    struct made_folder *made;
    size_t count, capacity;
};

/* Makes the missing folders of a file's path, and counts the file. Returns false, with errno set,
 * if one cannot be made; the file is counted even then. */
bool folders_add_file(struct folders *folders, const char *path);
/* Undoes that, and removes the folders that were made here and are now empty. */
void folders_remove_file(struct folders *folders, const char *path);
/* Leaves the folders that were made so far for good, and frees the memory. */
void folders_forget(struct folders *folders);

#endif
