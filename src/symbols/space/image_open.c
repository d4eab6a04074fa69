#include "symbols/space/image_open.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/io.h"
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

static bool keeps_descriptors;

void image_open_keep_descriptors(void)
{
    keeps_descriptors = true;
    descriptors_raise_limit();
}

static bool needs_descriptor(const struct image *image)
{
    return keeps_descriptors && image->size > ELF_COPY_LIMIT;
}

/* The kernel gives a chrooted process's paths from our root, not from its own. */
static const char *path_in_process(pid_t tid, const char *path)
{
    char root[PATH_MAX];
    ssize_t length = readlink(task_path(tid, "root").text, root, sizeof root);
    bool below = length > 1 && strncmp(path, root, (size_t)length) == 0 && path[length] == '/';
    return below ? path + length : path;
}

static bool maps_signature_at(const struct image *image, const struct maps *maps,
                              const struct mapping *code, uint64_t address)
{
    const struct mapping *holder = maps_find(maps, address);
    return holder && mapping_same_file(holder, code) &&
           holder->offset + (address - holder->start) == image->offset + image->signature.offset &&
           holder->end - address >= image->signature.size;
}

/* A loader puts the signature by its address; a plain mmap() of the file, by its offset. */
static uint64_t locate_signature(const struct image *image, const struct maps *maps,
                                 const struct mapping *code, uint64_t bias)
{
    uint64_t candidates[] = {bias + image->signature.address,
                             code->start - code->offset + image->offset + image->signature.offset};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (maps_signature_at(image, maps, code, candidates[i]))
            return candidates[i];
    return 0;
}

bool image_is_at(const struct image *image, pid_t tid, uint64_t signature_address)
{
    unsigned char found[ELF_SIGNATURE_LIMIT];
    size_t size = image->signature.size;
    return process_read_memory(tid, signature_address, found, size) == size &&
           memcmp(found, image->signature_bytes, size) == 0;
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
    placement->signature = locate_signature(image, maps, code, placement->bias);
    if (!placement->signature || image_is_at(image, tid, placement->signature))
        return true;
    char byte;
    if (process_read_memory(tid, placement->signature, &byte, 1) == 1)
        return false;
    placement->signature = 0;
    return true;
}

/* Takes over `elf`. NULL if the process's memory shows that it has another file. */
static struct image *image_of(const struct wanted *wanted, Elf *elf)
{
    struct elf_signature signature;
    if (!elf || !elf_file_signature(elf, &signature)) {
        elf_file_close(elf);
        return NULL;
    }
    char *path = wanted->offset ? must_format("%s@%#" PRIx64, wanted->path, wanted->offset) : NULL;
    struct image *image = image_new(path ? path : wanted->path, NULL, elf);
    free(path);
    image->device = wanted->code->device;
    image->inode = wanted->code->inode;
    image->file_key = mapping_file_key(wanted->code);
    image->offset = wanted->offset;
    image->signature = signature;
    image->signature_bytes = must_malloc(signature.size);
    memcpy(image->signature_bytes, elf_file_bytes(elf, signature.offset, signature.size),
           signature.size);
    if (image_place(image, wanted->tid, wanted->maps, wanted->code, wanted->placement))
        return image;
    image_free(image);
    return NULL;
}

/* Unsigned, since a file's time can be any number. */
static uint64_t modified_time(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * SECOND + (uint64_t)status->st_mtim.tv_nsec;
}

bool image_may_be_overwritten(const struct image *image)
{
    struct stat status;
    return !image->signature.is_build_id && !image->from_memory && image->fd >= 0 &&
           fstat(image->fd, &status) == 0 && modified_time(&status) != image->modified;
}

/* Fills `status` if it succeeds. */
static struct image *image_of_file(const struct wanted *wanted, int fd, struct stat *status)
{
    struct image *image =
        fstat(fd, status) == 0 ? image_of(wanted, elf_file_read_at(fd, wanted->offset)) : NULL;
    if (!image)
        return NULL;
    image->modified = modified_time(status);
    if (needs_descriptor(image))
        image->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return image;
}

/* Overlay and btrfs file systems give stat() other numbers than they give the mappings, so a file
 * that differs in those can still prove itself by its contents. A first page is too weak a proof
 * for a file that is known to have been replaced. */
static bool is_proven(const struct wanted *wanted, const struct image *image,
                      const struct stat *status)
{
    bool same_inode = status->st_ino == wanted->code->inode;
    if (!wanted->placement->signature)
        return same_inode && status->st_dev == wanted->code->device;
    return same_inode || image->signature.is_build_id || !wanted->code->deleted;
}

/* Takes over `fd`, which may be -1. */
static struct image *try_file(const struct wanted *wanted, int fd)
{
    if (fd < 0)
        return NULL;
    struct stat status;
    struct image *image = image_of_file(wanted, fd, &status);
    close(fd);
    if (!image || is_proven(wanted, image, &status))
        return image;
    image_free(image);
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
 * may be another file, so the name is checked on the open file. */
static struct image *try_mapped_file(const struct wanted *wanted)
{
    const struct mapping *code = wanted->code;
    char link[LINK_SIZE];
    name_mapping_link(wanted, link);
    int fd = file_open_regular(OUR_ROOT, link);
    if (fd < 0)
        return NULL;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    struct stat status;
    struct image *image = links_to(link, code->path) ? image_of_file(wanted, fd, &status) : NULL;
    close(fd);
    return image;
}

static int open_in_process(const struct wanted *wanted)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/root%s", wanted->tid, wanted->path);
    return file_open_regular(OUR_ROOT, path);
}

static struct image *open_file(const struct wanted *wanted)
{
    struct image *image = try_mapped_file(wanted);
    if (!image && links_to(task_path(wanted->tid, "exe").text, wanted->code->path))
        image = try_file(wanted, file_open_regular(OUR_ROOT, task_path(wanted->tid, "exe").text));
    if (!image)
        image = try_file(wanted, open_in_process(wanted));
    return image ? image : try_file(wanted, file_open_regular(OUR_ROOT, wanted->code->path));
}

/* The link can be read without the right to follow it, so all mappings are read again only if
 * this one has changed. */
static bool was_unmapped(const struct wanted *wanted)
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

/* Catches a file that was unmapped and mapped again while the memory was being copied. */
static bool file_disagrees(const struct wanted *wanted, const struct image *copy)
{
    int fd = wanted->code->deleted ? -1 : open_in_process(wanted);
    if (fd < 0)
        return false;
    struct stat status;
    bool same = fstat(fd, &status) == 0 && status.st_ino == wanted->code->inode;
    Elf *elf = same ? elf_file_read_at(fd, wanted->offset) : NULL;
    close(fd);
    if (!elf)
        return false;
    char *build_id = elf_file_build_id(elf);
    bool differs = strcmp(build_id, copy->build_id) != 0;
    free(build_id);
    elf_file_close(elf);
    return differs;
}

/* If that fails, the image keeps its bytes and has no descriptor. */
static void move_to_memory_file(struct image *image)
{
    int fd = memfd_create("image", MFD_CLOEXEC);
    if (fd < 0)
        return;
    Elf *elf = write_fully(fd, image->bytes, image->size) ? elf_file_read(fd) : NULL;
    if (!elf) {
        close(fd);
        return;
    }
    elf_file_close(image->elf);
    image->elf = elf;
    image->bytes = elf_rawfile(elf, NULL);
    image->fd = fd;
}

/* The memory may hold another file by now, which must not get this one's path. */
static struct image *open_from_memory(const struct wanted *wanted)
{
    struct image *image =
        image_of(wanted, elf_from_memory(wanted->tid, wanted->maps, wanted->code, wanted->offset));
    if (!image)
        return NULL;
    image->from_memory = true;
    if (needs_descriptor(image))
        move_to_memory_file(image);
    if (!wanted->code->inode || (!was_unmapped(wanted) && !file_disagrees(wanted, image)))
        return image;
    wanted->placement->replaced = true;
    image_free(image);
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
    return image ? image : open_from_memory(&wanted);
}

struct image *image_open_file(pid_t tid, const struct maps *maps, const struct mapping *mapping)
{
    struct placement unwanted = {0};
    struct wanted wanted = {tid, maps, mapping, path_in_process(tid, mapping->path), &unwanted, 0};
    return open_file_or_member(&wanted);
}
