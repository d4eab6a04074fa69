#include "symbols/detail_server.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/io.h"
#include "profile/packed.h"
#include "symbols/elf/files.h"
#include "symbols/frame_namer.h"
#include "symbols/packed_image.h"

/* A packet starts with the key of a module to forget. Or with 0, for a request: the profile, and
 * for each module that frames are in, its key, its image the first time, and its root. An answer is
 * its size, and the profile. */

enum {
    MOST_REMEMBERED = 4096
};

/* What outlasts a module that is forgotten and comes back. */
enum history {
    WAS_ANNOUNCED = 1 << 0,
    HAS_WARNED = 1 << 1,
    HAS_CRASHED = 1 << 2,
};

struct server {
    struct module_table table;
    struct int_map histories; /* by a hash of the path and build id; only those that are not 0 */
};

void detail_pack_request(const struct profile *profile, struct known_module *const *modules,
                         struct packet *packet)
{
    packet_put(packet, &(uint64_t){0}, sizeof(uint64_t));
    profile_pack(profile, packet);
    for (module_id id = 1; id < profile->module_count; id++) {
        struct known_module *module = modules[id];
        if (!module)
            continue;
        packet_put(packet, &module->key, sizeof module->key);
        if (!module->has_gone_to_detail)
            image_pack(module->image, packet);
        module->has_gone_to_detail = true;
        descriptor_pack(module->cache.resolver.root, packet);
    }
}

void detail_pack_forget(const struct known_module *module, struct packet *packet)
{
    packet_put(packet, &module->key, sizeof module->key);
}

struct profile *detail_take_answer(struct packet *received)
{
    size_t size;
    if (received->bytes.length < sizeof size)
        return NULL;
    memcpy(&size, received->bytes.data, sizeof size);
    if (received->bytes.length < sizeof size + size)
        return NULL;
    packet_take(received, &size, sizeof size);
    struct profile *profile = profile_unpack(received);
    packet_free(received);
    return profile;
}

static void answer(int fd, const struct profile *profile)
{
    struct packet packet = {0};
    profile_pack(profile, &packet);
    if (write_fully(fd, &packet.bytes.length, sizeof packet.bytes.length))
        write_fully(fd, packet.bytes.data, packet.bytes.length);
    packet_free(&packet);
}

static uint64_t history_key(const struct resolver *resolver)
{
    return module_key(resolver->path, resolver->build_id, NULL);
}

static uint64_t history_of(const struct server *server, const struct resolver *resolver)
{
    const uint64_t *history = int_map_find(&server->histories, history_key(resolver));
    return history ? *history : 0;
}

static void update_history(struct server *server, const struct resolver *resolver)
{
    if (resolver->warning && !(history_of(server, resolver) & HAS_WARNED))
        message("%s %s", resolver->path, resolver->warning);
    uint64_t history = (resolver->announced ? WAS_ANNOUNCED : 0) |
                       (resolver->warning ? HAS_WARNED : 0) |
                       (resolver->has_crashed ? HAS_CRASHED : 0);
    if (server->histories.count > MOST_REMEMBERED)
        int_map_free(&server->histories);
    if (history)
        *int_map_slot(&server->histories, history_key(resolver)) |= history;
}

static struct known_module *unpack_module(struct server *server, struct packet *packet,
                                          const struct profile *profile, module_id id)
{
    uint64_t key;
    packet_take(packet, &key, sizeof key);
    struct known_module *module = module_table_find(&server->table, key);
    if (!module) {
        const struct module *named = &profile->modules[id];
        module = module_table_add(&server->table, key, profile_text(profile, named->path),
                                  profile_text(profile, named->build_id), image_unpack(packet));
        uint64_t history = history_of(server, &module->cache.resolver);
        module->cache.resolver.announced = history & WAS_ANNOUNCED;
        module->cache.resolver.has_crashed = history & HAS_CRASHED;
        /* A new build's debug file may have come with it. */
        debug_finder_forget_listing(&server->table.finder);
    }
    known_module_set_root(module, descriptor_unpack(packet));
    return module;
}

static void serve_request(struct server *server, struct packet *packet, int fd)
{
    struct profile *profile = profile_unpack(packet);
    bool *used = modules_in_use(profile);
    struct symbol_cache **caches =
        must_calloc(profile->module_count, sizeof(struct symbol_cache *));
    for (module_id id = 1; id < profile->module_count; id++)
        if (used[id])
            caches[id] = &unpack_module(server, packet, profile, id)->cache;
    packet_free(packet);

    struct process_source *processes = must_calloc(profile->process_count, sizeof *processes);
    struct profile *named = frames_name(profile, caches, processes, false);
    for (size_t i = 0; i < server->table.modules.count; i++) {
        struct known_module *module = module_table_at(&server->table, i);
        update_history(server, &module->cache.resolver);
        known_module_set_root(module, OUR_ROOT);
        symbol_cache_trim(&module->cache);
    }
    profile_free(profile);
    answer(fd, named);
    profile_free(named);
    free(processes);
    free(caches);
    free(used);
}

void detail_server_run(int fd, const struct symbolizer_options *options)
{
    struct server server = {
        .table = {.finder = {.folder = options->debug_dir,
                             .use_servers = !options->symbols_only,
                             .quiet = options->quiet},
                  .symbols_only = options->symbols_only},
    };
    struct channel channel = {.fd = fd};
    for (struct packet packet; channel_receive(&channel, &packet);) {
        uint64_t forgotten;
        packet_take(&packet, &forgotten, sizeof forgotten);
        if (forgotten)
            module_table_remove(&server.table, forgotten);
        else
            serve_request(&server, &packet, fd);
        packet_free(&packet);
        malloc_trim(0);
    }
    module_table_free(&server.table);
    int_map_free(&server.histories);
}
