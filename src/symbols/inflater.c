#include "symbols/inflater.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "symbols/backing.h"

enum {
    STEP = 256 * 1024,
    BEST_RATIO = 1032, /* deflate can do no better */
};

struct inflater {
    z_stream stream;
    const unsigned char *input;
    size_t input_size, consumed;
    unsigned char *bytes;
    size_t size, produced;
    bool has_holes;
};

struct inflater *inflater_open(const void *input, size_t input_size, size_t size)
{
    if (size / BEST_RATIO > input_size)
        return NULL;
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    /* A huge page would bring forgotten parts back. */
    madvise(bytes, size, MADV_NOHUGEPAGE);
    struct inflater *inflater = must_malloc(sizeof *inflater);
    *inflater =
        (struct inflater){.input = input, .input_size = input_size, .bytes = bytes, .size = size};
    if (inflateInit(&inflater->stream) == Z_OK)
        return inflater;
    inflater_close(inflater);
    return NULL;
}

void inflater_close(struct inflater *inflater)
{
    if (!inflater)
        return;
    inflateEnd(&inflater->stream);
    munmap(inflater->bytes, inflater->size);
    backing_forget(inflater->input, inflater->input_size);
    free(inflater);
}

void *inflater_bytes(const struct inflater *inflater)
{
    return inflater->bytes;
}

static uInt step_of(size_t left)
{
    return left < STEP ? (uInt)left : STEP;
}

static bool inflate_step(struct inflater *inflater)
{
    z_stream *stream = &inflater->stream;
    stream->next_in = inflater->input + inflater->consumed;
    stream->avail_in = step_of(inflater->input_size - inflater->consumed);
    stream->next_out = inflater->bytes + inflater->produced;
    stream->avail_out = step_of(inflater->size - inflater->produced);
    int result = inflate(stream, Z_NO_FLUSH);

    /* From a little way back, since pages are faulted in by groups. */
    size_t from = inflater->consumed > STEP ? inflater->consumed - STEP : 0;
    inflater->consumed = (size_t)(stream->next_in - inflater->input);
    inflater->produced = (size_t)(stream->next_out - inflater->bytes);
    backing_forget(inflater->input + from, inflater->consumed - from);
    return result == Z_OK || (result == Z_STREAM_END && inflater->produced == inflater->size);
}

bool inflater_reach(struct inflater *inflater, size_t end)
{
    while (inflater->produced < end && inflater->produced < inflater->size)
        if (!inflate_step(inflater))
            return false;
    return true;
}

void inflater_forget(struct inflater *inflater, size_t start, size_t end)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    start = (start + page - 1) / page * page;
    end = (end < inflater->size ? end : inflater->size) / page * page;
    if (start < end && madvise(inflater->bytes + start, end - start, MADV_DONTNEED) == 0)
        inflater->has_holes = true;
}

bool inflater_restore(struct inflater *inflater)
{
    if (inflater->has_holes) {
        inflateReset(&inflater->stream);
        inflater->consumed = inflater->produced = 0;
        inflater->has_holes = false;
    }
    return inflater_reach(inflater, inflater->size);
}
