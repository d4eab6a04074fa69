#include "tui/model/why_lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/why.h"

enum {
    INDENT = 2 /* of a cause below its finding, and of the rest of a wrapped line */
};

void why_lines_free(struct why_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].text);
    free(lines->items);
    *lines = (struct why_lines){0};
}

/* `line` has the text to wrap. The first row has `label` at the right of `indent` columns. */
static void add_wrapped(struct why_lines *lines, const struct canvas *canvas, const char *label,
                        int indent, struct why_line line)
{
    int later_indent = line.kind == LINE_HEAD ? indent : indent + INDENT;
    const char *rest = line.text;
    do {
        int length = (int)canvas_fit(canvas, rest, clamp(lines->width - indent, 1, lines->width));
        line.text = must_format("%*s%.*s", indent, label, length, rest);
        ARRAY_PUSH(lines->items, lines->count, lines->capacity, line);
        rest += length;
        label = "";
        indent = later_indent;
    } while (*rest);
}

static void add_finding(struct why_lines *lines, const struct findings *findings,
                        const struct canvas *canvas, int index)
{
    char label[32], *text = finding_text(findings, &findings->items[index]), *rest = text;
    int indent = snprintf(label, sizeof label, "%zu. ", findings->count);
    snprintf(label, sizeof label, "%d. ", index + 1);
    add_wrapped(lines, canvas, label, indent,
                (struct why_line){strsep(&rest, "\n"), LINE_HEAD, index});
    while (rest)
        add_wrapped(lines, canvas, "", indent + INDENT,
                    (struct why_line){strsep(&rest, "\n"), LINE_CAUSE, index});
    free(text);
}

void why_lines_update(struct why_lines *lines, const struct findings *findings,
                      const struct canvas *canvas, int width)
{
    if (lines->count && lines->width == width)
        return;
    why_lines_free(lines);
    lines->width = width;
    int count = (int)findings->count;
    for (int i = 0; i < count; i++)
        add_finding(lines, findings, canvas, i);
    char *closing = findings_closing_text(findings);
    struct why_line line = {.kind = LINE_CLOSING, .finding = count ? count - 1 : 0};
    if (count && *closing) {
        line.text = must_strdup("");
        ARRAY_PUSH(lines->items, lines->count, lines->capacity, line);
    }
    for (char *rest = closing; rest && *rest;) {
        line.text = strsep(&rest, "\n");
        add_wrapped(lines, canvas, "", 0, line);
    }
    free(closing);
}

struct line_span why_lines_of(const struct why_lines *lines, int finding)
{
    struct line_span span = {0};
    for (size_t i = 0; i < lines->count; i++) {
        span.first += lines->items[i].finding < finding;
        span.end += lines->items[i].finding <= finding;
    }
    return span;
}
