/* Finds separate debug files, and checks that each belongs to its module. */
#ifndef WALLPROF_SYMBOLS_DEBUG_DEBUG_FINDER_H
#define WALLPROF_SYMBOLS_DEBUG_DEBUG_FINDER_H

#include <libelf.h>

#include "symbols/debug/debug_client.h"
#include "symbols/debug/debug_folder.h"
#include "symbols/dwarf/dwarf_status.h"

/* Starts as {0} but for the first three, and must not move. */
struct debug_finder {
    const char *folder; /* the user's, searched first; or NULL */
    bool use_servers;   /* those in DEBUGINFOD_URLS, as the last resort; cleared once they fail */
    bool quiet;
    bool listed; /* `listing` has been made */
    struct debug_folder listing;
    struct debug_client *client; /* opened for the first fetch */
    const char *unannounced;     /* the name of the file being fetched, until that has been said */
    int64_t announce_at;
};

void debug_finder_free(struct debug_finder *finder);

/* The user's folder is listed again when it is next searched, unless it was too large. */
void debug_finder_forget_listing(struct debug_finder *finder);

/* Starts as {0}. */
struct debug_file {
    Elf *elf;
    char *path; /* NULL if it came from a server */
    /* Why a file that was found is of no use, unless another with DWARF was found. */
    enum dwarf_status status;
};

void debug_file_close(struct debug_file *file);

/* In these three, `root` is the target's root folder, searched before ours; or OUR_ROOT. */

/* The module's best debug file: one with DWARF, else one with symbols. `binary` is the module's own
 * file, for its .gnu_debuglink, or NULL. */
struct debug_file debug_finder_find(struct debug_finder *finder, int root, const char *path,
                                    const char *build_id, Elf *binary);

/* The file that dwz has moved a part of this one's DWARF to. `path` is this one's, or NULL. */
struct debug_file debug_finder_find_shared(struct debug_finder *finder, int root, Elf *elf,
                                           const char *path);

/* A descriptor of the module's .dwp file, or -1. `elf` holds its DWARF, and `debug_path` is that
 * file's path or NULL. libdw checks that each unit belongs. */
int debug_finder_find_package(struct debug_finder *finder, int root, Elf *elf, const char *path,
                              const char *debug_path);

#endif
