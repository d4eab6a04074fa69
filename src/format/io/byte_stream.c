#include "format/io/byte_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/clock.h"
#include "format/io/limits.h"

enum {
    BUFFER_SIZE = 2 * BYTE_STREAM_PEEK_SIZE,
    GZIP_WINDOW = 16 + MAX_WBITS,
    MAX_GZIP_LAYERS = 2, /* a download is sometimes gzipped once more */
};

/* Streams form a chain: each layer of gzip is one that inflates the stream below it. */
struct byte_stream {
    /* Gives up to `size` new bytes. Returns how many: 0 at the end, -1 on an error. */
    ssize_t (*produce)(struct byte_stream *stream, char *into, size_t size, struct error *error);
    char *name;
    bool is_regular_file, may_be_endless;

    int fd;
    bool owns_fd;
    int64_t timeout;
    struct bytes memory;
    struct byte_stream *below;
    z_stream *gzip;
    bool between_members;

    char *buffer;
    size_t start, end, capacity;
    bool ended;
    uint64_t produced;
};

bool bytes_start_with(struct bytes bytes, const char *text)
{
    return bytes.length >= strlen(text) && memcmp(bytes.data, text, strlen(text)) == 0;
}

bool bytes_contain(struct bytes bytes, const char *text)
{
    return memmem(bytes.data, bytes.length, text, strlen(text)) != NULL;
}

static ssize_t produce_from_fd(struct byte_stream *stream, char *into, size_t size,
                               struct error *error)
{
    for (;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, into, size));
        if (got >= 0)
            return got;
        int cause = errno;
        if (cause != EAGAIN || !clock_wait(clock_now() + stream->timeout, stream->fd)) {
            errno = cause;
            error_errno(error, "cannot read it");
            return -1;
        }
    }
}

static ssize_t produce_from_memory(struct byte_stream *stream, char *into, size_t size,
                                   struct error *error)
{
    (void)error;
    if (size > stream->memory.length)
        size = stream->memory.length;
    if (size) {
        memcpy(into, stream->memory.data, size);
        stream->memory = bytes_after(stream->memory, size);
    }
    return (ssize_t)size;
}

static bool check_size(uint64_t size, struct error *error)
{
    return size <= LIMIT_INPUT_BYTES ||
           limit_exceeded(error, LIMIT_INPUT_BYTES >> 30, "GiB of input");
}

static bool check_expansion(const struct byte_stream *stream, struct error *error)
{
    const struct byte_stream *bottom = stream;
    while (bottom->below)
        bottom = bottom->below;
    if (stream->produced > LIMIT_FREE_EXPANSION_BYTES &&
        stream->produced / LIMIT_EXPANSION > bottom->produced) {
        limit_exceeded(error, LIMIT_EXPANSION, "to 1 for the expansion of gzip data");
        return error_cure(error,
                          "if you trust it, unpack it into a pipe: zcat FILE | wallprof -i -");
    }
    return true;
}

static bool inflate_some(struct byte_stream *stream, struct bytes packed, struct error *error)
{
    z_stream *gzip = stream->gzip;
    if (!packed.length)
        return error_set(error, "its gzip data is cut short");
    if (stream->between_members)
        inflateReset(gzip);
    gzip->next_in = (const Bytef *)packed.data;
    gzip->avail_in = (uInt)packed.length;
    int status = inflate(gzip, Z_NO_FLUSH);
    byte_stream_skip(stream->below, packed.length - gzip->avail_in);
    stream->between_members = status == Z_STREAM_END;
    if (status != Z_OK && status != Z_STREAM_END)
        return error_set(error, "its gzip data is damaged (%s)",
                         gzip->msg ? gzip->msg : zError(status));
    return check_expansion(stream, error);
}

static ssize_t produce_from_gzip(struct byte_stream *stream, char *into, size_t size,
                                 struct error *error)
{
    stream->gzip->next_out = (Bytef *)into;
    stream->gzip->avail_out = (uInt)size;
    uint64_t produced_before = stream->below->produced;
    while (stream->gzip->avail_out == size) {
        struct bytes packed;
        if (stream->below->produced - produced_before > LIMIT_EMPTY_GZIP_BYTES) {
            limit_exceeded(error, LIMIT_EMPTY_GZIP_BYTES >> 20, "MiB of gzip data with no content");
            return -1;
        }
        if (!byte_stream_peek(stream->below, 1, &packed, error))
            return -1;
        if (!packed.length && stream->between_members)
            return 0;
        if (!inflate_some(stream, packed, error))
            return -1;
    }
    return (ssize_t)(size - stream->gzip->avail_out);
}

static void initialize(struct byte_stream *stream, const char *name, struct byte_stream setup)
{
    *stream = setup;
    stream->name = must_strdup(name);
    stream->buffer = array_reserve(NULL, &stream->capacity, BUFFER_SIZE, 1);
}

bool byte_stream_unpack(struct byte_stream *stream, struct error *error)
{
    struct bytes head;
    for (int layers = 0; byte_stream_peek(stream, 2, &head, error); layers++) {
        if (!bytes_start_with(head, "\x1f\x8b"))
            return true;
        if (layers == MAX_GZIP_LAYERS)
            return limit_exceeded(error, MAX_GZIP_LAYERS, "layers of gzip");
        struct byte_stream *below = must_malloc(sizeof *below);
        *below = *stream;
        initialize(stream, below->name,
                   (struct byte_stream){.produce = produce_from_gzip,
                                        .below = below,
                                        .may_be_endless = below->may_be_endless,
                                        .gzip = must_calloc(1, sizeof(z_stream))});
        if (inflateInit2(stream->gzip, GZIP_WINDOW) != Z_OK)
            exit_out_of_memory();
    }
    return false;
}

static struct byte_stream *open_stream(const char *name, struct byte_stream setup,
                                       struct error *error)
{
    struct byte_stream *stream = must_malloc(sizeof *stream);
    initialize(stream, name, setup);
    if (byte_stream_unpack(stream, error))
        return stream;
    byte_stream_close(stream);
    return NULL;
}

/* The files of /proc are regular, but have no size. */
static bool may_be_endless(int fd)
{
    struct stat status;
    return fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size;
}

struct byte_stream *byte_stream_open(const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0)
        return byte_stream_from_fd(STDIN_FILENO, 0, "standard input", error);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        error_errno(error, "cannot open it");
        return NULL;
    }
    struct stat status = {0};
    bool is_folder = fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
    if (is_folder)
        error_set(error, "it is a folder, not a file");
    if (is_folder || !check_size((uint64_t)status.st_size, error)) {
        close(fd);
        return NULL;
    }
    struct byte_stream setup = {.produce = produce_from_fd,
                                .fd = fd,
                                .owns_fd = true,
                                .is_regular_file = S_ISREG(status.st_mode),
                                .may_be_endless = may_be_endless(fd)};
    return open_stream(path, setup, error);
}

struct byte_stream *byte_stream_from_fd(int fd, int64_t timeout, const char *name,
                                        struct error *error)
{
    struct byte_stream setup = {.produce = produce_from_fd,
                                .fd = fd,
                                .timeout = timeout,
                                .may_be_endless = may_be_endless(fd)};
    return open_stream(name, setup, error);
}

struct byte_stream *byte_stream_from_bytes(struct bytes bytes, const char *name,
                                           struct error *error)
{
    struct byte_stream setup = {.produce = produce_from_memory, .memory = bytes};
    return open_stream(name, setup, error);
}

void byte_stream_close(struct byte_stream *stream)
{
    while (stream) {
        struct byte_stream *below = stream->below;
        if (stream->owns_fd)
            close(stream->fd);
        if (stream->gzip)
            inflateEnd(stream->gzip);
        free(stream->gzip);
        free(stream->buffer);
        free(stream->name);
        free(stream);
        stream = below;
    }
}

const char *byte_stream_name(const struct byte_stream *stream)
{
    return stream->name;
}

const char *byte_stream_path(const struct byte_stream *stream)
{
    return stream->is_regular_file ? stream->name : NULL;
}

bool byte_stream_may_be_endless(const struct byte_stream *stream)
{
    return stream->may_be_endless;
}

static bool refill(struct byte_stream *stream, size_t wanted, struct error *error)
{
    stream->end -= stream->start;
    memmove(stream->buffer, stream->buffer + stream->start, stream->end);
    stream->start = 0;
    stream->buffer = array_reserve(stream->buffer, &stream->capacity, wanted, 1);
    while (stream->end < wanted && !stream->ended) {
        ssize_t got = stream->produce(stream, stream->buffer + stream->end,
                                      stream->capacity - stream->end, error);
        if (got < 0)
            return false;
        stream->ended = got == 0;
        stream->end += (size_t)got;
        stream->produced += (uint64_t)got;
    }
    return check_size(stream->produced, error);
}

bool byte_stream_peek(struct byte_stream *stream, size_t wanted, struct bytes *next,
                      struct error *error)
{
    if (stream->end - stream->start < wanted && !stream->ended && !refill(stream, wanted, error))
        return false;
    *next = (struct bytes){stream->buffer + stream->start, stream->end - stream->start};
    return true;
}

void byte_stream_skip(struct byte_stream *stream, size_t count)
{
    stream->start += count;
}
