/* Copies of a remote target's executables and libraries, which follow its mappings and are loaded
 * into gdb. They come from --sysroot, or else over the link, while the target runs. */
#ifndef WALLPROF_ENGINE_REMOTE_FILE_CACHE_H
#define WALLPROF_ENGINE_REMOTE_FILE_CACHE_H

#include "gdb/gdbserver_client.h"
#include "target/maps.h"

/* Starts as {0} but for the first four. Its notes go to the server's `on_note`. */
struct file_cache {
    struct gdbserver *server;
    struct address_space *space; /* gets a region for each executable mapping */
    const char *sysroot;         /* or NULL */
    bool show_progress;

    struct maps maps;
    struct cached_file *files; /* one for each executable mapping */
    size_t file_count, file_capacity;
    bool changed; /* by the last update */
};

/* Reads the mappings, and gets the files that are new. MI_ERROR if the target has ended. */
enum mi_status file_cache_update(struct file_cache *cache);

/* Within a pause: checks the new files against its memory. Returns false if one is
 * another build, so that gdb's stacks are not to be trusted until the next update. */
bool file_cache_verify(struct file_cache *cache);

void file_cache_free(struct file_cache *cache);

#endif
