/* The text of perf script: a heading for each sample, then its frames, innermost first. The fields
 * vary with perf's version and options:
 *
 *     COMMAND PID/TID [CPU] TIME: PERIOD EVENT:
 *             ADDRESS SYMBOL+OFFSET (MODULE)
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "format/text/common/import.h"
#include "format/text/common/scan.h"

#define LATEST_SECOND UINT64_C(1000000000000)
#define FIRST_KERNEL_ADDRESS UINT64_C(0xffff000000000000)

enum {
    LONGEST_COMMAND = 64,
    /* Where the kernel and perf stop, unless told otherwise. */
    DEFAULT_MAX_FRAMES = 127
};

/* Points into its line. Whatever the line lacks is 0. */
struct perf_heading {
    struct parsed_thread thread;
    bool has_time, has_period;
    int64_t time; /* microseconds */
    uint64_t period;
    struct bytes event; /* without modifiers, such as ":u" */
    const char *rest;   /* a frame, if the recording has no call graphs; or a tracepoint's data */
};

struct perf_script {
    struct import *import;

    bool in_sample;
    struct buffer heading_text;
    uint64_t heading_number;
    struct perf_heading heading; /* points into `heading_text` */
    struct frame *frames;
    size_t frame_count, frame_capacity;
    bool is_double_spaced;

    char *event; /* that of the first sample, and the only one that is kept */
    bool is_clock;
    int64_t first_time;
    char *other_event;
    uint64_t other_samples, losses;
};

static bool scan_field_end(const char **at)
{
    return scan_blanks(at) || !**at;
}

/* The id is -1 for a thread that has ended. */
static bool scan_task_id(const char **at, int32_t *id)
{
    return scan_literal(at, "-1") || scan_id(at, id);
}

static bool scan_ids(const char **from, struct parsed_thread *thread)
{
    const char *at = *from;
    int32_t first = 0, second = 0;
    if (!scan_task_id(&at, &first))
        return false;
    bool has_both = scan_literal(&at, "/");
    if ((has_both && !scan_task_id(&at, &second)) || !scan_field_end(&at))
        return false;
    thread->pid = has_both ? first : 0;
    thread->tid = has_both ? second : first;
    *from = at;
    return true;
}

static bool scan_cpu(const char **from)
{
    const char *at = *from;
    int32_t cpu;
    if (!scan_literal(&at, "[") || !scan_task_id(&at, &cpu) || !scan_literal(&at, "]"))
        return false;
    *from = skip_blanks(at);
    return true;
}

static bool scan_time(const char **from, int64_t *time)
{
    const char *at = *from;
    uint64_t value;
    if (!scan_decimal(&at, &value) || value > LATEST_SECOND || !scan_literal(&at, "."))
        return false;
    for (int place = 0; place < 6; place++)
        value = value * 10 + (is_digit(*at) ? (uint64_t)(*at++ - '0') : 0);
    at += strspn(at, DIGITS);
    if (!scan_literal(&at, ":") || !scan_field_end(&at))
        return false;
    *time = (int64_t)value;
    *from = at;
    return true;
}

static bool scan_event(const char **from, struct bytes *event)
{
    const char *start = *from;
    size_t length = strcspn(start, " \t");
    if (length < 2 || start[length - 1] != ':' || is_digit(start[0]))
        return false;
    *from = skip_blanks(start + length);
    const char *end = start + length - 1, *colon = memrchr(start, ':', length - 1);
    if (colon && colon > start && colon + 1 + strspn(colon + 1, "ukhIGHpPSDWeb") == end)
        end = colon;
    *event = bytes_between(start, end);
    return true;
}

static bool parse_fields(const char *at, struct perf_heading *heading)
{
    *heading = (struct perf_heading){0};
    bool has_ids = scan_ids(&at, &heading->thread);
    bool has_cpu = scan_cpu(&at);
    heading->has_time = scan_time(&at, &heading->time);
    const char *after = at;
    heading->has_period = scan_decimal(&after, &heading->period) && scan_field_end(&after);
    bool has_event = scan_event(heading->has_period ? &after : &at, &heading->event);
    /* With no event after it, a number may as well be the address of a frame. */
    heading->has_period &= has_event || !*after;
    heading->rest = heading->has_period ? after : at;
    return heading->has_time || (has_event && (has_ids || has_cpu));
}

/* The command may hold blanks and numbers, so each word is tried as the first field. */
static bool parse_heading(const char *text, struct perf_heading *heading)
{
    const char *start = skip_blanks(text);
    for (const char *at = start; *at;) {
        at = skip_blanks(at + strcspn(at, " \t"));
        if (at - start > LONGEST_COMMAND)
            break;
        if (parse_fields(at, heading)) {
            heading->thread.name = bytes_between(start, at);
            return true;
        }
    }
    return false;
}

/* Both the symbol and the module, as in "(/bin/a (deleted))", may have parentheses. */
static bool cut_module(struct bytes *text, struct bytes *module)
{
    if (!text->length || text->data[text->length - 1] != ')')
        return false;
    size_t at = text->length, depth = 0;
    do {
        at--;
        depth += text->data[at] == ')';
        depth -= text->data[at] == '(';
    } while (depth && at);
    if (depth || (at && !is_blank(text->data[at - 1])))
        return false;
    *module = bytes_between(text->data + at + 1, text->data + text->length - 1);
    *text = bytes_between(text->data, text->data + at);
    return true;
}

static void cut_offset(struct bytes *symbol)
{
    const char *plus = memrchr(symbol->data, '+', symbol->length), *at = plus;
    uint64_t offset;
    if (plus && scan_literal(&at, "+0x") && scan_hex(&at, &offset) &&
        at == symbol->data + symbol->length)
        symbol->length = (size_t)(plus - symbol->data);
}

static bool is_kernel_module(struct bytes module)
{
    return bytes_equal(module, "[kernel.kallsyms]") || bytes_cut_suffix(&module, "/vmlinux") ||
           bytes_cut_suffix(&module, ".ko");
}

/* `*has_module` tells whether the line has the field, even if that says "[unknown]". */
static bool parse_frame(const char *text, struct parsed_frame *frame, bool *has_module)
{
    const char *at = skip_blanks(text);
    *frame = (struct parsed_frame){0};
    if (!scan_hex(&at, &frame->address) || !scan_field_end(&at))
        return false;
    frame->name = bytes_of(at);
    *has_module = cut_module(&frame->name, &frame->module);
    cut_offset(&frame->name);

    if (frame->address >= FIRST_KERNEL_ADDRESS || is_kernel_module(frame->module))
        frame->flags |= FRAME_KERNEL;
    if (bytes_equal(frame->module, "inlined"))
        frame->flags |= FRAME_INLINED;
    if (bytes_equal(frame->module, "[unknown]") || frame->flags & FRAME_INLINED)
        frame->module.length = 0;
    if (bytes_equal(frame->name, "[unknown]"))
        frame->name.length = 0;
    /* The mark that perf leaves where it could unwind no further. */
    if (frame->address == UINT64_MAX && !frame->name.length)
        *frame = (struct parsed_frame){.name = bytes_of(FRAME_NAME_CUT)};
    return true;
}

static enum confidence sniff_perf(const struct line *line)
{
    struct perf_heading heading;
    struct parsed_frame frame;
    bool has_module;
    if (parse_frame(line->text, &frame, &has_module) && has_module &&
        (frame.module.length ? strchr("/[.", frame.module.data[0]) != NULL : !frame.name.length))
        return CONFIDENCE_STRONG;
    bool is_heading = parse_heading(line->text, &heading) && heading.has_time &&
                      (heading.event.length || !*heading.rest);
    return is_heading ? CONFIDENCE_STRONG : CONFIDENCE_NONE;
}

static void choose_event(struct perf_script *script)
{
    const struct perf_heading *heading = &script->heading;
    struct profile *profile = script->import->profile;
    char *event =
        must_strndup(heading->event.length ? heading->event.data : "", heading->event.length);
    script->event = event;
    script->is_clock =
        text_starts_with(event, "cpu-clock") || text_starts_with(event, "task-clock");
    script->first_time = heading->time;

    bool is_occurrence = strchr(event, ':') || strstr(event, "switches") ||
                         strcmp(event, "cs") == 0 || strcmp(event, "offcpu-time") == 0;
    profile->traits = HAS_THREADS | (heading->has_time ? HAS_TIMES : 0) |
                      (is_occurrence ? 0 : ON_CPU_ONLY | HAS_STATES);
    profile->unit = heading->has_period || is_occurrence ? UNIT_EVENTS : UNIT_SAMPLES;
    if (profile->unit == UNIT_EVENTS && *event)
        profile_note(profile, "the weights count %s of perf's event %s",
                     script->is_clock ? "nanoseconds" : "occurrences", event);
}

static stack_id make_stack(struct perf_script *script)
{
    struct profile *profile = script->import->profile;
    size_t real_frames = 0;
    for (size_t i = 0; i < script->frame_count; i++)
        real_frames += !(script->frames[i].flags & FRAME_INLINED);
    stack_id stack = 0;
    if (real_frames == DEFAULT_MAX_FRAMES)
        stack = profile_stack(profile, 0, profile_named_frame(profile, FRAME_NAME_CUT));
    for (size_t i = script->frame_count; i-- > 0;)
        stack = profile_stack(profile, stack, profile_frame(profile, &script->frames[i]));
    return stack;
}

static void forget_times(struct import *import, const char *reason)
{
    profile_forget_times(import->profile);
    profile_note(import->profile, "the times of the samples were left out: %s", reason);
}

/* Drops the times if they would take too much memory or are out of order. Otherwise shortens the
 * thread's last run, so that it ends by `start`. */
static void prepare_timeline(struct import *import, struct thread *thread, int64_t start)
{
    struct run *last = thread->run_count ? &thread->runs[thread->run_count - 1] : NULL;
    if (import->usage.run_count >= LIMIT_PERF_TIMED_RUNS)
        forget_times(import, "there are too many");
    else if (start < (last ? last->start : 0))
        forget_times(import, "some are missing or out of order");
    else if (last && last->start + last->duration > start)
        last->duration = start - last->start;
}

static void count_sample(struct perf_script *script)
{
    const struct perf_heading *heading = &script->heading;
    struct import *import = script->import;
    struct profile *profile = import->profile;
    struct run run = {
        .activity.stack = make_stack(script),
        .activity.state = profile->traits & ON_CPU_ONLY ? STATE_RUNNING : STATE_UNKNOWN,
        .start = heading->has_time ? heading->time - script->first_time : -1,
        .duration = script->is_clock && heading->has_period ? (int64_t)(heading->period / 1000) : 1,
        .weight = heading->has_period ? (double)heading->period : 1,
    };
    size_t thread = import_thread(import, &heading->thread);
    if (profile->traits & HAS_TIMES)
        prepare_timeline(import, &profile->threads[thread], run.start);
    if (run.start >= 0 && run.start + run.duration > profile->meta.duration)
        profile->meta.duration = run.start + run.duration;
    import_run(import, thread, &run);
}

static void add_frame(struct perf_script *script, const struct parsed_frame *parsed)
{
    struct frame frame = import_symbol(script->import, parsed);
    ARRAY_PUSH(script->frames, script->frame_count, script->frame_capacity, frame);
    import_check(script->import, script->frame_count);
}

static void end_sample(struct perf_script *script)
{
    const struct perf_heading *heading = &script->heading;
    if (!script->in_sample)
        return;
    script->in_sample = false;
    struct parsed_frame parsed;
    bool has_module;
    if (!script->frame_count && parse_frame(heading->rest, &parsed, &has_module))
        add_frame(script, &parsed);
    if (!script->frame_count && !heading->has_time) {
        struct buffer *text = &script->heading_text;
        import_skip_line(script->import,
                         &(struct line){text->data, text->length, script->heading_number});
        return;
    }
    if (!script->event)
        choose_event(script);
    if (bytes_equal(heading->event, script->event))
        count_sample(script);
    else if (!script->other_samples++)
        script->other_event =
            must_strndup(heading->event.length ? heading->event.data : "", heading->event.length);
}

static bool read_heading(struct perf_script *script, const struct line *line)
{
    struct perf_heading heading;
    if (!parse_heading(line->text, &heading))
        return false;
    end_sample(script);
    if (strstr(line->text, " PERF_RECORD_")) {
        script->losses += strstr(line->text, " PERF_RECORD_LOST") != NULL;
        return true;
    }
    buffer_truncate(&script->heading_text, 0);
    buffer_append(&script->heading_text, line->text, line->length);
    script->in_sample = parse_heading(script->heading_text.data, &script->heading);
    script->heading_number = line->number;
    script->frame_count = 0;
    script->is_double_spaced = false;
    return true;
}

static bool read_frame(struct perf_script *script, const char *text)
{
    struct parsed_frame parsed;
    bool has_module;
    if (!script->in_sample || !parse_frame(text, &parsed, &has_module) ||
        (!has_module && !is_blank(text[0])))
        return false;
    add_frame(script, &parsed);
    return true;
}

/* What the field "srcline" puts under a frame: "FILE:LINE", or else "MODULE[ADDRESS]". */
static bool read_position(struct perf_script *script, const char *text)
{
    if (!script->in_sample || !is_blank(text[0]))
        return false;
    struct frame unused = {0};
    struct frame *frame = script->frame_count ? &script->frames[script->frame_count - 1] : &unused;
    struct bytes position = bytes_of(text), file;
    if (bytes_cut_suffix(&position, "(inlined)"))
        frame->flags |= FRAME_INLINED;
    if (!bytes_split_position(position, &file, &frame->line))
        return bytes_cut_suffix(&position, "]") || bytes_equal(position, ":0");
    frame->file = frame->line ? import_string(script->import, file) : 0;
    return true;
}

static bool read_comment(struct import *import, const char *at)
{
    struct metadata *meta = &import->profile->meta;
    if (!scan_literal(&at, "#") || (*at && !is_blank(*at)))
        return false;
    if (scan_literal(&at, " hostname :"))
        meta->host = import_string(import, bytes_of(at));
    else if (scan_literal(&at, " os release :"))
        meta->kernel = import_string(import, bytes_of(at));
    else if (scan_literal(&at, " arch :"))
        meta->machine = import_string(import, bytes_of(at));
    return import_check(import, 0);
}

static void read_blank(struct perf_script *script)
{
    script->is_double_spaced |= script->frame_count == 0;
    if (!script->is_double_spaced)
        end_sample(script);
}

/* Headings are tried first, since a command such as "dd" reads as an address. */
static void read_line(struct perf_script *script, const struct line *line)
{
    const char *text = line->text;
    if (!*skip_blanks(text))
        read_blank(script);
    else if (!(text[0] == '\t' && text[1] == ' ' && read_frame(script, text)) &&
             !read_comment(script->import, text) && !read_heading(script, line) &&
             !read_frame(script, text) && !read_position(script, text))
        import_skip_line(script->import, line);
}

static void read_perf(struct import *import)
{
    struct perf_script script = {.import = import};
    for (struct line line; lines_next(&import->lines, &line);)
        read_line(&script, &line);
    end_sample(&script);
    if (script.other_samples)
        import_warn(import,
                    "kept only the first event, %.80s, and left out %" PRIu64
                    " sample%s of others, such as %.80s",
                    script.event, script.other_samples, text_plural(script.other_samples),
                    script.other_event);
    if (script.losses)
        import_warn(import, "perf lost samples %" PRIu64 " time%s while it recorded", script.losses,
                    text_plural(script.losses));
    buffer_free(&script.heading_text);
    free(script.frames);
    free(script.event);
    free(script.other_event);
}

const struct dialect perf_script_dialect = {"perf script", sniff_perf, read_perf};
