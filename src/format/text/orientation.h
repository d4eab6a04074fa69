/* An inverted report does not say that it is one, so its stacks must tell. A function that begins
 * threads at a leaf is not enough: main has time of its own, and pthread_create calls clone. */
#ifndef WALLPROF_FORMAT_TEXT_ORIENTATION_H
#define WALLPROF_FORMAT_TEXT_ORIENTATION_H

#include "profile/profile.h"

enum orientation {
    ORIENTATION_UPRIGHT,
    ORIENTATION_DOUBTFUL,
    ORIENTATION_INVERTED,
    ORIENTATION_FALSE_ENDS, /* inverted, with the "???" that gdbpmp puts after each whole chain */
};

enum orientation orientation_of(const struct profile *profile);

/* Whether the stack's last frame is one with which threads begin, or the mark of a cut stack. */
bool orientation_ends_in_entry(const struct profile *profile, stack_id stack);
bool orientation_ends_unknown(const struct profile *profile, stack_id stack);

#endif
