/* Reads our JSON. See wallprof-profile(5). */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "format/common/codecs.h"
#include "format/io/limits.h"
#include "format/json/cursor.h"
#include "format/json/schema.h"

/* From the ids of the file to those of the profile, which differ if the file repeats itself. */
struct id_map {
    uint32_t *ids;
    size_t count, capacity;
};

/* The members of the outermost object, in the order in which they are written. */
enum row {
    ROW_FORMAT,
    ROW_VERSION,
    ROW_UNIT,
    ROW_TRAITS,
    ROW_METADATA,
    ROW_NOTES,
    ROW_GAPS,
    ROW_PROCESSES,
    ROW_MODULES,
    ROW_FRAMES,
    ROW_STACKS,
    ROW_ACTIVITIES,
    ROW_THREADS,
    ROW_COUNT,
};

struct loader {
    struct cursor cursor;
    struct profile *profile;
    struct limit_usage usage;
    struct id_map modules, frames, stacks;
    struct id_map depths; /* by the file's id of a stack */
    struct activity *activities;
    size_t activity_count, activity_capacity;
    bool times_overlap;

    uint32_t seen, done; /* a bit for each row */
    /* A member that comes before those that it refers to, as after `jq -S`, waits here as text. */
    struct buffer postponed[ROW_COUNT];
    uint64_t postponed_lines[ROW_COUNT];
    size_t postponed_bytes;
};

static struct bytes after_blanks(struct bytes text)
{
    while (text.length && *text.data && strchr(" \t\r\n", *text.data))
        text = bytes_after(text, 1);
    return text;
}

static void check_limits(struct loader *loader)
{
    struct cursor *cursor = &loader->cursor;
    if (!cursor->failed)
        cursor->failed = !limit_check(&loader->usage, loader->profile, cursor->error);
}

static void check_count(struct loader *loader, size_t count, size_t limit, const char *what)
{
    if (count > limit && !loader->cursor.failed)
        loader->cursor.failed = !limit_exceeded(loader->cursor.error, limit, what);
    check_limits(loader);
}

static void add_id(struct loader *loader, struct id_map *map, uint32_t id)
{
    check_count(loader, map->count, LIMIT_NODES, "entries in a table");
    ARRAY_PUSH(map->ids, map->count, map->capacity, id);
}

static size_t read_index(struct loader *loader, const struct id_map *map, int64_t least)
{
    return (size_t)cursor_integer(&loader->cursor, least, (int64_t)map->count - 1);
}

static const char hex_digits[] = "0123456789abcdefABCDEF";

static string_id intern_hex(struct loader *loader, const char *hex)
{
    struct buffer bytes = {0};
    size_t length = strspn(hex, hex_digits);
    for (size_t i = 0; i + 1 < length; i += 2)
        buffer_append_char(&bytes, (char)strtol((char[]){hex[i], hex[i + 1], 0}, NULL, 16));
    if (hex[length] || length != 2 * strlen(buffer_text(&bytes)))
        cursor_fail(&loader->cursor, "\"%.40s\" is not a text in hex", hex);
    string_id text = profile_intern(loader->profile, buffer_text(&bytes));
    buffer_free(&bytes);
    return text;
}

static string_id read_text(struct loader *loader)
{
    struct cursor *cursor = &loader->cursor;
    string_id text = 0;
    if (cursor_peek(cursor) == '{') {
        cursor_enter(cursor, '{');
        const char *key = cursor_next_key(cursor);
        bool is_hex = key && strcmp(key, "hex") == 0;
        text = is_hex ? intern_hex(loader, cursor_string(cursor)) : 0;
        if (!is_hex || cursor_next_key(cursor))
            cursor_fail(cursor, "expected a text");
    } else {
        text = profile_intern(loader->profile, cursor_string(cursor));
    }
    check_limits(loader);
    return text;
}

static int64_t read_address(struct cursor *cursor)
{
    const char *text = cursor_string(cursor);
    size_t digits = strncmp(text, "0x", 2) == 0 ? strspn(text + 2, hex_digits) : 0;
    if (!digits || digits > 16 || text[2 + digits])
        cursor_fail(cursor, "\"%.40s\" is not an address", text);
    return (int64_t)strtoull(text, NULL, 16);
}

static enum thread_state read_state(struct cursor *cursor)
{
    const char *name = cursor_string(cursor);
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        if (strcmp(name, thread_state_name(state)) == 0)
            return state;
    cursor_fail(cursor, "\"%.40s\" is not a state", name);
    return STATE_UNKNOWN;
}

/* A later release may know more kinds. */
static enum wait_kind read_wait_kind(struct cursor *cursor)
{
    const char *name = cursor_string(cursor);
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        if (strcmp(name, wait_kind_name(kind)) == 0)
            return kind;
    return WAIT_NONE;
}

static int64_t read_value(struct loader *loader, enum field_type type)
{
    struct cursor *cursor = &loader->cursor;
    switch (type) {
    case FIELD_TEXT:
        return read_text(loader);
    case FIELD_MODULE:
        return loader->modules.ids[read_index(loader, &loader->modules, 0)];
    case FIELD_STACK:
        return loader->stacks.ids[read_index(loader, &loader->stacks, 0)];
    case FIELD_STATE:
        return read_state(cursor);
    case FIELD_WAIT:
        return read_wait_kind(cursor);
    case FIELD_FLAG:
    case FIELD_BOOL:
        return cursor_boolean(cursor);
    case FIELD_UINT32:
        return cursor_integer(cursor, 0, UINT32_MAX);
    case FIELD_INT32:
        return cursor_integer(cursor, INT32_MIN, INT32_MAX);
    case FIELD_INT64:
        return cursor_integer(cursor, 0, LIMIT_INTEGER);
    default:
        return read_address(cursor);
    }
}

static void read_field(struct loader *loader, const struct field *field, const char *key,
                       void *record)
{
    while (field->key && strcmp(field->key, key) != 0)
        field++;
    if (field->key)
        field_set(field, record, read_value(loader, field->type));
    else
        cursor_skip(&loader->cursor);
}

static void read_record(struct loader *loader, const struct field *fields, void *record)
{
    cursor_enter(&loader->cursor, '{');
    for (const char *key; (key = cursor_next_key(&loader->cursor));)
        read_field(loader, fields, key, record);
}

/* Steps to a cell that the row must have. */
static void next_cell(struct cursor *cursor)
{
    if (!cursor_next_item(cursor))
        cursor_fail(cursor, "a row is too short");
}

static void end_row(struct cursor *cursor)
{
    while (cursor_next_item(cursor))
        cursor_skip(cursor);
}

static void read_format(struct loader *loader)
{
    if (strcmp(cursor_string(&loader->cursor), SCHEMA_NAME) != 0)
        cursor_fail(&loader->cursor, "its format is not \"%s\"", SCHEMA_NAME);
}

static void read_version(struct loader *loader)
{
    struct cursor *cursor = &loader->cursor;
    int64_t version = cursor_integer(cursor, 1, LIMIT_INTEGER);
    if (version > SCHEMA_VERSION) {
        error_set(cursor->error,
                  "it has the newer format version %" PRId64 ", and this wallprof reads version %d",
                  version, SCHEMA_VERSION);
        cursor->failed = !error_cure(cursor->error, "open it with a newer wallprof");
    }
}

static void read_unit(struct loader *loader)
{
    const char *name = cursor_string(&loader->cursor);
    for (enum weight_unit unit = UNIT_SAMPLES; unit <= UNIT_EVENTS; unit++) {
        if (strcmp(name, weight_unit_name(unit)) == 0) {
            loader->profile->unit = unit;
            return;
        }
    }
    cursor_fail(&loader->cursor, "\"%.40s\" is not a unit", name);
}

static void read_traits(struct loader *loader)
{
    read_record(loader, trait_fields, loader->profile);
}

static void read_metadata(struct loader *loader)
{
    struct metadata *meta = &loader->profile->meta;
    read_record(loader, metadata_fields, meta);
    if (meta->unsampled > meta->duration)
        cursor_fail(&loader->cursor, "\"unsampled\" is longer than \"duration\"");
    /* A join's times must fit a file too. */
    if (meta->offset + meta->duration > LIMIT_INTEGER)
        meta->recording = 0;
}

static void read_note(struct loader *loader)
{
    profile_note(loader->profile, "%s", profile_text(loader->profile, read_text(loader)));
    check_count(loader, loader->profile->note_count, LIMIT_NOTES, "notes");
}

static void read_gap(struct loader *loader)
{
    struct cursor *cursor = &loader->cursor;
    struct profile *profile = loader->profile;
    int64_t least = profile->gap_count ? profile->gaps[profile->gap_count - 1].end + 1 : 0;
    struct gap gap;
    cursor_enter(cursor, '[');
    next_cell(cursor);
    gap.start = cursor_integer(cursor, least, profile->meta.duration - 1);
    next_cell(cursor);
    gap.end = cursor_integer(cursor, gap.start + 1, profile->meta.duration);
    end_row(cursor);
    ARRAY_PUSH(profile->gaps, profile->gap_count, profile->gap_capacity, gap);
    check_count(loader, profile->gap_count, LIMIT_GAPS, "gaps");
}

static void read_titles(struct loader *loader)
{
    struct profile *profile = loader->profile;
    for (cursor_enter(&loader->cursor, '['); cursor_next_item(&loader->cursor);) {
        struct process_title title = {0};
        read_record(loader, title_fields, &title);
        ARRAY_PUSH(profile->titles, profile->title_count, profile->title_capacity, title);
        check_count(loader, profile->title_count, LIMIT_TITLES, "titles of processes");
    }
}

static void read_process(struct loader *loader)
{
    struct process process = {0};
    size_t first_title = loader->profile->title_count;
    cursor_enter(&loader->cursor, '{');
    for (const char *key; (key = cursor_next_key(&loader->cursor));) {
        if (strcmp(key, "titles") == 0)
            read_titles(loader);
        else
            read_field(loader, process_fields, key, &process);
    }
    /* Its threads may have come first. */
    process_index index = profile_process(loader->profile, &process);
    if (index)
        loader->profile->processes[index] = process;
    else
        loader->profile->title_count = first_title;
    for (size_t i = first_title; i < loader->profile->title_count; i++)
        loader->profile->titles[i].process = index;
    check_count(loader, loader->profile->process_count - 1, LIMIT_THREADS, "processes");
}

static void read_module(struct loader *loader)
{
    struct module module = {0};
    read_record(loader, module_fields, &module);
    add_id(loader, &loader->modules, profile_module(loader->profile, &module));
}

static void read_frame(struct loader *loader)
{
    struct frame frame = {0};
    read_record(loader, frame_fields, &frame);
    if (!frame.name)
        frame.name = profile_intern(loader->profile, FRAME_NAME_UNKNOWN);
    add_id(loader, &loader->frames, profile_frame(loader->profile, &frame));
}

static void read_stack(struct loader *loader)
{
    cursor_enter(&loader->cursor, '[');
    next_cell(&loader->cursor);
    size_t parent = read_index(loader, &loader->stacks, 0);
    next_cell(&loader->cursor);
    frame_id frame = loader->frames.ids[read_index(loader, &loader->frames, 1)];
    end_row(&loader->cursor);

    uint32_t depth = loader->depths.ids[parent] + 1;
    check_count(loader, depth, LIMIT_DEPTH, "frames in a stack");
    add_id(loader, &loader->depths, depth);
    add_id(loader, &loader->stacks,
           profile_stack(loader->profile, loader->stacks.ids[parent], frame));
}

static void read_activity(struct loader *loader)
{
    struct saved_activity saved = {0};
    read_record(loader, activity_fields, &saved);
    struct activity activity = saved.activity;
    activity.wait.object = loader->profile->stacks[saved.kind ? saved.object : saved.lock].frame;
    activity.wait.peer = saved.kind ? saved.peer : saved.holder;
    activity.wait.flags = (uint16_t)saved.flags;
    if (saved.kind)
        activity.wait.kind = saved.kind;
    else if (saved.kinds)
        activity.wait.kind = saved.kinds & 1 << WAIT_MUTEX ? WAIT_MUTEX : WAIT_RWLOCK;
    else if (saved.lock)
        activity.wait.kind = WAIT_FUTEX;
    ARRAY_PUSH(loader->activities, loader->activity_count, loader->activity_capacity, activity);
    loader->usage.reader_bytes += LIMIT_ACTIVITY_BYTES;
    check_count(loader, loader->activity_count, LIMIT_NODES, "entries in a table");
}

/* `end` is when the thread's last run ended. Returns whether this one starts before that. */
static bool read_run(struct loader *loader, size_t thread, int64_t *end)
{
    struct cursor *cursor = &loader->cursor;
    cursor_enter(cursor, '[');
    next_cell(cursor);
    int64_t activity = cursor_integer(cursor, 1, (int64_t)loader->activity_count);
    next_cell(cursor);
    struct run run = {.weight = cursor_number(cursor)};
    if (!(run.weight > 0))
        cursor_fail(cursor, "a weight is not above 0");
    int64_t gap = 0;
    if (loader->profile->traits & HAS_TIMES) {
        next_cell(cursor);
        gap = cursor_integer(cursor, -*end, LIMIT_INTEGER - *end);
        run.start = *end + gap;
        next_cell(cursor);
        run.duration = cursor_integer(cursor, 0, LIMIT_INTEGER - run.start);
        *end = run.start + run.duration;
    }
    end_row(cursor);
    if (cursor->failed)
        return false;
    run.activity = loader->activities[activity - 1];
    cursor->failed = !limit_add_run(&loader->usage, loader->profile, thread, &run, cursor->error);
    return gap < 0;
}

static void read_thread(struct loader *loader)
{
    struct cursor *cursor = &loader->cursor;
    size_t index = profile_add_thread(loader->profile, NULL, 0, 0);
    struct thread *thread = &loader->profile->threads[index];
    struct saved_thread saved = {.thread = *thread};
    int64_t end = 0;
    bool overlaps = false;
    cursor_enter(cursor, '{');
    for (const char *key; (key = cursor_next_key(cursor));) {
        if (strcmp(key, "runs") != 0) {
            read_field(loader, thread_fields, key, &saved);
            continue;
        }
        for (cursor_enter(cursor, '['); cursor_next_item(cursor);)
            overlaps |= read_run(loader, index, &end);
    }
    saved.thread.runs = thread->runs;
    saved.thread.run_count = thread->run_count;
    saved.thread.run_capacity = thread->run_capacity;
    *thread = saved.thread;
    thread->process = profile_process(loader->profile, &saved.process);
    if (!thread->members)
        cursor_fail(cursor, "a thread has 0 members");
    loader->times_overlap |= overlaps && thread->members == 1;
    check_count(loader, loader->profile->thread_count, LIMIT_THREADS, "threads");
}

/* A newer version may mean anything by the other members, so all wait for it. */
#define HEADER (1U << ROW_FORMAT | 1U << ROW_VERSION)

static const struct {
    const char *key;
    void (*read)(struct loader *loader); /* its value, or one item of an array */
    uint32_t needs; /* a bit for each row, above this one, that must be read first */
    bool is_array, is_required;
} sections[ROW_COUNT] = {
    [ROW_FORMAT] = {"format", read_format, 0, .is_required = true},
    [ROW_VERSION] = {"version", read_version, 1U << ROW_FORMAT, .is_required = true},
    [ROW_UNIT] = {"unit", read_unit, .needs = HEADER},
    [ROW_TRAITS] = {"traits", read_traits, .needs = HEADER},
    [ROW_METADATA] = {"metadata", read_metadata, .needs = HEADER},
    [ROW_NOTES] = {"notes", read_note, HEADER, .is_array = true},
    [ROW_GAPS] = {"gaps", read_gap, 1U << ROW_METADATA, .is_array = true},
    [ROW_PROCESSES] = {"processes", read_process, HEADER, .is_array = true},
    [ROW_MODULES] = {"modules", read_module, HEADER, .is_array = true},
    [ROW_FRAMES] = {"frames", read_frame, 1U << ROW_MODULES, .is_array = true},
    [ROW_STACKS] = {"stacks", read_stack, 1U << ROW_FRAMES, .is_array = true},
    [ROW_ACTIVITIES] = {"activities", read_activity, 1U << ROW_STACKS, .is_array = true},
    [ROW_THREADS] = {"threads", read_thread, 1U << ROW_ACTIVITIES | 1U << ROW_TRAITS,
                     .is_array = true, .is_required = true},
};

static void read_section(struct loader *loader, enum row row)
{
    if (!sections[row].is_array)
        sections[row].read(loader);
    else
        for (cursor_enter(&loader->cursor, '['); cursor_next_item(&loader->cursor);)
            sections[row].read(loader);
    loader->done |= 1U << row;
}

static void postpone(struct loader *loader, enum row row)
{
    struct cursor *cursor = &loader->cursor;
    size_t room = loader->postponed_bytes < LIMIT_EARLY_JSON_BYTES
                      ? LIMIT_EARLY_JSON_BYTES - loader->postponed_bytes
                      : 0;
    loader->postponed_lines[row] = cursor->line;
    if (!cursor_copy(cursor, &loader->postponed[row], room)) {
        limit_exceeded(cursor->error, LIMIT_EARLY_JSON_BYTES >> 20,
                       "MiB for JSON whose top-level keys are reordered or left out");
        error_cure(cursor->error, "keep the keys as wallprof writes them: use jq without -S");
    }
    loader->postponed_bytes += loader->postponed[row].length;
    loader->usage.reader_bytes += loader->postponed[row].length;
}

static void read_member(struct loader *loader, const char *key)
{
    enum row row = 0;
    while (row < ROW_COUNT && strcmp(sections[row].key, key) != 0)
        row++;
    if (row == ROW_COUNT)
        cursor_skip(&loader->cursor);
    else if (loader->seen & 1U << row)
        cursor_fail(&loader->cursor, "\"%s\" is repeated", key);
    else if (sections[row].needs & ~loader->done)
        postpone(loader, row);
    else
        read_section(loader, row);
    loader->seen |= 1U << row;
}

/* Points the loader's cursor at the text for a while. */
static void read_postponed(struct loader *loader, enum row row)
{
    struct cursor *cursor = &loader->cursor, outer = *cursor;
    struct bytes text = {loader->postponed[row].data, loader->postponed[row].length};
    struct byte_stream *input = byte_stream_from_bytes(text, "", outer.error);
    cursor_open(cursor, input, outer.error);
    cursor->line = loader->postponed_lines[row];
    read_section(loader, row);
    outer.failed = !cursor_close(cursor);
    *cursor = outer;
    byte_stream_close(input);
    loader->usage.reader_bytes -= text.length;
}

static void read_sections(struct loader *loader)
{
    struct cursor *cursor = &loader->cursor;
    cursor_enter(cursor, '{');
    for (const char *key; (key = cursor_next_key(cursor));)
        read_member(loader, key);
    for (enum row row = 0; row < ROW_COUNT; row++) {
        if (!cursor->failed && sections[row].is_required && !(loader->seen & 1U << row))
            cursor->failed = !error_set(cursor->error,
                                        "it is JSON, but not a wallprof profile: \"%s\" is missing",
                                        sections[row].key);
        if (!cursor->failed && loader->postponed[row].length)
            read_postponed(loader, row);
        buffer_free(&loader->postponed[row]);
    }
}

/* With the keys reordered, a big table may push "format" out of the head. */
bool json_sniff(struct bytes head)
{
    if (bytes_start_with(head, BYTE_ORDER_MARK))
        head = bytes_after(head, strlen(BYTE_ORDER_MARK));
    head = after_blanks(head);
    if (!bytes_start_with(head, "{"))
        return false;
    struct bytes first = after_blanks(bytes_after(head, 1));
    for (enum row row = ROW_MODULES; row <= ROW_THREADS; row++) {
        char key[16];
        snprintf(key, sizeof key, "\"%s\"", sections[row].key);
        if (bytes_start_with(first, key))
            return true;
    }
    return bytes_contain(head, "\"" SCHEMA_NAME "\"");
}

struct profile *json_read(struct byte_stream *input, struct error *error)
{
    struct bytes head;
    if (!byte_stream_peek(input, strlen(BYTE_ORDER_MARK), &head, error))
        return NULL;
    if (bytes_start_with(head, BYTE_ORDER_MARK))
        byte_stream_skip(input, strlen(BYTE_ORDER_MARK));

    struct loader loader = {.profile = profile_new(0)};
    struct id_map *maps[] = {&loader.modules, &loader.frames, &loader.stacks, &loader.depths};
    cursor_open(&loader.cursor, input, error);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        add_id(&loader, maps[i], 0);

    read_sections(&loader);

    for (size_t i = 0; i < COUNT_OF(maps); i++)
        free(maps[i]->ids);
    free(loader.activities);
    if (!cursor_close(&loader.cursor)) {
        profile_free(loader.profile);
        return NULL;
    }
    if (loader.times_overlap) {
        const char *note = "the times were dropped, since a thread's runs overlap";
        message("%s: %s", byte_stream_name(input), note);
        profile_note(loader.profile, "%s", note);
        profile_forget_times(loader.profile);
    }
    return loader.profile;
}
