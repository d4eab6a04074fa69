#include "format/io/gzip.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "format/io/limits.h"

enum {
    LEVEL = 4, /* on tables of numbers, higher ones take much longer and gain little */
    GZIP_WINDOW = 16 + MAX_WBITS,
    MEMORY_LEVEL = 8,
    CHUNK_SIZE = 16 * 1024,
};

struct gzip {
    FILE *out;
    z_stream stream;
};

static void pump(struct gzip *gzip, int flush)
{
    unsigned char chunk[CHUNK_SIZE];
    do {
        gzip->stream.next_out = chunk;
        gzip->stream.avail_out = sizeof chunk;
        deflate(&gzip->stream, flush);
        fwrite(chunk, 1, sizeof chunk - gzip->stream.avail_out, gzip->out);
    } while (gzip->stream.avail_out == 0);
}

static ssize_t write_bytes(void *cookie, const char *bytes, size_t length)
{
    struct gzip *gzip = cookie;
    gzip->stream.next_in = (const Bytef *)bytes;
    gzip->stream.avail_in = (uInt)length;
    pump(gzip, Z_NO_FLUSH);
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
