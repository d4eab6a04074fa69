/* A thread's registers, and all else that unwinding must know of the processor. One file for each
 * architecture implements this. */
#ifndef WALLPROF_SYMBOLS_UNWIND_REGISTERS_H
#define WALLPROF_SYMBOLS_UNWIND_REGISTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

#include "target/thread.h"

enum {
    REGISTER_LIMIT = 32
};

/* By DWARF's numbers. Starts as {0}, with nothing known. */
struct registers {
    uint64_t pc;
    uint32_t known; /* a bit for each of `values` */
    uint64_t values[REGISTER_LIMIT];
};

static inline bool registers_have(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_LIMIT && (registers->known >> number & 1);
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT32_C(1) << number;
}

struct architecture {
    unsigned machine; /* as in an ELF header */
    unsigned register_count;
    unsigned sp, fp, return_address;
    uint32_t preserved; /* the registers that a call leaves as they were */
    uint64_t code_mask; /* the bits of a return address that are address */
    size_t red_zone;    /* bytes below the stack pointer that may be in use */

    /* The code to which a signal handler returns, and the length of its first instruction. */
    const char *sigreturn;
    size_t sigreturn_length, sigreturn_step;
    /* Offsets: of the ucontext from that code's stack pointer, and of registers within it. */
    size_t context, context_pc;
    size_t (*context_register)(unsigned number);
};

extern const struct architecture architecture;

void registers_from_ptrace(struct registers *registers, const struct user_regs_struct *raw);
/* The few that /proc tells of a thread that is off the CPU. */
void registers_from_syscall(struct registers *registers, const struct thread_syscall *call);

/* What became of the system call, if any, in which a thread was stopped. */
enum call_outcome {
    CALL_NONE,
    CALL_RETURNED,
    CALL_RESTARTS, /* it was waiting, and the kernel will take it up again */
    CALL_BROKEN,   /* it was waiting, and is about to fail with EINTR */
};

enum call_outcome registers_read_call(const struct user_regs_struct *raw,
                                      struct thread_syscall *call);

/* Has a CALL_BROKEN start again, unless a signal handler is to run. False if that cannot be. */
bool registers_restart_call(struct user_regs_struct *raw);

#endif
