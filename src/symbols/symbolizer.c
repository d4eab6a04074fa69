#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/outfile.h"
#include "profile/copy.h"
#include "symbols/perf_map.h"
#include "symbols/resolver.h"

/* The addresses of one module, or those outside all modules, and what they stand for. */
struct gazetteer {
    char *path, *build_id;
    struct resolver *resolver;
    struct place *places;
    size_t count, capacity;
    size_t described;       /* the places from here on are new */
    struct int_map indexes; /* from an address to the index of its place, plus 1 */
};

struct symbolizer {
    struct address_space *space;
    struct symbolizer_options options;
    struct debug_finder *finder;
    struct gazetteer **modules;
    size_t module_count, module_capacity;
    struct id_index module_paths; /* indexes into `modules`, plus 1 */
};

/* One run of symbolizer_apply(). */
struct pass {
    struct gazetteer **gazetteers; /* by module id */
    struct int_map *detailed;      /* likewise: addresses that have lines or inlined calls */
    struct gazetteer outside;      /* not kept, since a JIT compiler's map grows */
    struct int_map parts;          /* the new frames that are split-off parts of functions */
};

struct symbolizer *symbolizer_open(struct address_space *space,
                                   const struct symbolizer_options *options)
{
    struct symbolizer *symbolizer = must_calloc(1, sizeof *symbolizer);
    symbolizer->space = space;
    symbolizer->options = *options;
    symbolizer->finder = debug_finder_open(&(struct debug_places){
        .folder = options->debug_dir,
        .target = space ? address_space_owner(space) : NULL,
        .use_servers = !options->symbols_only,
        .quiet = options->quiet,
    });
    return symbolizer;
}

static void gazetteer_free(struct gazetteer *gazetteer)
{
    resolver_close(gazetteer->resolver);
    for (size_t i = 0; i < gazetteer->count; i++)
        place_free(&gazetteer->places[i]);
    int_map_free(&gazetteer->indexes);
    free(gazetteer->places);
    free(gazetteer->path);
    free(gazetteer->build_id);
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (size_t i = 0; i < symbolizer->module_count; i++) {
        gazetteer_free(symbolizer->modules[i]);
        free(symbolizer->modules[i]);
    }
    debug_finder_close(symbolizer->finder);
    id_index_free(&symbolizer->module_paths);
    free(symbolizer->modules);
    free(symbolizer);
}

static const struct image *image_of(const struct symbolizer *symbolizer, const char *path,
                                    const char *build_id)
{
    for (size_t i = 0; i < symbolizer->options.image_count; i++) {
        const struct image *image = symbolizer->options.images[i];
        if (strcmp(image->path, path) == 0 && strcmp(image->build_id, build_id) == 0)
            return image;
    }
    return symbolizer->space ? address_space_image(symbolizer->space, path, build_id) : NULL;
}

static struct gazetteer *gazetteer_of(struct symbolizer *symbolizer, const char *path,
                                      const char *build_id)
{
    uint64_t hash = hash_bytes(path, strlen(path));
    struct id_search search = id_index_search(&symbolizer->module_paths, hash);
    for (uint32_t id; (id = id_index_next(&symbolizer->module_paths, &search));) {
        struct gazetteer *known = symbolizer->modules[id - 1];
        if (strcmp(known->path, path) == 0 && strcmp(known->build_id, build_id) == 0)
            return known;
    }
    struct gazetteer *gazetteer = must_calloc(1, sizeof *gazetteer);
    gazetteer->path = must_strdup(path);
    gazetteer->build_id = must_strdup(build_id);
    gazetteer->resolver = resolver_open(&(struct resolver_setup){
        .path = gazetteer->path,
        .build_id = gazetteer->build_id,
        .image = image_of(symbolizer, path, build_id),
        .finder = symbolizer->finder,
        .symbols_only = symbolizer->options.symbols_only,
        .quiet = symbolizer->options.quiet,
    });
    ARRAY_PUSH(symbolizer->modules, symbolizer->module_count, symbolizer->module_capacity,
               gazetteer);
    id_index_add(&symbolizer->module_paths, hash, (uint32_t)symbolizer->module_count);
    return gazetteer;
}

/* A frame with neither a name nor an address was sampled at address 0. */
static bool is_code(const struct frame *frame)
{
    return !(frame->flags & (FRAME_KERNEL | FRAME_DATA)) && (frame->address || !frame->name);
}

static void gather_addresses(struct pass *pass, const struct profile *profile)
{
    for (frame_id id = 1; id < profile->frame_count; id++) {
        const struct frame *frame = &profile->frames[id];
        if (!is_code(frame))
            continue;
        if (frame->line || frame->flags & FRAME_INLINED)
            int_map_slot(&pass->detailed[frame->module], frame->address);
        struct gazetteer *gazetteer = pass->gazetteers[frame->module];
        uint64_t *index = int_map_slot(&gazetteer->indexes, frame->address);
        if (!*index) {
            ARRAY_PUSH(gazetteer->places, gazetteer->count, gazetteer->capacity,
                       (struct place){.address = frame->address});
            *index = gazetteer->count;
        }
    }
}

static void describe_outside(const struct address_space *space, struct place *places, size_t count)
{
    FILE *map = space ? perf_map_open(address_space_owner(space)) : NULL;
    if (map) {
        perf_map_lookup(map, places, count);
        fclose(map);
    }
    for (struct place *place = places; place < places + count; place++) {
        if (place->call_count)
            continue;
        const struct region *region = space ? address_space_find(space, place->address) : NULL;
        bool generated = region && region->executable && !region->image;
        place->unnamed = true;
        place_set_name(
            place, must_format("[%s]+0x%" PRIx64, generated ? "jit" : "unknown", place->address));
    }
}

static void describe_new_places(const struct symbolizer *symbolizer, struct gazetteer *gazetteer)
{
    size_t count = gazetteer->count - gazetteer->described;
    if (!count)
        return;
    struct place *places = gazetteer->places + gazetteer->described;
    places_sort(places, count);
    for (size_t i = 0; i < count; i++)
        *int_map_slot(&gazetteer->indexes, places[i].address) = ++gazetteer->described;
    if (gazetteer->resolver)
        resolver_describe(gazetteer->resolver, places, count);
    else
        describe_outside(symbolizer->space, places, count);
}

/* What is to stand for the frame and for those inlined at its address, or NULL if they stay. */
static const struct place *better_place(const struct pass *pass, const struct frame *frame)
{
    if (!is_code(frame))
        return NULL;
    const struct gazetteer *gazetteer = pass->gazetteers[frame->module];
    const struct place *place =
        &gazetteer->places[*int_map_find(&gazetteer->indexes, frame->address) - 1];
    bool detailed = place->call_count > 1 || place->calls[0].line;
    bool loses = place->unnamed ||
                 (!detailed && int_map_find(&pass->detailed[frame->module], frame->address));
    return frame->name && loses ? NULL : place;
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
    const struct gazetteer *home = pass->gazetteers[frame.module];
    char *name = frame.module ? resolver_name_variable(home->resolver, frame.address) : NULL;
    if (!name && frame.name)
        return copy_frame(copy, id);
    frame.flags = FRAME_DATA | (name ? 0 : FRAME_UNNAMED);
    if (!name)
        name = frame.module ? must_format("%s+0x%" PRIx64, path_leaf(home->path), frame.address)
                            : must_format("0x%" PRIx64, frame.address);
    frame.name = profile_intern(copy->to, name);
    frame.file = 0;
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
    const struct place *place = better_place(pass, old);
    if (!place)
        return profile_stack(copy->to, stack, copy_frame(copy, id));
    if (old->flags & FRAME_INLINED)
        return stack;

    for (size_t i = 0; i < place->call_count; i++) {
        struct frame frame = {
            .name = profile_intern(copy->to, place->calls[i].name),
            .file = profile_intern(copy->to, place->calls[i].file),
            .line = place->calls[i].line,
            .module = copy_module(copy, old->module),
            .address = old->address,
            .flags = i ? FRAME_INLINED : (place->unnamed ? FRAME_UNNAMED : 0),
        };
        frame_id named = profile_frame(copy->to, &frame);
        if (i == 0 && place->split_part)
            stack = caller_of_part(pass, copy->to, stack, named);
        stack = profile_stack(copy->to, stack, named);
    }
    return stack;
}

struct profile *symbolizer_apply(struct symbolizer *symbolizer, const struct profile *profile)
{
    size_t count = profile->module_count;
    struct pass pass = {.gazetteers = must_calloc(count, sizeof(struct gazetteer *)),
                        .detailed = must_calloc(count, sizeof *pass.detailed)};
    pass.gazetteers[0] = &pass.outside;
    for (module_id id = 1; id < count; id++)
        pass.gazetteers[id] =
            gazetteer_of(symbolizer, profile_text(profile, profile->modules[id].path),
                         profile_text(profile, profile->modules[id].build_id));
    gather_addresses(&pass, profile);
    for (module_id id = 0; id < count; id++)
        describe_new_places(symbolizer, pass.gazetteers[id]);

    struct profile *named = profile_rewrite(profile, push_named, &pass);
    named->traits &= ~(uint32_t)NAMING_UNFINISHED;
    for (module_id id = 0; id < count; id++) {
        const struct gazetteer *gazetteer = pass.gazetteers[id];
        const char *trouble = id ? resolver_trouble(gazetteer->resolver) : NULL;
        if (trouble)
            profile_note(named, "%s %s", gazetteer->path, trouble);
        if (id && resolver_is_unfinished(gazetteer->resolver))
            named->traits |= NAMING_UNFINISHED;
        int_map_free(&pass.detailed[id]);
    }
    gazetteer_free(&pass.outside);
    int_map_free(&pass.parts);
    free(pass.gazetteers);
    free(pass.detailed);
    return named;
}
