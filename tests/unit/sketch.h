/* Small profiles written as text, for the tests of the model, the views and the reports. */
#ifndef WALLPROF_TESTS_SKETCH_H
#define WALLPROF_TESTS_SKETCH_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "profile/view/view.h"

#define RECORDED (HAS_THREADS | HAS_TIMES | HAS_STATES)

#define assert_near(value, expected) assert_float_equal((float)(value), (float)(expected), 1e-4f)

/* "main;work", outermost first. */
static inline stack_id sketch_stack(struct profile *profile, const char *path)
{
    stack_id stack = 0;
    while (*path) {
        size_t length = strcspn(path, ";");
        struct frame frame = {.name = strings_intern(&profile->strings, path, length)};
        stack = profile_stack(profile, stack, profile_frame(profile, &frame));
        path += length + (path[length] == ';');
    }
    return stack;
}

static inline void sketch_thread(struct profile *profile, const char *name)
{
    profile_add_thread(profile, name, 100, 100 + (int32_t)profile->thread_count);
}

/* Adds to the last thread, after its last run. Each sample lasts a second. */
static inline void sketch_activity(struct profile *profile, struct activity activity, double weight)
{
    const struct thread *thread = &profile->threads[profile->thread_count - 1];
    struct run run = {.activity = activity, .weight = weight, .duration = (int64_t)(weight * 1e6)};
    if (thread->run_count)
        run.start = thread->runs[thread->run_count - 1].start +
                    thread->runs[thread->run_count - 1].duration;
    profile_add_run(profile, profile->thread_count - 1, &run);
}

static inline void sketch_run(struct profile *profile, const char *path, enum thread_state state,
                              double weight)
{
    sketch_activity(
        profile, (struct activity){.stack = sketch_stack(profile, path), .state = state}, weight);
}

static inline void sketch_samples(struct profile *profile, const char *path, double weight)
{
    sketch_run(profile, path, STATE_UNKNOWN, weight);
}

/* Compares with the likes of "one: main;a 2, main;b 1 | two: idle 3". */
static inline void assert_sketch(const struct profile *profile, const char *expected)
{
    struct buffer text = {0};
    struct frame_list list = {0};
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        buffer_printf(&text, "%s%s:", t ? " | " : "", profile_text(profile, thread->name));
        for (size_t r = 0; r < thread->run_count; r++) {
            buffer_append_text(&text, r ? ", " : " ");
            profile_unfold(profile, thread->runs[r].activity.stack, &list);
            for (size_t i = 0; i < list.count; i++)
                buffer_printf(&text, "%s%s", i ? ";" : "",
                              profile_text(profile, profile->frames[list.frames[i]].name));
            buffer_printf(&text, " %g", thread->runs[r].weight);
        }
    }
    assert_string_equal(buffer_text(&text), expected);
    buffer_free(&text);
    free(list.frames);
}

/* The caller closes it. */
static inline struct view sketch_view(const struct profile *profile, const struct profile *base,
                                      struct view_options options)
{
    struct view view;
    struct error error;
    if (!view_open(&view, profile, base, &options, &error))
        fail_msg("%s", error.cause);
    return view;
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("expected '%s' in:\n%.4000s", part, text);
}

#endif
