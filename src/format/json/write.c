#include "format/json/json.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "format/json/emit.h"
#include "format/json/schema.h"

/* The distinct activities, so that a run can name one by a number. */
struct activities {
    const struct activity **items;
    size_t count, capacity;
    struct id_index index;
};

static bool same_fields(const struct activity *a, const struct activity *b)
{
    const struct field *field = activity_fields;
    while (field->key && field_get(field, a) == field_get(field, b))
        field++;
    return !field->key;
}

/* Numbers them from 1. */
static uint32_t activity_id(struct activities *known, const struct activity *activity)
{
    uint64_t hash = 0;
    for (const struct field *field = activity_fields; field->key; field++)
        hash = hash_mix(hash, (uint64_t)field_get(field, activity));
    struct id_search search = id_index_search(&known->index, hash);
    for (uint32_t id; (id = id_index_next(&known->index, &search));)
        if (same_fields(known->items[id - 1], activity))
            return id;
    ARRAY_PUSH(known->items, known->count, known->capacity, activity);
    id_index_add(&known->index, hash, (uint32_t)known->count);
    return (uint32_t)known->count;
}

static bool is_utf8(const char *text)
{
    uint32_t code_point;
    for (size_t left = strlen(text), size; left; left -= size, text += size)
        if (!(size = utf8_decode(text, left, &code_point)))
            return false;
    return true;
}

static void put_text(FILE *out, const char *text)
{
    if (is_utf8(text)) {
        emit_string(out, text);
        return;
    }
    fputs("{\"hex\":\"", out);
    for (; *text; text++)
        fprintf(out, "%02x", (unsigned char)*text);
    fputs("\"}", out);
}

/* Leaves the object open. Returns whether it has a member yet. */
static bool put_fields(FILE *out, const struct profile *profile, const struct field *fields,
                       const void *record)
{
    bool any = false;
    fputc('{', out);
    for (const struct field *field = fields; field->key; field++) {
        int64_t value = field_get(field, record);
        if (!value)
            continue;
        fprintf(out, "%s\"%s\":", any ? "," : "", field->key);
        any = true;
        if (field->type == FIELD_TEXT)
            put_text(out, profile_text(profile, (string_id)value));
        else if (field->type == FIELD_STATE)
            fprintf(out, "\"%s\"", thread_state_name((enum thread_state)value));
        else if (field->type == FIELD_FLAG)
            fputs("true", out);
        else if (field->type == FIELD_ADDRESS)
            fprintf(out, "\"0x%" PRIx64 "\"", (uint64_t)value);
        else
            emit_integer(out, value);
    }
    return any;
}

static void put_record(FILE *out, const struct profile *profile, const char *before,
                       const struct field *fields, const void *record)
{
    fputs(before, out);
    put_fields(out, profile, fields, record);
    fputc('}', out);
}

static const char *line_break(bool is_first)
{
    return is_first ? "\n" : ",\n";
}

static void put_header(FILE *out, const struct profile *profile)
{
    fprintf(out, "{\"format\":\"%s\",\"version\":%d,\n\"unit\":\"%s\"", SCHEMA_NAME, SCHEMA_VERSION,
            weight_unit_name(profile->unit));
    put_record(out, profile, ",\n\"traits\":", trait_fields, profile);
    put_record(out, profile, ",\n\"metadata\":", metadata_fields, &profile->meta);
    fputs(",\n\"notes\":[", out);
    for (size_t i = 0; i < profile->note_count; i++) {
        fputs(line_break(i == 0), out);
        put_text(out, profile_text(profile, profile->notes[i]));
    }
    fputc(']', out);
}

static void put_tables(FILE *out, const struct profile *profile, const struct activities *known)
{
    fputs(",\n\"modules\":[", out);
    for (size_t i = 1; i < profile->module_count; i++)
        put_record(out, profile, line_break(i == 1), module_fields, &profile->modules[i]);
    fputs("],\n\"frames\":[", out);
    for (size_t i = 1; i < profile->frame_count; i++)
        put_record(out, profile, line_break(i == 1), frame_fields, &profile->frames[i]);
    fputs("],\n\"stacks\":[", out);
    for (size_t i = 1; i < profile->stack_count; i++) {
        fputs(i == 1 ? "[" : ",[", out);
        emit_integer(out, profile->stacks[i].parent);
        fputc(',', out);
        emit_integer(out, profile->stacks[i].frame);
        fputc(']', out);
    }
    fputs("],\n\"activities\":[", out);
    for (size_t i = 0; i < known->count; i++)
        put_record(out, profile, line_break(i == 0), activity_fields, known->items[i]);
    fputc(']', out);
}

static void put_thread(FILE *out, const struct profile *profile, const struct thread *thread,
                       struct activities *known)
{
    fputs(put_fields(out, profile, thread_fields, thread) ? ",\"runs\":[" : "\"runs\":[", out);
    int64_t end = 0;
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        fputs(i ? ",[" : "[", out);
        emit_integer(out, activity_id(known, &run->activity));
        fputc(',', out);
        emit_number(out, run->weight);
        if (profile->traits & HAS_TIMES) {
            fputc(',', out);
            emit_integer(out, run->start - end);
            fputc(',', out);
            emit_integer(out, run->duration);
            end = run->start + run->duration;
        }
        fputc(']', out);
    }
    fputs("]}", out);
}

bool json_write(FILE *out, const struct view *view, const struct report_options *options,
                struct error *error)
{
    (void)options;
    (void)error;
    if (view->base) {
        json_write_changes(out, view);
        return true;
    }
    const struct profile *profile = view->profile;
    struct activities known = {0};
    for (size_t t = 0; t < profile->thread_count; t++)
        for (size_t i = 0; i < profile->threads[t].run_count; i++)
            activity_id(&known, &profile->threads[t].runs[i].activity);

    put_header(out, profile);
    put_tables(out, profile, &known);
    fputs(",\n\"threads\":[", out);
    for (size_t t = 0; t < profile->thread_count; t++) {
        fputs(line_break(t == 0), out);
        put_thread(out, profile, &profile->threads[t], &known);
    }
    fputs("]}\n", out);

    free(known.items);
    id_index_free(&known.index);
    return true;
}
