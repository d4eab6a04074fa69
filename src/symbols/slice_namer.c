#include "symbols/slice_namer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/recent_map.h"
#include "symbols/detail_process.h"
#include "symbols/elf/files.h"
#include "symbols/frame_namer.h"

/* In microseconds of the recording. */
#define PERF_MAP_LIFETIME (60 * SECOND / MICROSECOND)
/* Files may be waiting behind an open request, and their modules stay this much longer. */
#define LONGEST_DELAY (600 * SECOND / MICROSECOND)
/* How long a large module may outlast the span. */
#define LONGEST_ABSENCE (3600 * SECOND / MICROSECOND)

enum {
    LARGE_MODULE_SIZE = 1 << 20,
    MOST_ABSENT = 32,
};

struct slice_namer {
    int64_t span, now;
    struct module_table table;
    struct recent_map perf_maps; /* of struct perf_map_index, by process and file */
    struct detail_process *detail;
};

static void release_perf_map(void *index)
{
    perf_map_index_free(index);
}

struct slice_namer *slice_namer_new(const struct symbolizer_options *options, int64_t span)
{
    descriptors_raise_limit();
    struct detail_process *detail = detail_process_start(options);
    struct slice_namer *namer = must_malloc(sizeof *namer);
    *namer = (struct slice_namer){
        .span = span,
        .table = {.finder = {.folder = options->debug_dir, .quiet = true}, .symbols_only = true},
        .perf_maps = {.item_size = sizeof(struct perf_map_index),
                      .lifetime = PERF_MAP_LIFETIME,
                      .release = release_perf_map},
        .detail = detail,
    };
    return namer;
}

void slice_namer_free(struct slice_namer *namer)
{
    detail_process_end(namer->detail);
    module_table_free(&namer->table);
    recent_map_free(&namer->perf_maps);
    free(namer);
}

static void attach_perf_map_indexes(struct slice_namer *namer, const struct profile *slice,
                                    struct symbol_sources *sources)
{
    for (size_t i = 0; i < sources->process_count; i++) {
        struct process_source *source = &sources->processes[i];
        struct stat status;
        if (!source->perf_map || fstat(fileno(source->perf_map), &status) != 0)
            continue;
        uint64_t key =
            hash_mix(hash_mix((uint64_t)slice->processes[i].pid, status.st_dev), status.st_ino);
        source->perf_map_index = recent_map_get(&namer->perf_maps, key);
    }
}

/* A library that is seldom in a stack, or a daemon that is down for a while, would have its debug
 * info read again. */
static bool is_worth_keeping(const struct known_module *module)
{
    const struct image *image = module->image;
    struct stat status;
    return module->has_gone_to_detail && image && image->size >= LARGE_MODULE_SIZE &&
           image->fd >= 0 && fstat(image->fd, &status) == 0 && status.st_nlink > 0 &&
           image_is_intact(image);
}

/* `until` is where the last slice began: a file can reach back for the span from any time in it. */
static void forget_unused(struct slice_namer *namer, int64_t until)
{
    int64_t delay = detail_process_is_busy(namer->detail) ? LONGEST_DELAY : 0;
    for (size_t i = namer->table.modules.count, absent = 0; i-- > 0;) {
        struct known_module *module = module_table_at(&namer->table, i);
        int64_t absence = until - module->last_used;
        if (absence - delay <= namer->span) {
            symbol_cache_trim(&module->cache);
        } else if (absence <= LONGEST_ABSENCE && absent < MOST_ABSENT && is_worth_keeping(module)) {
            known_module_set_root(module, OUR_ROOT);
            absent++;
        } else {
            detail_process_forget(namer->detail, module);
            module_table_remove(&namer->table, module->key);
        }
    }
    recent_map_expire(&namer->perf_maps, namer->now);
}

struct profile *slice_namer_name(struct slice_namer *namer, const struct profile *slice,
                                 struct packet *packet)
{
    size_t count = slice->module_count;
    struct known_module **modules = must_calloc(count, sizeof(struct known_module *));
    struct symbol_cache **caches = must_calloc(count, sizeof(struct symbol_cache *));
    struct symbol_sources *sources = sources_unpack(packet, slice, &namer->table, modules);
    attach_perf_map_indexes(namer, slice, sources);
    namer->now = slice->meta.offset + slice->meta.duration;
    for (module_id id = 1; id < count; id++) {
        if (modules[id]) {
            modules[id]->last_used = namer->now;
            caches[id] = &modules[id]->cache;
        }
    }

    struct profile *named = frames_name(slice, caches, sources->processes, true);
    symbol_sources_free(sources);
    free(caches);
    free(modules);
    forget_unused(namer, slice->meta.offset);
    return named;
}

/* Of several files of one build, a whole one is best; then one whose debug info has been read. */
static int merit(const struct known_module *module)
{
    const struct image *image = module->image;
    bool is_intact = image && image_is_intact(image);
    return 4 * (is_intact && !image->from_memory) + 2 * is_intact + module->has_gone_to_detail;
}

/* A module that has been forgotten is added again, to be found by its build id. */
static struct known_module *best_module(struct slice_namer *namer, const char *path,
                                        const char *build_id)
{
    struct known_module *best = NULL;
    for (size_t i = 0; i < namer->table.modules.count; i++) {
        struct known_module *module = module_table_at(&namer->table, i);
        const struct resolver *resolver = &module->cache.resolver;
        if (strcmp(resolver->build_id, build_id) == 0 && strcmp(resolver->path, path) == 0 &&
            (!best || merit(module) >= merit(best)))
            best = module;
    }
    if (!best) {
        best =
            module_table_add(&namer->table, module_key(path, build_id, NULL), path, build_id, NULL);
        best->last_used = namer->now;
    }
    return best;
}

void slice_namer_request_detail(struct slice_namer *namer, const struct profile *profile)
{
    bool *used = modules_in_use(profile);
    struct known_module **modules =
        must_calloc(profile->module_count, sizeof(struct known_module *));
    for (module_id id = 1; id < profile->module_count; id++)
        if (used[id])
            modules[id] = best_module(namer, profile_text(profile, profile->modules[id].path),
                                      profile_text(profile, profile->modules[id].build_id));
    detail_process_request(namer->detail, profile, modules);
    free(modules);
    free(used);
}

int slice_namer_fd(const struct slice_namer *namer)
{
    return detail_process_fd(namer->detail);
}

struct profile *slice_namer_take_detail(struct slice_namer *namer)
{
    return detail_process_take(namer->detail);
}
