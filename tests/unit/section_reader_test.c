/* Reading a debug section in parts, however it is stored. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/random.h"
#include "symbols/elf/section_reader.h"

enum {
    SIZE = 3 << 20,
    ROOM = 2 * SIZE,
};

static unsigned char plain[SIZE], packed[ROOM], result[SIZE];

static struct stored_section store(enum compression compression)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < SIZE; i++)
        plain[i] = i / (SIZE / 3) == 1 ? 0 : (unsigned char)random_below(&seed, 16);
    struct stored_section section = {plain, SIZE, SIZE, compression};
    if (compression == COMPRESSION_NONE)
        return section;
    section.bytes = packed;
    if (compression == COMPRESSION_ZLIB) {
        uLongf size = ROOM;
        assert_int_equal(compress2(packed, &size, plain, SIZE, 1), Z_OK);
        section.stored_size = size;
    } else {
        /* Two frames, as from a linker that compresses in parallel. */
        size_t first = ZSTD_compress(packed, ROOM, plain, SIZE / 2, 1);
        section.stored_size =
            first + ZSTD_compress(packed + first, ROOM - first, plain + SIZE / 2, SIZE / 2, 1);
    }
    return section;
}

static const enum compression kinds[] = {COMPRESSION_NONE, COMPRESSION_ZLIB, COMPRESSION_ZSTD};

static void parts_of_any_size_make_the_whole(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        struct stored_section section = store(kinds[k]);
        struct section_reader *reader = section_reader_open(&section);
        memset(result, 0xff, SIZE);
        for (size_t done = 0, part; done < SIZE; done += part) {
            part = random_below(&seed, UINT64_C(1) << random_below(&seed, 21));
            part = part < SIZE - done ? part : SIZE - done;
            assert_true(section_reader_read(reader, result + done, part));
        }
        assert_memory_equal(result, plain, SIZE);
        assert_false(section_reader_read(reader, result, 1));
        section_reader_close(reader);
    }
}

static void a_section_cut_short_fails(void **state)
{
    (void)state;
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        struct stored_section section = store(kinds[k]);
        section.stored_size -= 1000;
        struct section_reader *reader = section_reader_open(&section);
        assert_true(section_reader_read(reader, result, SIZE / 2));
        assert_false(section_reader_read(reader, result, SIZE / 2));
        section_reader_close(reader);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_of_any_size_make_the_whole),
        cmocka_unit_test(a_section_cut_short_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
