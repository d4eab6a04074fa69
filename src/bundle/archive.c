#include "bundle/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"

enum {
    CHUNK_SIZE = 1 << 20,
    /* Smaller holes would only lengthen the map: the compression takes care of them. */
    HOLE_SIZE = 64 << 10,
};

struct packer {
    const struct archive_job *job;
    struct archive *archive;
    char *chunk;
    struct error *error;

    const char *name; /* of the member at hand */
    int fd;
    off_t size;
};

static bool archive_failed(const struct packer *packer)
{
    const char *text = archive_error_string(packer->archive);
    int number = archive_errno(packer->archive);
    return error_set(packer->error, "%s",
                     number > 0 ? strerror(number)
                     : text     ? text
                                : "libarchive failed");
}

/* Returns the number of bytes, or 0 after a failure. */
static size_t read_chunk(struct packer *packer, off_t offset, const char *doing)
{
    if (clock_wait(0, packer->job->wake_fd))
        return error_set(packer->error, "interrupted");
    progress_show(packer->job->progress, (double)offset / (double)packer->size, "%s %s (%s)", doing,
                  packer->name, text_size((uint64_t)packer->size).text);
    size_t length =
        packer->size - offset < CHUNK_SIZE ? (size_t)(packer->size - offset) : CHUNK_SIZE;
    off_t data = lseek(packer->fd, offset, SEEK_DATA);
    if (data >= offset + (off_t)length || (data < 0 && errno == ENXIO)) {
        memset(packer->chunk, 0, length);
        return length;
    }
    ssize_t count = pread(packer->fd, packer->chunk, length, offset);
    if (count <= 0)
        return error_set(packer->error, "cannot read %s: %s", packer->name,
                         count ? strerror(errno) : "it has shrunk");
    return (size_t)count;
}

/* gdb writes a core's zeros out, so they must be looked for. */
static bool map_holes(struct packer *packer, struct archive_entry *entry)
{
    for (off_t offset = 0; offset < packer->size;) {
        size_t length = read_chunk(packer, offset, "looking through");
        if (!length)
            return false;
        for (size_t at = 0; at < length; at += HOLE_SIZE) {
            size_t span = length - at < HOLE_SIZE ? length - at : HOLE_SIZE;
            /* Neighbours merge, and a map without holes is dropped. */
            if (!all_zeros(packer->chunk + at, span))
                archive_entry_sparse_add_entry(entry, offset + (off_t)at, (off_t)span);
        }
        offset += (off_t)length;
    }
    return true;
}

/* libarchive must be given the zeros of the holes too, which it then skips. */
static bool copy_contents(struct packer *packer)
{
    for (off_t offset = 0; offset < packer->size;) {
        size_t length = read_chunk(packer, offset, "packing");
        if (!length)
            return false;
        if (archive_write_data(packer->archive, packer->chunk, length) < 0)
            return archive_failed(packer);
        offset += (off_t)length;
    }
    return true;
}

static bool pack_open_member(struct packer *packer, bool sparse)
{
    struct stat status;
    if (fstat(packer->fd, &status) != 0)
        return error_errno(packer->error, "cannot read %s", packer->name);
    packer->size = status.st_size;

    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, packer->name);
    archive_entry_set_mode(entry, AE_IFREG | 0600);
    archive_entry_set_size(entry, status.st_size);
    archive_entry_set_mtime(entry, status.st_mtime, 0);
    bool packed =
        (!sparse || map_holes(packer, entry)) &&
        (archive_write_header(packer->archive, entry) == ARCHIVE_OK || archive_failed(packer)) &&
        copy_contents(packer);
    archive_entry_free(entry);
    return packed;
}

static bool pack_member(struct packer *packer, const char *name, const char *path, bool sparse)
{
    packer->name = name;
    if ((packer->fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return error_errno(packer->error, "cannot read %s", path);
    bool packed = pack_open_member(packer, sparse);
    close(packer->fd);
    return packed;
}

static bool open_archive(struct packer *packer)
{
    struct archive *archive = packer->archive;
    const char *name = packer->job->name;
    int status = archive_write_set_format_pax_restricted(archive);
    if (text_ends_with(name, ".zst") || text_ends_with(name, ".tzst"))
        status = archive_write_add_filter_zstd(archive);
    else if (!text_ends_with(name, ".tar"))
        status = archive_write_add_filter_gzip(archive);
    /* For gzip that is twice as fast as the default, and the target may want the CPU. */
    archive_write_set_filter_option(archive, NULL, "compression-level", "3");
    archive_write_set_bytes_in_last_block(archive, 1);
    return (status >= ARCHIVE_WARN &&
            archive_write_open_fd(archive, packer->job->fd) == ARCHIVE_OK) ||
           archive_failed(packer);
}

/* Closing an archive pads its last member to its declared size, which can take minutes. So the
 * descriptor is swapped for a read-only one meanwhile, and the first write fails. */
static void abandon(struct packer *packer)
{
    int kept = dup(packer->job->fd);
    int read_only = open("/dev/null", O_RDONLY | O_CLOEXEC);
    bool swapped = kept >= 0 && dup3(read_only, packer->job->fd, O_CLOEXEC) >= 0;
    archive_write_close(packer->archive);
    if (swapped)
        dup3(kept, packer->job->fd, O_CLOEXEC);
    close(kept);
    close(read_only);
}

bool archive_pack(const struct archive_job *job, struct error *error)
{
    struct packer packer = {.job = job, .archive = archive_write_new(), .error = error};
    if (!packer.archive)
        return error_set(error, "out of memory");
    packer.chunk = must_malloc(CHUNK_SIZE);
    bool packed = open_archive(&packer);
    for (size_t i = 0; packed && i < job->member_count; i++) {
        char *path = must_format("%s/%s", job->folder, job->members[i]);
        packed = pack_member(&packer, job->members[i], path, false);
        free(path);
    }
    if (packed && job->core_path)
        packed = pack_member(&packer, job->core_name, job->core_path, true);
    if (packed)
        packed = archive_write_close(packer.archive) == ARCHIVE_OK || archive_failed(&packer);
    else
        abandon(&packer);
    archive_write_free(packer.archive);
    free(packer.chunk);
    return packed;
}
