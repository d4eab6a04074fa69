/* What mailers and loggers put before each line: quote marks and timestamps. */
#include <string.h>

#include "format/text/common/lines.h"
#include "format/text/common/scan.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

/* In a pattern, '9' stands for digits, 'A' for letters, '_' for spaces, and 'W' for a word up to
 * a blank or a bracket. */
static size_t symbol_length(const char *at, char symbol)
{
    switch (symbol) {
    case '9':
        return strspn(at, DIGITS);
    case 'A':
        return strspn(at, LETTERS);
    case '_':
        return strspn(at, " ");
    case 'W':
        return strcspn(at, " \t[");
    default:
        return *at == symbol;
    }
}

static bool scan_pattern(const char **from, const char *pattern)
{
    const char *at = *from;
    for (size_t length; *pattern; pattern++, at += length)
        if (!(length = symbol_length(at, *pattern)))
            return false;
    *from = at;
    return true;
}

static bool scan_any(const char **at, const char *const *patterns)
{
    while (*patterns && !scan_pattern(at, *patterns))
        patterns++;
    return *patterns != NULL;
}

static bool scan_clock(const char **at)
{
    static const char *const dates[] = {"9-9-9T", "9-9-9 ", "9/9/9 ", "A A_9 ", "A_9 ", NULL};
    static const char *const fractions[] = {".9", ",9", NULL};
    static const char *const zones[] = {"Z",   "+9:9", "-9:9", "+9", "-9",
                                        " +9", " -9",  " UTC", NULL};
    scan_any(at, dates);
    if (!scan_pattern(at, "9:9:9"))
        return false;
    scan_any(at, fractions);
    scan_any(at, zones);
    return true;
}

static bool scan_timestamp(const char **from)
{
    /* Seconds since boot; the year as ctime() has it; the senders in syslog and in CRI logs. */
    static const char *const uptimes[] = {"[9.9]", "[_9.9]", NULL};
    static const char *const closings[] = {"]", " 9]", NULL};
    static const char *const tails[] = {" W W[9]:", " stdout F", " stderr F", ":", NULL};
    const char *at = *from;
    if (!scan_any(&at, uptimes)) {
        bool has_bracket = scan_literal(&at, "[");
        if (!scan_clock(&at) || (has_bracket && !scan_any(&at, closings)))
            return false;
    }
    scan_any(&at, tails);
    *from = at;
    return true;
}

/* Takes the blank after a part of the prefix. An empty line may have lost it. */
static bool scan_gap(const char **at)
{
    if (!is_blank(**at))
        return !**at;
    ++*at;
    return true;
}

bool line_cut_log_prefix(struct line *line)
{
    const char *end = line->text, *at = end;
    while (*at == '>') {
        at += strspn(at, ">");
        if (!scan_gap(&at))
            break;
        end = at;
    }
    if (at == end && scan_timestamp(&at) && scan_gap(&at))
        end = at;
    size_t length = (size_t)(end - line->text);
    line->text = end;
    line->length -= length;
    return length > 0;
}
