/* The kernel's part of a sleeping thread's stack. */
#ifndef WALLPROF_COLLECT_KERNEL_STACK_H
#define WALLPROF_COLLECT_KERNEL_STACK_H

#include "collect/stacks.h"

/* Interns the text of a thread's `stack` or `wchan` file; 0 if it names no function. `known`
 * remembers the texts that this collector has seen. */
stack_id kernel_stack_intern(struct collector *collector, struct int_map *known, const char *text);

#endif
