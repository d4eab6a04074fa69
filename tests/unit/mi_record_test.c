#include "mi/quote.h"
#include "mi/record.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static struct mi_record *parse(const char *line)
{
    return mi_record_parse(line, strlen(line));
}

static void knows_every_kind(void **state)
{
    (void)state;
    static const struct {
        const char *line, *name, *text;
        mi_token token;
        enum mi_record_kind kind;
    } cases[] = {
        {"18446744073709551615^done", "done", "", UINT64_MAX, MI_RECORD_RESULT},
        {"7*running,thread-id=\"all\"", "running", "", 7, MI_RECORD_EXEC},
        {"+download,{section=\".text\"}", "download", "", 0, MI_RECORD_STATUS},
        {"=breakpoint-created,script={\"a\",\"b\"}", "breakpoint-created", "", 0, MI_RECORD_NOTIFY},
        {"~\"a\"", "", "a", 0, MI_RECORD_CONSOLE},
        {"@\"b\"", "", "b", 0, MI_RECORD_TARGET},
        {"&\"\"", "", "", 0, MI_RECORD_LOG},
        {"(gdb) ", "", "", 0, MI_RECORD_PROMPT},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct mi_record *record = parse(cases[i].line);
        assert_true(mi_record_is(record, cases[i].kind, cases[i].name));
        assert_int_equal(record->token, cases[i].token);
        assert_string_equal(record->text, cases[i].text);
        mi_record_free(record);
    }
}

static void hands_over_malformed_lines(void **state)
{
    (void)state;
    static const char *const lines[] = {"",
                                        "hello",
                                        "12",
                                        "^",
                                        "^done,",
                                        "^done x",
                                        "^done,a",
                                        "^done,a=",
                                        "^done,a=1",
                                        "^done,=\"1\"",
                                        "^done,a=\"1",
                                        "^done,a=\"1\\",
                                        "^done,a={",
                                        "^done,a={]",
                                        "^done,a=[}",
                                        "^done,a=[]]",
                                        "^done,a=[,]",
                                        "^done,a=[\"1\",]",
                                        "^done,a=[\"1\"\"2\"]",
                                        "~a",
                                        "~\"a\"b",
                                        "(gdb) x",
                                        "(gd",
                                        "==12==ERROR",
                                        "18446744073709551616^done"};
    for (size_t i = 0; i < COUNT(lines); i++) {
        struct mi_record *record = parse(lines[i]);
        assert_string_equal(record->text, lines[i]);
        assert_int_equal(record->kind, MI_RECORD_OTHER);
        assert_int_equal(record->token, 0);
        assert_null(record->results);
        mi_record_free(record);
    }
}

static void decodes_escapes(void **state)
{
    (void)state;
    static const char expected[] = "\a\b\033\f\n\r\t\v\"\\\0\377\0011\78";
    struct mi_record *record = parse("~\"\\a\\b\\e\\f\\n\\r\\t\\v\\\"\\\\\\000\\377\\0011\\78\"");
    assert_int_equal(record->text_length, sizeof expected - 1);
    assert_memory_equal(record->text, expected, sizeof expected);
    mi_record_free(record);
}

static void finds_keys_among_direct_children_only(void **state)
{
    (void)state;
    struct mi_record *record = parse("^done,args=[{name=\"in\"}],name=\"1st\",name=\"2nd\",e={}");
    const struct mi_value *args = mi_find(record->results, "args");
    assert_int_equal(mi_count(record->results), 4);
    assert_string_equal(mi_string(mi_find(record->results, "name")), "1st");
    assert_int_equal(mi_kind(args), MI_LIST);
    assert_null(mi_find(args, "name"));
    assert_null(mi_string(args));
    assert_null(mi_key(mi_first(args)));
    assert_null(mi_next(mi_first(args)));
    assert_true(mi_equals(mi_find(mi_first(args), "name"), "in"));
    assert_null(mi_first(mi_find(record->results, "name")));
    assert_null(mi_first(mi_find(record->results, "e")));
    mi_record_free(record);
}

static void accessors_take_null(void **state)
{
    (void)state;
    int64_t number = 5;
    assert_int_equal(mi_kind(NULL), MI_ABSENT);
    assert_true(!mi_key(NULL) && !mi_find(NULL, "a") && !mi_first(NULL) && !mi_next(NULL));
    assert_true(!mi_count(NULL) && !mi_string(NULL) && !mi_length(NULL) && !mi_equals(NULL, ""));
    assert_false(mi_int64(NULL, &number));
    assert_int_equal(number, 5);
    assert_false(mi_record_is(NULL, MI_RECORD_RESULT, "done"));
}

static void reads_numbers_strictly(void **state)
{
    (void)state;
    struct mi_record *record =
        parse("^done,good=[\"0\",\"012\",\"0x1F\",\"-3\",\"-9223372036854775808\"],"
              "high=\"0xffffffffff600000\",bad=[\"\",\"-\",\" 1\",\"+1\",\"1x\",\"0x\",\"08\","
              "\"1\\0002\",\"18446744073709551616\",\"-9223372036854775809\",{}]");
    static const int64_t good[] = {0, 10, 31, -3, INT64_MIN};
    int64_t number = 0;
    uint64_t address = 0;
    const struct mi_value *value = mi_first(mi_find(record->results, "good"));
    for (size_t i = 0; i < COUNT(good); i++, value = mi_next(value)) {
        assert_true(mi_int64(value, &number));
        assert_true(number == good[i]);
        assert_int_equal(mi_uint64(value, &address), good[i] >= 0);
    }
    assert_false(mi_int64(mi_find(record->results, "high"), &number));
    assert_true(mi_uint64(mi_find(record->results, "high"), &address));
    assert_true(address == 0xffffffffff600000);
    for (value = mi_first(mi_find(record->results, "bad")); value; value = mi_next(value))
        assert_false(mi_int64(value, &number) || mi_uint64(value, &address));
    mi_record_free(record);
}

static void limits_the_depth(void **state)
{
    (void)state;
    for (size_t depth = MI_MAX_DEPTH; depth <= MI_MAX_DEPTH + 1; depth++) {
        char line[2 * MI_MAX_DEPTH + 16] = "^done,";
        memset(line + strlen(line), '[', depth);
        memset(line + strlen(line), ']', depth);
        struct mi_record *record = parse(line);
        assert_int_equal(record->kind, depth > MI_MAX_DEPTH ? MI_RECORD_OTHER : MI_RECORD_RESULT);
        mi_record_free(record);
    }
}

static void quotes_every_byte_reversibly(void **state)
{
    (void)state;
    char text[256] = "", line[1100];
    for (int i = 1; i < 256; i++)
        text[i - 1] = (char)i;
    char *quoted = mi_quote(text);
    assert_null(strpbrk(quoted, "\r\n"));
    snprintf(line, sizeof line, "~%s", quoted);
    struct mi_record *record = parse(line);
    assert_string_equal(record->text, text);
    mi_record_free(record);
    free(quoted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knows_every_kind),
        cmocka_unit_test(hands_over_malformed_lines),
        cmocka_unit_test(decodes_escapes),
        cmocka_unit_test(finds_keys_among_direct_children_only),
        cmocka_unit_test(accessors_take_null),
        cmocka_unit_test(reads_numbers_strictly),
        cmocka_unit_test(limits_the_depth),
        cmocka_unit_test(quotes_every_byte_reversibly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
