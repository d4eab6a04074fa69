#include "format/json/sections.h"

#include <stdlib.h>
#include <string.h>

struct postponed {
    struct buffer text;
    uint64_t line;
};

struct reading {
    const struct section *table;
    size_t count;
    struct loader *loader;
    struct cursor *cursor;
    struct budget *budget;
    uint32_t seen, done;         /* a bit for each row */
    struct postponed *postponed; /* by row */
    size_t postponed_bytes;
};

static void read_now(struct reading *reading, size_t row)
{
    const struct section *section = &reading->table[row];
    if (!section->is_array)
        section->read(reading->loader);
    else
        for (cursor_enter(reading->cursor, '['); cursor_next_item(reading->cursor);)
            section->read(reading->loader);
    reading->done |= 1U << row;
}

static void postpone(struct reading *reading, size_t row)
{
    struct cursor *cursor = reading->cursor;
    struct postponed *postponed = &reading->postponed[row];
    size_t room = reading->postponed_bytes < LIMIT_EARLY_JSON_BYTES
                      ? LIMIT_EARLY_JSON_BYTES - reading->postponed_bytes
                      : 0;
    postponed->line = cursor->line;
    if (!cursor_copy(cursor, &postponed->text, room)) {
        limit_exceeded(cursor->error, LIMIT_EARLY_JSON_BYTES >> 20,
                       "MiB for JSON whose top-level keys are reordered or left out");
        error_cure(cursor->error, "keep the keys as wallprof writes them: use jq without -S");
    }
    reading->postponed_bytes += postponed->text.length;
    reading->budget->reader_bytes += postponed->text.length;
}

static void read_member(struct reading *reading, const char *key)
{
    size_t row = 0;
    while (row < reading->count && strcmp(reading->table[row].key, key) != 0)
        row++;
    if (row == reading->count) {
        cursor_skip(reading->cursor);
        return;
    }
    if (reading->seen & 1U << row)
        cursor_fail(reading->cursor, "\"%s\" is repeated", key);
    else if (reading->table[row].needs & ~reading->done)
        postpone(reading, row);
    else
        read_now(reading, row);
    reading->seen |= 1U << row;
}

/* The loader knows one cursor, so that one is pointed at the text for a while. */
static void read_postponed(struct reading *reading, size_t row)
{
    const struct postponed *postponed = &reading->postponed[row];
    struct cursor *cursor = reading->cursor, outer = *cursor;
    struct bytes text = {postponed->text.data, postponed->text.length};
    struct byte_stream *source = byte_stream_from_bytes(text, "", outer.error);
    cursor_open(cursor, source, outer.error);
    cursor->line = postponed->line;
    read_now(reading, row);
    outer.failed = !cursor_close(cursor);
    *cursor = outer;
    byte_stream_close(source);
    reading->budget->reader_bytes -= text.length;
}

void sections_read(const struct section *table, size_t count, struct loader *loader,
                   struct cursor *cursor, struct budget *budget)
{
    struct reading reading = {
        .table = table,
        .count = count,
        .loader = loader,
        .cursor = cursor,
        .budget = budget,
        .postponed = must_calloc(count, sizeof *reading.postponed),
    };
    cursor_enter(cursor, '{');
    for (const char *key; (key = cursor_next_key(cursor));)
        read_member(&reading, key);
    for (size_t row = 0; row < count; row++) {
        if (!cursor->failed && table[row].is_required && !(reading.seen & 1U << row))
            cursor->failed = !error_set(cursor->error,
                                        "it is JSON, but not a wallprof profile: \"%s\" is missing",
                                        table[row].key);
        if (!cursor->failed && reading.postponed[row].text.length)
            read_postponed(&reading, row);
        buffer_free(&reading.postponed[row].text);
    }
    free(reading.postponed);
}
