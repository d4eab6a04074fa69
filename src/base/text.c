#include "base/text.h"

#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

void text_use_locale(void)
{
    if (setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
        setlocale(LC_CTYPE, "C");
}

size_t utf8_decode(const char *bytes, size_t length, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (length == 0)
        return 0;
    uint32_t value = (unsigned char)bytes[0];
    if (value < 0x80) {
        *code_point = value;
        return 1;
    }
    size_t size = value >= 0xf0 ? 4 : value >= 0xe0 ? 3 : 2;
    if (value < 0xc0 || value > 0xf4 || size > length)
        return 0;
    value &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        uint32_t next = (unsigned char)bytes[i];
        if ((next & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (next & 0x3f);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return size;
}

/* Besides C0 and C1: line separators, the marks that reorder text, and what XML forbids. */
static bool is_control(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

void text_append_printable(struct buffer *out, const char *bytes, size_t length)
{
    size_t copied = 0;
    for (size_t at = 0; at < length;) {
        if (bytes[at] >= ' ' && bytes[at] <= '~') {
            at++;
            continue;
        }
        uint32_t code_point = 0;
        size_t size = utf8_decode(bytes + at, length - at, &code_point);
        if (size && !is_control(code_point)) {
            at += size;
            continue;
        }
        buffer_append(out, bytes + copied, at - copied);
        buffer_printf(out, "\\x%02x", (unsigned char)bytes[at]);
        copied = ++at;
    }
    buffer_append(out, bytes + copied, length - copied);
}

struct quantity text_duration(double seconds)
{
    struct quantity out;
    if (seconds < 1e-3)
        snprintf(out.text, sizeof out.text, "%.0f us", seconds * 1e6);
    else if (seconds < 1)
        snprintf(out.text, sizeof out.text, "%.1f ms", seconds * 1e3);
    else
        snprintf(out.text, sizeof out.text, "%.2f s", seconds);
    return out;
}

struct quantity text_percent(double percent)
{
    struct quantity out = {"<0.01%"};
    if (percent <= 0 || percent >= 0.01)
        snprintf(out.text, sizeof out.text, "%.3g%%", percent);
    return out;
}

struct quantity text_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    struct quantity out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit ? 1 : 0, size, units[unit]);
    return out;
}

struct quantity text_date(int64_t time)
{
    struct quantity date = {""};
    struct tm parts;
    time_t seconds = (time_t)(time / 1000000);
    if (seconds && gmtime_r(&seconds, &parts) &&
        !strftime(date.text, sizeof date.text, "%F %T UTC", &parts))
        date.text[0] = '\0';
    return date;
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
