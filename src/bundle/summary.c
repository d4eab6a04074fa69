/* summary.txt: a page for whoever reads the ticket. */
#include <stdlib.h>
#include <string.h>

#include "analysis/thread_summary.h"
#include "base/text.h"
#include "bundle/contents.h"
#include "profile/processes.h"
#include "profile/view/runs.h"
#include "profile/view/view.h"
#include "report/locks.h"

enum {
    THREADS_SHOWN = 10,
    FRAMES_SHOWN = 6,
    LINE_LIMIT = 400,
};

static void add_line(struct buffer *out, const char *format, ...) PRINTF_LIKE(2, 3);

static void add_line(struct buffer *out, const char *format, ...)
{
    char *line = FORMAT_ARGUMENTS(format);
    text_append_printable(out, line, strnlen(line, LINE_LIMIT));
    buffer_append_text(out, strlen(line) > LINE_LIMIT ? "...\n" : "\n");
    free(line);
}

static void add_origin(struct buffer *out, const struct profile *profile)
{
    const struct metadata *meta = &profile->meta;
    add_line(out, "Process:  %s, pid %d", profile_text(profile, meta->process), meta->pid);
    if (has_several_processes(profile))
        add_line(out, "          and %zu more, which manifest.json lists",
                 profile->process_count - 2);
    add_line(out, "Command:  %s", profile_text(profile, meta->command));
    add_line(out, "Host:     %s, Linux %s %s", profile_text(profile, meta->host),
             profile_text(profile, meta->kernel), profile_text(profile, meta->machine));
    add_line(out, "Taken:    %s by %s, %s engine", text_date(meta->started).text,
             profile_text(profile, meta->recorder), profile_text(profile, meta->engine));
    for (size_t i = 0; i < profile->note_count; i++)
        add_line(out, "Note:     %s", profile_text(profile, profile->notes[i].text));
}

/* The commonest stack in which a thread was not idle; if it always was, just the commonest. */
static stack_id commonest_busy_stack(const struct profile *profile, const struct thread *thread,
                                     double *weight)
{
    double *weights = must_calloc(profile->stack_count, sizeof *weights);
    stack_id best = 0;
    for (int with_idle = 0; with_idle <= 1 && !best; with_idle++) {
        for (const struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
            stack_id stack = run->activity.stack;
            if (!with_idle && run->activity.state == STATE_SLEEPING && !run_found_a_lock(run) &&
                !stack_waits_for_lock(profile, stack))
                continue;
            weights[stack] += run->weight;
            best = weights[stack] > weights[best] ? stack : best;
        }
    }
    *weight = weights[best];
    free(weights);
    return best;
}

static void add_thread(struct buffer *out, const struct profile *profile,
                       const struct thread *thread)
{
    struct thread_summary sum = thread_summarize(profile, thread);
    struct buffer states = {0};
    for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++)
        if (sum.states[state] > 0)
            buffer_printf(&states, ", %.1f%% %s", 100 * sum.states[state] / sum.weight,
                          thread_state_name(state));
    string_id process = has_several_processes(profile) ? process_name(profile, thread->process) : 0;
    if (process == thread->name)
        process = 0;
    add_line(out, "  %s%s%s (%u thread%s)%s", profile_text(profile, process), process ? " / " : "",
             profile_text(profile, thread->name), thread->members, text_plural(thread->members),
             buffer_text(&states));
    buffer_free(&states);

    double weight = 0;
    stack_id stack = commonest_busy_stack(profile, thread, &weight);
    for (int depth = 0; stack && depth < FRAMES_SHOWN; stack = profile->stacks[stack].parent) {
        const char *name = stack_name(profile, stack);
        if (depth++)
            add_line(out, "             %s", name);
        else
            add_line(out, "    %5.1f%%   %s", 100 * weight / sum.weight, name);
    }
}

static void add_threads(struct buffer *out, const struct profile *profile)
{
    double *activity = must_calloc(profile->thread_count + 1, sizeof *activity);
    size_t left = 0;
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        activity[i] = thread->run_count ? thread_summarize(profile, thread).active : -1;
        left += thread->run_count > 0;
    }
    buffer_append_text(out, "\nThe busiest threads and pools, each with its commonest busy stack, "
                            "innermost first:\n");
    for (size_t shown = 0; left && shown < THREADS_SHOWN; shown++, left--) {
        size_t best = 0;
        for (size_t i = 1; i < profile->thread_count; i++)
            best = activity[i] > activity[best] ? i : best;
        add_thread(out, profile, &profile->threads[best]);
        activity[best] = -1;
    }
    if (left)
        add_line(out, "  and %zu more", left);
    free(activity);
}

static void add_locks(struct buffer *out, const struct profile *profile)
{
    struct lock_table table;
    struct error ignored;
    if (!locks_open(&table, profile, &(struct view_options){0}, &ignored))
        return;
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (stream) {
        report_locks_briefly(stream, &table);
        if (fclose(stream) == 0 && length)
            buffer_printf(out, "\n%s", text);
    }
    free(text);
    locks_close(&table);
}

bool summary_holds_memory(const struct bundle *self)
{
    return self->core || self->has_backtraces || bundle_has_file(self, "perf.data");
}

char *summary_text(const struct bundle *self)
{
    struct buffer out = {0};
    add_origin(&out, self->profile);
    buffer_append_text(&out, "\nSteps:\n");
    for (const struct step *step = self->steps; step < self->steps + self->step_count; step++)
        add_line(&out, "  %-12s %s: %s", step_title(self, step).text, outcome_name(step->outcome),
                 step->detail.cause);

    add_locks(&out, self->profile);

    struct view view;
    struct error ignored;
    struct view_options folded = {.group = true, .short_names = true, .runnable = true};
    if (profile_weight(self->profile) > 0 &&
        view_open(&view, self->profile, NULL, &folded, &ignored)) {
        add_threads(&out, view.profile);
        view_close(&view);
    }
    buffer_append_text(&out, self->options->core_only
                                 ? "\nwallprof -i opens the core, once it is unpacked.\n"
                                 : "\nwallprof -i opens this archive; gdbpmp opens " BUNDLE_PROFILE
                                   ".\n");
    if (summary_holds_memory(self))
        buffer_append_text(&out, "Take care: " SECRETS_WARNING ".\n");
    return buffer_take(&out);
}
