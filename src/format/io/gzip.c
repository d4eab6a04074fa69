#include "format/io/gzip.h"

#include <stdlib.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "format/io/limits.h"

enum {
    LEVEL = 4, /* on tables of numbers, higher ones take much longer and gain little */
    GZIP_WINDOW = 16 + MAX_WBITS,
    MEMORY_LEVEL = 8,
    CHUNK_SIZE = 16 * 1024,
    SAFETY_MARGIN = 1 << 20, /* stored, this much makes up for all that was free to expand */
};

struct gzip {
    FILE *out;
    z_stream stream;
    unsigned char chunk[CHUNK_SIZE];
    bool stores; /* it does not compress for now */
};

static void pump(struct gzip *gzip, int flush)
{
    unsigned char *chunk = gzip->chunk;
    do {
        gzip->stream.next_out = chunk;
        gzip->stream.avail_out = CHUNK_SIZE;
        deflate(&gzip->stream, flush);
        fwrite(chunk, 1, CHUNK_SIZE - gzip->stream.avail_out, gzip->out);
    } while (gzip->stream.avail_out == 0);
}

/* Whether the reader would soon take the data for a decompression bomb. */
static bool is_too_dense(const z_stream *stream)
{
    uint64_t soon = stream->total_in + SAFETY_MARGIN;
    return soon > LIMIT_FREE_EXPANSION_BYTES && soon / LIMIT_EXPANSION > stream->total_out;
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t length)
{
    struct gzip *gzip = cookie;
    for (size_t at = 0; at < length; at += CHUNK_SIZE) {
        if (is_too_dense(&gzip->stream) != gzip->stores) {
            gzip->stores = !gzip->stores;
            pump(gzip, Z_BLOCK);
            deflateParams(&gzip->stream, gzip->stores ? Z_NO_COMPRESSION : LEVEL,
                          Z_DEFAULT_STRATEGY);
        }
        gzip->stream.next_in = (const Bytef *)bytes + at;
        gzip->stream.avail_in = (uInt)MIN(length - at, CHUNK_SIZE);
        pump(gzip, Z_NO_FLUSH);
    }
    return (ssize_t)length;
}

static int finish(void *cookie)
{
    struct gzip *gzip = cookie;
    pump(gzip, Z_FINISH);
    deflateEnd(&gzip->stream);
    free(gzip);
    return 0;
}

FILE *gzip_open(FILE *out)
{
    struct gzip *gzip = must_calloc(1, sizeof *gzip);
    gzip->out = out;
    FILE *stream =
        fopencookie(gzip, "w", (cookie_io_functions_t){.write = write_bytes, .close = finish});
    if (!stream || deflateInit2(&gzip->stream, LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                                Z_DEFAULT_STRATEGY) != Z_OK)
        exit_out_of_memory();
    return stream;
}
