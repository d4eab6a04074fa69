/* Turns a process's addresses into the stacks of a profile. Addresses come innermost first, with 1
 * already taken from each return address. */
#ifndef WALLPROF_SYMBOLS_STACK_H
#define WALLPROF_SYMBOLS_STACK_H

#include "profile/profile.h"
#include "symbols/space/address_space.h"

/* One serves all processes of a profile. Starts as {profile, max_depth}. */
struct stack_interner {
    struct profile *profile;
    size_t max_depth;
    struct int_map modules; /* from an image to its module id */
};

/* Leaves it usable, also for another `profile`. */
void stack_interner_free(struct stack_interner *interner);

/* `space` must be true for the addresses, or NULL. A frame outside all
 * images is marked as that of `process`. A stack that is not `whole`, or is deeper than
 * `max_depth`, gets FRAME_NAME_CUT as its root. */
stack_id stack_intern(struct stack_interner *interner, const struct address_space *space,
                      process_index process, const uint64_t *addresses, size_t count, bool whole);

/* A FRAME_DATA frame: in the module of a global variable, or else in the process. It searches all
 * images of the space, so keep the result. */
frame_id stack_intern_data(struct stack_interner *interner, const struct address_space *space,
                           process_index process, uint64_t address);

struct stack_verdict {
    size_t count; /* the frames to keep */
    bool whole;   /* they end where a thread or a fiber begins */
    bool certain; /* each was found by an unwind table, and the unwinder did not give up early */
};

/* Judges a stack that gdb or libdw has unwound, to `max_depth` + 1 frames at most. Those guess
 * where they have no table, and know no fiber's start. */
struct stack_verdict stack_judge(const struct address_space *space, const uint64_t *addresses,
                                 size_t count, size_t max_depth);

/* For the frames that stack_judge() has kept, just before stack_intern(). No call precedes a
 * fiber's first return address, so this gives back the 1 that was taken from it. */
void stack_restore_fiber_start(const struct address_space *space, uint64_t *addresses,
                               size_t count);

/* stack_judge(), stack_restore_fiber_start() and stack_intern() in one. */
stack_id stack_intern_foreign(struct stack_interner *interner, const struct address_space *space,
                              process_index process, uint64_t *addresses, size_t count);

#endif
