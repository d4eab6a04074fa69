#include "symbols/space/address_space.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/interrupt.h"
#include "symbols/elf/files.h"
#include "symbols/space/mapping_history.h"
#include "symbols/space/moved_code.h"
#include "target/process.h"

/* What no build id can vouch for is trusted for a while after a refresh: at least this long, and
 * long enough that refreshing takes no more than a hundredth of the time. */
#define TRUST_SPAN (200 * MILLISECOND)

/* How long a refresh goes on opening images once a stop is asked for. A usual one is done by then,
 * so the last samples keep their names. */
#define OPENING_GRACE (100 * MILLISECOND)

enum {
    MOST_FAILED_OPENS = 8, /* of one file in one refresh; then it is taken to be no ELF file */
    TRUST_FACTOR = 100,
    PAGE_BITS = 12,
    STRAY_LIMIT = 4096,
    MOST_DATA_FILES = 4096,
};

enum stray {
    STRAY_UNREADABLE = 1,
    STRAY_READABLE,
};

struct region_check {
    uint64_t mark;      /* the address of its image's mark, or 0 */
    uint64_t confirmed; /* the last call of address_space_confirm() that looked at it */
    size_t tenancy;     /* an index, if it has an image */
    bool outdated;      /* it changed while its image was being looked for */
};

struct known_image {
    struct image *image;
    size_t older; /* the previous one with the same file_key(), as an index plus 1; or 0 */
};

/* One run of build_regions(). */
struct survey {
    int64_t began;
    struct int_map failed_opens; /* by file_key() */
};

struct address_space {
    pid_t pid, tid;
    uint64_t birth;
    struct address_space_owner owner;

    struct maps maps;
    struct region *regions; /* these two run parallel to `maps` */
    struct region_check *checks;
    uint64_t code_hash, generation;
    struct tenancies tenancies;
    bool unsteady; /* some code was outdated at the last look */

    struct known_image *images;
    size_t image_count, image_capacity;
    struct int_map newest_images; /* by file_key(): an index plus 1 */
    struct id_index image_paths;  /* by path_key(): likewise */
    struct int_map last_numbers;  /* by path_key(): the last that keep_apart() gave */
    struct int_map
        data_files; /* by file_key() and address: neighbours of code that gave no image */

    uint64_t confirm_calls;
    int64_t trusted_until;
    struct int_map strays; /* the pages of addresses that a refresh found to hold no code */
};

static uint64_t file_key(const struct mapping *mapping)
{
    return hash_mix(hash_mix(0, mapping->device), mapping->inode);
}

static uint64_t path_key(const char *path, const char *build_id)
{
    return hash_mix(hash_bytes(path, strlen(path)), hash_bytes(build_id, strlen(build_id)));
}

/* A profile knows a module by its path and build id. Files without one that followed each other at
 * a path must not share their names, so each later one gets a number. */
static void keep_apart(struct address_space *space, struct image *image)
{
    char *path = image->path;
    while (!*image->build_id && address_space_image(space, image->path, "")) {
        uint64_t *number = int_map_slot(&space->last_numbers, path_key(path, ""));
        *number = *number ? *number + 1 : 2;
        if (image->path != path)
            free(image->path);
        image->path = must_format("%s (%" PRIu64 ")", path, *number);
    }
    if (image->path != path)
        free(path);
}

static void add_image(struct address_space *space, struct image *image, uint64_t key)
{
    keep_apart(space, image);
    uint64_t *newest = int_map_slot(&space->newest_images, key);
    struct known_image known = {image, (size_t)*newest};
    ARRAY_PUSH(space->images, space->image_count, space->image_capacity, known);
    *newest = space->image_count;
    id_index_add(&space->image_paths, path_key(image->path, image->build_id),
                 (uint32_t)space->image_count);
}

static bool must_give_way(const struct survey *survey)
{
    return interrupt_wants_stop() && clock_now() - survey->began > OPENING_GRACE;
}

/* A JIT compiler may map one file thousands of times, and each try takes many system calls. */
static const struct image *open_image(struct address_space *space, struct survey *survey,
                                      const struct mapping *code, struct placement *placement)
{
    uint64_t key = file_key(code);
    const uint64_t *failures = int_map_find(&survey->failed_opens, key);
    if (failures && *failures >= MOST_FAILED_OPENS)
        return NULL;
    if (code->inode && must_give_way(survey)) {
        placement->replaced = true;
        return NULL;
    }
    struct image *image = image_open(space->tid, &space->maps, code, placement);
    if (image)
        add_image(space, image, key);
    else if (code->inode && !placement->replaced)
        ++*int_map_slot(&survey->failed_opens, key);
    return image;
}

/* An index plus 1, or 0. */
static size_t newest_image_of(const struct address_space *space, const struct mapping *mapping)
{
    const uint64_t *newest = int_map_find(&space->newest_images, file_key(mapping));
    return newest ? (size_t)*newest : 0;
}

/* A file whose code has all been moved has no executable mapping by which it would be opened. */
static void open_neighbour(struct address_space *space, const struct mapping *neighbour)
{
    if (space->data_files.count > MOST_DATA_FILES)
        int_map_free(&space->data_files);
    uint64_t key = hash_mix(file_key(neighbour), neighbour->start);
    if (neighbour->executable || int_map_find(&space->data_files, key))
        return;
    struct image *image = image_open_file(space->tid, &space->maps, neighbour);
    if (image)
        add_image(space, image, file_key(neighbour));
    else
        int_map_slot(&space->data_files, key);
}

static const struct image *origin_of_copy(struct address_space *space, const struct survey *survey,
                                          const struct mapping *code, struct placement *placement)
{
    const struct mapping *neighbours[MOST_NEIGHBOURS];
    size_t count = moved_code_neighbours(&space->maps, code, neighbours);
    for (size_t i = 0; i < count; i++) {
        if (!newest_image_of(space, neighbours[i]) && !must_give_way(survey))
            open_neighbour(space, neighbours[i]);
        for (size_t id = newest_image_of(space, neighbours[i]); id;
             id = space->images[id - 1].older)
            if (moved_code_place(space->images[id - 1].image, space->tid, code, neighbours[i],
                                 placement))
                return space->images[id - 1].image;
    }
    return NULL;
}

static const struct image *image_for(struct address_space *space, struct survey *survey,
                                     const struct mapping *code, struct placement *placement)
{
    for (size_t id = newest_image_of(space, code); id; id = space->images[id - 1].older)
        if (image_place(space->images[id - 1].image, space->tid, &space->maps, code, placement))
            return space->images[id - 1].image;
    /* Huge pages show as a deleted file, and a copy with the headers would pass for a whole one. */
    const struct image *origin =
        !code->inode || code->deleted ? origin_of_copy(space, survey, code, placement) : NULL;
    return origin ? origin : open_image(space, survey, code, placement);
}

/* Returns a hash of the executable ones. */
static uint64_t build_regions(struct address_space *space)
{
    size_t count = space->maps.count;
    space->regions = must_realloc(space->regions, count, sizeof *space->regions);
    space->checks = must_realloc(space->checks, count, sizeof *space->checks);
    uint64_t hash = 0;
    int64_t now = clock_now();
    struct survey survey = {.began = now};
    for (size_t i = 0; i < count; i++) {
        const struct mapping *mapping = &space->maps.mappings[i];
        struct region *region = &space->regions[i];
        *region = (struct region){.start = mapping->start,
                                  .end = mapping->end,
                                  .offset = mapping->offset,
                                  .path = mapping->path,
                                  .executable = mapping->executable};
        space->checks[i] = (struct region_check){0};
        if (!mapping->executable)
            continue;
        struct placement placement = {0};
        region->image = image_for(space, &survey, mapping, &placement);
        region->replaced = placement.replaced;
        if (region->image) {
            region->bias = placement.bias;
            region->offset = placement.offset;
            space->checks[i].mark = placement.mark;
            space->checks[i].tenancy = tenancies_note(&space->tenancies, region->start,
                                                      region->image, space->generation + 1, now);
        }
        hash = hash_mix(hash_mix(hash, region->start), region->end);
        hash = hash_mix(hash_mix(hash, region->bias), (uintptr_t)region->image);
        hash = hash_mix(hash_mix(hash, space->checks[i].mark), region->replaced);
    }
    int_map_free(&survey.failed_opens);
    return hash;
}

/* Images are checked against the memory, which may have changed since the mappings were read. */
static void find_outdated(struct address_space *space)
{
    struct maps now = {0};
    size_t count = maps_read(&now, space->pid) ? space->maps.count : 0;
    space->unsteady = false;
    for (size_t i = 0; i < count; i++) {
        const struct mapping *old = &space->maps.mappings[i];
        space->checks[i].outdated = !maps_still_have(&now, old);
        space->unsteady |= old->executable && space->checks[i].outdated;
    }
    maps_free(&now);
}

static void replace_descriptor(int *held, int fresh)
{
    if (fresh < 0)
        return;
    if (*held >= 0)
        close(*held);
    *held = fresh;
}

static void note_owner(struct address_space *space)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/root", space->tid);
    replace_descriptor(&space->owner.root, open(path, O_PATH | O_DIRECTORY | O_CLOEXEC));
    /* Once a mount namespace has ended, its root no longer leads to what was mounted below. */
    if (space->owner.root >= 0)
        replace_descriptor(&space->owner.temporary, file_locate(space->owner.root, "/tmp"));
    struct task_status status;
    if (task_read_status(space->pid, &status)) {
        space->owner.inner_id = status.inner_id;
        space->owner.uid = status.effective_uid;
    }
}

static bool read_mappings(struct address_space *space)
{
    struct maps maps = {0};
    pid_t tid = maps_read(&maps, space->pid);
    if (!tid || process_birth(space->pid) != space->birth) {
        maps_free(&maps);
        return false;
    }
    maps_free(&space->maps);
    space->maps = maps;
    space->tid = tid;
    return true;
}

bool address_space_refresh(struct address_space *space)
{
    int64_t began = clock_now(), used = clock_cpu_time();
    if (!read_mappings(space))
        return false;
    int64_t span = (clock_cpu_time() - used) * TRUST_FACTOR;
    space->trusted_until = began + (span > TRUST_SPAN ? span : TRUST_SPAN);

    uint64_t hash = build_regions(space);
    if (hash != space->code_hash || space->unsteady)
        find_outdated(space);
    if (hash == space->code_hash)
        return false;
    space->code_hash = hash;
    space->generation++;
    int_map_free(&space->strays);
    note_owner(space);
    return true;
}

static time_t time_of_birth(uint64_t ticks)
{
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    return time(NULL) - uptime.tv_sec + (time_t)ticks / sysconf(_SC_CLK_TCK);
}

struct address_space *address_space_open(pid_t pid)
{
    struct address_space *space = must_malloc(sizeof *space);
    *space = (struct address_space){
        .pid = pid, .birth = process_birth(pid), .owner = {.root = -1, .temporary = -1}};
    space->owner.started = time_of_birth(space->birth);
    address_space_refresh(space);
    return space;
}

void address_space_close(struct address_space *space)
{
    if (!space)
        return;
    for (size_t i = 0; i < space->image_count; i++)
        image_close(space->images[i].image);
    if (space->owner.root >= 0)
        close(space->owner.root);
    if (space->owner.temporary >= 0)
        close(space->owner.temporary);
    maps_free(&space->maps);
    int_map_free(&space->strays);
    int_map_free(&space->newest_images);
    int_map_free(&space->last_numbers);
    int_map_free(&space->data_files);
    id_index_free(&space->image_paths);
    tenancies_free(&space->tenancies);
    free(space->images);
    free(space->regions);
    free(space->checks);
    free(space);
}

uint64_t address_space_generation(const struct address_space *space)
{
    return space->generation;
}

const struct region *address_space_find(const struct address_space *space, uint64_t address)
{
    const struct mapping *mapping = maps_find(&space->maps, address);
    return mapping ? &space->regions[mapping - space->maps.mappings] : NULL;
}

size_t address_space_read(const struct address_space *space, uint64_t address, void *bytes,
                          size_t length)
{
    return process_read_memory(space->tid, address, bytes, length);
}

static const struct tenancy *tenancy_at(const struct address_space *space, uint64_t address)
{
    const struct region *region = address_space_find(space, address);
    if (!region || !region->image)
        return NULL;
    return &space->tenancies.items[space->checks[region - space->regions].tenancy];
}

bool address_space_came_after(const struct address_space *space, uint64_t generation,
                              const uint64_t *addresses, size_t count)
{
    for (size_t i = 0; i < count && generation != space->generation; i++) {
        const struct tenancy *tenancy = tenancy_at(space, addresses[i]);
        if (tenancy && tenancy->since > generation)
            return true;
    }
    return false;
}

size_t address_space_count_uncontested(const struct address_space *space, const uint64_t *addresses,
                                       size_t count)
{
    int64_t now = clock_now();
    for (size_t i = 0; i < count && now < space->tenancies.contested_until; i++) {
        const struct tenancy *tenancy = tenancy_at(space, addresses[i]);
        if (tenancy && now < tenancy->contested_until)
            return i;
    }
    return count;
}

const struct region *address_space_regions(const struct address_space *space, size_t *count)
{
    *count = space->maps.count;
    return space->regions;
}

const struct image *address_space_image(const struct address_space *space, const char *path,
                                        const char *build_id)
{
    uint32_t newest = 0;
    struct id_search search = id_index_search(&space->image_paths, path_key(path, build_id));
    for (uint32_t id; (id = id_index_next(&space->image_paths, &search));) {
        const struct image *image = space->images[id - 1].image;
        if (id > newest && strcmp(image->path, path) == 0 && strcmp(image->build_id, build_id) == 0)
            newest = id;
    }
    return newest ? space->images[newest - 1].image : NULL;
}

const struct address_space_owner *address_space_owner(const struct address_space *space)
{
    return &space->owner;
}

static enum stray probe_stray(const struct address_space *space, uint64_t address)
{
    char byte;
    return process_read_memory(space->tid, address, &byte, 1) ? STRAY_READABLE : STRAY_UNREADABLE;
}

static bool still_holds(struct address_space *space, uint64_t address)
{
    const struct region *region = address_space_find(space, address);
    if (!region || !region->executable) {
        const uint64_t *known = int_map_find(&space->strays, address >> PAGE_BITS);
        return known && clock_now() < space->trusted_until && *known == probe_stray(space, address);
    }
    struct region_check *check = &space->checks[region - space->regions];
    if (check->confirmed == space->confirm_calls)
        return true;
    check->confirmed = space->confirm_calls;
    if (region->replaced || check->outdated)
        return false;
    if (check->mark && !image_is_at(region->image, space->tid, check->mark))
        return false;
    /* Two builds can have the same first page, so only a build id vouches for good. */
    return (check->mark && region->image->mark.is_build_id) || clock_now() < space->trusted_until;
}

static void remember_strays(struct address_space *space, const uint64_t *addresses, size_t count)
{
    if (space->strays.count > STRAY_LIMIT)
        int_map_free(&space->strays);
    for (size_t i = 0; i < count; i++) {
        const struct region *region = address_space_find(space, addresses[i]);
        if (!region || !region->executable)
            *int_map_slot(&space->strays, addresses[i] >> PAGE_BITS) =
                region ? probe_stray(space, addresses[i]) : STRAY_UNREADABLE;
    }
}

bool address_space_confirm(struct address_space *space, const uint64_t *addresses, size_t count)
{
    space->confirm_calls++;
    for (size_t i = 0; i < count; i++) {
        if (!still_holds(space, addresses[i])) {
            bool changed = address_space_refresh(space);
            remember_strays(space, addresses, count);
            return !changed;
        }
    }
    return true;
}
