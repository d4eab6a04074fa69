#include "collect/perf/user_stack.h"

#include <linux/perf_event.h>
#include <string.h>

#include "base/alloc.h"

/* Returns how much room the sample has for the stack. */
static uint64_t decode_start(const uint64_t *words, struct user_stack *stack)
{
    stack->registers = NULL;
    stack->length = 0;
    if (*words++ != PERF_SAMPLE_REGS_ABI_64)
        return 0;
    stack->registers = words;
    words += __builtin_popcountll(SAMPLED_REGISTERS);
    stack->bytes = (const uint8_t *)(words + 1);
    return *words;
}

void user_stack_decode(const uint64_t *words, struct user_stack *stack)
{
    uint64_t room = decode_start(words, stack), filled = 0;
    if (room)
        memcpy(&filled, stack->bytes + room, sizeof filled);
    stack->length = filled;
}

void user_stack_decode_filled(const uint64_t *words, uint64_t filled, struct user_stack *stack)
{
    if (decode_start(words, stack))
        stack->length = filled;
}

static void unpack_registers(const uint64_t *in, struct user_regs_struct *out)
{
#ifdef __x86_64__
    unsigned long long *places[] = {&out->rax, &out->rbx, &out->rcx, &out->rdx, &out->rsi,
                                    &out->rdi, &out->rbp, &out->rsp, &out->rip, &out->r8,
                                    &out->r9,  &out->r10, &out->r11, &out->r12, &out->r13,
                                    &out->r14, &out->r15};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        *places[i] = in[i];
#else
    memcpy(out->regs, in, sizeof out->regs);
    out->sp = in[COUNT_OF(out->regs)];
    out->pc = in[COUNT_OF(out->regs) + 1];
#endif
}

void user_stack_unpack(const struct user_stack *sample, struct snapshot *snapshot)
{
    struct user_regs_struct raw = {0};
    unpack_registers(sample->registers, &raw);
    /* With the largest size, a short sample does not make the thread's plan grow. */
    *snapshot = (struct snapshot){.plan.size = LONGEST_STACK_COPY};
    registers_from_ptrace(&snapshot->registers, &raw);
    snapshot->stack.segments[0] =
        (struct stack_segment){.start = snapshot->registers.values[architecture.sp],
                               .bytes = sample->bytes,
                               .length = sample->length};
}
