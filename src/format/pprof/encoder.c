#include "format/pprof/encoder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/common/convert.h"
#include "profile/view/runs.h"

/* The field numbers of pprof's profile.proto. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,

    TYPE_NAME = 1,
    TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,

    MAPPING_ID = 1,
    MAPPING_START = 2,
    MAPPING_LIMIT = 3,
    MAPPING_OFFSET = 4,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
};

/* Protobuf lets fields come in any order, so each function and location is written when it is
 * first needed, and the strings last. */
struct pprof_encoder {
    FILE *out;
    const struct profile *profile;
    struct pprof_settings settings;

    struct string_table strings;
    struct int_map functions; /* from a name and file to an id */
    struct int_map chains;    /* from a chain of inlined frames and their caller to a chain's id */
    struct int_map locations; /* from a chain to an id */
    struct buffer fields, scratch;
};

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2,
};

/* A message is a buffer of fields. This adds a bare number, as in a packed list. */
static void protobuf_varint(struct buffer *out, uint64_t number)
{
    unsigned char bytes[10];
    size_t count = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[count++] = (unsigned char)(number | 0x80);
    bytes[count++] = (unsigned char)number;
    buffer_append(out, bytes, count);
}

/* Adds nothing for 0, which is what a missing field means. */
static void protobuf_number(struct buffer *out, unsigned field, uint64_t number)
{
    if (!number)
        return;
    protobuf_varint(out, field << 3 | WIRE_VARINT);
    protobuf_varint(out, number);
}

static void protobuf_bytes(struct buffer *out, unsigned field, const char *bytes, size_t length)
{
    protobuf_varint(out, field << 3 | WIRE_BYTES);
    protobuf_varint(out, length);
    buffer_append(out, bytes, length);
}

/* Adds a message or a packed list, and empties `inner` for the next one. */
static void protobuf_nest(struct buffer *out, unsigned field, struct buffer *inner)
{
    protobuf_bytes(out, field, inner->data, inner->length);
    buffer_truncate(inner, 0);
}

static void flush(struct pprof_encoder *encoder)
{
    fwrite(buffer_text(&encoder->fields), 1, encoder->fields.length, encoder->out);
    buffer_truncate(&encoder->fields, 0);
}

/* Writes a field of the profile, and frees the message. */
static void put_message(struct pprof_encoder *encoder, unsigned field, struct buffer *message)
{
    protobuf_nest(&encoder->fields, field, message);
    buffer_free(message);
    flush(encoder);
}

static void add_cut_text(struct pprof_encoder *encoder, struct buffer *message, unsigned field,
                         const char *text, size_t most)
{
    text = printable_text(&encoder->scratch, text);
    size_t length = strnlen(text, most);
    while ((text[length] & 0xc0) == 0x80) /* within a UTF-8 character */
        length--;
    protobuf_number(message, field, strings_intern(&encoder->strings, text, length));
}

static void add_text(struct pprof_encoder *encoder, struct buffer *message, unsigned field,
                     const char *text)
{
    add_cut_text(encoder, message, field, text, encoder->settings.max_text);
}

static void put_type(struct pprof_encoder *encoder, unsigned field, const char *name,
                     const char *unit)
{
    struct buffer type = {0};
    add_text(encoder, &type, TYPE_NAME, name);
    add_text(encoder, &type, TYPE_UNIT, unit);
    put_message(encoder, field, &type);
}

static void put_comments(struct pprof_encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    char *subject = profile_subject(profile);
    add_text(encoder, &encoder->fields, PROFILE_COMMENT, subject);
    free(subject);
    for (size_t i = 0; i < profile->note_count; i++)
        add_text(encoder, &encoder->fields, PROFILE_COMMENT,
                 profile_text(profile, profile->notes[i].text));
    if (encoder->settings.count_scale > 1) {
        char *note = must_format("counts had fractions, so they are multiplied by %.0f",
                                 encoder->settings.count_scale);
        add_text(encoder, &encoder->fields, PROFILE_COMMENT, note);
        free(note);
    }
}

static void put_header(struct pprof_encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    const char *time_name = profile->traits & ON_CPU_ONLY ? "cpu" : "wall";
    if (encoder->settings.count_scale > 0)
        put_type(encoder, PROFILE_SAMPLE_TYPE, weight_unit_name(profile->unit), "count");
    if (encoder->settings.nanoseconds > 0) {
        put_type(encoder, PROFILE_SAMPLE_TYPE, time_name, "nanoseconds");
        put_type(encoder, PROFILE_PERIOD_TYPE, time_name, "nanoseconds");
    } else {
        put_type(encoder, PROFILE_PERIOD_TYPE, weight_unit_name(profile->unit), "count");
    }
    protobuf_number(&encoder->fields, PROFILE_PERIOD,
                    (uint64_t)whole_count(fmax(encoder->settings.nanoseconds, 1)));
    protobuf_number(&encoder->fields, PROFILE_TIME, (uint64_t)profile->meta.started * 1000);
    protobuf_number(&encoder->fields, PROFILE_DURATION, (uint64_t)profile->meta.duration * 1000);
    put_comments(encoder);
}

static void put_mapping(struct pprof_encoder *encoder, module_id id)
{
    const struct profile *profile = encoder->profile;
    const struct module *module = &profile->modules[id];
    struct buffer mapping = {0};
    protobuf_number(&mapping, MAPPING_ID, id);
    protobuf_number(&mapping, MAPPING_START, module->start);
    protobuf_number(&mapping, MAPPING_LIMIT, module->end);
    protobuf_number(&mapping, MAPPING_OFFSET, module->offset);
    add_text(encoder, &mapping, MAPPING_FILE, profile_text(profile, module->path));
    add_text(encoder, &mapping, MAPPING_BUILD_ID, profile_text(profile, module->build_id));
    protobuf_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
    put_message(encoder, PROFILE_MAPPING, &mapping);
}

static uint64_t function_of(struct pprof_encoder *encoder, const struct frame *frame)
{
    uint64_t *id = int_map_slot(&encoder->functions, (uint64_t)frame->name << 32 | frame->file);
    if (!*id) {
        *id = encoder->functions.count;
        struct buffer function = {0};
        protobuf_number(&function, FUNCTION_ID, *id);
        add_text(encoder, &function, FUNCTION_NAME, profile_text(encoder->profile, frame->name));
        add_text(encoder, &function, FUNCTION_FILE, profile_text(encoder->profile, frame->file));
        put_message(encoder, PROFILE_FUNCTION, &function);
    }
    return *id;
}

/* pprof wants the process's addresses. An executable that is not relocated has them already. */
static uint64_t process_address(const struct profile *profile, const struct frame *frame)
{
    const struct module *module = &profile->modules[frame->module];
    bool is_placed = frame->address >= module->start && frame->address < module->end;
    return is_placed || !frame->address ? frame->address
                                        : frame->address - module->offset + module->start;
}

static const struct frame *frame_of(const struct profile *profile, stack_id stack)
{
    return &profile->frames[profile->stacks[stack].frame];
}

/* A location has a line for each frame from `stack` up to, but not including, `end`. */
static void put_location(struct pprof_encoder *encoder, uint64_t id, stack_id stack, stack_id end)
{
    const struct profile *profile = encoder->profile;
    struct buffer location = {0};
    struct buffer line = {0};
    protobuf_number(&location, LOCATION_ID, id);
    protobuf_number(&location, LOCATION_MAPPING, frame_of(profile, stack)->module);
    protobuf_number(&location, LOCATION_ADDRESS,
                    process_address(profile, frame_of(profile, stack)));
    for (; stack != end; stack = profile->stacks[stack].parent) {
        protobuf_number(&line, LINE_FUNCTION, function_of(encoder, frame_of(profile, stack)));
        protobuf_number(&line, LINE_NUMBER, frame_of(profile, stack)->line);
        protobuf_nest(&location, LOCATION_LINE, &line);
    }
    buffer_free(&line);
    put_message(encoder, PROFILE_LOCATION, &location);
}

static bool is_inlined_into(const struct frame *frame, const struct frame *caller)
{
    return frame->flags & FRAME_INLINED && frame->address == caller->address &&
           frame->module == caller->module;
}

/* Takes the innermost frame off the stack, with those that it is inlined into. */
static uint64_t pop_location(struct pprof_encoder *encoder, stack_id *stack)
{
    const struct profile *profile = encoder->profile;
    stack_id innermost = *stack;
    uint64_t chain = 0;
    const struct frame *frame;
    do {
        frame = frame_of(profile, *stack);
        uint64_t *longer =
            int_map_slot(&encoder->chains, chain << 32 | profile->stacks[*stack].frame);
        if (!*longer)
            *longer = encoder->chains.count;
        chain = *longer;
        *stack = profile->stacks[*stack].parent;
    } while (*stack && is_inlined_into(frame, frame_of(profile, *stack)));

    uint64_t *id = int_map_slot(&encoder->locations, chain);
    if (!*id) {
        *id = encoder->locations.count;
        put_location(encoder, *id, innermost, *stack);
    }
    return *id;
}

static void add_label(struct pprof_encoder *encoder, struct buffer *sample, const char *key,
                      const char *text)
{
    if (!*text)
        return;
    struct buffer label = {0};
    add_text(encoder, &label, LABEL_KEY, key);
    add_cut_text(encoder, &label, LABEL_TEXT, text, encoder->settings.max_label);
    protobuf_nest(sample, SAMPLE_LABEL, &label);
    buffer_free(&label);
}

/* From the frame that --waits has added, without its brackets. */
static void add_wait_label(struct pprof_encoder *encoder, struct buffer *sample, stack_id stack)
{
    const struct profile *profile = encoder->profile;
    while (stack && !(frame_of(profile, stack)->flags & FRAME_DATA))
        stack = profile->stacks[stack].parent;
    const char *name = stack_name(profile, stack);
    if (*name != '[' || !name[1])
        return;
    char *text = must_strndup(name + 1, strlen(name) - 2);
    add_label(encoder, sample, "wait", text);
    free(text);
}

void pprof_add_sample(struct pprof_encoder *encoder, stack_id stack, double weight,
                      const struct pprof_label *labels, size_t label_count)
{
    const struct pprof_settings *settings = &encoder->settings;
    struct buffer sample = {0};
    struct buffer list = {0};
    for (stack_id rest = stack; rest;)
        protobuf_varint(&list, pop_location(encoder, &rest));
    protobuf_nest(&sample, SAMPLE_LOCATIONS, &list);

    if (settings->count_scale > 0)
        protobuf_varint(&list, (uint64_t)whole_count(weight * settings->count_scale));
    if (settings->nanoseconds > 0)
        protobuf_varint(&list, (uint64_t)whole_count(weight * settings->nanoseconds));
    protobuf_nest(&sample, SAMPLE_VALUES, &list);
    buffer_free(&list);

    for (size_t i = 0; i < label_count; i++)
        add_label(encoder, &sample, labels[i].key, labels[i].text);
    add_wait_label(encoder, &sample, stack);
    put_message(encoder, PROFILE_SAMPLE, &sample);
}

struct pprof_settings pprof_settings_for(const struct profile *profile)
{
    return (struct pprof_settings){
        .count_scale = profile->unit == UNIT_MICROSECONDS ? 0 : whole_count_scale(profile),
        .nanoseconds = microseconds_per_weight(profile) * 1000,
        .max_label = PTRDIFF_MAX,
        .max_text = PTRDIFF_MAX,
    };
}

struct pprof_encoder *pprof_begin(FILE *out, const struct profile *profile,
                                  const struct pprof_settings *settings)
{
    struct pprof_encoder *encoder = must_malloc(sizeof *encoder);
    *encoder = (struct pprof_encoder){.out = out, .profile = profile, .settings = *settings};
    strings_init(&encoder->strings);
    put_header(encoder);
    for (module_id id = 1; id < profile->module_count; id++)
        put_mapping(encoder, id);
    return encoder;
}

void pprof_end(struct pprof_encoder *encoder)
{
    for (size_t i = 0; i < encoder->strings.count; i++) {
        const struct string_entry *entry = &encoder->strings.entries[i];
        protobuf_bytes(&encoder->fields, PROFILE_STRING, entry->text, entry->length);
        flush(encoder);
    }
    strings_free(&encoder->strings);
    int_map_free(&encoder->functions);
    int_map_free(&encoder->chains);
    int_map_free(&encoder->locations);
    buffer_free(&encoder->fields);
    buffer_free(&encoder->scratch);
    free(encoder);
}
