#include "profile/view/added_frames.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "profile/wait_text.h"

void frame_adder_free(struct frame_adder *adder)
{
    buffer_free(&adder->name);
    free(adder->frames.frames);
    int_map_free(&adder->objects);
}

static bool has_runnable_time(const struct profile *profile)
{
    for (size_t t = 0; t < profile->thread_count; t++)
        for (size_t i = 0; i < profile->threads[t].run_count; i++)
            if (profile->threads[t].runs[i].activity.state == STATE_RUNNABLE)
                return true;
    return false;
}

bool options_add_frames(const struct view_options *options, const struct profile *profile)
{
    return options->kernel || options->wakers || options->wait_objects ||
           (options->runnable && has_runnable_time(profile));
}

static void append_kernel(struct frame_adder *adder, struct profile *to, struct activity *activity)
{
    /* The trace engine knows the calls of long waits only, which would split each stack in two. */
    if (activity->syscall && strcmp(profile_text(to, to->meta.engine), "trace") != 0) {
        buffer_truncate(&adder->name, 0);
        buffer_printf(&adder->name, "[syscall %s]", profile_text(to, activity->syscall));
        struct frame frame = {.name = profile_intern(to, adder->name.data), .flags = FRAME_KERNEL};
        activity->stack = profile_stack(to, activity->stack, profile_frame(to, &frame));
    }
    profile_unfold(to, activity->kernel, &adder->frames);
    for (size_t i = 0; i < adder->frames.count; i++)
        activity->stack = profile_stack(to, activity->stack, adder->frames.frames[i]);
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

/* An address in memory, an inode, or the port that a client was given. */
static bool has_passing_name(const struct profile *profile, const struct wait *wait)
{
    const struct frame *object = &profile->frames[wait->object];
    const char *name = profile_text(profile, object->name);
    return (wait_is_on_futex(wait->kind) && object->flags & FRAME_UNNAMED) ||
           wait->flags & WAIT_ACCEPTED || text_starts_with(name, "pipe:[") ||
           text_starts_with(name, "socket:[");
}

static frame_id object_frame(struct frame_adder *adder, struct profile *to,
                             const struct activity *activity)
{
    const struct wait *wait = &activity->wait;
    uint64_t key =
        hash_mix(hash_mix(wait->object, activity->syscall),
                 (uint64_t)wait->connections << 32 | (uint32_t)wait->kind << 16 | wait->flags);
    uint64_t *slot = int_map_slot(&adder->objects, key);
    if (!*slot) {
        struct activity named = *activity;
        if (adder->across_recordings && has_passing_name(to, wait))
            named.wait.object = 0;
        char *text = wait_text(to, &named, false);
        buffer_truncate(&adder->name, 0);
        buffer_printf(&adder->name, "[%s]", text);
        free(text);
        *slot = profile_frame(
            to, &(struct frame){.name = profile_intern(to, adder->name.data), .flags = FRAME_DATA});
    }
    return (frame_id)*slot;
}

void add_frames(struct frame_adder *adder, const struct view_options *options,
                struct profile *profile, struct activity *activity)
{
    frame_id object =
        options->wait_objects && activity->wait.kind ? object_frame(adder, profile, activity) : 0;
    if (options->kernel)
        append_kernel(adder, profile, activity);
    if (object)
        activity->stack = profile_stack(profile, activity->stack, object);
    if (options->runnable && activity->state == STATE_RUNNABLE)
        activity->stack = profile_stack(profile, activity->stack,
                                        profile_named_frame(profile, FRAME_NAME_RUNNABLE));
    if (options->wakers)
        append_waker(profile, activity);
}
