#include "format/svg/svg.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/plain.h"
#include "format/svg/assets.h"
#include "format/svg/caption.h"
#include "format/svg/palette.h"
#include "profile/view/names.h"
#include "profile/view/weight.h"

/* In pixels. The script reads those that it needs from the attributes of #frames. */
enum {
    PAGE_WIDTH = 1200,
    MARGIN = 10,
    GRAPH_WIDTH = PAGE_WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 16,
    TITLE_Y = 24,
    SUBTITLE_Y = 43,
    LEGEND_HEIGHT = 24,
    FOOTER_HEIGHT = 44,
    LABEL_PADDING = 3,
    LABEL_BASELINE = 11,
    GAP_FULL_AT = 10, /* a frame this wide leaves 1 pixel to the next; a narrower one less */
};

#define CHARACTER_WIDTH 6.7 /* of flamegraph.css's monospace font */
#define NARROWEST_VISIBLE 0.5

enum {
    MIN_LABEL_CHARACTERS = 3,
    MAX_TITLE_CHARACTERS = 110,
    MAX_LINE_CHARACTERS = 175,
    MAX_NOTES = 4,
};

struct canvas {
    FILE *out;
    const struct view *view;
    struct flame flame;
    double pixels_per_weight;
    double largest_change;
    size_t note_count;
    char *caution; /* goes below the notes; or NULL */
    uint64_t top;  /* of the rows */
    struct buffer text, printable;
};

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* Writes any bytes as text, for an element or an attribute, in at most `room` characters. */
static void put_cut_text(struct canvas *canvas, const char *raw, size_t room)
{
    const char *text = plain_text(&canvas->printable, raw);
    size_t characters = 0;
    for (const char *at = text; *at && characters <= room; at++)
        characters += starts_character(*at);
    bool is_cut = characters > room;
    for (size_t left = is_cut ? room - 1 : room; *text; text++) {
        if (starts_character(*text) && !left--)
            break;
        const char *entity = *text == '<'   ? "&lt;"
                             : *text == '>' ? "&gt;"
                             : *text == '&' ? "&amp;"
                             : *text == '"' ? "&quot;"
                                            : NULL;
        if (entity)
            fputs(entity, canvas->out);
        else
            putc_unlocked(*text, canvas->out);
    }
    if (is_cut)
        fputs("\xe2\x80\xa6", canvas->out);
}

static void put_text(struct canvas *canvas, const char *raw)
{
    put_cut_text(canvas, raw, SIZE_MAX);
}

static struct buffer *fresh_text(struct canvas *canvas)
{
    buffer_truncate(&canvas->text, 0);
    return &canvas->text;
}

static void put_line(struct canvas *canvas, const char *class, uint64_t y, const char *text,
                     size_t room)
{
    fprintf(canvas->out, "<text class=\"%s\" x=\"%d\" y=\"%llu\">", class, MARGIN,
            (unsigned long long)y);
    put_cut_text(canvas, text, room);
    fputs("</text>\n", canvas->out);
}

static void put_heading(struct canvas *canvas)
{
    const struct profile *profile = canvas->view->profile;
    caption_title(fresh_text(canvas), canvas->view);
    fputs("<title>", canvas->out);
    put_text(canvas, canvas->text.data);
    fprintf(canvas->out, "</title>\n<style><![CDATA[\n%s]]></style>\n", flamegraph_css);
    fputs("<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", canvas->out);
    put_line(canvas, "title", TITLE_Y, canvas->text.data, MAX_TITLE_CHARACTERS);

    caption_subtitle(fresh_text(canvas), canvas->view, &canvas->flame);
    put_line(canvas, "subtitle", SUBTITLE_Y, canvas->text.data, MAX_LINE_CHARACTERS);
    for (size_t i = 0; i < canvas->note_count; i++) {
        if (i + 1 == MAX_NOTES && profile->note_count > MAX_NOTES)
            buffer_printf(fresh_text(canvas), "%zu more notes: see wallprof --info",
                          profile->note_count - i);
        else
            buffer_printf(fresh_text(canvas), "Note: %s",
                          profile_text(profile, profile->notes[i].text));
        put_line(canvas, "note", SUBTITLE_Y + (i + 1) * ROW_HEIGHT, canvas->text.data,
                 MAX_LINE_CHARACTERS);
    }
    if (canvas->caution) {
        buffer_printf(fresh_text(canvas), "Note: %s", canvas->caution);
        put_line(canvas, "note", SUBTITLE_Y + (canvas->note_count + 1) * ROW_HEIGHT,
                 canvas->text.data, MAX_LINE_CHARACTERS);
    }
}

/* Moves `x` on to the next key's place. */
static void put_key(struct canvas *canvas, double *x, uint32_t color, const char *meaning)
{
    unsigned long long y = canvas->top - LEGEND_HEIGHT + 4;
    fprintf(canvas->out,
            "<rect x=\"%.0f\" y=\"%llu\" width=\"12\" height=\"12\" fill=\"#%06x\"/>"
            "<text x=\"%.0f\" y=\"%llu\">%s</text>\n",
            *x, y, color, *x + 16, y + 10, meaning);
    *x += 32 + (double)strlen(meaning) * CHARACTER_WIDTH;
}

static void put_legend(struct canvas *canvas)
{
    double x = MARGIN;
    fputs("<g id=\"legend\">\n", canvas->out);
    if (flame_is_diff(&canvas->flame)) {
        put_key(canvas, &x, color_of_change((struct change){.delta = 1, .size = 1}, 1), "grew");
        put_key(canvas, &x, color_of_change((struct change){.delta = -1, .size = 1}, 1), "shrank");
        put_key(canvas, &x, COLOR_NEUTRAL, "the same, or within noise");
    } else {
        for (enum thread_state state = 0; state < STATE_COUNT; state++)
            if (flame_state_weight(&canvas->flame, 0, state) > 0)
                put_key(canvas, &x, color_of_state(state, 0.4), meaning_of_state(state));
    }
    fputs("</g>\n", canvas->out);
}

static double x_of(const struct canvas *canvas, double weight)
{
    return MARGIN + weight * canvas->pixels_per_weight;
}

/* A rectangle that is only a part of its frame says how much it weighs. */
static void put_rectangle(struct canvas *canvas, const struct flame_box *box, double offset,
                          double weight, uint32_t color)
{
    double whole = canvas->flame.nodes[box->node].weight;
    double width = whole * canvas->pixels_per_weight;
    double drawn = width - fmin(1, width / GAP_FULL_AT);
    fprintf(canvas->out, "<rect x=\"%.2f\" width=\"%.2f\" height=\"%d\" fill=\"#%06x\"",
            x_of(canvas, box->start) + drawn * offset / whole, drawn * weight / whole,
            ROW_HEIGHT - 1, color);
    if (weight < whole)
        fprintf(canvas->out, " data-weight=\"%.15g\"", weight);
    fputs("/>", canvas->out);
}

static void put_rectangles(struct canvas *canvas, const struct flame_box *box)
{
    const struct flame *flame = &canvas->flame;
    if (flame_is_diff(flame)) {
        put_rectangle(canvas, box, 0, flame->nodes[box->node].weight,
                      color_of_change(flame->changes[box->node], canvas->largest_change));
        return;
    }
    double shade = shade_of_name(flame_name(flame, box->node));
    double offset = 0;
    for (enum thread_state state = 0; state < STATE_COUNT; state++) {
        double weight = flame_state_weight(flame, box->node, state);
        if (weight > 0)
            put_rectangle(canvas, box, offset, weight, color_of_state(state, shade));
        offset += weight;
    }
}

static void put_label(struct canvas *canvas, const struct flame_box *box, const char *label)
{
    double width = canvas->flame.nodes[box->node].weight * canvas->pixels_per_weight;
    double room = (width - 2 * LABEL_PADDING) / CHARACTER_WIDTH;
    if (!(room >= MIN_LABEL_CHARACTERS))
        return;
    /* "Sync" says more than "rocks...". */
    for (const char *scope;
         (double)strlen(label) > room && (scope = strstr(label, "::")) && scope[2];)
        label = scope + 2;
    fprintf(canvas->out, "<text x=\"%.2f\" y=\"%d\">", x_of(canvas, box->start) + LABEL_PADDING,
            LABEL_BASELINE);
    put_cut_text(canvas, label, (size_t)room);
    fputs("</text>", canvas->out);
}

static void put_box(struct canvas *canvas, const struct flame_box *box)
{
    const struct flame *flame = &canvas->flame;
    const char *name = flame_name(flame, box->node);
    unsigned long long row = canvas->view->options.invert ? box->depth : flame->depth - box->depth;
    fprintf(canvas->out,
            "<g transform=\"translate(0 %llu)\" data-depth=\"%u\" data-start=\"%.15g\" "
            "data-weight=\"%.15g\"",
            canvas->top + row * ROW_HEIGHT, box->depth, box->start, flame->nodes[box->node].weight);

    struct buffer label = {0};
    if (flame_is_function(flame, box->node))
        short_name(&label, name);
    if (label.length && strcmp(label.data, name) != 0) {
        fputs(" data-label=\"", canvas->out);
        put_text(canvas, label.data);
        fputc('"', canvas->out);
    }
    fputs("><title>", canvas->out);
    buffer_append_text(fresh_text(canvas), name);
    caption_figures(&canvas->text, flame, box->node);
    put_text(canvas, canvas->text.data);
    fputs("</title>", canvas->out);
    put_rectangles(canvas, box);
    put_label(canvas, box, label.length ? label.data : name);
    fputs("</g>\n", canvas->out);
    buffer_free(&label);
}

static void put_frames(struct canvas *canvas)
{
    const struct flame *flame = &canvas->flame;
    fprintf(canvas->out,
            "<g id=\"frames\" data-margin=\"%d\" data-character-width=\"%g\" "
            "data-label-padding=\"%d\" data-label-baseline=\"%d\" data-omitted=\"%zu\">\n",
            MARGIN, CHARACTER_WIDTH, LABEL_PADDING, LABEL_BASELINE, flame->omitted);
    for (size_t i = 0; i < flame->box_count; i++)
        put_box(canvas, &flame->boxes[i]);
    fputs("</g>\n", canvas->out);
}

static void measure(struct canvas *canvas)
{
    const struct flame *flame = &canvas->flame;
    size_t notes = canvas->view->profile->note_count;
    canvas->note_count = notes < MAX_NOTES ? notes : MAX_NOTES;
    const struct view *view = canvas->view;
    canvas->caution = weight_caution(view->source ? view->source : view->profile);
    if (!canvas->caution)
        canvas->caution = weight_base_caution(view->base_source);
    size_t lines = canvas->note_count + (canvas->caution != NULL);
    canvas->top = SUBTITLE_Y + lines * ROW_HEIGHT + ROW_HEIGHT / 2 + LEGEND_HEIGHT;
    canvas->pixels_per_weight = GRAPH_WIDTH / fmax(flame->nodes[0].weight, 1e-300);
    for (size_t i = 0; flame_is_diff(flame) && i < flame->box_count; i++) {
        struct change change = flame->changes[flame->boxes[i].node];
        if (!change.noise)
            canvas->largest_change = fmax(canvas->largest_change, change.size);
    }
}

bool svg_write(FILE *out, const struct view *view, const struct report_options *options,
               struct error *error)
{
    (void)options;
    (void)error;
    struct canvas canvas = {.out = out, .view = view};
    flame_build(&canvas.flame, view, NARROWEST_VISIBLE / GRAPH_WIDTH);
    measure(&canvas);
    unsigned long long height = canvas.top + (canvas.flame.depth + 1) * ROW_HEIGHT + FOOTER_HEIGHT;

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%llu\" "
            "viewBox=\"0 0 %d %llu\">\n",
            PAGE_WIDTH, height, PAGE_WIDTH, height);
    put_heading(&canvas);
    put_legend(&canvas);
    put_frames(&canvas);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flamegraph_js);

    flame_free(&canvas.flame);
    free(canvas.caution);
    buffer_free(&canvas.text);
    buffer_free(&canvas.printable);
    return true;
}
