/* Finds the profile in a bundle. */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <string.h>

#include "base/buffer.h"
#include "base/outfile.h"
#include "bundle/bundle.h"
#include "format/format.h"

enum {
    TAR_MAGIC_AT = 257,
    LARGEST_PROFILE = 1 << 30,
};

struct reader {
    struct byte_stream *input;
    struct error error;
};

bool bundle_sniff(struct bytes head)
{
    /* The stream has undone gzip. A block of zstd can be longer than the head, so any zstd
     * stream is taken for a bundle. */
    return bytes_start_with(head, "\x28\xb5\x2f\xfd") ||
           (head.length > TAR_MAGIC_AT + 5 && memcmp(head.data + TAR_MAGIC_AT, "ustar", 5) == 0);
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
    struct reader *reader = context;
    struct bytes next;
    if (!byte_stream_peek(reader->input, 1, &next, &reader->error)) {
        archive_set_error(archive, EIO, "%s", reader->error.cause);
        return -1;
    }
    byte_stream_skip(reader->input, next.length);
    *block = next.data;
    return (la_ssize_t)next.length;
}

static bool damaged(struct archive *archive, struct error *error)
{
    const char *text = archive_error_string(archive);
    return error_set(error, "the archive is damaged or cut short: %s", text ? text : "");
}

/* Someone may have unpacked the bundle, and packed its folder again. */
static bool find_profile(struct archive *archive, struct error *error)
{
    struct archive_entry *entry = NULL;
    int status = ARCHIVE_OK;
    while ((status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        const char *path = archive_entry_pathname(entry);
        if (path && archive_entry_filetype(entry) == AE_IFREG &&
            strcmp(path_leaf(path), BUNDLE_PROFILE) == 0)
            return archive_entry_size(entry) <= LARGEST_PROFILE ||
                   error_set(error, "its " BUNDLE_PROFILE " is too large to be a profile");
    }
    if (status != ARCHIVE_EOF)
        return damaged(archive, error);
    error_set(error, "it is an archive without a " BUNDLE_PROFILE);
    return error_cure(error, "if it is a bundle, its summary.txt says why");
}

static bool read_member(struct archive *archive, struct buffer *contents, struct error *error)
{
    char block[16384];
    la_ssize_t count = 0;
    while ((count = archive_read_data(archive, block, sizeof block)) > 0)
        buffer_append(contents, block, (size_t)count);
    return count == 0 || damaged(archive, error);
}

static bool open_archive(struct archive *archive, struct reader *reader, struct error *error)
{
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_tar(archive);
    if (archive_read_open(archive, reader, NULL, read_block, NULL) == ARCHIVE_OK)
        return true;
    if (archive_filter_code(archive, 0) != ARCHIVE_FILTER_ZSTD && reader->error.cause[0])
        return damaged(archive, error);
    error_set(error, "it is a damaged archive, or something else compressed with zstd");
    return error_cure(error, "unpack it into a pipe: zstdcat FILE | wallprof -i -");
}

struct profile *bundle_read(struct byte_stream *input, void *unused, struct error *error)
{
    (void)unused;
    struct reader reader = {.input = input};
    struct archive *archive = archive_read_new();
    struct buffer contents = {0};
    struct profile *profile = NULL;
    if (open_archive(archive, &reader, error) && find_profile(archive, error) &&
        read_member(archive, &contents, error))
        profile = format_load_bytes((struct bytes){buffer_text(&contents), contents.length},
                                    BUNDLE_PROFILE, error);
    archive_read_free(archive);
    buffer_free(&contents);
    return profile;
}
