/* The kernel's frames of a sample, named from /proc/kallsyms. */
#ifndef WALLPROF_ENGINE_TRACE_KERNEL_NAMES_H
#define WALLPROF_ENGINE_TRACE_KERNEL_NAMES_H

#include "base/buffer.h"
#include "collect/stacks.h"

struct kernel_symbol {
    uint64_t address;
    const char *name;
};

struct kernel_names {
    struct buffer text;
    struct kernel_symbol *symbols; /* none if the kernel hides its addresses */
    size_t count, capacity;
    struct int_map frames; /* by address */
};

void kernel_names_load(struct kernel_names *names);
void kernel_names_free(struct kernel_names *names);

/* Interns one of perf's call chains; 0 if it has no frame that can be named. */
stack_id kernel_names_stack(struct kernel_names *names, struct collector *collector,
                            const uint64_t *chain, size_t count);

#endif
