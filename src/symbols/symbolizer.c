#include "symbols/symbolizer.h"

#include <stdlib.h>
#include <string.h>

#include "symbols/frame_namer.h"

struct symbolizer {
    bool symbols_only;
    struct debug_finder finder;
    struct symbol_cache **modules;
    size_t module_count, module_capacity;
    struct id_index module_paths; /* indexes into `modules`, plus 1 */
};

struct symbolizer *symbolizer_new(const struct symbolizer_options *options)
{
    struct symbolizer *symbolizer = must_calloc(1, sizeof *symbolizer);
    symbolizer->symbols_only = options->symbols_only;
    symbolizer->finder = (struct debug_finder){.folder = options->debug_dir,
                                               .use_servers = !options->symbols_only,
                                               .quiet = options->quiet};
    return symbolizer;
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (size_t i = 0; i < symbolizer->module_count; i++) {
        symbol_cache_free(symbolizer->modules[i]);
        free(symbolizer->modules[i]);
    }
    debug_finder_free(&symbolizer->finder);
    id_index_free(&symbolizer->module_paths);
    free(symbolizer->modules);
    free(symbolizer);
}

static struct symbol_cache *symbol_cache_of(struct symbolizer *symbolizer, const char *path,
                                            const char *build_id, const struct image *image)
{
    uint64_t hash = hash_bytes(path, strlen(path));
    struct id_search search = id_index_search(&symbolizer->module_paths, hash);
    for (uint32_t id; (id = id_index_next(&symbolizer->module_paths, &search));) {
        struct symbol_cache *known = symbolizer->modules[id - 1];
        if (strcmp(known->resolver.path, path) == 0 &&
            strcmp(known->resolver.build_id, build_id) == 0)
            return known;
    }
    struct symbol_cache *cache = must_calloc(1, sizeof *cache);
    cache->resolver = (struct resolver){.path = must_strdup(path),
                                        .build_id = must_strdup(build_id),
                                        .image = image,
                                        .finder = &symbolizer->finder,
                                        .symbols_only = symbolizer->symbols_only};
    ARRAY_PUSH(symbolizer->modules, symbolizer->module_count, symbolizer->module_capacity, cache);
    id_index_add(&symbolizer->module_paths, hash, (uint32_t)symbolizer->module_count);
    return cache;
}

struct profile *symbolizer_name(struct symbolizer *symbolizer, const struct profile *profile,
                                struct symbol_sources *sources)
{
    struct symbol_cache **modules =
        must_calloc(profile->module_count, sizeof(struct symbol_cache *));
    for (module_id id = 1; id < profile->module_count; id++) {
        const struct module *module = &profile->modules[id];
        modules[id] =
            symbol_cache_of(symbolizer, profile_text(profile, module->path),
                            profile_text(profile, module->build_id), sources->modules[id].image);
        modules[id]->resolver.root = sources->modules[id].root;
    }
    struct profile *named = frames_name(profile, modules, sources->processes, false);
    free(modules);
    symbol_sources_free(sources);
    return named;
}

struct profile *symbolize(const struct symbolizer_options *options, const struct profile *profile,
                          struct symbol_sources *sources)
{
    struct symbolizer *symbolizer = symbolizer_new(options);
    struct profile *named = symbolizer_name(symbolizer, profile, sources);
    symbolizer_close(symbolizer);
    return named;
}
