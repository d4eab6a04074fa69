/* The registers and the copied stack with which a perf sample ends. */
#ifndef WALLPROF_COLLECT_PERF_USER_STACK_H
#define WALLPROF_COLLECT_PERF_USER_STACK_H

#include "collect/snapshot.h"

/* The general registers and the pc, by perf's numbers. */
#ifdef __x86_64__
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#else
#define SAMPLED_REGISTERS UINT64_C(0x1ffffffff)
#endif

/* Points into the sample. */
struct user_stack {
    const uint64_t *registers; /* NULL unless the thread has those of a 64-bit program */
    const uint8_t *bytes;
    size_t length;
};

/* `words` is where the sample's PERF_SAMPLE_REGS_USER begins, with PERF_SAMPLE_STACK_USER next. */
void user_stack_decode(const uint64_t *words, struct user_stack *stack);
/* The same where the sample's last word, which is `filled`, may be elsewhere. */
void user_stack_decode_filled(const uint64_t *words, uint64_t filled, struct user_stack *stack);

/* The sample must have registers. The snapshot points into it, and needs no freeing. */
void user_stack_unpack(const struct user_stack *sample, struct snapshot *snapshot);

#endif
