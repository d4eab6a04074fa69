/* The kernel's frames of a sample, named from /proc/kallsyms. */
#ifndef WALLPROF_ENGINE_TRACE_KALLSYMS_H
#define WALLPROF_ENGINE_TRACE_KALLSYMS_H

#include "base/buffer.h"
#include "collect/stacks.h"

struct kernel_symbol {
    uint64_t address;
    const char *name;
};

struct kallsyms {
    struct buffer text;
    struct kernel_symbol *symbols; /* none if the kernel hides its addresses */
    size_t count, capacity;
    struct int_map frames; /* by address */
};

void kallsyms_load(struct kallsyms *names);
void kallsyms_free(struct kallsyms *names);

/* Interns one of perf's call chains; 0 if it has no frame that can be named. */
stack_id kallsyms_stack(struct kallsyms *names, struct collector *collector, const uint64_t *chain,
                        size_t count);

#endif
