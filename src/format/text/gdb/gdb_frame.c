#include "format/text/gdb/gdb_frame.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "format/text/common/scan.h"

static bool starts_location(const char *text)
{
    return (scan_literal(&text, "at") || scan_literal(&text, "from")) &&
           (!*text || (scan_blanks(&text) && *text != '='));
}

/* Names have parentheses too: "std::function<void (int)>::operator()(int) const (this=0x1)". */
static bool opens_arguments(const char *parenthesis)
{
    const char *at = skip_blanks(parenthesis + 1);
    if (scan_literal(&at, ")") || scan_literal(&at, "...)"))
        return !*skip_blanks(at) || (scan_blanks(&at) && starts_location(at));
    if (!*at || text_starts_with(at, "<error"))
        return true;
    while (isalnum((unsigned char)*at) || (*at && strchr("_#@$.~", *at)) || (*at & 0x80))
        at++;
    return at[0] == '=' && at[1] != '=';
}

static const char *find_arguments(const char *text)
{
    for (const char *at = text; (at = strchr(at, '(')); at++)
        if ((at == text || is_blank(at[-1])) && opens_arguments(at))
            return at;
    return NULL;
}

/* Returns where the arguments end, or NULL if they go on in the next line. */
static const char *skip_arguments(struct gdb_frame *frame, const char *at)
{
    for (; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"')
            frame->in_string = !frame->in_string;
        else if (frame->in_string)
            continue;
        else if (*at == '\'' && at[1] && at[2] == '\'' && at[1] != '\\')
            at += 2;
        else if (*at == '(')
            frame->open_parentheses++;
        else if (*at == ')' && --frame->open_parentheses == 0)
            return at + 1;
    }
    return NULL;
}

/* Stops growing once the limit on names is sure to refuse it. */
static void append_part(struct buffer *part, const char *text, size_t length)
{
    if (part->length <= 2 * (size_t)LIMIT_NAME_BYTES)
        buffer_append(part, text, length);
}

static void take_text(struct gdb_frame *frame, const char *text)
{
    if (frame->part == GDB_FRAME_NAME) {
        const char *arguments = find_arguments(text);
        append_part(&frame->name, text, arguments ? (size_t)(arguments - text) : strlen(text));
        if (!arguments)
            return;
        frame->part = GDB_FRAME_ARGUMENTS;
        text = arguments;
    }
    if (frame->part == GDB_FRAME_ARGUMENTS && !(text = skip_arguments(frame, text)))
        return;
    frame->part = GDB_FRAME_LOCATION;
    append_part(&frame->location, text, strlen(text));
}

static bool scan_opening(const char **at, uint64_t *number, uint64_t *address)
{
    *at = skip_blanks(*at);
    *address = 0;
    if (!scan_literal(at, "#") || !scan_decimal(at, number) || !scan_blanks(at))
        return false;
    if (!scan_literal(at, "0x"))
        return **at != '\0';
    return scan_hex(at, address) && scan_blanks(at) && scan_literal(at, "in") &&
           (scan_blanks(at) || !**at);
}

/* "<signal handler called>" and the like. */
static bool is_pseudo_frame(const char *text)
{
    struct bytes remark = bytes_of(text);
    return text[0] == '<' && bytes_cut_suffix(&remark, ">") && !strpbrk(text, ":(");
}

bool gdb_frame_sniff(const char *text)
{
    uint64_t number, address;
    return scan_opening(&text, &number, &address) && find_arguments(text);
}

bool gdb_frame_begin(struct gdb_frame *frame, const char *text)
{
    uint64_t number, address;
    if (!scan_opening(&text, &number, &address))
        return false;
    *frame = (struct gdb_frame){
        .part = GDB_FRAME_NAME,
        .number = number,
        .address = address,
        .name = frame->name,
        .location = frame->location,
    };
    buffer_truncate(&frame->name, 0);
    buffer_truncate(&frame->location, 0);
    take_text(frame, text);
    if (is_pseudo_frame(text))
        frame->part = GDB_FRAME_LOCATION;
    return true;
}

static bool lacks_line_number(const struct gdb_frame *frame)
{
    struct bytes file;
    uint32_t line;
    const char *location = skip_blanks(buffer_text(&frame->location));
    return frame->location.length < LIMIT_NAME_BYTES >> 8 && text_starts_with(location, "at") &&
           !bytes_split_position(bytes_of(location), &file, &line);
}

/* gdb wraps between the parts and indents what follows. A terminal wraps anywhere. */
bool gdb_frame_continue(struct gdb_frame *frame, const char *text)
{
    if (frame->part == GDB_FRAME_NONE)
        return false;
    if (frame->part == GDB_FRAME_LOCATION) {
        bool has_location = frame->location.length > 2 && *skip_blanks(frame->location.data);
        if (has_location ? !lacks_line_number(frame) : !starts_location(skip_blanks(text)))
            return false;
    }
    take_text(frame, text);
    return true;
}

struct parsed_frame gdb_frame_parsed(const struct gdb_frame *frame)
{
    struct parsed_frame parsed = {
        .name = bytes_of(buffer_text(&frame->name)),
        .address = frame->address,
    };
    if (bytes_equal(parsed.name, "??"))
        parsed.name.length = 0;
    const char *location = skip_blanks(buffer_text(&frame->location));
    if (scan_literal(&location, "at ")) {
        bytes_split_position(bytes_of(location), &parsed.file, &parsed.line);
    } else if (scan_literal(&location, "from ")) {
        scan_literal(&location, "target:");
        parsed.module = bytes_of(location);
    }
    return parsed;
}
