#include "report/paragraph.h"

#include <string.h>

#include "base/buffer.h"

enum {
    INDENT = 2,
    LEAST_ROOM = 20,
};

/* How many bytes fit, counting a column for each character. It ends at a space if there is one. */
static size_t bytes_that_fit(const char *line, size_t length, size_t room, bool whole_words)
{
    size_t at = 0, space = 0;
    for (size_t columns = 0; at < length; at++) {
        space = line[at] == ' ' ? at : space;
        if ((line[at] & 0xc0) != 0x80 && ++columns > room)
            return whole_words && space ? space : at;
    }
    return length;
}

static void append_wrapped(struct buffer *out, const char *line, size_t length, size_t indent,
                           const struct report_options *options)
{
    for (size_t used = indent;; used = indent + 2 * (size_t)INDENT) {
        size_t room = options->width > used + LEAST_ROOM ? options->width - used : LEAST_ROOM;
        size_t part = options->width ? bytes_that_fit(line, length, room, true) : length;
        if (part < length && options->truncate) {
            buffer_append(out, line, bytes_that_fit(line, length, room - strlen("..."), false));
            buffer_append_text(out, "...\n");
            return;
        }
        buffer_append(out, line, part);
        buffer_append_char(out, '\n');
        part += part < length && line[part] == ' ';
        if (part == length)
            return;
        buffer_printf(out, "%*s", (int)indent + 2 * INDENT, "");
        line += part;
        length -= part;
    }
}

char *paragraph_text(const char *label, const char *text, const struct report_options *options)
{
    struct buffer out = {0};
    size_t indent = strlen(label);
    buffer_append_text(&out, label);
    for (;;) {
        size_t length = strcspn(text, "\n");
        append_wrapped(&out, text, length, indent, options);
        if (!text[length])
            return buffer_take(&out);
        text += length + 1;
        indent = *label ? strlen(label) + INDENT : 0;
        buffer_printf(&out, "%*s", (int)indent, "");
    }
}

size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}
