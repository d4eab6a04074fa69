#include "mi/parser.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const char *const transcripts[] = {TEST_DATA_DIR "/mi/gdb-13.txt",
                                          TEST_DATA_DIR "/mi/gdb-18.txt"};

/* The linker sends malloc() and realloc() here. The allocation with this number fails. */
static int allocations_until_failure;
void *__real_malloc(size_t size);
void *__real_realloc(void *old, size_t size);
void *__wrap_malloc(size_t size);
void *__wrap_realloc(void *old, size_t size);

static bool allocation_fails(void)
{
    return allocations_until_failure > 0 && --allocations_until_failure == 0;
}

void *__wrap_malloc(size_t size)
{
    return allocation_fails() ? NULL : __real_malloc(size);
}

void *__wrap_realloc(void *old, size_t size)
{
    return allocation_fails() ? NULL : __real_realloc(old, size);
}

struct records {
    struct mi_record *at[256];
    size_t count;
};

static void collect(void *context, struct mi_record *record)
{
    struct records *records = context;
    assert_true(records->count < 256);
    records->at[records->count++] = record;
}

static void free_records(struct records *records)
{
    while (records->count > 0)
        mi_record_free(records->at[--records->count]);
}

/* Feeds the first `cut` bytes, then the rest in pieces of `step`. Returns the first failure. */
static enum mi_parse_status feed(struct records *out, size_t limit, const char *text, size_t cut,
                                 size_t step)
{
    struct mi_parser *parser = mi_parser_new(limit, collect, out);
    if (!parser)
        return MI_PARSE_NO_MEMORY;
    enum mi_parse_status status = mi_parser_feed(parser, text, cut);
    for (size_t length = strlen(text); cut < length; cut += step) {
        step = step < length - cut ? step : length - cut;
        enum mi_parse_status fed = mi_parser_feed(parser, text + cut, step);
        status = status ? status : fed;
    }
    enum mi_parse_status finished = mi_parser_finish(parser);
    mi_parser_free(parser);
    return status ? status : finished;
}

static void parse(struct records *out, const char *text, size_t cut, size_t step)
{
    assert_int_equal(feed(out, MI_DEFAULT_LINE_LIMIT, text, cut, step), MI_PARSE_OK);
}

enum {
    TRANSCRIPT_SIZE = 8192
};

static size_t load(const char *path, char text[TRANSCRIPT_SIZE])
{
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    size_t length = fread(text, 1, TRANSCRIPT_SIZE - 1, file);
    assert_true(feof(file));
    fclose(file);
    text[length] = '\0';
    return length;
}

static void assert_same_text(const char *a, const char *b)
{
    assert_string_equal(a ? a : "(none)", b ? b : "(none)");
}

static void assert_same_values(const struct mi_value *a, const struct mi_value *b)
{
    const struct mi_value *resume[MI_MAX_DEPTH + 2][2] = {{a, b}};
    for (int depth = 0; depth >= 0;) {
        a = resume[depth][0];
        b = resume[depth][1];
        assert_int_equal(mi_kind(a), mi_kind(b));
        if (!a) {
            depth--;
            continue;
        }
        assert_same_text(mi_key(a), mi_key(b));
        assert_same_text(mi_string(a), mi_string(b));
        resume[depth][0] = mi_next(a);
        resume[depth++][1] = mi_next(b);
        resume[depth][0] = mi_first(a);
        resume[depth][1] = mi_first(b);
    }
}

static void assert_same_record(const struct mi_record *a, const struct mi_record *b)
{
    assert_true(mi_record_is(a, b->kind, b->name));
    assert_int_equal(a->token, b->token);
    assert_string_equal(a->text, b->text);
    assert_same_values(a->results, b->results);
}

static void assert_parses_as(const struct records *whole, const char *text, size_t cut, size_t step)
{
    struct records pieces = {0};
    parse(&pieces, text, cut, step);
    assert_int_equal(pieces.count, whole->count);
    for (size_t i = 0; i < pieces.count && i < whole->count; i++)
        assert_same_record(pieces.at[i], whole->at[i]);
    free_records(&pieces);
}

static const struct mi_value *results_of(const struct records *records, mi_token token)
{
    for (size_t i = 0; i < records->count; i++)
        if (records->at[i]->token == token)
            return records->at[i]->results;
    return NULL;
}

static void check_session(const struct records *records)
{
    int64_t exit_code = 0;
    for (size_t i = 0; i < records->count; i++) {
        assert_int_not_equal(records->at[i]->kind, MI_RECORD_OTHER);
        if (mi_record_is(records->at[i], MI_RECORD_EXEC, "stopped"))
            mi_int64(mi_find(records->at[i]->results, "exit-code"), &exit_code);
    }
    assert_int_equal(exit_code, 10);

    const struct mi_value *thread = mi_next(mi_first(mi_find(results_of(records, 5), "threads")));
    assert_true(mi_equals(mi_find(thread, "name"), "caf\xc3\xa9 \"\\\xff"));

    const struct mi_value *stack = mi_find(results_of(records, 6), "stack");
    assert_int_equal(mi_count(stack), 10);
    uint64_t expected = 0, number = 0;
    for (const struct mi_value *frame = mi_first(stack); frame; frame = mi_next(frame)) {
        assert_string_equal(mi_key(frame), "frame");
        assert_true(mi_uint64(mi_find(frame, "level"), &number));
        assert_int_equal(number, expected++);
    }
    assert_int_equal(expected, 10);
    assert_true(mi_uint64(mi_find(mi_first(stack), "addr"), &number));
    assert_int_equal(number, 0x4137db);
    assert_true(mi_equals(mi_find(results_of(records, 9), "code"), "undefined-command"));
}

static void transcripts_read_the_same_when_cut_at_any_byte(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof transcripts / sizeof *transcripts; i++) {
        char text[TRANSCRIPT_SIZE];
        size_t length = load(transcripts[i], text);
        struct records whole = {0};
        parse(&whole, text, length, 1);
        check_session(&whole);
        assert_parses_as(&whole, text, 0, 1);
        for (size_t cut = 0; cut < length; cut++)
            assert_parses_as(&whole, text, cut, length);
        free_records(&whole);
    }
}

static void damaged_lines_are_parsed_or_handed_over_whole(void **state)
{
    (void)state;
    static const char damage[] = "\"\\,={}[]^~0(a\0\xff";
    char text[TRANSCRIPT_SIZE];
    load(transcripts[0], text);
    unsigned seed = 1;
    for (const char *line = text; *line; line += strcspn(line, "\n") + 1) {
        for (size_t length = 1; length <= strcspn(line, "\n"); length++) {
            /* An exact copy lets ASan see any read past the end. */
            char *copy = malloc(length);
            memcpy(copy, line, length);
            copy[(size_t)rand_r(&seed) % length] = damage[(size_t)rand_r(&seed) % sizeof damage];
            struct mi_record *record = mi_record_parse(copy, length);
            if (record->kind == MI_RECORD_OTHER) {
                assert_int_equal(record->text_length, length);
                assert_memory_equal(record->text, copy, length);
            }
            assert_same_values(record->results, record->results);
            mi_record_free(record);
            free(copy);
        }
    }
}

static void takes_crlf_and_skips_empty_lines(void **state)
{
    (void)state;
    struct records plain = {0};
    parse(&plain, "^done\n(gdb)\n", 0, 1);
    assert_int_equal(plain.count, 2);
    assert_parses_as(&plain, "\n^done\r\n\r\n(gdb) \r\n", 0, 1);
    free_records(&plain);
}

static void an_unfinished_line_is_never_a_result(void **state)
{
    (void)state;
    struct records records = {0};
    parse(&records, "1^done,a=\"1\"", 0, 1);
    assert_int_equal(records.count, 1);
    assert_true(mi_record_is(records.at[0], MI_RECORD_OTHER, ""));
    free_records(&records);
}

static void drops_only_the_line_over_the_limit(void **state)
{
    (void)state;
    const char *text = "1^done\n22^done\n3^done\n";
    for (size_t step = 1; step <= strlen(text); step++) {
        struct records records = {0};
        assert_int_equal(feed(&records, 6, text, 0, step), MI_PARSE_LINE_TOO_LONG);
        assert_int_equal(records.count, 2);
        assert_non_null(results_of(&records, 1));
        assert_non_null(results_of(&records, 3));
        free_records(&records);
    }
}

static void reports_each_failed_allocation(void **state)
{
    (void)state;
    int failures = 0;
    for (bool failed = true; failed; failures += failed) {
        struct records records = {0};
        allocations_until_failure = failures + 1;
        enum mi_parse_status status = feed(&records, 99, "1^done,a=[]\nnot MI\ncut", 0, 4);
        failed = allocations_until_failure == 0;
        allocations_until_failure = 0;
        assert_int_equal(status, failed ? MI_PARSE_NO_MEMORY : MI_PARSE_OK);
        assert_int_equal(records.count == 3, !failed);
        free_records(&records);
    }
    assert_true(failures >= 5);
}

static void reads_a_huge_line_byte_by_byte(void **state)
{
    (void)state;
    enum {
        FRAMES = 40000
    };
    char *text;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    fputs("1^done,stack=[", stream);
    for (int i = 0; i < FRAMES; i++)
        fprintf(stream, "%sframe={level=\"%d\",addr=\"0x4016c0\"}", i ? "," : "", i);
    fputs("]\n", stream);
    fclose(stream);
    assert_true(length > 1500000);

    struct records records = {0};
    parse(&records, text, 0, 1);
    assert_int_equal(mi_count(mi_find(results_of(&records, 1), "stack")), FRAMES);
    free_records(&records);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transcripts_read_the_same_when_cut_at_any_byte),
        cmocka_unit_test(damaged_lines_are_parsed_or_handed_over_whole),
        cmocka_unit_test(takes_crlf_and_skips_empty_lines),
        cmocka_unit_test(an_unfinished_line_is_never_a_result),
        cmocka_unit_test(drops_only_the_line_over_the_limit),
        cmocka_unit_test(reports_each_failed_allocation),
        cmocka_unit_test(reads_a_huge_line_byte_by_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
