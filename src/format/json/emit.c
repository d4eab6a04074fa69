#include "format/json/emit.h"

#include <json.h>
#include <math.h>
#include <stdlib.h>

#include "format/common/convert.h"

void emit_string(FILE *out, const char *text)
{
    struct json_object *string = json_object_new_string(text);
    const char *quoted = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!string || !quoted)
        exit_out_of_memory();
    fputs(quoted, out);
    json_object_put(string);
}

void emit_printable(FILE *out, const char *text)
{
    struct buffer scratch = {0};
    emit_string(out, printable_text(&scratch, text));
    buffer_free(&scratch);
}

/* Most of a file is integers, and printf takes several times as long. */
void emit_integer(FILE *out, int64_t number)
{
    char digits[20];
    size_t count = 0;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        digits[count++] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        putc_unlocked('-', out);
    while (count)
        putc_unlocked(digits[--count], out);
}

void emit_number(FILE *out, double number)
{
    if (fabs(number) < 0x1p53 && number == trunc(number)) {
        emit_integer(out, (int64_t)number);
        return;
    }
    char text[32];
    snprintf(text, sizeof text, "%.15g", number);
    if (strtod(text, NULL) != number)
        snprintf(text, sizeof text, "%.17g", number);
    fputs(text, out);
}
