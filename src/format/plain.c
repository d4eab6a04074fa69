#include "format/plain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "format/io/limits.h"

enum {
    ROUNDS_HARMLESSLY = 1000 /* from here on a count's fraction is under 0.05% of it */
};

const char *plain_text(struct buffer *scratch, const char *text)
{
    buffer_truncate(scratch, 0);
    text_append_printable(scratch, text, strlen(text));
    return buffer_text(scratch);
}

string_id plain_name(struct plain_stacks *plain, const char *name)
{
    plain_text(&plain->scratch, name);
    for (char *at = plain->scratch.data; plain->folded && (at = strchr(at, ';'));)
        *at = ':';
    return profile_intern(plain->copy.to, plain->scratch.data);
}

static stack_id push_plain_frame(struct profile_copy *copy, stack_id parent, frame_id frame)
{
    struct plain_stacks *plain = copy->context;
    if (!plain->frames[frame]) {
        const char *name = profile_text(copy->from, copy->from->frames[frame].name);
        struct frame bare = {.name = plain_name(plain, *name ? name : FRAME_NAME_UNKNOWN)};
        plain->frames[frame] = profile_frame(copy->to, &bare);
    }
    return profile_stack(copy->to, parent, plain->frames[frame]);
}

void plain_open(struct plain_stacks *plain, const struct profile *profile, bool folded)
{
    *plain = (struct plain_stacks){
        .frames = must_calloc(profile->frame_count, sizeof *plain->frames),
        .folded = folded,
    };
    copy_begin(&plain->copy, profile, profile_new(0));
    plain->copy.rewrite = push_plain_frame;
    plain->copy.context = plain;
}

void plain_close(struct plain_stacks *plain)
{
    copy_end(&plain->copy);
    profile_free(plain->copy.to);
    free(plain->frames);
    buffer_free(&plain->scratch);
}

stack_id plain_stack(struct plain_stacks *plain, stack_id stack)
{
    return copy_stack(&plain->copy, stack);
}

char *plain_thread_name(const struct profile *profile, const struct thread *thread)
{
    return thread->name ? must_strdup(profile_text(profile, thread->name))
                        : must_format("thread-%u", thread->number);
}

char *plain_subject(const struct profile *profile)
{
    const struct metadata *meta = &profile->meta;
    struct buffer subject = {0};
    buffer_append_text(&subject, profile_text(profile, meta->process));
    if (meta->pid)
        buffer_printf(&subject, meta->process ? " (pid %d)" : "pid %d", meta->pid);
    if (meta->host)
        buffer_printf(&subject, "%s%s", subject.length ? " on " : "",
                      profile_text(profile, meta->host));
    return buffer_take(&subject);
}

static bool is_countable(double count)
{
    return count >= ROUNDS_HARMLESSLY || fabs(count - round(count)) <= count * 1e-9;
}

double plain_count_scale(const struct profile *profile)
{
    double total = fmax(profile_weight(profile), 1);
    double scale = 1;
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        for (size_t i = 0; i < thread->run_count; i++)
            while (!is_countable(thread->runs[i].weight * scale) &&
                   total * scale * 10 < LIMIT_WEIGHT)
                scale *= 10;
    }
    return scale;
}

int64_t plain_count(double weight)
{
    return weight > 0 ? llround(fmin(fmax(weight, 1), 0x1p62)) : 0;
}

double plain_microseconds_per_weight(const struct profile *profile)
{
    if (profile->unit == UNIT_MICROSECONDS)
        return 1;
    if (profile->unit != UNIT_SAMPLES || profile->traits & ON_CPU_ONLY)
        return 0;
    double duration = 0;
    for (size_t t = 0; t < profile->thread_count; t++)
        for (size_t i = 0; i < profile->threads[t].run_count; i++)
            duration += (double)profile->threads[t].runs[i].duration;
    if (duration > 0)
        return fmax(1, round(duration / fmax(profile_weight(profile), 1)));
    const struct metadata *meta = &profile->meta;
    return meta->rounds ? round((double)meta->duration / (double)meta->rounds) : 0;
}
