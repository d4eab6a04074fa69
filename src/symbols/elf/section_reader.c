#include "symbols/elf/section_reader.h"

#include <endian.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/safe_mmap.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define GNU_MAGIC "ZLIB"

enum {
    STEP = 256 * 1024,
    MINIDEBUG_LIMIT = 256 << 20, /* of memory for the decoder, and for its result */
};

struct section_reader {
    struct stored_section section;
    size_t consumed;
    z_stream zlib;
    ZSTD_DStream *zstd;
};

static void skip_header(struct stored_section *section, size_t length)
{
    section->bytes += length;
    section->stored_size -= length;
}

/* A .zdebug section starts with a magic word and its size, which is always big-endian. */
static void read_gnu_header(struct stored_section *section)
{
    uint64_t size;
    size_t magic = strlen(GNU_MAGIC);
    if (section->stored_size < magic + sizeof size || memcmp(section->bytes, GNU_MAGIC, magic) != 0)
        return;
    memcpy(&size, section->bytes + magic, sizeof size);
    section->size = be64toh(size);
    section->compression = COMPRESSION_ZLIB;
    skip_header(section, magic + sizeof size);
}

static void read_elf_header(struct stored_section *section, Elf *elf, Elf_Scn *found)
{
    GElf_Chdr header;
    section->compression = COMPRESSION_UNKNOWN;
    if (!gelf_getchdr(found, &header))
        return;
    section->size = header.ch_size;
    if (header.ch_type == ELFCOMPRESS_ZLIB)
        section->compression = COMPRESSION_ZLIB;
    else if (header.ch_type == ELFCOMPRESS_ZSTD)
        section->compression = COMPRESSION_ZSTD;
    skip_header(section, gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT));
}

struct stored_section stored_section_find(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *found = elf_file_section(elf, name, &header);
    bool gnu = !found;
    if (gnu) {
        char *gnu_name = must_format(".z%s", name + 1);
        found = elf_file_section(elf, gnu_name, &header);
        free(gnu_name);
    }
    if (!found)
        return (struct stored_section){0};
    struct stored_section section = {.size = header.sh_size};
    const Elf_Data *data = elf_rawdata(found, NULL);
    if (!data || !data->d_buf)
        return section;
    section.bytes = data->d_buf;
    section.stored_size = data->d_size;
    if (header.sh_flags & SHF_COMPRESSED)
        read_elf_header(&section, elf, found);
    else if (gnu)
        read_gnu_header(&section);
    return section;
}

bool stored_section_is_plausible(const struct stored_section *section)
{
    /* The most that each format can make of one byte. */
    static const uint64_t best_ratios[] = {
        [COMPRESSION_NONE] = 1,
        [COMPRESSION_ZLIB] = 1032,
        [COMPRESSION_ZSTD] = 32768,
        [COMPRESSION_UNKNOWN] = UINT64_MAX,
    };
    return section->size / best_ratios[section->compression] <= section->stored_size;
}

struct section_reader *section_reader_open(const struct stored_section *section)
{
    struct section_reader *reader = must_calloc(1, sizeof *reader);
    reader->section = *section;
    if ((section->compression == COMPRESSION_ZLIB && inflateInit(&reader->zlib) != Z_OK) ||
        (section->compression == COMPRESSION_ZSTD && !(reader->zstd = ZSTD_createDStream())))
        exit_out_of_memory();
    return reader;
}

void section_reader_close(struct section_reader *reader)
{
    if (!reader)
        return;
    if (reader->section.compression == COMPRESSION_ZLIB)
        inflateEnd(&reader->zlib);
    ZSTD_freeDStream(reader->zstd);
    safe_mmap_drop_pages(reader->section.bytes, reader->section.stored_size);
    free(reader);
}

/* Advances the positions of both buffers. False if the stream is damaged. */
static bool decode(struct section_reader *reader, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    switch (reader->section.compression) {
    case COMPRESSION_NONE:
        in->pos = out->pos = in->size < out->size ? in->size : out->size;
        memcpy(out->dst, in->src, in->pos);
        return true;
    case COMPRESSION_ZLIB: {
        z_stream *stream = &reader->zlib;
        stream->next_in = in->src;
        stream->avail_in = (uInt)in->size;
        stream->next_out = out->dst;
        stream->avail_out = (uInt)out->size;
        int result = inflate(stream, Z_NO_FLUSH);
        in->pos = in->size - stream->avail_in;
        out->pos = out->size - stream->avail_out;
        return result == Z_OK || result == Z_STREAM_END;
    }
    case COMPRESSION_ZSTD:
        return !ZSTD_isError(ZSTD_decompressStream(reader->zstd, out, in));
    default:
        return false;
    }
}

static size_t step_of(size_t left)
{
    return left < STEP ? left : STEP;
}

/* Drops the pages that have been read, once for each STEP. It starts a step further back, since the
 * kernel also maps the pages around a fault. */
static void advance(struct section_reader *reader, size_t count)
{
    size_t before = reader->consumed;
    reader->consumed += count;
    if (before / STEP == reader->consumed / STEP)
        return;
    size_t from = before / STEP > 0 ? (before / STEP - 1) * STEP : 0;
    safe_mmap_drop_pages(reader->section.bytes + from, reader->consumed - from);
}

bool section_reader_read(struct section_reader *reader, void *out, size_t size)
{
    const struct stored_section *section = &reader->section;
    if (!section->bytes)
        return !size;
    for (size_t done = 0; done < size;) {
        ZSTD_inBuffer input = {.src = section->bytes + reader->consumed,
                               .size = step_of(section->stored_size - reader->consumed)};
        ZSTD_outBuffer output = {.dst = (char *)out + done, .size = step_of(size - done)};
        if (!decode(reader, &input, &output) || (!input.pos && !output.pos))
            return false;
        advance(reader, input.pos);
        done += output.pos;
    }
    return true;
}

Elf *minidebug_open(Elf *elf)
{
    GElf_Shdr header;
    if (!elf_file_section(elf, ".gnu_debugdata", &header))
        return NULL;
    lzma_stream stream = LZMA_STREAM_INIT;
    const unsigned char *packed = elf_file_bytes(elf, header.sh_offset, header.sh_size);
    if (!packed || lzma_stream_decoder(&stream, MINIDEBUG_LIMIT, 0) != LZMA_OK)
        return NULL;
    stream.next_in = packed;
    stream.avail_in = header.sh_size;

    unsigned char *bytes = NULL;
    size_t size = 0, capacity = 0;
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && size < MINIDEBUG_LIMIT) {
        bytes = array_reserve(bytes, &capacity, size + STEP, 1);
        stream.next_out = bytes + size;
        stream.avail_out = STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        size = stream.total_out;
    }
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return elf_file_adopt(bytes, size);
    free(bytes);
    return NULL;
}
