#include <elf.h>
#include <signal.h>
#include <ucontext.h>

#include "symbols/unwind/registers.h"

enum {
    FIRST_PRESERVED = 19,
    FP = 29,
    LINK = 30,
    SP = 31,
    INSTRUCTION_SIZE = 4
};

static size_t context_register(unsigned number)
{
    /* The stack pointer follows x30. */
    return offsetof(ucontext_t, uc_mcontext.regs) + number * sizeof(uint64_t);
}

const struct architecture architecture = {
    .machine = EM_AARCH64,
    .register_count = SP + 1,
    .sp = SP,
    .fp = FP,
    .return_address = LINK,
    .preserved = (UINT32_C(1) << LINK) - (UINT32_C(1) << FIRST_PRESERVED),
    .code_mask = (UINT64_C(1) << 48) - 1, /* pointer authentication signs the rest */
    .red_zone = 0,
    .sigreturn = "\x68\x11\x80\xd2\x01\x00\x00\xd4", /* mov x8, #139; svc #0 */
    .sigreturn_length = 8,
    .sigreturn_step = INSTRUCTION_SIZE,
    .context = sizeof(siginfo_t),
    .context_pc = offsetof(ucontext_t, uc_mcontext.pc),
    .context_register = context_register,
};

void registers_from_ptrace(struct registers *registers, const struct user_regs_struct *raw)
{
    *registers = (struct registers){.pc = raw->pc};
    for (unsigned i = 0; i < SP; i++)
        registers_set(registers, i, raw->regs[i]);
    registers_set(registers, SP, raw->sp);
}

void registers_from_syscall(struct registers *registers, const struct thread_syscall *call)
{
    *registers = (struct registers){.pc = call->pc};
    registers_set(registers, SP, call->sp);
}

/* Before a tracer sees the thread, this kernel forgets the call and overwrites its first argument
 * with the result. So a call can be neither named nor restarted. */
enum call_outcome registers_read_call(const struct user_regs_struct *raw,
                                      struct thread_syscall *call)
{
    *call = (struct thread_syscall){.number = SYSCALL_NONE, .sp = raw->sp, .pc = raw->pc};
    return CALL_NONE;
}

bool registers_restart_call(struct user_regs_struct *raw)
{
    (void)raw;
    return false;
}
