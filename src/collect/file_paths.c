#include "collect/file_paths.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/stacks.h"

enum {
    SMALLEST_PAGE = 4096
};

static void read_link(pid_t tid, const char *name, struct file_path *path)
{
    ssize_t length = readlink(task_path(tid, name).text, path->text, sizeof path->text - 1);
    path->text[length > 0 ? length : 0] = '\0';
}

/* The kernel gives a path from the root of its mount namespace, whatever chroot the target is in.
 */
static void remove_root(const struct sleeper *sleeper, struct file_path *path)
{
    struct target *target = sleeper->target;
    if (path->text[0] != '/')
        return;
    if (clock_now() > target->root_expires) {
        struct file_path root;
        read_link(sleeper->tid, "root", &root);
        free(target->root);
        target->root = must_strdup(root.text);
        target->root_expires = clock_now() + SECOND;
    }
    size_t length = strlen(target->root);
    if (length <= 1 || !text_starts_with(path->text, target->root))
        return;
    char *rest = path->text + length;
    if (*rest == '/')
        memmove(path->text, rest, strlen(rest) + 1);
    else if (!*rest)
        path->text[1] = '\0';
}

void file_path_of_descriptor(const struct sleeper *sleeper, int fd, struct file_path *path)
{
    char name[32] = "cwd";
    if (fd != AT_FDCWD)
        snprintf(name, sizeof name, "fd/%d", fd);
    read_link(sleeper->tid, name, path);
    remove_root(sleeper, path);
}

/* A page at a time: one beyond the string's end might have to be read from a disk. */
static bool read_string(const struct sleeper *sleeper, uint64_t address, struct file_path *path)
{
    for (size_t done = 0; done < sizeof path->text;) {
        size_t length = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
        if (length > sizeof path->text - done)
            length = sizeof path->text - done;
        if (!sleeper_read(sleeper, address + done, path->text + done, length))
            break;
        if (memchr(path->text + done, '\0', length))
            return true;
        done += length;
    }
    path->text[0] = '\0';
    return false;
}

void file_path_of_argument(const struct sleeper *sleeper, int folder, uint64_t address,
                           struct file_path *path)
{
    path->text[0] = '\0';
    if ((address && !read_string(sleeper, address, path)) || path->text[0] == '/')
        return;
    struct file_path base;
    file_path_of_descriptor(sleeper, folder, &base);
    const char *rest = path->text + (text_starts_with(path->text, "./") ? strlen("./") : 0);
    char *whole =
        must_format("%s%s%s", base.text, *rest && !text_ends_with(base.text, "/") ? "/" : "", rest);
    if (base.text[0] == '/' && strlen(whole) < sizeof path->text)
        memcpy(path->text, whole, strlen(whole) + 1);
    free(whole);
}

void file_path_of_mapping(const struct sleeper *sleeper, const struct maps *maps, uint64_t address,
                          struct file_path *path)
{
    const struct mapping *mapping = maps_find(maps, address);
    path->text[0] = '\0';
    if (!mapping || !mapping->inode)
        return;
    char name[48];
    snprintf(name, sizeof name, "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    read_link(sleeper->tid, name, path);
    if (!text_starts_with(path->text, mapping->path) ||
        strcmp(path->text + strlen(mapping->path), mapping->deleted ? " (deleted)" : "") != 0)
        path->text[0] = '\0';
    remove_root(sleeper, path);
}

frame_id file_path_object(struct collector *collector, const struct file_path *path)
{
    return path->text[0] ? collector_named_frame(collector, path->text, FRAME_DATA) : 0;
}
