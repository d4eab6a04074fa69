#include "flight/files/file_names.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <time.h>

#include "base/outfile.h"
#include "base/text.h"
#include "format/format.h"

/* With a date in them, names recur only when the clock is set back, as at the end of summer time.
 * This many cover two hours of a file a second. */
enum {
    REMEMBERED_NAMES = 7200
};

/* A format's ending may have two parts, as .pb.gz has. */
static size_t ending_length(const char *pattern)
{
    const char *leaf = path_leaf(pattern), *dot = strrchr(leaf, '.');
    size_t length = dot && dot != leaf && !strchr(dot, '%') ? strlen(dot) : 0;
    const struct format *format = format_for_path(pattern);
    for (size_t i = 0; i < COUNT_OF(format->endings) && format->endings[i]; i++)
        if (text_ends_with(leaf, format->endings[i]) && strlen(format->endings[i]) > length)
            length = strlen(format->endings[i]);
    return length;
}

static bool format_time(char name[PATH_MAX], const char *pattern, const struct tm *time)
{
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    return strftime(name, PATH_MAX, pattern, time) > 0;
#pragma GCC diagnostic pop
}

/* Whether the name changes with the year alone, with the month, and with the day. */
static bool has_date(const char *pattern)
{
    const struct tm first = {.tm_year = 121, .tm_mon = 1, .tm_mday = 1, .tm_yday = 31};
    const struct tm others[] = {
        {.tm_year = 122, .tm_mon = 1, .tm_mday = 1, .tm_yday = 31},
        {.tm_year = 121, .tm_mon = 2, .tm_mday = 1, .tm_yday = 59},
        {.tm_year = 121, .tm_mon = 1, .tm_mday = 2, .tm_yday = 32},
    };
    char one[PATH_MAX], other[PATH_MAX];
    if (!format_time(one, pattern, &first))
        return false;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (!format_time(other, pattern, &others[i]) || strcmp(one, other) == 0)
            return false;
    return true;
}

void file_names_init(struct file_names *names, const char *pattern)
{
    tzset();
    *names = (struct file_names){
        .pattern = pattern,
        .ending_length = ending_length(pattern),
        .has_date = has_date(pattern),
        .numbers = {.item_size = sizeof(uint64_t), .lifetime = REMEMBERED_NAMES},
    };
}

void file_names_free(struct file_names *names)
{
    recent_map_free(&names->numbers);
}

char *file_names_expand(const struct file_names *names, int64_t time)
{
    struct tm local;
    char name[PATH_MAX];
    if (!localtime_r(&(time_t){time / 1000000}, &local) ||
        !format_time(name, names->pattern, &local))
        return NULL;
    return must_strdup(name);
}

static uint64_t *last_number(struct file_names *names, const char *expanded)
{
    return recent_map_get(&names->numbers, hash_bytes(expanded, strlen(expanded)));
}

char *file_names_next(struct file_names *names, const char *expanded)
{
    uint64_t number = ++*last_number(names, expanded);
    if (number > 1) {
        size_t length = strlen(expanded);
        size_t stem = length > names->ending_length ? length - names->ending_length : 0;
        return must_format("%.*s-%" PRIu64 "%s", (int)stem, expanded, number, expanded + stem);
    }
    if (names->has_date)
        recent_map_expire(&names->numbers, ++names->given);
    return must_strdup(expanded);
}

void file_names_put_back(struct file_names *names, const char *expanded)
{
    --*last_number(names, expanded);
}

size_t file_names_fixed_length(const char *pattern)
{
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "%"));
    return slash ? (size_t)(slash - pattern) + 1 : 0;
}
