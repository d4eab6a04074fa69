#include "symbols/debug/debug_folder.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/files.h"

enum {
    ENTRY_LIMIT = 100000
};

static void add_file(struct debug_folder *folder, const char *path)
{
    Elf *elf = elf_file_open(OUR_ROOT, path);
    if (elf)
        ARRAY_PUSH(folder->files, folder->count, folder->capacity,
                   (struct folder_file){must_strdup(path), elf_file_build_id(elf)});
    elf_file_close(elf);
}

static int is_child(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

struct debug_folder debug_folder_scan(const char *path)
{
    struct debug_folder folder = {0};
    char **queue = NULL;
    size_t queued = 0, capacity = 0, seen = 0;
    ARRAY_PUSH(queue, queued, capacity, must_strdup(path));
    for (size_t next = 0; next < queued; next++) {
        struct dirent **entries = NULL;
        folder.cut_short = seen > ENTRY_LIMIT;
        int count = folder.cut_short ? 0 : scandir(queue[next], &entries, is_child, alphasort);
        if (count < 0)
            add_file(&folder, queue[next]); /* the user may have named the debug file itself */
        for (int i = 0; i < count; i++, seen++) {
            char *child = must_format("%s/%s", queue[next], entries[i]->d_name);
            struct stat status;
            if (lstat(child, &status) == 0 && S_ISDIR(status.st_mode)) {
                ARRAY_PUSH(queue, queued, capacity, child);
            } else {
                add_file(&folder, child);
                free(child);
            }
            free(entries[i]);
        }
        free(entries);
        free(queue[next]);
    }
    free(queue);
    return folder;
}

void debug_folder_free(struct debug_folder *folder)
{
    for (size_t i = 0; i < folder->count; i++) {
        free(folder->files[i].path);
        free(folder->files[i].build_id);
    }
    free(folder->files);
    *folder = (struct debug_folder){0};
}
