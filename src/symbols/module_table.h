/* The modules of an endless recording, in a process that names them. */
#ifndef WALLPROF_SYMBOLS_MODULE_TABLE_H
#define WALLPROF_SYMBOLS_MODULE_TABLE_H

#include "profile/profile.h"
#include "symbols/symbol_cache.h"

/* One file. Several can have the same path and build id, as after a package is installed again. */
struct known_module {
    uint64_t key;
    struct image *image;       /* or NULL */
    struct symbol_cache cache; /* its resolver's root is owned */
    int64_t last_used;
    bool has_gone_to_detail; /* the detail process has it too */
};

/* Starts as {0} but for the finder's options and `symbols_only`, and must not move. */
struct module_table {
    struct debug_finder finder;
    bool symbols_only;
    struct int_map modules; /* by key, oldest first */
};

/* Above 0. It is the same for a file that has left the image cache and has been opened again.
 * `image` may be NULL. */
uint64_t module_key(const char *path, const char *build_id, const struct image *image);

void module_table_free(struct module_table *table);

/* Or NULL. */
struct known_module *module_table_find(const struct module_table *table, uint64_t key);
/* One of the `modules.count`. */
NEVER_NULL struct known_module *module_table_at(const struct module_table *table, size_t index);
/* The key must be new. Takes over `image`. */
NEVER_NULL struct known_module *module_table_add(struct module_table *table, uint64_t key,
                                                 const char *path, const char *build_id,
                                                 struct image *image);
/* The key must be there. Later modules move up. */
void module_table_remove(struct module_table *table, uint64_t key);

/* Takes over `root`, which may be OUR_ROOT. */
void known_module_set_root(struct known_module *module, int root);

/* By module id, whether any frame is in it. The caller frees it. */
NEVER_NULL bool *modules_in_use(const struct profile *profile);

#endif
