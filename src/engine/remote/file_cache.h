/* Copies of a remote target's executables and libraries, which follow its mappings and are loaded
 * into gdb. They come from --sysroot, or else over the link, while the target runs. */
#ifndef WALLPROF_ENGINE_REMOTE_FILE_CACHE_H
#define WALLPROF_ENGINE_REMOTE_FILE_CACHE_H

#include "collect/collector.h"
#include "gdb/gdbserver_client.h"

/* Starts as {0} but for the first five. */
struct file_cache {
    struct gdbserver *server;
    struct collector *collector; /* for notes */
    struct address_space *space; /* gets a region for each executable mapping */
    const char *sysroot;         /* or NULL */
    bool show_progress;

    struct cached_file *files; /* one for each executable mapping */
    size_t file_count, file_capacity;
    bool changed;              /* by the last update */
    struct image **candidates; /* see adopt(); kept to the end, as gdb's modules point to them */
    size_t candidate_count, candidate_capacity;
};

/* Reads the mappings, gets the new files and updates gdb. False if they cannot be read. */
bool file_cache_update(struct file_cache *cache);

/* Within a pause: checks the new files against the target's memory. False if gdb's stacks are wrong
 * until the next update, because a file is another build or the last update was interrupted. */
bool file_cache_verify(struct file_cache *cache);

void file_cache_free(struct file_cache *cache);

#endif
