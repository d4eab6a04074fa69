#include "mi/parser.h"

#include "mi/private/buffer.h"
#include "mi/private/layout.h"

#include <stdlib.h>
#include <string.h>

struct mi_parser {
    size_t line_limit;
    mi_record_sink *sink;
    void *context;
    struct mi_buffer unfinished; /* the start of a line whose end has not come */
    bool dropping;               /* the current line is lost; skip to its end */
};

struct mi_parser *mi_parser_new(size_t line_limit, mi_record_sink *sink, void *context)
{
    struct mi_parser *parser = malloc(sizeof *parser);
    if (parser)
        *parser = (struct mi_parser){.line_limit = line_limit, .sink = sink, .context = context};
    return parser;
}

void mi_parser_free(struct mi_parser *parser)
{
    if (!parser)
        return;
    mi_buffer_free(&parser->unfinished);
    free(parser);
}

static enum mi_parse_status deliver(struct mi_parser *parser, struct mi_record *record)
{
    if (!record)
        return MI_PARSE_NO_MEMORY;
    parser->sink(parser->context, record);
    return MI_PARSE_OK;
}

static enum mi_parse_status parse_line(struct mi_parser *parser, const char *line, size_t length)
{
    if (length > 0 && line[length - 1] == '\r')
        length--;
    return length > 0 ? deliver(parser, mi_record_parse(line, length)) : MI_PARSE_OK;
}

static enum mi_parse_status take_piece(struct mi_parser *parser, const char *bytes, size_t length,
                                       bool ends_line)
{
    struct mi_buffer *line = &parser->unfinished;
    if (length > parser->line_limit - line->length)
        return MI_PARSE_LINE_TOO_LONG;
    if (ends_line && line->length == 0)
        return parse_line(parser, bytes, length);
    if (!mi_buffer_append(line, bytes, length))
        return MI_PARSE_NO_MEMORY;
    return ends_line ? parse_line(parser, line->bytes, line->length) : MI_PARSE_OK;
}

static void start_line(struct mi_parser *parser)
{
    mi_buffer_free(&parser->unfinished);
    parser->dropping = false;
}

enum mi_parse_status mi_parser_feed(struct mi_parser *parser, const char *bytes, size_t length)
{
    enum mi_parse_status status = MI_PARSE_OK;
    for (size_t at = 0; at < length;) {
        const char *newline = memchr(bytes + at, '\n', length - at);
        size_t end = newline ? (size_t)(newline - bytes) : length;
        if (!parser->dropping) {
            enum mi_parse_status taken = take_piece(parser, bytes + at, end - at, newline != NULL);
            parser->dropping = taken != MI_PARSE_OK;
            if (status == MI_PARSE_OK)
                status = taken;
        }
        if (newline)
            start_line(parser);
        at = end + 1;
    }
    return status;
}

enum mi_parse_status mi_parser_finish(struct mi_parser *parser)
{
    const struct mi_buffer *line = &parser->unfinished;
    enum mi_parse_status status = MI_PARSE_OK;
    if (line->length > 0 && !parser->dropping)
        status = deliver(parser, mi_record_other(line->bytes, line->length));
    start_line(parser);
    return status;
}
