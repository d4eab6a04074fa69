/* Why a view cannot be opened, or why it is empty. */
#include <math.h>

#include "profile/gaps.h"
#include "profile/processes.h"
#include "profile/view/filter.h"
#include "profile/view/view.h"
#include "profile/weight.h"

bool view_check_options(const struct view_options *options, struct error *error)
{
    if (options->on_cpu && options->off_cpu) {
        error_set(error, "--on-cpu and --off-cpu exclude each other");
        return error_cure(error, "leave out both to see all of the time");
    }
    if (!(options->from >= 0 && options->to >= 0))
        return error_set(error, "--from and --to take seconds since the start, from 0 up");
    if (options->to > 0 && options->from >= options->to)
        return error_set(error, "--from %g is not before --to %g", options->from, options->to);
    return (!options->focus || filter_check_pattern(options->focus, "--focus", error)) &&
           (!options->ignore || filter_check_pattern(options->ignore, "--ignore", error));
}

bool profile_has_lines(const struct profile *profile)
{
    for (size_t i = 1; i < profile->frame_count; i++)
        if (profile->frames[i].line)
            return true;
    return false;
}

static bool has_kernel_frames(const struct profile *profile)
{
    /* With waits, the gdb engine records system calls too, but nothing of the kernel. */
    if (profile->traits & (HAS_KERNEL | HAS_WAITS))
        return profile->traits & HAS_KERNEL;
    for (size_t t = 0; t < profile->thread_count; t++)
        for (size_t i = 0; i < profile->threads[t].run_count; i++)
            if (profile->threads[t].runs[i].activity.syscall)
                return true;
    return false;
}

static bool is_given(const char *list)
{
    return list && *list;
}

/* `which` is what the message calls the profile. */
static bool check_needs(const struct profile *profile, const char *which,
                        const struct view_options *options, struct error *error)
{
    static const char record[] = "wallprof's own recordings have them";
    uint32_t traits = profile->traits;
    if (options->off_cpu && traits & ON_CPU_ONLY) {
        error_set(error, "--off-cpu needs the time spent waiting, and %s is of CPU time only",
                  which);
        return error_cure(error, "wallprof's own recordings have both");
    }
    if (options->diff_by == DIFF_BY_TIME && !weight_is_time(profile)) {
        error_set(error, "--diff-by time needs the time that a count stands for, and %s lacks it",
                  which);
        return error_cure(error, "--diff-by share compares any profiles");
    }
    bool no_threads = !(traits & HAS_THREADS), no_times = !(traits & HAS_TIMES);
    bool no_states = !(traits & (HAS_STATES | ON_CPU_ONLY));
    const struct {
        bool unmet;
        const char *option, *need, *cure;
    } needs[] = {
        {is_given(options->threads.match) && no_threads, "-m", "thread names",
         "--focus selects by function"},
        {is_given(options->threads.exclude) && no_threads, "-x", "thread names",
         "--ignore selects by function"},
        {options->on_cpu && no_states, "--on-cpu", "thread states", record},
        {options->off_cpu && no_states, "--off-cpu", "thread states", record},
        {options->hide_idle && no_states, "--hide-idle", "thread states",
         "wallprof's own recordings have them; --group and -x shorten any profile"},
        {options->from > 0 && no_times, "--from", "sample times", record},
        {options->to > 0 && no_times, "--to", "sample times", record},
        {options->lines && !profile_has_lines(profile), "--lines", "source lines",
         "record with wallprof, with the target's debug info installed"},
        {options->kernel && !has_kernel_frames(profile), "--kernel", "kernel frames",
         "record with --engine native"},
        {options->wait_objects && !(traits & (HAS_WAITS | HAS_LOCKS)),
         "--waits with a format or --diff", "the objects of waits",
         "wallprof's own recordings have them; --waits alone groups by call site"},
        {options->wakers && !(traits & HAS_WAKERS), "--wakers", "the stacks of wakers",
         "record with --engine trace --wakers"},
    };
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if (needs[i].unmet) {
            error_set(error, "%s needs %s, and %s has none", needs[i].option, needs[i].need, which);
            return error_cure(error, "%s", needs[i].cure);
        }
    }
    return true;
}

bool view_check_sources(const struct view *view, struct error *error)
{
    const struct profile *base = view->base_source;
    if (!check_needs(view->source, "this profile", &view->options, error) ||
        (base && !check_needs(base, "the base profile", &view->options, error)))
        return false;
    if (base && (view->source->traits ^ base->traits) & ON_CPU_ONLY && !view->options.on_cpu) {
        error_set(error, "cannot compare a profile of CPU time with one of wall time");
        return error_cure(error, "add --on-cpu to compare the CPU time of both");
    }
    if (base && (view->source->traits ^ base->traits) & HAS_WAITS && view->options.wait_objects) {
        error_set(error, "only one of the two profiles says what each wait was on");
        return error_cure(error, "compare them without --waits");
    }
    return true;
}

/* Lists the first names of the threads, or of their processes, once each. */
static void list_names(struct buffer *out, const struct profile *profile, bool of_processes)
{
    struct int_map listed = {0};
    size_t start = out->length, i = 0;
    for (; i < profile->thread_count && out->length - start < (of_processes ? 150 : 300); i++) {
        const struct thread *thread = &profile->threads[i];
        string_id name = of_processes ? process_name(profile, thread->process) : thread->name;
        if ((*int_map_slot(&listed, name))++ == 0)
            buffer_printf(out, "%s%.64s", i ? ", " : "", profile_text(profile, name));
    }
    buffer_append_text(out, i < profile->thread_count ? ", ..." : "");
    int_map_free(&listed);
}

static bool no_thread_matches(const struct view *view, struct error *error)
{
    const struct thread_filter *filter = &view->options.threads;
    if (is_given(filter->match) && is_given(filter->exclude))
        error_set(error, "no thread matches -m '%s' but not -x '%s'", filter->match,
                  filter->exclude);
    else if (is_given(filter->match))
        error_set(error, "no thread matches -m '%s'", filter->match);
    else
        error_set(error, "-x '%s' leaves no thread", filter->exclude);

    struct buffer names = {0};
    if (has_several_processes(view->source)) {
        buffer_append_text(&names, "the processes are named ");
        list_names(&names, view->source, true);
        buffer_append_text(&names, "; ");
    }
    buffer_append_text(&names, "the threads are named ");
    list_names(&names, view->source, false);
    error_cure(error, "%s", buffer_text(&names));
    buffer_free(&names);
    return false;
}

static bool no_function_matches(const struct view_options *options, struct error *error)
{
    if (options->focus && options->ignore)
        return error_set(error, "no stack matches --focus '%s' but not --ignore '%s'",
                         options->focus, options->ignore);
    if (options->focus)
        return error_set(error, "no stack matches --focus '%s'", options->focus);
    return error_set(error, "--ignore '%s' leaves no stack", options->ignore);
}

/* A side with no samples in the range can be compared by time, as 0, but not by share. */
static bool check_both_in_range(const struct view *view, struct error *error)
{
    if (!view->out_of_range || view->options.diff_by == DIFF_BY_TIME)
        return true;
    if (view->options.diff_rest) {
        error_set(error,
                  "--diff rest needs samples both between --from and --to, and outside them");
        return error_cure(error, "the profile is %s long",
                          microseconds_text((double)view->source->meta.duration).text);
    }
    error_set(error, "no sample of %s lies between --from and --to",
              view->out_of_range == view->source ? "this profile" : "the base profile");
    return error_cure(error, "choose a range that both have, or add --diff-by time");
}

static bool nothing_in_range(const struct view *view, struct error *error)
{
    const struct profile *source = view->source;
    double duration = (double)source->meta.duration;
    int64_t from = llround(fmin(view->options.from * 1e6, duration));
    int64_t to = llround(view->options.to > 0 ? fmin(view->options.to * 1e6, duration) : duration);
    error_set(error, "no sample lies between --from and --to");
    if (from < to && !recorded_between(source, from, to))
        error_cure(error, "that is in a gap: no file has the time from %s to %s",
                   moment_text(source, from).text, moment_text(source, to).text);
    else if (source->meta.duration)
        error_cure(error, "the profile is %s long", microseconds_text(duration).text);
    return false;
}

bool view_check_samples(const struct view *view, struct error *error)
{
    const struct profile *source = view->source;
    if (view->reached == STAGE_SHOWN)
        return check_both_in_range(view, error);
    if (source->meta.recording && !source->thread_count && source->process_count == 1)
        return error_set(error, "the profile has no samples: no target was running at the time");
    if (profile_weight(source) == 0)
        return error_set(error, "the profile has no samples");
    switch (view->reached) {
    case STAGE_NONE:
        return no_thread_matches(view, error);
    case STAGE_MATCHED:
        return error_set(error, "the chosen threads have no samples");
    case STAGE_SAMPLED:
        return nothing_in_range(view, error);
    case STAGE_IN_RANGE:
        return error_set(error, "--hide-idle leaves nothing: every thread was idle (%zu in all)",
                         view->idle_threads);
    case STAGE_AWAKE:
        return error_set(error, view->options.on_cpu
                                    ? "--on-cpu leaves nothing: no thread was seen running"
                                    : "--off-cpu leaves nothing: no thread was seen waiting");
    default:
        return no_function_matches(&view->options, error);
    }
}
