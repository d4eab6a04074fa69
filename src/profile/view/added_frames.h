/* The frames that a view adds to a stack: the kernel's, the object of a wait, and the waker's. */
#ifndef WALLPROF_PROFILE_VIEW_ADDED_FRAMES_H
#define WALLPROF_PROFILE_VIEW_ADDED_FRAMES_H

#include "base/buffer.h"
#include "profile/view/options.h"

/* For one profile. Starts as {0}, but for the first member. */
struct frame_adder {
    bool across_recordings; /* leaves out objects whose names differ from run to run */
    struct buffer name;
    struct frame_list frames;
    struct int_map objects; /* from a hash of a wait to its frame */
};

void frame_adder_free(struct frame_adder *adder);

/* Whether the options may add a frame to any stack of the profile. */
bool options_add_frames(const struct view_options *options, const struct profile *profile);

/* Extends the stack of an activity of `profile`. The kernel's and the waker's frames are moved, so
 * that a saved view cannot get them a second time. */
void add_frames(struct frame_adder *adder, const struct view_options *options,
                struct profile *profile, struct activity *activity);

#endif
