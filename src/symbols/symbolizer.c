#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/outfile.h"
#include "profile/copy.h"
#include "symbols/perf_map.h"
#include "symbols/resolver.h"

/* The locations of one module's addresses, or of one process's that are in no module. */
struct symbol_cache {
    struct resolver resolver; /* unused for a process */
    struct location *locations;
    size_t count, capacity;
    size_t described;       /* the locations from here on are new */
    struct int_map indexes; /* from an address to the index of its location, plus 1 */
};

struct symbolizer {
    bool symbols_only;
    struct debug_finder finder;
    struct symbol_cache **modules;
    size_t module_count, module_capacity;
    struct id_index module_paths; /* indexes into `modules`, plus 1 */
};

/* One run of symbolizer_name(). */
struct pass {
    struct symbol_cache **modules;  /* by module id */
    struct int_map *detailed;       /* likewise: addresses that have lines or inlined calls */
    struct symbol_cache *processes; /* by process index; not kept, since a perf map grows */
    struct int_map parts;           /* the new frames that are split-off parts of functions */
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

static void symbol_cache_free(struct symbol_cache *cache)
{
    resolver_free(&cache->resolver);
    for (size_t i = 0; i < cache->count; i++)
        location_free(&cache->locations[i]);
    int_map_free(&cache->indexes);
    free(cache->locations);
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

/* A frame with neither a name nor an address was sampled at address 0. */
static bool is_code(const struct frame *frame)
{
    return !(frame->flags & (FRAME_KERNEL | FRAME_DATA)) && (frame->address || !frame->name);
}

static struct symbol_cache *cache_of_frame(const struct pass *pass, const struct frame *frame)
{
    return frame->module ? pass->modules[frame->module] : &pass->processes[frame->process];
}

static void gather_addresses(struct pass *pass, const struct profile *profile)
{
    for (frame_id id = 1; id < profile->frame_count; id++) {
        const struct frame *frame = &profile->frames[id];
        if (!is_code(frame))
            continue;
        if (frame->line || frame->flags & FRAME_INLINED)
            int_map_slot(&pass->detailed[frame->module], frame->address);
        struct symbol_cache *cache = cache_of_frame(pass, frame);
        uint64_t *index = int_map_slot(&cache->indexes, frame->address);
        if (!*index) {
            ARRAY_PUSH(cache->locations, cache->count, cache->capacity,
                       (struct location){.address = frame->address});
            *index = cache->count;
        }
    }
}

/* Sorts the locations that are not described yet, and returns their number. They are the last. */
static size_t sort_new_locations(struct symbol_cache *cache)
{
    size_t count = cache->count - cache->described;
    if (count)
        sort_by_address(cache->locations + cache->described, count, sizeof *cache->locations);
    for (; cache->described < cache->count; cache->described++)
        *int_map_slot(&cache->indexes, cache->locations[cache->described].address) =
            cache->described + 1;
    return count;
}

static void describe_module(struct symbol_cache *cache)
{
    size_t count = sort_new_locations(cache);
    if (count)
        resolver_describe(&cache->resolver, cache->locations + cache->count - count, count);
}

static void describe_process(struct symbol_cache *cache, const struct process_source *source)
{
    if (sort_new_locations(cache) && source->perf_map)
        perf_map_lookup(source->perf_map, cache->locations, cache->count);
    for (size_t i = 0; i < cache->count; i++) {
        struct location *location = &cache->locations[i];
        if (location->call_count)
            continue;
        const char *kind = int_map_find(&source->generated, location->address) ? "jit" : "unknown";
        location->unnamed = true;
        location_set_name(location, must_format("[%s]+0x%" PRIx64, kind, location->address));
    }
}

/* What replaces the frame and those inlined at its address, or NULL if they have better names. */
static const struct location *better_location(const struct pass *pass, const struct frame *frame)
{
    if (!is_code(frame))
        return NULL;
    const struct symbol_cache *cache = cache_of_frame(pass, frame);
    const struct location *location =
        &cache->locations[*int_map_find(&cache->indexes, frame->address) - 1];
    bool detailed = location->call_count > 1 || location->calls[0].line;
    bool loses = location->unnamed ||
                 (!detailed && int_map_find(&pass->detailed[frame->module], frame->address));
    return frame->name && loses ? NULL : location;
}

/* Where a function calls the part that was split off it, the part takes its place: the two would
 * look like a recursion. */
static stack_id caller_of_part(struct pass *pass, const struct profile *profile, stack_id parent,
                               frame_id part)
{
    frame_id caller = profile->stacks[parent].frame;
    bool is_head = parent && !int_map_find(&pass->parts, caller) &&
                   profile->frames[caller].name == profile->frames[part].name &&
                   profile->frames[caller].module == profile->frames[part].module;
    int_map_slot(&pass->parts, part);
    return is_head ? profile->stacks[parent].parent : parent;
}

static frame_id name_data(struct profile_copy *copy, frame_id id)
{
    const struct pass *pass = copy->context;
    struct frame frame = copy->from->frames[id];
    struct resolver *resolver = &cache_of_frame(pass, &frame)->resolver;
    char *name = frame.module ? resolver_name_variable(resolver, frame.address) : NULL;
    if (!name && frame.name)
        return copy_frame(copy, id);
    frame.flags = FRAME_DATA | (name ? 0 : FRAME_UNNAMED);
    if (!name)
        name = frame.module ? must_format("%s+0x%" PRIx64, path_leaf(resolver->path), frame.address)
                            : must_format("0x%" PRIx64, frame.address);
    frame.name = profile_intern(copy->to, name);
    frame.file = frame.process = 0;
    frame.module = copy_module(copy, frame.module);
    free(name);
    return profile_frame(copy->to, &frame);
}

static stack_id push_named(struct profile_copy *copy, stack_id stack, frame_id id)
{
    struct pass *pass = copy->context;
    const struct frame *old = &copy->from->frames[id];
    if (old->flags & FRAME_DATA)
        return profile_stack(copy->to, stack, name_data(copy, id));
    const struct location *location = better_location(pass, old);
    if (!location)
        return profile_stack(copy->to, stack, copy_frame(copy, id));
    if (old->flags & FRAME_INLINED)
        return stack;

    for (size_t i = 0; i < location->call_count; i++) {
        struct frame frame = {
            .name = profile_intern(copy->to, location->calls[i].name),
            .file = profile_intern(copy->to, location->calls[i].file),
            .line = location->calls[i].line,
            .module = copy_module(copy, old->module),
            .address = old->address,
            .flags = i ? FRAME_INLINED : (location->unnamed ? FRAME_UNNAMED : 0),
        };
        frame_id named = profile_frame(copy->to, &frame);
        if (i == 0 && location->split_part)
            stack = caller_of_part(pass, copy->to, stack, named);
        stack = profile_stack(copy->to, stack, named);
    }
    return stack;
}

static void pass_free(struct pass *pass, const struct profile *profile)
{
    for (module_id id = 0; id < profile->module_count; id++)
        int_map_free(&pass->detailed[id]);
    for (size_t i = 0; i < profile->process_count; i++)
        symbol_cache_free(&pass->processes[i]);
    int_map_free(&pass->parts);
    free(pass->modules);
    free(pass->detailed);
    free(pass->processes);
}

struct profile *symbolizer_name(struct symbolizer *symbolizer, const struct profile *profile,
                                struct symbol_sources *sources)
{
    size_t count = profile->module_count;
    struct pass pass = {.modules = must_calloc(count, sizeof(struct symbol_cache *)),
                        .detailed = must_calloc(count, sizeof *pass.detailed),
                        .processes = must_calloc(profile->process_count, sizeof *pass.processes)};
    for (module_id id = 1; id < count; id++) {
        const struct module *module = &profile->modules[id];
        pass.modules[id] =
            symbol_cache_of(symbolizer, profile_text(profile, module->path),
                            profile_text(profile, module->build_id), sources->modules[id].image);
        pass.modules[id]->resolver.root = sources->modules[id].root;
    }
    gather_addresses(&pass, profile);
    for (size_t i = 0; i < profile->process_count; i++)
        describe_process(&pass.processes[i], &sources->processes[i]);
    for (module_id id = 1; id < count; id++)
        describe_module(pass.modules[id]);

    struct profile *named = profile_rewrite(profile, push_named, &pass);
    named->traits &= ~(uint32_t)NAMING_UNFINISHED;
    for (module_id id = 1; id < count; id++) {
        const struct resolver *resolver = &pass.modules[id]->resolver;
        if (resolver->warning)
            profile_note(named, "%s %s", resolver->path, resolver->warning);
        if (resolver->unfinished)
            named->traits |= NAMING_UNFINISHED;
    }
    pass_free(&pass, profile);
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
