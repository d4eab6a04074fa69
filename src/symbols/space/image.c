#include "symbols/space/image.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "symbols/elf/files.h"
#include "symbols/space/elf_from_memory.h"
#include "target/process.h"

enum {
    LINK_SIZE = 96,
    MOST_SEGMENTS_BEFORE_CODE = 8,
};

/* The mapping whose image is wanted. */
struct wanted {
    pid_t tid;
    const struct maps *maps;
    const struct mapping *code;
    const char *path; /* as the process sees it */
    struct placement *placement;
    uint64_t offset; /* of the image in the file */
};

/* The kernel gives a chrooted process's paths from our root, not from its own. */
static const char *path_in_process(pid_t tid, const char *path)
{
    char link[64], root[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/root", tid);
    ssize_t length = readlink(link, root, sizeof root);
    bool below = length > 1 && strncmp(path, root, (size_t)length) == 0 && path[length] == '/';
    return below ? path + length : path;
}

static bool maps_mark_at(const struct image *image, const struct maps *maps,
                         const struct mapping *code, uint64_t address)
{
    const struct mapping *holder = maps_find(maps, address);
    return holder && mapping_same_file(holder, code) &&
           holder->offset + (address - holder->start) == image->offset + image->mark.offset &&
           holder->end - address >= image->mark.size;
}

/* A loader puts the mark by its address; a plain mmap() of the file, by its offset. */
static uint64_t locate_mark(const struct image *image, const struct maps *maps,
                            const struct mapping *code, uint64_t bias)
{
    uint64_t places[] = {bias + image->mark.address,
                         code->start - code->offset + image->offset + image->mark.offset};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (maps_mark_at(image, maps, code, places[i]))
            return places[i];
    return 0;
}

bool image_is_at(const struct image *image, pid_t tid, uint64_t mark_address)
{
    unsigned char found[ELF_MARK_LIMIT];
    size_t size = image->mark.size;
    return process_read_memory(tid, mark_address, found, size) == size &&
           memcmp(found, image->mark_bytes, size) == 0;
}

bool image_is_intact(const struct image *image)
{
    if (!image->mark_bytes)
        return true;
    const unsigned char *now = elf_file_bytes(image->elf, image->mark.offset, image->mark.size);
    return now && memcmp(now, image->mark_bytes, image->mark.size) == 0;
}

bool image_place(const struct image *image, pid_t tid, const struct maps *maps,
                 const struct mapping *code, struct placement *placement)
{
    if (!code->inode && strcmp(code->path, image->path) != 0)
        return false;
    placement->offset = code->offset - image->offset;
    if (image->device != code->device || image->inode != code->inode ||
        code->offset < image->offset || !image_is_intact(image) ||
        !elf_file_bias(image->elf, code->start, code->end, placement->offset, &placement->bias))
        return false;
    placement->mark = locate_mark(image, maps, code, placement->bias);
    if (!placement->mark || image_is_at(image, tid, placement->mark))
        return true;
    char byte;
    if (process_read_memory(tid, placement->mark, &byte, 1) == 1)
        return false;
    placement->mark = 0;
    return true;
}

/* Takes over `elf`. NULL if the process's memory shows that it has another file. */
static struct image *image_of(const struct wanted *wanted, Elf *elf)
{
    struct elf_mark mark;
    if (!elf || !elf_file_mark(elf, &mark)) {
        elf_file_close(elf);
        return NULL;
    }
    struct image *image = must_malloc(sizeof *image);
    *image = (struct image){
        .path = wanted->offset ? must_format("%s@%#" PRIx64, wanted->path, wanted->offset)
                               : must_strdup(wanted->path),
        .build_id = elf_file_build_id(elf),
        .elf = elf,
        .device = wanted->code->device,
        .inode = wanted->code->inode,
        .offset = wanted->offset,
        .mark = mark,
        .mark_bytes = must_malloc(mark.size),
    };
    memcpy(image->mark_bytes, elf_file_bytes(elf, mark.offset, mark.size), mark.size);
    if (image_place(image, wanted->tid, wanted->maps, wanted->code, wanted->placement))
        return image;
    image_close(image);
    return NULL;
}

/* Overlay and btrfs file systems give stat() other numbers than they give the mappings, so a file
 * that differs in those can still prove itself by its contents. A first page is too weak a proof
 * for a file that is known to have been replaced. */
static bool is_proven(const struct wanted *wanted, const struct image *image,
                      const struct stat *status)
{
    bool same_inode = status->st_ino == wanted->code->inode;
    if (!wanted->placement->mark)
        return same_inode && status->st_dev == wanted->code->device;
    return same_inode || image->mark.is_build_id || !wanted->code->deleted;
}

static struct image *try_file(const struct wanted *wanted, const char *path)
{
    int fd = file_open_regular(OUR_ROOT, path);
    if (fd < 0)
        return NULL;
    struct stat status;
    struct image *image =
        fstat(fd, &status) == 0 ? image_of(wanted, elf_file_read_at(fd, wanted->offset)) : NULL;
    close(fd);
    if (!image || is_proven(wanted, image, &status))
        return image;
    image_close(image);
    return NULL;
}

static bool links_to(const char *link, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof target - 1);
    if (length < 0)
        return false;
    target[length] = '\0';
    if (!text_starts_with(target, path))
        return false;
    const char *rest = target + strlen(path);
    return !*rest || strcmp(rest, " (deleted)") == 0;
}

static void name_mapping_link(const struct wanted *wanted, char link[LINK_SIZE])
{
    snprintf(link, LINK_SIZE, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, wanted->tid,
             wanted->code->start, wanted->code->end);
}

/* Needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. The kernel gives what is mapped there now, which
 * may be a successor, so the name is checked on the open file. */
static struct image *try_mapped_file(const struct wanted *wanted)
{
    const struct mapping *code = wanted->code;
    char link[LINK_SIZE];
    name_mapping_link(wanted, link);
    int fd = file_open_regular(OUR_ROOT, link);
    if (fd < 0)
        return NULL;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    struct image *image =
        links_to(link, code->path) ? image_of(wanted, elf_file_read_at(fd, wanted->offset)) : NULL;
    close(fd);
    return image;
}

static struct image *open_file(const struct wanted *wanted)
{
    struct image *image = try_mapped_file(wanted);

    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/exe", wanted->tid);
    if (!image && links_to(path, wanted->code->path))
        image = try_file(wanted, path);

    snprintf(path, sizeof path, "/proc/%d/root%s", wanted->tid, wanted->path);
    if (!image)
        image = try_file(wanted, path);
    return image ? image : try_file(wanted, wanted->code->path);
}

/* The link can be read without the right to follow it, and spares a reading of all mappings. */
static bool has_left(const struct wanted *wanted)
{
    char link[LINK_SIZE];
    name_mapping_link(wanted, link);
    if (links_to(link, wanted->code->path))
        return false;
    struct maps now = {0};
    bool left = maps_read(&now, wanted->tid) && !maps_still_have(&now, wanted->code);
    maps_free(&now);
    return left;
}

/* This catches a file that left and came back while its likeness was being made. */
static bool file_disagrees(const struct wanted *wanted, const struct image *likeness)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/root%s", wanted->tid, wanted->path);
    int fd = wanted->code->deleted ? -1 : file_open_regular(OUR_ROOT, path);
    if (fd < 0)
        return false;
    struct stat status;
    bool same = fstat(fd, &status) == 0 && status.st_ino == wanted->code->inode;
    Elf *elf = same ? elf_file_read_at(fd, wanted->offset) : NULL;
    close(fd);
    if (!elf)
        return false;
    char *build_id = elf_file_build_id(elf);
    bool differs = strcmp(build_id, likeness->build_id) != 0;
    free(build_id);
    elf_file_close(elf);
    return differs;
}

/* The memory may hold another file by now, which must not get this one's path. */
static struct image *make_likeness(const struct wanted *wanted)
{
    struct image *image =
        image_of(wanted, likeness_make(wanted->tid, wanted->maps, wanted->code, wanted->offset));
    if (!image)
        return NULL;
    image->from_memory = true;
    if (!wanted->code->inode || (!has_left(wanted) && !file_disagrees(wanted, image)))
        return image;
    wanted->placement->replaced = true;
    image_close(image);
    return NULL;
}

/* A loader maps an image's headers at or shortly before each of its segments. Returns their offset
 * in the file, or 0. */
static uint64_t find_headers(const struct wanted *wanted)
{
    size_t index = (size_t)(wanted->code - wanted->maps->mappings);
    for (size_t back = 0; back <= index && back <= MOST_SEGMENTS_BEFORE_CODE; back++) {
        const struct mapping *mapping = wanted->code - back;
        char magic[SELFMAG];
        if (mapping_same_file(mapping, wanted->code) && mapping->offset <= wanted->code->offset &&
            process_read_memory(wanted->tid, mapping->start, magic, SELFMAG) == SELFMAG &&
            memcmp(magic, ELFMAG, SELFMAG) == 0)
            return mapping->offset;
    }
    return 0;
}

/* Sets the offset that is wanted, whether or not the file can be opened. */
static struct image *open_file_or_member(struct wanted *wanted)
{
    struct image *image = open_file(wanted);
    if (image)
        return image;
    wanted->offset = find_headers(wanted);
    return wanted->offset ? open_file(wanted) : NULL;
}

struct image *image_open(pid_t tid, const struct maps *maps, const struct mapping *code,
                         struct placement *placement)
{
    if (!code->inode && strcmp(code->path, "[vdso]") != 0)
        return NULL;
    struct wanted wanted = {tid, maps, code, path_in_process(tid, code->path), placement, 0};
    struct image *image = code->inode ? open_file_or_member(&wanted) : NULL;
    return image ? image : make_likeness(&wanted);
}

struct image *image_open_file(pid_t tid, const struct maps *maps, const struct mapping *mapping)
{
    struct placement unwanted = {0};
    struct wanted wanted = {tid, maps, mapping, path_in_process(tid, mapping->path), &unwanted, 0};
    return open_file_or_member(&wanted);
}

void image_close(struct image *image)
{
    if (!image)
        return;
    elf_file_close(image->elf);
    free(image->path);
    free(image->build_id);
    free(image->mark_bytes);
    free(image);
}
