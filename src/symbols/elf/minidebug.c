#include "symbols/elf/minidebug.h"

#include <lzma.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/elf/elf_file.h"

enum {
    STEP = 64 * 1024,
    MEMORY_LIMIT = 256 << 20, /* for the decoder, and for its result */
};

Elf *minidebug_open(Elf *elf)
{
    GElf_Shdr header;
    if (!elf_file_section(elf, ".gnu_debugdata", &header))
        return NULL;
    lzma_stream stream = LZMA_STREAM_INIT;
    const unsigned char *packed = elf_file_bytes(elf, header.sh_offset, header.sh_size);
    if (!packed || lzma_stream_decoder(&stream, MEMORY_LIMIT, 0) != LZMA_OK)
        return NULL;
    stream.next_in = packed;
    stream.avail_in = header.sh_size;

    unsigned char *bytes = NULL;
    size_t size = 0, capacity = 0;
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && size < MEMORY_LIMIT) {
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
