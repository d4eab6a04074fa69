#include "profile/view/derive.h"

#include <stdlib.h>
#include <string.h>

#include "base/outfile.h"
#include "profile/copy.h"
#include "profile/view/idle.h"
#include "profile/view/names.h"
#include "profile/view/pools.h"
#include "profile/view/selection.h"
#include "profile/view/summary.h"

struct derivation {
    const struct view_options *options;
    struct derived *out;
    struct profile_copy copy;
    struct function_filter functions;
    struct lifetimes lifetimes;
    const struct int_map *shown_waits;
    struct pools pools;     /* in step with the new profile's threads, if they are grouped */
    struct thread in_range; /* the current thread's runs between `from` and `to` */
    frame_id *renamed;      /* by old frame: the new one, or 0 */
    bool same_ids;          /* the new profile began with the source's tables */
    bool extends_stacks;    /* frames are added to the source's stacks */
    struct buffer name;
    struct frame_list frames;
};

bool derive_drops_samples(const struct view_options *options)
{
    return options->on_cpu || options->off_cpu || options->from > 0 || options->to > 0 ||
           options->focus || options->ignore || options->hide_idle;
}

static bool has_runnable_time(const struct profile *profile)
{
    for (size_t t = 0; t < profile->thread_count; t++)
        for (size_t i = 0; i < profile->threads[t].run_count; i++)
            if (profile->threads[t].runs[i].activity.state == STATE_RUNNABLE)
                return true;
    return false;
}

bool derive_is_needed(const struct profile *source, const struct view_options *options)
{
    if (derive_drops_samples(options) || options->short_names || options->lines ||
        options->kernel || options->wakers || (options->group && source->thread_count > 1) ||
        (options->runnable && has_runnable_time(source)))
        return true;
    for (size_t i = 0; i < source->thread_count; i++)
        if (!thread_filter_accepts(&options->threads,
                                   profile_text(source, source->threads[i].name)))
            return true;
    return false;
}

static string_id new_name(struct derivation *d, struct frame frame)
{
    const struct profile *from = d->copy.from;
    buffer_truncate(&d->name, 0);
    if (d->options->short_names)
        short_name(&d->name, profile_text(from, frame.name));
    else
        buffer_append_text(&d->name, profile_text(from, frame.name));
    if (d->options->lines && frame.line)
        buffer_printf(&d->name, " (%s:%u)", path_leaf(profile_text(from, frame.file)), frame.line);
    return profile_intern(d->copy.to, buffer_text(&d->name));
}

static frame_id rename_frame(struct derivation *d, struct frame frame)
{
    frame.name = new_name(d, frame);
    frame.file = copy_string(&d->copy, frame.file);
    frame.module = copy_module(&d->copy, frame.module);
    frame.process = copy_process(&d->copy, frame.process);
    return profile_frame(d->copy.to, &frame);
}

static stack_id push_renamed(struct profile_copy *copy, stack_id parent, frame_id frame)
{
    struct derivation *d = copy->context;
    if (!d->renamed[frame])
        d->renamed[frame] = rename_frame(d, copy->from->frames[frame]);
    return profile_stack(copy->to, parent, d->renamed[frame]);
}

/* Stacks that differ still do after a plain copy, so they need not be looked up: that is most of
 * a copy's cost. It leaves them out of the index, and so no other stack may be added. */
static stack_id push_distinct(struct profile_copy *copy, stack_id parent, frame_id frame)
{
    struct profile *to = copy->to;
    struct stack stack = {.parent = parent, .frame = copy_frame(copy, frame)};
    ARRAY_PUSH(to->stacks, to->stack_count, to->stack_capacity, stack);
    return (stack_id)to->stack_count - 1;
}

static void *copy_array(void *old, size_t *capacity, const void *items, size_t count, size_t size)
{
    return memcpy(array_reserve(old, capacity, count, size), items, count * size);
}

/* Interning in order gives the same ids. Frames that differ still do once their line is added to
 * the name; with short names they may not. */
static void take_tables(struct derivation *d)
{
    const struct profile *from = d->copy.from;
    struct profile *to = d->copy.to;
    for (string_id id = 1; id < from->strings.count; id++)
        copy_string(&d->copy, id);
    for (frame_id id = 1; id < from->frame_count; id++) {
        struct frame frame = from->frames[id];
        if (d->options->lines)
            frame.name = new_name(d, frame);
        if (profile_frame(to, &frame) != id)
            ARRAY_PUSH(to->frames, to->frame_count, to->frame_capacity, frame);
    }
    to->stack_count = from->stack_count;
    to->stacks = copy_array(to->stacks, &to->stack_capacity, from->stacks, from->stack_count,
                            sizeof *to->stacks);
    const struct id_index *index = &from->stack_index;
    if (index->slots && d->extends_stacks) {
        to->stack_index = *index;
        to->stack_index.slots =
            copy_array(NULL, &(size_t){0}, index->slots, index->mask + 1, sizeof *index->slots);
    }
    d->same_ids = true;
}

/* These two move frames into the stack, so that a saved view cannot get them a second time. */

static void append_kernel(struct derivation *d, struct activity *activity)
{
    struct profile *to = d->copy.to;
    if (activity->syscall) {
        buffer_truncate(&d->name, 0);
        buffer_printf(&d->name, "[syscall %s]", profile_text(to, activity->syscall));
        struct frame frame = {.name = profile_intern(to, d->name.data), .flags = FRAME_KERNEL};
        activity->stack = profile_stack(to, activity->stack, profile_frame(to, &frame));
    }
    profile_unfold(to, activity->kernel, &d->frames);
    for (size_t i = 0; i < d->frames.count; i++)
        activity->stack = profile_stack(to, activity->stack, d->frames.frames[i]);
    activity->kernel = activity->syscall = 0;
}

static void append_waker(struct profile *to, struct activity *activity)
{
    if (activity->waker)
        activity->stack =
            profile_stack(to, activity->stack, profile_named_frame(to, FRAME_NAME_WAKER));
    for (; activity->waker; activity->waker = to->stacks[activity->waker].parent)
        activity->stack = profile_stack(to, activity->stack, to->stacks[activity->waker].frame);
}

static void reach(struct derivation *d, enum view_stage stage)
{
    if (d->out->reached < stage)
        d->out->reached = stage;
}

static void add_run(struct derivation *d, size_t thread, struct run run)
{
    if (!select_state(d->options, run_state(d->copy.from, &run)))
        return;
    reach(d, STAGE_IN_STATE);
    if (!select_functions(&d->functions, &run.activity))
        return;
    reach(d, STAGE_SHOWN);
    if (!d->same_ids)
        run.activity = copy_activity(&d->copy, &run.activity);
    if (d->options->kernel)
        append_kernel(d, &run.activity);
    if (d->options->runnable && run.activity.state == STATE_RUNNABLE)
        run.activity.stack = profile_stack(d->copy.to, run.activity.stack,
                                           profile_named_frame(d->copy.to, FRAME_NAME_RUNNABLE));
    if (d->options->wakers)
        append_waker(d->copy.to, &run.activity);
    struct thread *to = &d->copy.to->threads[thread];
    if (d->same_ids && !(d->copy.to->traits & HAS_TIMES))
        ARRAY_PUSH(to->runs, to->run_count, to->run_capacity, run);
    else
        profile_add_run(d->copy.to, thread, &run);
}

/* The new thread that gets this one's runs. */
static size_t place_thread(struct derivation *d, const struct thread *thread)
{
    if (!d->options->group)
        return copy_thread(&d->copy, thread);
    size_t index = pools_place(&d->pools, profile_text(d->copy.from, thread->name));
    if (index == d->copy.to->thread_count)
        return copy_thread(&d->copy, thread);
    struct thread *pool = &d->copy.to->threads[index];
    pool->members += thread->members;
    pool->tid = 0;
    if (pool->process != copy_process(&d->copy, thread->process))
        pool->process = 0;
    return index;
}

static void add_thread(struct derivation *d, const struct thread *thread)
{
    const struct profile *from = d->copy.from;
    if (!thread_filter_accepts(&d->options->threads, profile_text(from, thread->name)))
        return;
    reach(d, thread->run_count ? STAGE_SAMPLED : STAGE_NAMED);

    struct thread *in_range = &d->in_range;
    select_runs(d->options, from->unit, thread, in_range);
    if (in_range->run_count)
        reach(d, STAGE_IN_RANGE);
    if (d->options->hide_idle && idle_hides(&d->lifetimes, thread, in_range, d->shown_waits)) {
        d->out->idle_threads += thread->members;
        return;
    }
    if (in_range->run_count)
        reach(d, STAGE_AWAKE);
    size_t index = place_thread(d, thread);
    for (size_t i = 0; i < in_range->run_count; i++)
        add_run(d, index, in_range->runs[i]);
}

/* This moves threads, so no run may be added afterwards. */
static void drop_empty_threads(struct profile *profile)
{
    size_t kept = 0;
    for (size_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].run_count)
            profile->threads[kept++] = profile->threads[i];
    profile->thread_count = kept;
}

bool derive_profile(struct derived *out, const struct profile *source,
                    const struct view_options *options, const struct int_map *shown_waits,
                    struct error *error)
{
    struct derivation d = {.options = options, .out = out, .shown_waits = shown_waits};
    if (!function_filter_open(&d.functions, options, source, error))
        return false;
    *out = (struct derived){.profile = profile_new(source->traits)};
    d.extends_stacks =
        options->kernel || options->wakers || (options->runnable && has_runnable_time(source));
    pools_init(&d.pools);
    if (options->hide_idle)
        lifetimes_open(&d.lifetimes, source);
    copy_begin(&d.copy, source, out->profile);
    if (options->whole_tables && !options->short_names) {
        take_tables(&d);
    } else if (options->short_names || options->lines) {
        d.renamed = must_calloc(source->frame_count, sizeof *d.renamed);
        d.copy.rewrite = push_renamed;
        d.copy.context = &d;
    } else if (!d.extends_stacks) {
        d.copy.rewrite = push_distinct;
    }

    copy_header(&d.copy);
    for (size_t i = 0; i < source->thread_count; i++)
        add_thread(&d, &source->threads[i]);
    for (size_t i = 0; i < d.pools.count; i++)
        out->profile->threads[i].name = pool_intern_name(&d.pools.items[i], out->profile);
    if (derive_drops_samples(options))
        drop_empty_threads(out->profile);

    copy_end(&d.copy);
    pools_free(&d.pools);
    lifetimes_close(&d.lifetimes);
    function_filter_close(&d.functions);
    buffer_free(&d.name);
    free(d.in_range.runs);
    free(d.renamed);
    free(d.frames.frames);
    return true;
}
