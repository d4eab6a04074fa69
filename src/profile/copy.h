/* Carries parts of one profile into another, whose ids differ. Naming, merging and the views are
 * all copies that change something on the way. */
#ifndef WALLPROF_PROFILE_COPY_H
#define WALLPROF_PROFILE_COPY_H

#include "profile/profile.h"

struct profile_copy;

/* Pushes onto `parent`, a stack of `copy->to`, whatever stands for a frame of `copy->from`: no
 * frame, one, or several. Returns the resulting stack. It is called once for each stack, and once
 * for each object of a wait, for which `parent` is 0 and it must push one frame. */
typedef stack_id frame_rewriter(struct profile_copy *copy, stack_id parent, frame_id frame);

/* Only what is asked for gets copied. `from` must not change meanwhile. */
struct profile_copy {
    const struct profile *from;
    struct profile *to;
    frame_rewriter *rewrite; /* NULL keeps every frame */
    void *context;           /* for `rewrite` */
    int64_t delay;           /* added to the times of processes and threads; not to those of runs */
    uint32_t first_input;    /* added to the inputs of processes and threads */
    struct int_map known;    /* from old processes that `to` has already, to their indexes there */

    uint32_t *frames, *stacks; /* by old id: the new id plus 1, or 0 if not yet copied */
    struct int_map objects;    /* from the old frame to the new one */
    stack_id *pending;
    size_t pending_capacity;
};

void copy_begin(struct profile_copy *copy, const struct profile *from, struct profile *to);
void copy_end(struct profile_copy *copy);

/* Each takes an id of `from` and returns one of `to`. */
string_id copy_string(struct profile_copy *copy, string_id string);
process_index copy_process(struct profile_copy *copy, process_index process);
module_id copy_module(struct profile_copy *copy, module_id module);
frame_id copy_frame(struct profile_copy *copy, frame_id frame);
stack_id copy_stack(struct profile_copy *copy, stack_id stack);

struct activity copy_activity(struct profile_copy *copy, const struct activity *activity);
struct metadata copy_metadata(struct profile_copy *copy);

/* Copies the unit, metadata, notes, gaps, processes, titles and modules. */
void copy_header(struct profile_copy *copy);
/* Appends the thread without its runs, and returns its index in `to`. */
size_t copy_thread(struct profile_copy *copy, const struct thread *thread);

/* A whole new profile, with its frames passed through `rewrite` unless that is NULL. */
NEVER_NULL struct profile *profile_rewrite(const struct profile *from, frame_rewriter *rewrite,
                                           void *context);

#endif
