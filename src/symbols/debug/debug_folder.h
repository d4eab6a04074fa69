/* The ELF files anywhere below a folder, by build id and by name. */
#ifndef WALLPROF_SYMBOLS_DEBUG_DEBUG_FOLDER_H
#define WALLPROF_SYMBOLS_DEBUG_DEBUG_FOLDER_H

#include <stdbool.h>
#include <stddef.h>

struct folder_file {
    char *path;
    char *build_id; /* or "" */
};

struct debug_folder {
    struct folder_file *files;
    size_t count, capacity;
    bool cut_short; /* it holds too much to be searched whole */
};

/* Lists them in a fixed order. Links to files are followed, and links to folders are not. */
struct debug_folder debug_folder_scan(const char *path);
void debug_folder_free(struct debug_folder *folder);

#endif
