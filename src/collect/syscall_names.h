/* The names of this architecture's system calls; made from the kernel's headers by the build. */
#ifndef WALLPROF_COLLECT_SYSCALL_NAMES_H
#define WALLPROF_COLLECT_SYSCALL_NAMES_H

#include "base/alloc.h"

/* By number, with gaps. */
extern const char *const syscall_names[];
extern const size_t syscall_name_count;

#endif
