#include "target/open_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"

static struct task_path descriptor_path(pid_t tid, int fd)
{
    struct task_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/fd/%d", tid, fd);
    return path;
}

static bool identify(int folder, const char *path, int fd, struct open_file *file)
{
    *file = (struct open_file){.fd = fd};
    struct statx found;
    /* A plain stat() would wait for a network file system that hangs. */
    if (statx(folder, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &found) != 0)
        return false;
    if (S_ISSOCK(found.stx_mode)) {
        file->type = OPEN_SOCKET;
        file->key = found.stx_ino;
    } else if (S_ISFIFO(found.stx_mode)) {
        uint64_t device = (uint64_t)found.stx_dev_major << 32 | found.stx_dev_minor;
        file->type = OPEN_PIPE;
        file->key = hash_mix(hash_mix(0, device), found.stx_ino);
    }
    return true;
}

bool open_file_read(pid_t tid, int fd, struct open_file *file)
{
    return identify(AT_FDCWD, descriptor_path(tid, fd).text, fd, file);
}

bool open_file_is_held(pid_t tid, const struct open_file *file)
{
    struct open_file now;
    return open_file_read(tid, file->fd, &now) && now.key == file->key;
}

void open_file_name(pid_t tid, int fd, char *out, size_t size)
{
    ssize_t length = readlink(descriptor_path(tid, fd).text, out, size - 1);
    out[length > 0 ? length : 0] = '\0';
}

bool open_file_is_notifier(pid_t tid, int fd)
{
    char name[32];
    open_file_name(tid, fd, name, sizeof name);
    return text_starts_with(name, "anon_inode:") && !strstr(name, "eventpoll");
}

size_t open_files_limit(pid_t tid)
{
    static const char label[] = "\nFDSize:";
    char status[1024];
    const char *found =
        thread_read_file(tid, tid, "status", status, sizeof status) ? strstr(status, label) : NULL;
    return found ? strtoul(found + strlen(label), NULL, 10) : 0;
}

DIR *open_files_list(pid_t tid)
{
    return opendir(task_path(tid, "fd").text);
}

/* The link's own permissions show how the descriptor was opened. */
static unsigned link_access(int folder, const char *name)
{
    struct stat link;
    if (fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) != 0)
        return 0;
    return (link.st_mode & S_IRUSR ? OPEN_READS : 0U) | (link.st_mode & S_IWUSR ? OPEN_WRITES : 0U);
}

bool open_files_next(DIR *list, struct open_file *file, unsigned *access)
{
    const struct dirent *entry = readdir(list);
    while (entry && entry->d_name[0] == '.')
        entry = readdir(list);
    if (!entry)
        return false;
    identify(dirfd(list), entry->d_name, (int)strtol(entry->d_name, NULL, 10), file);
    if (access)
        *access = file->type == OPEN_PIPE ? link_access(dirfd(list), entry->d_name) : OPEN_READS;
    return true;
}
