/* The ids of stacks and names, for samples. They hold until a compaction replaces them. */
#ifndef WALLPROF_COLLECT_STACKS_H
#define WALLPROF_COLLECT_STACKS_H

#include "collect/collector.h"

/* `addresses` are the target's, innermost first, with 1 already taken from each return address;
 * its address space must be true for them. A stack that is not `whole`, or is deeper than
 * `max_depth`, is marked as cut. */
stack_id collector_stack(struct collector *collector, const struct target *target,
                         const uint64_t *addresses, size_t count, bool whole);
/* The same by stack_intern_foreign(), for frames that gdb found and that are not yet checked. */
stack_id collector_foreign_stack(struct collector *collector, const struct target *target,
                                 uint64_t *addresses, size_t count);

/* A frame of which only the name is known. */
frame_id collector_named_frame(struct collector *collector, const char *name, uint32_t flags);
/* A stack of one frame that stands for no code, such as FRAME_NAME_NO_USER_STACK. */
stack_id collector_named_stack(struct collector *collector, const char *name);

/* The name of a system call; 0 for SYSCALL_NONE. */
string_id collector_syscall(struct collector *collector, long number);

/* The stack in which `parent` calls `frame`. */
stack_id collector_push(struct collector *collector, stack_id parent, frame_id frame);
/* The stack in which `parent` calls all frames of `stack`. */
stack_id collector_push_all(struct collector *collector, stack_id parent, stack_id stack);

/* Whether the outer end of a stack from collector_stack() is missing. */
bool collector_is_cut(const struct collector *collector, stack_id stack);

#endif
