/* The kernel's part of a sleeping thread's stack. */
#ifndef WALLPROF_COLLECT_KERNEL_STACK_H
#define WALLPROF_COLLECT_KERNEL_STACK_H

#include "profile/profile.h"

/* Interns the text of a thread's `stack` or `wchan` file; 0 if it names no function. `known`
 * remembers the texts that this profile has seen. */
stack_id kernel_stack_intern(struct profile *profile, struct int_map *known, const char *text);

#endif
