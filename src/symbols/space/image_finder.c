#include "symbols/space/image_finder.h"

#include <string.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "target/process.h"

/* How long a refresh goes on opening images once a stop is asked for. A usual one is done by then,
 * so the last samples keep their names. */
#define OPENING_GRACE (100 * MILLISECOND)

enum {
    MOST_FAILED_OPENS = 8, /* of one file in one refresh; then it is taken to be no ELF file */
    MOST_DATA_FILES = 4096,
    MOST_NEIGHBOURS = 8,
    /* So many pieces of moved code are compared. All of it would take milliseconds. */
    PIECES = 16,
    PIECE_SIZE = 256,
};

void image_finder_begin(struct image_finder *finder, pid_t tid, const struct maps *maps)
{
    finder->tid = tid;
    finder->maps = maps;
    finder->began = clock_now();
    int_map_free(&finder->failed_opens);
}

void image_finder_keep(struct image_finder *finder, const struct int_map *used)
{
    struct int_map kept = {0};
    for (size_t i = 0; i < finder->opened.count; i++)
        if (int_map_find(used, finder->opened.entries[i].key))
            int_map_slot(&kept, finder->opened.entries[i].key);
    int_map_free(&finder->opened);
    finder->opened = kept;
}

void image_finder_free(struct image_finder *finder)
{
    int_map_free(&finder->opened);
    int_map_free(&finder->data_files);
    int_map_free(&finder->failed_opens);
}

static bool must_stop(const struct image_finder *finder)
{
    return interrupt_wants_stop() && clock_now() - finder->began > OPENING_GRACE;
}

static const struct image *add_image(struct image_finder *finder, struct image *image)
{
    const struct image *cached = image_cache_add(finder->cache, image);
    int_map_slot(&finder->opened, (uintptr_t)cached);
    return cached;
}

/* The next image of the mapping's file, from new to old; `after` starts as NULL. Two builds can
 * have the same inode and first page, so an image without a build id counts only once this process
 * has opened the file too, and the cache has found it unmodified. */
static const struct image *next_cached(const struct image_finder *finder,
                                       const struct mapping *mapping, const struct image *after)
{
    const struct image *image =
        after ? after->older : image_cache_find_file(finder->cache, mapping_file_key(mapping));
    while (image && !image->signature.is_build_id &&
           !int_map_find(&finder->opened, (uintptr_t)image))
        image = image->older;
    return image;
}

/* A JIT compiler may map one file thousands of times, and each try takes many system calls. */
static const struct image *open_code(struct image_finder *finder, const struct mapping *code,
                                     struct placement *placement)
{
    const uint64_t *failures = int_map_find(&finder->failed_opens, mapping_file_key(code));
    if (failures && *failures >= MOST_FAILED_OPENS)
        return NULL;
    if (code->inode && must_stop(finder)) {
        placement->replaced = true;
        return NULL;
    }
    struct image *image = image_open(finder->tid, finder->maps, code, placement);
    if (!image && code->inode && !placement->replaced)
        ++*int_map_slot(&finder->failed_opens, mapping_file_key(code));
    return image ? add_image(finder, image) : NULL;
}

/* A file whose code has all been moved has no executable mapping by which it would be opened. */
static void open_neighbour(struct image_finder *finder, const struct mapping *neighbour)
{
    if (finder->data_files.count > MOST_DATA_FILES)
        int_map_free(&finder->data_files);
    uint64_t key = hash_mix(mapping_file_key(neighbour), neighbour->start);
    if (neighbour->executable || int_map_find(&finder->data_files, key))
        return;
    struct image *image = image_open_file(finder->tid, finder->maps, neighbour);
    if (image)
        add_image(finder, image);
    else
        int_map_slot(&finder->data_files, key);
}

/* Stores the mappings near `code` that may be the other segments of its file, and counts them. */
static size_t find_neighbours(const struct maps *maps, const struct mapping *code,
                              const struct mapping *neighbours[MOST_NEIGHBOURS])
{
    size_t count = 0, at = (size_t)(code - maps->mappings);
    for (size_t distance = 1; distance <= MOST_NEIGHBOURS / 2; distance++) {
        size_t candidates[] = {at - distance, at + distance};
        for (size_t i = 0; i < 2; i++) {
            const struct mapping *near =
                candidates[i] < maps->count ? &maps->mappings[candidates[i]] : NULL;
            if (near && near->inode && !mapping_same_file(near, code))
                neighbours[count++] = near;
        }
    }
    return count;
}

static bool has_same_bytes(pid_t tid, uint64_t address, const unsigned char *bytes, uint64_t size)
{
    unsigned char found[PIECE_SIZE];
    size_t length = size < PIECE_SIZE ? (size_t)size : PIECE_SIZE;
    for (uint64_t i = 0; i < PIECES; i++) {
        uint64_t at = (size - length) * i / (PIECES - 1);
        if (process_read_memory(tid, address + at, found, length) != length ||
            memcmp(found, bytes + at, length) != 0)
            return false;
    }
    return true;
}

static bool place_with_bias(const struct image *image, pid_t tid, const struct mapping *code,
                            uint64_t bias, struct placement *placement)
{
    GElf_Phdr segment;
    for (int next = 0; elf_file_next_segment(image->elf, PT_LOAD, &next, &segment);) {
        uint64_t start = bias + segment.p_vaddr, end = start + segment.p_filesz;
        uint64_t from = start > code->start ? start : code->start;
        uint64_t to = end < code->end ? end : code->end;
        if (!(segment.p_flags & PF_X) || from >= to)
            continue;
        uint64_t offset = segment.p_offset + (from - start),
                 signature = bias + image->signature.address;
        const unsigned char *bytes = elf_file_bytes(image->elf, offset, to - from);
        if (!bytes || !image_is_at(image, tid, signature) ||
            !has_same_bytes(tid, from, bytes, to - from))
            continue;
        uint64_t before = from - code->start;
        *placement = (struct placement){
            .bias = bias, .offset = offset > before ? offset - before : 0, .signature = signature};
        return true;
    }
    return false;
}

/* Whether `code` is a copy of the image's code: it lies where `neighbour`, a mapping of the image's
 * file, says that it should, and has the same bytes. If so, it fills `placement`. */
static bool place_moved(const struct image *image, pid_t tid, const struct mapping *code,
                        const struct mapping *neighbour, struct placement *placement)
{
    if (image->device != neighbour->device || image->inode != neighbour->inode ||
        neighbour->offset < image->offset || !image_is_intact(image))
        return false;
    /* Segments can share a page of the file, so each that the neighbour may be is tried. */
    uint64_t start = neighbour->offset - image->offset;
    uint64_t end = start + (neighbour->end - neighbour->start);
    GElf_Phdr segment;
    for (int next = 0; elf_file_next_segment(image->elf, PT_LOAD, &next, &segment);) {
        uint64_t bias = neighbour->start - start - (segment.p_vaddr - segment.p_offset);
        if (segment.p_offset < end && start < segment.p_offset + segment.p_filesz &&
            place_with_bias(image, tid, code, bias, placement))
            return true;
    }
    return false;
}

/* A process may copy its code to other memory at the same address, as to put it on huge pages. No
 * file is mapped there any more, but the file's other segments still are, close by. */
static const struct image *find_moved(struct image_finder *finder, const struct mapping *code,
                                      struct placement *placement)
{
    const struct mapping *neighbours[MOST_NEIGHBOURS];
    size_t count = find_neighbours(finder->maps, code, neighbours);
    for (size_t i = 0; i < count; i++) {
        if (!next_cached(finder, neighbours[i], NULL) && !must_stop(finder))
            open_neighbour(finder, neighbours[i]);
        for (const struct image *image = NULL; (image = next_cached(finder, neighbours[i], image));)
            if (place_moved(image, finder->tid, code, neighbours[i], placement))
                return image;
    }
    return NULL;
}

const struct image *image_finder_find(struct image_finder *finder, const struct mapping *code,
                                      struct placement *placement)
{
    for (const struct image *image = NULL; (image = next_cached(finder, code, image));)
        if (image_place(image, finder->tid, finder->maps, code, placement))
            return image;
    /* Huge pages show as a deleted file, and a copy with the headers would pass for a whole one.
     * The vDSO's neighbours are often data files, whose mount may hang. */
    bool is_kernel = strcmp(code->path, "[vdso]") == 0 || strcmp(code->path, "[vsyscall]") == 0;
    const struct image *moved =
        (!code->inode || code->deleted) && !is_kernel ? find_moved(finder, code, placement) : NULL;
    return moved ? moved : open_code(finder, code, placement);
}
