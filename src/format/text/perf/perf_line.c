#include "format/text/perf/perf_line.h"

#include <string.h>

#include "format/text/common/scan.h"

enum {
    LONGEST_COMMAND = 64
};

#define LATEST_SECOND UINT64_C(1000000000000)
#define FIRST_KERNEL_ADDRESS UINT64_C(0xffff000000000000)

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
bool perf_parse_heading(const char *text, struct perf_heading *heading)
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

bool perf_parse_frame(const char *text, struct parsed_frame *frame, bool *has_module)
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
