#include "symbols/unwind/stack_copy.h"

#include <ucontext.h>

#include "symbols/unwind/registers.h"

enum {
    CONTEXT_ALIGNMENT = 16,
    LARGEST_SIGNAL_STACK = 1 << 30
};

static uint64_t word_at(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

/* The kernel's signal frame describes the alternate stack. Look for a frame that lies on the stack
 * that it describes, and came from outside it. */
uint64_t stack_segment_interrupted_sp(const struct stack_segment *segment, uint64_t sp)
{
    size_t sp_offset = architecture.context_register(architecture.sp);
    for (size_t at = -segment->start % CONTEXT_ALIGNMENT;
         at + sp_offset + sizeof(uint64_t) <= segment->length; at += CONTEXT_ALIGNMENT) {
        const uint8_t *context = segment->bytes + at;
        uint64_t base = word_at(context, offsetof(ucontext_t, uc_stack.ss_sp));
        uint64_t size = word_at(context, offsetof(ucontext_t, uc_stack.ss_size));
        if (sp - base >= size || size > LARGEST_SIGNAL_STACK ||
            segment->start + at - base >= size ||
            word_at(context, offsetof(ucontext_t, uc_link)) != 0)
            continue;
        uint64_t interrupted = word_at(context, sp_offset);
        if (interrupted - base >= size)
            return interrupted;
    }
    return 0;
}
