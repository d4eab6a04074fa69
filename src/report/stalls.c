#include "report/stalls.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "profile/view/runs.h"
#include "profile/weight.h"
#include "report/doing_text.h"
#include "report/paragraph.h"

static void append_meanwhile(struct buffer *out, const struct profile *profile,
                             const struct doing *doing)
{
    buffer_append_text(out, "\nmeanwhile ");
    append_who(out, profile, doing);
    const char *was = doing->thread_count > 1 ? "were" : "was";
    if (doing->use == USE_STOPPED) {
        buffer_printf(out, " %s stopped", was);
        return;
    }
    buffer_printf(out, " %s in ", doing->use == USE_RUNNING ? "ran" : was);
    append_site(out, profile, doing->site, false);
    if (doing->use != USE_RUNNING)
        append_object(out, profile, doing, ": ");
    if (doing->use == USE_IDLE)
        buffer_append_text(out, ", and woke as it ended");
}

static void append_what(struct buffer *out, const struct profile *profile,
                        const struct stall *stall)
{
    const struct doing *doing = &stall->stalled;
    if (doing->use == USE_STOPPED) {
        buffer_append_text(out, ", stopped by a signal or a debugger");
        return;
    }
    buffer_append_text(out, " in ");
    append_site(out, profile, stall->work ? stall->work : doing->site, !stall->work);
    if (doing->use == USE_QUEUED) {
        buffer_append_text(out, ", mostly queued for a CPU");
    } else if (doing->use == USE_RUNNING) {
        buffer_append_text(out, ", running");
    } else if (!stall->work) {
        append_object(out, profile, doing, ", for ");
    } else if (doing->use == USE_BLOCKED) {
        buffer_append_text(out, ", mostly waiting");
        if (stack_name(profile, stall->work) != stack_name(profile, doing->site)) {
            buffer_append_text(out, " in ");
            append_site(out, profile, doing->site, true);
        }
        append_object(out, profile, doing, " for ");
    }
}

/* All but `meanwhile`. With `lasts`, for a stall that is not over yet. */
static struct buffer describe(const struct profile *profile, const struct stall *stall, bool lasts)
{
    struct buffer out = {0};
    if (stall->from_start && stall->to_end && !lasts)
        buffer_printf(&out, "From %s to %s, ", moment_text(profile, stall->start).text,
                      moment_text(profile, stall->end).text);
    else if (stall->from_start && !lasts)
        buffer_printf(&out, "Until %s, ", moment_text(profile, stall->end).text);
    else
        buffer_printf(&out, "%s %s%s, ", stall->to_end ? "From" : "At",
                      moment_text(profile, stall->start).text, stall->to_end ? " on" : "");
    append_who(&out, profile, &stall->stalled);
    buffer_printf(&out, " %s for %s%s", stall->work ? "stayed" : "stalled",
                  stall->stalled.thread_count > 1 && !stall->from_start && !stall->to_end &&
                          stall->cost < 0.8 * (double)stall->stalled.thread_count *
                                            (double)(stall->end - stall->start)
                      ? "up to "
                      : "",
                  microseconds_text((double)(stall->end - stall->start)).text);
    buffer_append_text(&out, stall->from_start || (stall->to_end && !lasts) ? " or more" : "");
    buffer_append_text(&out, lasts ? " so far" : "");
    append_what(&out, profile, stall);
    if (stall->stalled.use != USE_STOPPED)
        append_callers(&out, profile, &stall->stalled);
    append_causes(&out, profile, &stall->causes);
    return out;
}

char *stall_text(const struct profile *profile, const struct stall *stall)
{
    struct buffer out = describe(profile, stall, false);
    for (size_t i = 0; i < stall->meanwhile_count; i++)
        append_meanwhile(&out, profile, &stall->meanwhile[i]);
    return buffer_take(&out);
}

char *stall_line(const struct profile *profile, const struct stall *stall, bool lasts)
{
    struct stall now = *stall;
    now.to_end = lasts;
    struct buffer text = describe(profile, &now, lasts), out = {0};
    for (const char *at = buffer_text(&text); *at; at++) {
        if (*at == '\n')
            buffer_append_text(&out, "; ");
        else
            buffer_append_char(&out, *at);
    }
    buffer_free(&text);
    return buffer_take(&out);
}

static void print_paragraph(FILE *out, const char *label, char *text,
                            const struct report_options *options)
{
    char *lines = paragraph_text(label, text, options);
    fputs(lines, out);
    free(lines);
    free(text);
}

/* The most microseconds without a stack between two of a thread's sleeps. On a busy machine, such
 * samples alternate with others. */
static int64_t longest_without_stack(const struct profile *profile)
{
    int64_t longest = 0;
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        int64_t length = 0;
        for (size_t i = 0; i < thread->run_count; i++) {
            const struct run *run = &thread->runs[i];
            if (strcmp(stack_name(profile, run->activity.stack), FRAME_NAME_UNSAMPLED) == 0)
                length += run->duration;
            else if (!state_is_ready(run->activity.state))
                length = 0;
            longest = MAX(longest, length);
        }
    }
    return longest;
}

void report_stalls(FILE *out, const struct profile *profile, const struct stall_list *stalls,
                   double shortest, const struct report_options *options)
{
    const struct stall *costliest = NULL;
    for (size_t i = 0; i < stalls->count; i++) {
        char label[32];
        snprintf(label, sizeof label, "%zu. ", i + 1);
        print_paragraph(out, label, stall_text(profile, &stalls->stalls[i]), options);
        if (!costliest || stalls->stalls[i].cost > costliest->cost)
            costliest = &stalls->stalls[i];
    }
    if (stalls->lifelong)
        fprintf(out, "%zu thread%s stayed in one wait throughout: see --why.\n", stalls->lifelong,
                text_plural(stalls->lifelong));
    if (!costliest) {
        fprintf(out, "No %sthread stalled for %s or more.\n", stalls->lifelong ? "other " : "",
                text_duration(shortest).text);
        double unseen = (double)longest_without_stack(profile);
        if (unseen > shortest * 1e6)
            fprintf(out, "But %s in " FRAME_NAME_UNSAMPLED " could hide one.\n",
                    microseconds_text(unseen).text);
        return;
    }
    fprintf(out, "To compare stall %td with the rest: --from %.3f --to %.3f --diff rest\n",
            costliest - stalls->stalls + 1, (double)costliest->start / 1e6,
            (double)costliest->end / 1e6);
}
