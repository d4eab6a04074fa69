/* A perf map that is read piece by piece gives the names of one that is read whole. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/random.h"
#include "symbols/perf_map_index.h"

enum {
    ADDRESSES = 200
};

static void append(FILE *map, const char *bytes, size_t length)
{
    struct stat status;
    assert_int_equal(fstat(fileno(map), &status), 0);
    assert_int_equal(pwrite(fileno(map), bytes, length, status.st_size), length);
}

/* A stream of its own, as each slice has. */
static FILE *reopen(FILE *map)
{
    char *path = must_format("/proc/self/fd/%d", fileno(map));
    FILE *stream = fopen(path, "r");
    free(path);
    assert_non_null(stream);
    return stream;
}

/* Without an index it reads the whole map. The caller frees the result. */
static char *all_names(struct perf_map_index *index, FILE *map)
{
    struct location locations[ADDRESSES];
    for (size_t i = 0; i < ADDRESSES; i++)
        locations[i] = (struct location){.address = i};
    FILE *stream = reopen(map);
    if (index)
        perf_map_index_lookup(index, stream, locations, ADDRESSES);
    else
        perf_map_lookup(stream, locations, ADDRESSES);
    fclose(stream);
    struct buffer names = {0};
    for (size_t i = 0; i < ADDRESSES; i++) {
        buffer_printf(&names, "%s;", locations[i].call_count ? locations[i].calls->name : "");
        location_free(&locations[i]);
    }
    return buffer_take(&names);
}

static void assert_same_names(struct perf_map_index *index, FILE *map)
{
    char *whole = all_names(NULL, map), *indexed = all_names(index, map);
    assert_string_equal(indexed, whole);
    free(whole);
    free(indexed);
}

static void add_random_line(struct buffer *text, uint64_t *seed)
{
    int kind = (int)random_below(seed, 50), start = (int)random_below(seed, ADDRESSES),
        size = (int)random_below(seed, 30);
    if (kind == 0)
        buffer_append_text(text, "not an entry\n");
    else if (kind == 1)
        buffer_printf(text, "%x ffffffffffffffff to the end\r\n", start);
    else
        buffer_printf(text, "%x %x f%d\n", start, size, (int)random_below(seed, 1000000));
}

static void follows_a_map_that_grows_or_is_written_anew(void **state)
{
    (void)state;
    uint64_t seed = 1;
    FILE *map = tmpfile();
    struct perf_map_index index = {0};
    struct buffer unwritten = {0};
    for (int step = 0; step < 1500; step++) {
        bool anew = random_below(&seed, 8) == 0;
        if (anew)
            assert_int_equal(ftruncate(fileno(map), 0), 0);
        for (int lines = 1 + (int)random_below(&seed, anew ? 60 : 5); lines; lines--)
            add_random_line(&unwritten, &seed);
        /* The last line may be cut. */
        size_t length = unwritten.length - random_below(&seed, 5);
        append(map, unwritten.data, length);
        buffer_drop(&unwritten, length);
        /* The clock of files is coarse. */
        assert_int_equal(futimens(fileno(map), (struct timespec[]){{step, 0}, {step, 0}}), 0);
        assert_same_names(&index, map);
    }
    buffer_free(&unwritten);
    perf_map_index_free(&index);
    fclose(map);
}

static long bytes_read(void)
{
    struct buffer text = {0};
    if (!buffer_read_file(&text, "/proc/self/io"))
        skip();
    long count = strtol(text.data + strlen("rchar:"), NULL, 10);
    buffer_free(&text);
    return count;
}

static void reads_only_the_new_lines(void **state)
{
    (void)state;
    FILE *map = tmpfile();
    struct buffer text = {0};
    for (int i = 0; i < 50000; i++)
        buffer_printf(&text, "%x 100 function number %d\n", i << 8, i);
    append(map, text.data, text.length);
    struct perf_map_index index = {0};
    free(all_names(&index, map));

    append(map, "1 1 new\n", strlen("1 1 new\n"));
    long before = bytes_read();
    char *names = all_names(&index, map);
    assert_in_range(bytes_read() - before, 1, text.length / 10);
    assert_non_null(strstr(names, "function number 0;new;function number 0;"));
    free(names);
    buffer_free(&text);
    perf_map_index_free(&index);
    fclose(map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_map_that_grows_or_is_written_anew),
        cmocka_unit_test(reads_only_the_new_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
