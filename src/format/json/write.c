/* Writes our JSON. See wallprof-profile(5). */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "format/common/codecs.h"
#include "format/io/limits.h"
#include "format/json/emit.h"
#include "format/json/schema.h"

/* The tables that a file has and a profile lacks. */
struct extra_tables {
    /* The distinct activities, so that a run can name one by a number. */
    const struct activity **activities;
    size_t activity_count, activity_capacity;
    struct id_index index;
    struct int_map object_stacks; /* from the object of a wait to the id of its stack */
    size_t stack_count;           /* with those that are added for objects */
};

/* Numbers them from 1. */
static uint32_t activity_id(struct extra_tables *extra, const struct activity *activity)
{
    uint64_t hash = activity_hash(activity);
    struct id_search search = id_index_search(&extra->index, hash);
    for (uint32_t id; extra->activities && (id = id_index_next(&extra->index, &search));)
        if (same_activity(extra->activities[id - 1], activity))
            return id;
    ARRAY_PUSH(extra->activities, extra->activity_count, extra->activity_capacity, activity);
    id_index_add(&extra->index, hash, (uint32_t)extra->activity_count);
    if (activity->wait.object)
        int_map_slot(&extra->object_stacks, activity->wait.object);
    return (uint32_t)extra->activity_count;
}

static struct extra_tables make_extra_tables(const struct profile *profile)
{
    struct extra_tables extra = {.stack_count = profile->stack_count};
    for (size_t t = 0; t < profile->thread_count; t++)
        for (size_t i = 0; i < profile->threads[t].run_count; i++)
            activity_id(&extra, &profile->threads[t].runs[i].activity);

    struct int_map *objects = &extra.object_stacks;
    for (stack_id id = 1; id < profile->stack_count; id++) {
        struct stack stack = profile->stacks[id];
        uint64_t *known = stack.parent ? NULL : int_map_find(objects, stack.frame);
        if (known)
            *known = id;
    }
    for (size_t i = 0; i < objects->count; i++)
        if (!objects->entries[i].value)
            objects->entries[i].value = extra.stack_count++;
    return extra;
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
        /* A time or count that no clock could give is left out, as unknown. */
        if (!value || (field->type == FIELD_INT64 && (uint64_t)value > LIMIT_INTEGER))
            continue;
        fprintf(out, "%s\"%s\":", any ? "," : "", field->key);
        any = true;
        if (field->type == FIELD_TEXT)
            put_text(out, profile_text(profile, (string_id)value));
        else if (field->type == FIELD_STATE)
            fprintf(out, "\"%s\"", thread_state_name((enum thread_state)value));
        else if (field->type == FIELD_WAIT)
            fprintf(out, "\"%s\"", wait_kind_name((enum wait_kind)value));
        else if (field->type == FIELD_FLAG || field->type == FIELD_BOOL)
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
        put_text(out, profile_text(profile, profile->notes[i].text));
    }
    fputc(']', out);
}

static void put_gaps(FILE *out, const struct profile *profile)
{
    for (size_t i = 0; i < profile->gap_count; i++)
        fprintf(out, "%s[%" PRId64 ",%" PRId64 "]", i ? "," : ",\n\"gaps\":[",
                profile->gaps[i].start, profile->gaps[i].end);
    fputs(profile->gap_count ? "]" : "", out);
}

/* Whether there is more to it than its threads say. */
static bool is_described(const struct process *process)
{
    return process->name || process->title || process->parent || process->end ||
           process->cpu_time || process->host || process->members;
}

static void put_processes(FILE *out, const struct profile *profile)
{
    struct process_title *titles = profile_sorted_titles(profile);
    bool any = false;
    for (size_t i = 1, next = 0; i < profile->process_count; i++) {
        size_t first = next;
        while (next < profile->title_count && titles[next].process <= i)
            next++;
        if (first == next && !is_described(&profile->processes[i]))
            continue;
        fputs(any ? ",\n" : ",\n\"processes\":[\n", out);
        any = true;
        put_fields(out, profile, process_fields, &profile->processes[i]);
        for (size_t k = first; k < next; k++)
            put_record(out, profile, k == first ? ",\"titles\":[" : ",", title_fields, &titles[k]);
        fputs(first < next ? "]}" : "}", out);
    }
    fputs(any ? "]" : "", out);
    free(titles);
}

static void put_stack(FILE *out, uint64_t id, struct stack stack)
{
    fputs(id == 1 ? "[" : ",[", out);
    emit_integer(out, stack.parent);
    fputc(',', out);
    emit_integer(out, stack.frame);
    fputc(']', out);
}

static struct saved_activity save_activity(const struct extra_tables *extra,
                                           const struct activity *activity)
{
    const struct wait *wait = &activity->wait;
    stack_id object =
        wait->object ? (stack_id)*int_map_find(&extra->object_stacks, wait->object) : 0;
    struct saved_activity saved = {.activity = *activity, .flags = wait->flags};
    if (wait->kind == WAIT_NONE || wait_is_on_futex(wait->kind)) {
        saved.lock = object;
        saved.holder = wait->peer;
        saved.kinds = 1U << wait->kind;
    } else {
        saved.object = object;
        saved.peer = wait->peer;
        saved.kind = wait->kind;
    }
    return saved;
}

static void put_tables(FILE *out, const struct profile *profile, const struct extra_tables *extra)
{
    fputs(",\n\"modules\":[", out);
    for (size_t i = 1; i < profile->module_count; i++)
        put_record(out, profile, line_break(i == 1), module_fields, &profile->modules[i]);
    fputs("],\n\"frames\":[", out);
    for (size_t i = 1; i < profile->frame_count; i++)
        put_record(out, profile, line_break(i == 1), frame_fields, &profile->frames[i]);
    fputs("],\n\"stacks\":[", out);
    for (size_t i = 1; i < profile->stack_count; i++)
        put_stack(out, i, profile->stacks[i]);
    for (size_t i = 0; i < extra->object_stacks.count; i++) {
        struct int_entry object = extra->object_stacks.entries[i];
        if (object.value >= profile->stack_count)
            put_stack(out, object.value, (struct stack){.frame = (frame_id)object.key});
    }
    fputs("],\n\"activities\":[", out);
    for (size_t i = 0; i < extra->activity_count; i++) {
        struct saved_activity saved = save_activity(extra, extra->activities[i]);
        put_record(out, profile, line_break(i == 0), activity_fields, &saved);
    }
    fputc(']', out);
}

static void put_thread(FILE *out, const struct profile *profile, const struct thread *thread,
                       struct extra_tables *extra)
{
    struct saved_thread saved = {*thread, profile->processes[thread->process]};
    fputs(put_fields(out, profile, thread_fields, &saved) ? ",\"runs\":[" : "\"runs\":[", out);
    int64_t end = 0;
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct run *run = &thread->runs[i];
        fputs(i ? ",[" : "[", out);
        emit_integer(out, activity_id(extra, &run->activity));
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

void json_write(FILE *out, const struct view *view)
{
    if (view->base) {
        json_write_changes(out, view);
        return;
    }
    const struct profile *profile = view->profile;
    struct extra_tables extra = make_extra_tables(profile);
    put_header(out, profile);
    put_gaps(out, profile);
    put_processes(out, profile);
    put_tables(out, profile, &extra);
    fputs(",\n\"threads\":[", out);
    for (size_t t = 0; t < profile->thread_count; t++) {
        fputs(line_break(t == 0), out);
        put_thread(out, profile, &profile->threads[t], &extra);
    }
    fputs("]}\n", out);

    free(extra.activities);
    id_index_free(&extra.index);
    int_map_free(&extra.object_stacks);
}
