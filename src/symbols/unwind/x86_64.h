/* x86-64's register numbers, and what its instructions do to the stack and the flow of control. */
#ifndef WALLPROF_SYMBOLS_UNWIND_X86_64_H
#define WALLPROF_SYMBOLS_UNWIND_X86_64_H

#include <stddef.h>
#include <stdint.h>

/* As DWARF counts. */
enum {
    X86_RAX,
    X86_RDX,
    X86_RCX,
    X86_RBX,
    X86_RSI,
    X86_RDI,
    X86_RBP,
    X86_RSP,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_RIP
};

enum x86_effect {
    X86_OTHER,
    X86_ADD_TO_SP,  /* `amount`; a push too */
    X86_POP,        /* into register `amount` */
    X86_SP_FROM_FP, /* plus `amount` */
    X86_FP_FROM_SP,
    X86_LEAVE,
    X86_LOSE_SP, /* to a value that only running the code would tell */
    X86_CALL,
    X86_JUMP,   /* by `amount`, from the next instruction */
    X86_BRANCH, /* likewise, or not at all */
    X86_COMPUTED_JUMP,
    X86_RETURN, /* also a jump through the GOT */
    X86_HALT,   /* also anything that cannot be decoded */
};

struct x86_instruction {
    size_t length;
    enum x86_effect effect;
    int64_t amount;
};

struct x86_instruction x86_decode(const uint8_t *bytes, size_t available);

#endif
