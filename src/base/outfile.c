#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"

char *path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return must_strdup(".");
    return must_strndup(path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_leaf(const char *path)
{
    return basename(path); /* GNU's, from string.h, which leaves its argument alone */
}

static bool is_same_inode(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool path_is_same(const char *one, const char *other)
{
    if (!one || !other)
        return false;
    if (strcmp(one, other) == 0 || is_same_inode(one, other))
        return true;
    char *folders[] = {path_folder(one), path_folder(other)};
    bool same =
        strcmp(path_leaf(one), path_leaf(other)) == 0 && is_same_inode(folders[0], folders[1]);
    free(folders[0]);
    free(folders[1]);
    return same;
}

const char *path_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static bool is_stdout(const char *path)
{
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static char *temporary_name(const char *folder)
{
    unsigned long long unique = hash_mix((uint64_t)getpid() << 32, (uint64_t)clock_now());
    return must_format("%s/.wallprof-%016llx", folder, unique);
}

/* Returns the descriptor of a new file beside the destination, or -1 with errno set. */
static int create_temporary(struct outfile *file, mode_t mode)
{
    struct stat old;
    if (stat(file->path, &old) == 0) {
        if (S_ISDIR(old.st_mode)) {
            errno = EISDIR;
            return -1;
        }
        /* rename() would bypass a file's write protection. */
        if (access(file->path, W_OK) != 0)
            return -1;
        mode &= old.st_mode;
    } else if (errno != ENOENT || !*path_leaf(file->path)) {
        return -1;
    }
    char *folder = path_folder(file->path);
    file->temporary = temporary_name(folder);
    free(folder);
    return open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

bool outfile_open(struct outfile *file, const char *path, mode_t mode, struct error *error)
{
    *file = (struct outfile){0};
    if (is_stdout(path)) {
        file->path = must_strdup("standard output");
        file->stream = stdout;
        return true;
    }
    /* stat() goes first, as it obeys the kernel's guard against links planted in /tmp. */
    struct stat status;
    char resolved[PATH_MAX];
    bool follow = stat(path, &status) == 0 && S_ISREG(status.st_mode) && realpath(path, resolved);
    file->path = must_strdup(follow ? resolved : path);

    int fd = is_stream(path) ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY)
                             : create_temporary(file, mode);
    if (fd >= 0 && (file->stream = fdopen(fd, "w")))
        return true;
    error_errno(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    outfile_discard(file);
    return false;
}

bool outfile_check(const char *path, struct error *error)
{
    if (is_stdout(path))
        return true;
    /* Opening a named pipe would wait for its reader, and closing it would give that an EOF. */
    if (is_stream(path))
        return access(path, W_OK) == 0 || error_errno(error, "cannot write %s", path);

    struct outfile file;
    if (!outfile_open(&file, path, 0600, error))
        return false;
    bool has_room = fputc('\n', file.stream) != EOF && fflush(file.stream) == 0;
    if (!has_room)
        error_errno(error, "cannot write %s", path);
    outfile_discard(&file);
    return has_room;
}

static bool flush(FILE *stream)
{
    /* A failed write drops the buffer, so that the flush succeeds and errno is all that is left. */
    int earlier = errno;
    if (fflush(stream) != 0)
        return errno == EPIPE;
    errno = earlier ? earlier : EIO;
    return !ferror(stream) || errno == EPIPE;
}

bool outfile_sync(struct outfile *file)
{
    return flush(file->stream) && (fsync(fileno(file->stream)) == 0 || errno == EINVAL);
}

static bool rename_temporary(struct outfile *file, const char *path)
{
    if (rename(file->temporary, path) != 0)
        return false;
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

bool outfile_commit(struct outfile *file, struct error *error)
{
    bool written = file->temporary ? outfile_sync(file) && rename_temporary(file, file->path)
                                   : flush(file->stream);
    if (!written)
        error_errno(error, "cannot write %s", file->path);
    outfile_discard(file);
    return written;
}

void outfile_discard(struct outfile *file)
{
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    if (file->stream && file->temporary)
        unlink(file->temporary);
    free(file->path);
    free(file->temporary);
    *file = (struct outfile){0};
}

bool outfile_open_unnamed(struct outfile *file, const char *folder, mode_t mode)
{
    *file = (struct outfile){0};
    int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (fd < 0 && errno == EOPNOTSUPP) { /* as on NFS */
        file->temporary = temporary_name(folder);
        fd = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    }
    if (fd >= 0 && !(file->stream = fdopen(fd, "w")))
        exit_out_of_memory();
    return fd >= 0;
}

bool outfile_name_new(struct outfile *file, const char *path)
{
    /* NFS has only the second way, and FAT only the first. */
    if (file->temporary)
        return renameat2(AT_FDCWD, file->temporary, AT_FDCWD, path, RENAME_NOREPLACE) == 0 ||
               (errno == EINVAL && link(file->temporary, path) == 0);
    char open_file[32];
    snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", fileno(file->stream));
    return linkat(AT_FDCWD, open_file, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

bool outfile_name_over(struct outfile *file, const char *path)
{
    if (!file->temporary) {
        char *folder = path_folder(path);
        char *temporary = temporary_name(folder);
        free(folder);
        if (!outfile_name_new(file, temporary)) {
            free(temporary);
            return false;
        }
        file->temporary = temporary;
    }
    return rename_temporary(file, path);
}

bool path_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
}
