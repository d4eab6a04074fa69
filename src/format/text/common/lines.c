#include "format/text/common/lines.h"

#include <string.h>

#include "format/io/limits.h"
#include "format/text/common/log_prefix.h"

#define NO_BREAK_SPACE "\xc2\xa0"

enum {
    ESCAPE = 0x1b,
    ENCODING_SAMPLE_BYTES = 512,
};

/* Without a mark, UTF-16 shows by the zero half of each ASCII character. */
static enum text_encoding guess_encoding(struct bytes head)
{
    if (head.length >= 2 && memcmp(head.data, "\xff\xfe", 2) == 0)
        return ENCODING_UTF16_LE;
    if (head.length >= 2 && memcmp(head.data, "\xfe\xff", 2) == 0)
        return ENCODING_UTF16_BE;
    size_t units = (head.length < ENCODING_SAMPLE_BYTES ? head.length : ENCODING_SAMPLE_BYTES) / 2;
    size_t little = 0, big = 0;
    for (size_t i = 0; i < units; i++) {
        little += head.data[2 * i] && !head.data[2 * i + 1];
        big += !head.data[2 * i] && head.data[2 * i + 1];
    }
    if (little * 2 > units)
        return ENCODING_UTF16_LE;
    return big * 2 > units ? ENCODING_UTF16_BE : ENCODING_BYTES;
}

static void append_utf8(struct buffer *out, uint32_t code)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_append_char(out, (char)(leads[more] | code >> 6 * more));
    while (more-- > 0)
        buffer_append_char(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
}

static uint32_t utf16_unit(const char *at, enum text_encoding encoding)
{
    uint32_t first = (unsigned char)at[0], second = (unsigned char)at[1];
    return encoding == ENCODING_UTF16_LE ? second << 8 | first : first << 8 | second;
}

/* Returns how many bytes it used. A pair that the chunk cuts in two is left for the next call. */
static size_t decode_utf16(struct lines *lines, struct bytes chunk)
{
    size_t at = 0;
    for (; at + 2 <= chunk.length; at += 2) {
        uint32_t code = utf16_unit(chunk.data + at, lines->encoding);
        bool leads_pair = (code & 0xfc00) == 0xd800, has_next = at + 4 <= chunk.length;
        if (leads_pair && !has_next && at > 0)
            break;
        uint32_t next = has_next ? utf16_unit(chunk.data + at + 2, lines->encoding) : 0;
        if (leads_pair && (next & 0xfc00) == 0xdc00) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        } else if ((code & 0xf800) == 0xd800) {
            code = 0xfffd;
        }
        if (code)
            append_utf8(&lines->decoded, code);
    }
    return at ? at : chunk.length;
}

/* A log that was truncated under its writer has NULs in place of its old contents. */
static size_t decode_bytes(struct lines *lines, struct bytes chunk)
{
    for (size_t at = 0; at < chunk.length;) {
        size_t length = strnlen(chunk.data + at, chunk.length - at);
        if (length)
            buffer_append(&lines->decoded, chunk.data + at, length);
        at += length + 1;
    }
    return chunk.length;
}

static void drop_front(struct buffer *buffer, size_t count)
{
    if (!count)
        return;
    memmove(buffer->data, buffer->data + count, buffer->length - count);
    buffer_truncate(buffer, buffer->length - count);
}

/* By proportion, since random text has the odd line that passes for a stack. */
static bool is_past(const struct lines *lines, uint64_t amount, uint64_t limit)
{
    return amount > limit &&
           (amount - limit) / (limit / LIMIT_STACKLESS_PARTS) >= lines->stack_count;
}

static bool check_stackless(const struct lines *lines)
{
    bool by_lines = is_past(lines, lines->number, LIMIT_STACKLESS_LINES);
    if (!byte_stream_may_be_endless(lines->input) ||
        !(by_lines || is_past(lines, lines->byte_count, LIMIT_STACKLESS_BYTES)))
        return true;
    limit_exceeded(lines->error, by_lines ? LIMIT_STACKLESS_LINES : LIMIT_STACKLESS_BYTES >> 20,
                   by_lines ? "lines without a stack" : "MiB without a stack");
    return error_cure(lines->error,
                      "if it does end, save it to a file and give that: files have no such limit");
}

static bool refill(struct lines *lines)
{
    drop_front(&lines->decoded, lines->decoded_at);
    lines->decoded_at = 0;
    if (lines->decoded.length > LIMIT_LINE_BYTES)
        return limit_exceeded(lines->error, LIMIT_LINE_BYTES, "bytes in a line");
    if (!check_stackless(lines))
        return false;

    struct bytes chunk;
    if (!byte_stream_peek(lines->input, ENCODING_SAMPLE_BYTES, &chunk, lines->error))
        return false;
    if (chunk.length > BYTE_STREAM_PEEK_SIZE)
        chunk.length = BYTE_STREAM_PEEK_SIZE;
    lines->at_end = chunk.length == 0;
    if (lines->encoding == ENCODING_UNSEEN)
        lines->encoding = guess_encoding(chunk);
    bool is_wide = lines->encoding != ENCODING_BYTES;
    size_t used = is_wide ? decode_utf16(lines, chunk) : decode_bytes(lines, chunk);
    byte_stream_skip(lines->input, used);
    lines->byte_count += used;
    return true;
}

/* LF, CR or CRLF; or CRCRLF, which is CRLF converted once too often. */
static size_t line_end_length(const char *end)
{
    if (end[0] == '\r' && end[1] == '\r' && end[2] == '\n')
        return 3;
    if (end[0] == '\r' && end[1] == '\n')
        return 2;
    return end[0] ? 1 : 0;
}

/* Colours and cursor moves, window titles, and choices of character set. */
static const char *skip_escape_sequence(const char *at)
{
    if (*++at == '[') {
        for (at++; *at >= ' ' && *at < '@';)
            at++;
    } else if (*at == ']') {
        at += strcspn(at, "\a\x1b");
        at += at[0] == ESCAPE && at[1] == '\\';
    } else if (*at == '(') {
        at++;
    }
    return *at ? at + 1 : at;
}

/* Web pages keep indentation by turning spaces into no-break ones. */
static size_t strip_formatting(char *text)
{
    char *out = text;
    for (const char *in = text; *in;) {
        if (*in == ESCAPE) {
            in = skip_escape_sequence(in);
        } else if (strncmp(in, NO_BREAK_SPACE, 2) == 0) {
            *out++ = ' ';
            in += 2;
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
    return (size_t)(out - text);
}

static bool read_line(struct lines *lines, struct line *line)
{
    size_t length = 0;
    for (;;) {
        size_t available = lines->decoded.length - lines->decoded_at;
        if (available)
            length += strcspn(lines->decoded.data + lines->decoded_at + length, "\r\n");
        if (lines->at_end && !available)
            return false;
        if (lines->at_end || length + strlen("\r\r\n") <= available)
            break;
        if (!refill(lines)) {
            lines->failed = true;
            return false;
        }
    }
    char *text = lines->decoded.data + lines->decoded_at;
    lines->decoded_at += length + line_end_length(text + length);
    text[length] = '\0';
    if (memchr(text, ESCAPE, length) || memchr(text, NO_BREAK_SPACE[0], length))
        length = strip_formatting(text);
    /* On any line, since files get joined. */
    size_t mark = strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    *line = (struct line){.text = text + mark, .length = length - mark};
    return true;
}

bool line_cut_log_prefix(struct line *line)
{
    size_t margin = log_prefix_length(line->text);
    line->text += margin;
    line->length -= margin;
    return margin > 0;
}

bool lines_next(struct lines *lines, struct line *line)
{
    if (lines->failed)
        return false;
    if (lines->lookahead_at < lines->lookahead.length) {
        line->text = lines->lookahead.data + lines->lookahead_at;
        line->length = strlen(line->text);
        lines->lookahead_at += line->length + 1;
    } else if (!read_line(lines, line)) {
        return false;
    } else if (lines->is_marked) {
        buffer_append(&lines->lookahead, line->text, line->length + 1);
        lines->lookahead_at = lines->lookahead.length;
    }
    line->number = ++lines->number;
    if (lines->cuts_log_prefixes)
        line_cut_log_prefix(line);
    return true;
}

void lines_mark(struct lines *lines)
{
    drop_front(&lines->lookahead, lines->lookahead_at);
    lines->lookahead_at = 0;
    lines->is_marked = true;
    lines->number_at_mark = lines->number;
}

void lines_rewind(struct lines *lines)
{
    lines->lookahead_at = 0;
    lines->is_marked = false;
    lines->number = lines->number_at_mark;
}

void lines_free(struct lines *lines)
{
    buffer_free(&lines->decoded);
    buffer_free(&lines->lookahead);
}
