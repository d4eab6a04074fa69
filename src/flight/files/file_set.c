#include "flight/files/file_set.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

struct kept_file {
    char *path;
    struct file_identity identity;
};

struct file_identity file_identity_of(const struct stat *status)
{
    return (struct file_identity){status->st_dev, status->st_ino, status->st_size, status->st_mtim};
}

bool file_is_at(const struct file_identity *identity, const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && status.st_dev == identity->device &&
           status.st_ino == identity->inode && status.st_size == identity->size &&
           status.st_mtim.tv_sec == identity->modified.tv_sec &&
           status.st_mtim.tv_nsec == identity->modified.tv_nsec;
}

void file_set_add(struct file_set *set, const char *path, const struct file_identity *identity)
{
    ARRAY_PUSH(set->files, set->count, set->capacity,
               (struct kept_file){must_strdup(path), *identity});
}

static bool remove_if_ours(struct file_set *set, const struct kept_file *file)
{
    if (!file_is_at(&file->identity, file->path))
        return false;
    bool removed = unlink(file->path) == 0;
    if (!removed && !set->cannot_remove)
        message("cannot remove %s for --max-files: %m", file->path);
    set->cannot_remove = !removed;
    return removed;
}

/* Returns whether the file was removed, and not only forgotten. */
static bool drop(struct file_set *set, size_t index)
{
    struct kept_file *file = &set->files[index];
    bool removed = remove_if_ours(set, file);
    folders_remove_file(set->folders, file->path);
    free(file->path);
    memmove(file, file + 1, (--set->count - index) * sizeof *file);
    return removed;
}

void file_set_trim(struct file_set *set, size_t newest)
{
    for (size_t i = 0; i + newest < set->count;) {
        if (command_queue_has(set->queue, set->files[i].path))
            i++;
        else
            drop(set, i);
    }
}

bool file_set_make_room(struct file_set *set, size_t newest)
{
    for (size_t i = 0; i + newest < set->count;) {
        command_queue_skip(set->queue, set->files[i].path);
        if (command_queue_has(set->queue, set->files[i].path))
            i++;
        else if (drop(set, i))
            return true;
    }
    return false;
}

void file_set_free(struct file_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->files[i].path);
    free(set->files);
}
