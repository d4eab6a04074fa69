#include "symbols/unwind/x86_64.h"

#include <elf.h>
#include <errno.h>
#include <ucontext.h>

#include "symbols/unwind/registers.h"

/* The kernel's own error numbers, which a tracer sees and a program never does. */
enum {
    RESTART_FIRST = 512,
    RESTART_UNLESS_HANDLED = 514,
    RESTART_LAST = 516
};

static size_t context_register(unsigned number)
{
    static const uint8_t slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                    REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
}

const struct architecture architecture = {
    .machine = EM_X86_64,
    .register_count = X86_RIP + 1,
    .sp = X86_RSP,
    .fp = X86_RBP,
    .return_address = X86_RIP,
    .preserved =
        1 << X86_RBX | 1 << X86_RBP | 1 << X86_R12 | 1 << X86_R13 | 1 << X86_R14 | 1 << X86_R15,
    .code_mask = UINT64_MAX,
    .red_zone = 128,
    .sigreturn = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", /* mov $15, %rax; syscall */
    .sigreturn_length = 9,
    .sigreturn_step = 7,
    .context = 0,
    .context_pc = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
    .context_register = context_register,
};

void registers_from_ptrace(struct registers *registers, const struct user_regs_struct *raw)
{
    *registers = (struct registers){
        .pc = raw->rip,
        .known = (1 << (X86_RIP + 1)) - 1,
        .values = {raw->rax, raw->rdx, raw->rcx, raw->rbx, raw->rsi, raw->rdi, raw->rbp, raw->rsp,
                   raw->r8, raw->r9, raw->r10, raw->r11, raw->r12, raw->r13, raw->r14, raw->r15,
                   raw->rip},
    };
}

void registers_from_syscall(struct registers *registers, const struct thread_syscall *call)
{
    static const uint8_t argument_registers[] = {X86_RDI, X86_RSI, X86_RDX,
                                                 X86_R10, X86_R8,  X86_R9};
    *registers = (struct registers){.pc = call->pc};
    registers_set(registers, X86_RSP, call->sp);
    registers_set(registers, X86_RIP, call->pc);
    /* vfork keeps its return address in one of these. */
    for (size_t i = 0; call->number != SYSCALL_NONE && i < SYSCALL_ARGUMENTS; i++)
        registers_set(registers, argument_registers[i], call->arguments[i]);
}

enum call_outcome registers_read_call(const struct user_regs_struct *raw,
                                      struct thread_syscall *call)
{
    *call = (struct thread_syscall){
        .number = (long)raw->orig_rax < 0 ? SYSCALL_NONE : (long)raw->orig_rax,
        .arguments = {raw->rdi, raw->rsi, raw->rdx, raw->r10, raw->r8, raw->r9},
        .sp = raw->rsp,
        .pc = raw->rip,
    };
    uint64_t failure = -raw->rax;
    if (call->number == SYSCALL_NONE)
        return CALL_NONE;
    if (failure == EINTR)
        return CALL_BROKEN;
    return failure >= RESTART_FIRST && failure <= RESTART_LAST ? CALL_RESTARTS : CALL_RETURNED;
}

bool registers_restart_call(struct user_regs_struct *raw)
{
    raw->rax = -(uint64_t)RESTART_UNLESS_HANDLED;
    return true;
}
