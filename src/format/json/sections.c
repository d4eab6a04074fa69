#include "format/json/sections.h"

#include <stdlib.h>
#include <string.h>

struct postponed {
    struct buffer text;
    uint64_t line;
};

struct section_state {
    const struct section *table;
    size_t count;
    struct loader *loader;
    struct cursor *cursor;
    struct limit_usage *usage;
    uint32_t seen, done;         /* a bit for each row */
    struct postponed *postponed; /* by row */
    size_t postponed_bytes;
};

static void read_now(struct section_state *state, size_t row)
{
    const struct section *section = &state->table[row];
    if (!section->is_array)
        section->read(state->loader);
    else
        for (cursor_enter(state->cursor, '['); cursor_next_item(state->cursor);)
            section->read(state->loader);
    state->done |= 1U << row;
}

static void postpone(struct section_state *state, size_t row)
{
    struct cursor *cursor = state->cursor;
    struct postponed *postponed = &state->postponed[row];
    size_t room = state->postponed_bytes < LIMIT_EARLY_JSON_BYTES
                      ? LIMIT_EARLY_JSON_BYTES - state->postponed_bytes
                      : 0;
    postponed->line = cursor->line;
    if (!cursor_copy(cursor, &postponed->text, room)) {
        limit_exceeded(cursor->error, LIMIT_EARLY_JSON_BYTES >> 20,
                       "MiB for JSON whose top-level keys are reordered or left out");
        error_cure(cursor->error, "keep the keys as wallprof writes them: use jq without -S");
    }
    state->postponed_bytes += postponed->text.length;
    state->usage->reader_bytes += postponed->text.length;
}

static void read_member(struct section_state *state, const char *key)
{
    size_t row = 0;
    while (row < state->count && strcmp(state->table[row].key, key) != 0)
        row++;
    if (row == state->count) {
        cursor_skip(state->cursor);
        return;
    }
    if (state->seen & 1U << row)
        cursor_fail(state->cursor, "\"%s\" is repeated", key);
    else if (state->table[row].needs & ~state->done)
        postpone(state, row);
    else
        read_now(state, row);
    state->seen |= 1U << row;
}

/* The loader knows one cursor, so that one is pointed at the text for a while. */
static void read_postponed(struct section_state *state, size_t row)
{
    const struct postponed *postponed = &state->postponed[row];
    struct cursor *cursor = state->cursor, outer = *cursor;
    struct bytes text = {postponed->text.data, postponed->text.length};
    struct byte_stream *input = byte_stream_from_bytes(text, "", outer.error);
    cursor_open(cursor, input, outer.error);
    cursor->line = postponed->line;
    read_now(state, row);
    outer.failed = !cursor_close(cursor);
    *cursor = outer;
    byte_stream_close(input);
    state->usage->reader_bytes -= text.length;
}

void sections_read(const struct section *table, size_t count, struct loader *loader,
                   struct cursor *cursor, struct limit_usage *usage)
{
    struct section_state state = {
        .table = table,
        .count = count,
        .loader = loader,
        .cursor = cursor,
        .usage = usage,
        .postponed = must_calloc(count, sizeof *state.postponed),
    };
    cursor_enter(cursor, '{');
    for (const char *key; (key = cursor_next_key(cursor));)
        read_member(&state, key);
    for (size_t row = 0; row < count; row++) {
        if (!cursor->failed && table[row].is_required && !(state.seen & 1U << row))
            cursor->failed = !error_set(cursor->error,
                                        "it is JSON, but not a wallprof profile: \"%s\" is missing",
                                        table[row].key);
        if (!cursor->failed && state.postponed[row].text.length)
            read_postponed(&state, row);
        buffer_free(&state.postponed[row].text);
    }
    free(state.postponed);
}
