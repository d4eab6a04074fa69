#include "format/folded.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/branches.h"
#include "format/plain.h"

enum {
    SIGNIFICANT_DIGITS = 15, /* the rest is what summing fractions leaves behind */
    MAX_DECIMALS = 340,
};

struct line {
    string_id thread;
    stack_id stack;
    double weights[SIDE_COUNT];
};

struct folder {
    struct plain_stacks plain;
    struct line *lines; /* in order of appearance */
    size_t count, capacity;
    struct int_map places; /* from a thread and stack to its line, plus 1 */
    struct frame_list frames;
};

static void add_branch(struct folder *folder, const struct branch *branch)
{
    string_id name = branch->name ? plain_name(&folder->plain, branch->name) : 0;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        const struct thread *thread = branch->sides[side];
        for (size_t i = 0; i < thread->run_count; i++) {
            stack_id stack = plain_stack(&folder->plain, thread->runs[i].activity.stack);
            uint64_t *place = int_map_slot(&folder->places, (uint64_t)name << 32 | stack);
            if (!*place) {
                ARRAY_PUSH(folder->lines, folder->count, folder->capacity,
                           (struct line){.thread = name, .stack = stack});
                *place = folder->count;
            }
            folder->lines[*place - 1].weights[side] += thread->runs[i].weight;
        }
    }
}

/* Never with an exponent, which flamegraph.pl does not read. */
static void put_count(FILE *out, double weight)
{
    if (weight == trunc(weight)) {
        fprintf(out, " %.0f", weight);
        return;
    }
    char text[MAX_DECIMALS + 32];
    int decimals = (int)fmax(1, SIGNIFICANT_DIGITS - 1 - floor(log10(weight)));
    int length = snprintf(text, sizeof text, "%.*f", decimals, weight);
    while (text[length - 1] == '0')
        length--;
    fprintf(out, " %.*s", length - (text[length - 1] == '.'), text);
}

static void put_line(FILE *out, struct folder *folder, const struct line *line,
                     const struct view *view)
{
    const struct profile *profile = folder->plain.copy.to;
    struct frame_list *list = &folder->frames;
    profile_unfold(profile, line->stack, list);
    fputs(profile_text(profile, line->thread), out);
    for (size_t i = 0; i < list->count; i++) {
        frame_id frame = list->frames[view->options.invert ? list->count - 1 - i : i];
        if (i || line->thread)
            fputc(';', out);
        fputs(profile_text(profile, profile->frames[frame].name), out);
    }
    if (view->base)
        put_count(out, line->weights[SIDE_BASE]);
    put_count(out, line->weights[SIDE_NOW]);
    fputc('\n', out);
}

bool folded_write(FILE *out, const struct view *view, const struct report_options *options,
                  struct error *error)
{
    (void)options;
    (void)error;
    struct branches branches;
    struct folder folder = {0};
    branches_open(&branches, view);
    plain_open(&folder.plain, branches.profile, true);
    for (size_t i = 0; i < branches.count; i++)
        add_branch(&folder, &branches.items[i]);
    for (size_t i = 0; i < folder.count; i++)
        put_line(out, &folder, &folder.lines[i], view);

    free(folder.lines);
    free(folder.frames.frames);
    int_map_free(&folder.places);
    plain_close(&folder.plain);
    branches_close(&branches);
    return true;
}
