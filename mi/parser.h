/* A push parser for GDB/MI output: it is fed bytes, cut anywhere, and does no I/O. */
#ifndef MI_PARSER_H
#define MI_PARSER_H

#include "mi/record.h"

/* Room for a backtrace of some 400,000 frames. */
enum {
    MI_DEFAULT_LINE_LIMIT = 64 << 20
};

enum mi_parse_status {
    MI_PARSE_OK,
    MI_PARSE_LINE_TOO_LONG,
    MI_PARSE_NO_MEMORY
};

struct mi_parser;

/* Receives each record, and owns it from then on. It must not feed or free the parser. */
typedef void mi_record_sink(void *context, struct mi_record *record);

/* Makes a parser for lines of at most `line_limit` bytes, or returns NULL when out of memory. */
struct mi_parser *mi_parser_new(size_t line_limit, mi_record_sink *sink, void *context);

/* Frees the parser, with any unfinished line. Takes NULL. */
void mi_parser_free(struct mi_parser *parser);

/* Hands the sink a record for each line that these bytes complete. Lines end in LF or CR LF; empty
 * ones are skipped. A line that is too long, or finds no memory, is dropped whole: the status then
 * says why, and the lines after it are parsed as usual. */
enum mi_parse_status mi_parser_feed(struct mi_parser *parser, const char *bytes, size_t length);

/* Ends the input. An unfinished line may have been cut short, so the sink gets it as
 * MI_RECORD_OTHER whatever it looks like. */
enum mi_parse_status mi_parser_finish(struct mi_parser *parser);

#endif
