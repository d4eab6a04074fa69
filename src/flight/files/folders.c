#include "flight/files/folders.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

/* It comes after its parent in the list. */
struct made_folder {
    char *path; /* with a last slash */
    size_t files;
};

static bool make_missing(struct folders *folders, const char *path)
{
    for (const char *slash = path + folders->fixed_length; (slash = strchr(slash, '/')); slash++) {
        struct made_folder folder = {must_strndup(path, (size_t)(slash - path) + 1), 0};
        if (mkdir(folder.path, 0777) == 0) {
            ARRAY_PUSH(folders->made, folders->count, folders->capacity, folder);
            continue;
        }
        int cause = errno;
        free(folder.path);
        errno = cause;
        if (cause != EEXIST)
            return false;
    }
    return true;
}

bool folders_add_file(struct folders *folders, const char *path)
{
    bool made = make_missing(folders, path);
    for (size_t i = 0; i < folders->count; i++)
        folders->made[i].files += text_starts_with(path, folders->made[i].path);
    return made;
}

void folders_remove_file(struct folders *folders, const char *path)
{
    for (size_t i = folders->count; i-- > 0;) {
        struct made_folder *folder = &folders->made[i];
        if (!text_starts_with(path, folder->path) || --folder->files > 0)
            continue;
        rmdir(folder->path); /* fails if someone else has put a file there */
        free(folder->path);
        memmove(folder, folder + 1, (--folders->count - i) * sizeof *folder);
    }
}

void folders_forget(struct folders *folders)
{
    for (size_t i = 0; i < folders->count; i++)
        free(folders->made[i].path);
    free(folders->made);
    *folders = (struct folders){.fixed_length = folders->fixed_length};
}
