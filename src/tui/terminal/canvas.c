#include "tui/terminal/canvas.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/text.h"

static const struct {
    wchar_t symbol;
    const char *ascii;
} spellings[] = {
    {L'…', "..."}, {L'·', "-"}, {L'×', "x"},  {L'›', ">"},    {L'«', "<"},    {L'»', ">"},
    {L'▸', "+"},   {L'▾', "-"}, {L'│', "|"},  {L'├', "|"},    {L'└', "`"},    {L'─', "-"},
    {L'█', "#"},   {L'▓', "%"}, {L'▒', "D"},  {L'░', "."},    {L'▏', "|"},    {L'▎', "|"},
    {L'▍', "|"},   {L'▌', "|"}, {L'▋', "#"},  {L'▊', "#"},    {L'▉', "#"},    {L'▂', "_"},
    {L'▄', "="},   {L'▆', "*"}, {L'↑', "Up"}, {L'↓', "Down"}, {L'←', "Left"}, {L'→', "Right"},
    {L'▼', "v"},
};

/* How one character of a text is shown. */
struct glyph {
    uint32_t character; /* 0 if `spelling` stands in for it */
    char spelling[16];
    int width;
    size_t length; /* in the text */
};

static struct glyph glyph_at(const struct canvas *canvas, const char *printable)
{
    struct glyph glyph = {0};
    uint32_t character = '?';
    glyph.length = utf8_decode(printable, strnlen(printable, 4), &character);
    glyph.length += !glyph.length;
    glyph.width = character < 0x80 ? 1 : canvas->unicode ? wcwidth((wchar_t)character) : -1;
    if (glyph.width >= 0) {
        glyph.character = character;
        return glyph;
    }
    glyph.width = snprintf(glyph.spelling, sizeof glyph.spelling, "\\u%04x", character);
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if ((uint32_t)spellings[i].symbol == character)
            glyph.width = snprintf(glyph.spelling, sizeof glyph.spelling, "%s", spellings[i].ascii);
    return glyph;
}

/* No screen holds more than this of one text, and names can be far longer. */
enum {
    LONGEST_TEXT = 1 << 14
};

static char *make_printable(const char *text)
{
    struct buffer out = {0};
    text_append_printable(&out, text, strnlen(text, LONGEST_TEXT));
    return buffer_take(&out);
}

/* The bytes at the start of a text that take at most `*width` columns; sets what they take. */
static size_t span(const struct canvas *canvas, const char *printable, int *width)
{
    size_t length = 0;
    int used = 0;
    while (printable[length]) {
        struct glyph glyph = glyph_at(canvas, printable + length);
        if (used + glyph.width > *width)
            break;
        used += glyph.width;
        length += glyph.length;
    }
    *width = used;
    return length;
}

void canvas_reset(struct canvas *canvas, int height, int width)
{
    size_t count = (size_t)height * (size_t)width;
    canvas->cells = must_realloc(canvas->cells, count + 1, sizeof *canvas->cells);
    canvas->height = height;
    canvas->width = width;
    for (size_t i = 0; i < count; i++)
        canvas->cells[i] = (struct cell){.character = ' '};
}

void canvas_free(struct canvas *canvas)
{
    free(canvas->cells);
}

struct cell *canvas_cell(const struct canvas *canvas, int row, int column)
{
    if (row < 0 || row >= canvas->height || column < 0 || column >= canvas->width)
        return NULL;
    return &canvas->cells[row * canvas->width + column];
}

int canvas_measure(const struct canvas *canvas, const char *text)
{
    char *printable = make_printable(text);
    int width = INT32_MAX / 2;
    span(canvas, printable, &width);
    free(printable);
    return width;
}

size_t canvas_fit(const struct canvas *canvas, const char *text, int width)
{
    size_t length = span(canvas, text, &width);
    if (!text[length])
        return length;
    const char *space = memrchr(text, ' ', length);
    if (space && (size_t)(space - text) > length / 2)
        return (size_t)(space - text) + 1;
    return length ? length : glyph_at(canvas, text).length;
}

void canvas_wrap(struct canvas *canvas, struct area area, enum style style, const char *text)
{
    char *printable = make_printable(text);
    const char *rest = printable;
    for (int row = 0; row < area.height && *rest; row++) {
        size_t length = row + 1 < area.height ? canvas_fit(canvas, rest, area.width) : strlen(rest);
        struct pen pen = canvas_pen(canvas, area, row);
        pen_printf(&pen, style, "%.*s", (int)length, rest);
        rest += length;
    }
    free(printable);
}

struct pen canvas_pen(struct canvas *canvas, struct area area, int row)
{
    bool inside = row >= 0 && row < area.height && area.width > 0;
    return (struct pen){.canvas = canvas,
                        .row = area.top + row,
                        .column = area.left,
                        .end = inside ? area.left + area.width : area.left};
}

struct pen pen_take(struct pen *pen, int width)
{
    struct pen part = *pen;
    pen->column += clamp(width, 0, pen_room(pen));
    part.end = pen->column;
    return part;
}

static void put_cell(struct pen *pen, enum style style, uint32_t character)
{
    struct cell *cell = canvas_cell(pen->canvas, pen->row, pen->column++);
    if (cell)
        *cell = (struct cell){.character = character, .style = style, .key = pen->key};
}

static void put_glyph(struct pen *pen, enum style style, const struct glyph *glyph)
{
    if (glyph->width > pen_room(pen))
        return;
    if (!glyph->character) {
        for (const char *byte = glyph->spelling; *byte; byte++)
            put_cell(pen, style, (uint32_t)*byte);
    } else if (glyph->width) {
        for (int i = 0; i < glyph->width; i++)
            put_cell(pen, style, i ? 0 : glyph->character);
    } else {
        struct cell *before = canvas_cell(pen->canvas, pen->row, pen->column - 1);
        if (before)
            before->accent = glyph->character;
    }
}

void pen_text(struct pen *pen, enum style style, const char *text)
{
    char *printable = make_printable(text);
    struct glyph ellipsis = glyph_at(pen->canvas, "…");
    int room = pen_room(pen), width = room;
    size_t length = span(pen->canvas, printable, &width);
    bool cut = printable[length], marked = cut && room > 3 * ellipsis.width;
    if (marked) {
        width = room - ellipsis.width;
        length = span(pen->canvas, printable, &width);
    }
    for (size_t at = 0; at < length;) {
        struct glyph glyph = glyph_at(pen->canvas, printable + at);
        put_glyph(pen, style, &glyph);
        at += glyph.length;
    }
    if (marked)
        put_glyph(pen, style, &ellipsis);
    if (cut)
        pen->column = pen->end;
    free(printable);
}

void pen_printf(struct pen *pen, enum style style, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);
    pen_text(pen, style, text);
    free(text);
}

bool pen_right(struct pen *pen, enum style style, const char *text)
{
    int width = canvas_measure(pen->canvas, text);
    if (width > pen_room(pen))
        return false;
    struct pen right = *pen;
    right.column = pen->end -= width;
    pen_text(&right, style, text);
    return true;
}

void pen_repeat(struct pen *pen, enum style style, const char *symbol, int count)
{
    struct glyph glyph = glyph_at(pen->canvas, symbol);
    for (int i = 0; i < count && pen_room(pen) > 0; i++)
        put_glyph(pen, style, &glyph);
}

void pen_paint(const struct pen *pen, enum style style)
{
    for (int column = pen->column; column < pen->end; column++) {
        struct cell *cell = canvas_cell(pen->canvas, pen->row, column);
        if (cell)
            cell->style = style;
    }
}
