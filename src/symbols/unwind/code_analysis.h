/* Static analysis of machine code, for where unwind tables or registers are missing. Each
 * architecture implements this; all may answer that they do not know. */
#ifndef WALLPROF_SYMBOLS_UNWIND_CODE_ANALYSIS_H
#define WALLPROF_SYMBOLS_UNWIND_CODE_ANALYSIS_H

#include "symbols/unwind/cfi.h"
#include "symbols/unwind/registers.h"

/* A frame whose caller's stack pointer, the CFA, is a register plus an offset. */
struct frame_layout {
    unsigned base;
    int64_t offset;
    uint32_t saved;                /* a bit for each of `slots` */
    int64_t slots[REGISTER_LIMIT]; /* where the caller's registers are, from the CFA */
};

/* Whether the instruction that ends at this address can be a call. */
bool code_follows_call(const struct code *code, uint64_t address);

enum branch_kind {
    BRANCH_NONE, /* also a return */
    BRANCH_CALL,
    BRANCH_JUMP, /* conditional or not */
    BRANCH_INDIRECT_CALL,
    BRANCH_INDIRECT_JUMP,
};

struct branch {
    enum branch_kind kind;
    uint64_t target; /* of a direct one */
    uint64_t next;   /* the address of the next instruction */
};

/* What the instruction at this address does to the flow of control. */
struct branch code_branch_at(const struct code *code, uint64_t address);

/* The target of the direct call that ends at this address, or 0. */
uint64_t code_call_target(const struct code *code, uint64_t address);

/* Whether any instruction may jump to the function from outside it, or compute its address. Reads
 * all of the code, but misses a jump whose distance takes one byte. */
bool code_refers_to(const struct code *code, uint64_t start, uint64_t end);

/* Finds the layout at `pc` by following the function from there to its return. `in_call` says that
 * `pc` is a return address. */
bool code_frame_layout(const struct code *code, uint64_t pc, bool in_call,
                       struct frame_layout *layout);

/* Code that seems to have no frame. A function that has one and loops through a switch reads alike,
 * so this is to be checked against the registers and the stack. */
struct stub_layout {
    bool found;
    uint32_t return_offset; /* from the stack pointer */
    uint32_t frame_depth; /* as from code_frame_depth(), should there be a frame after all; or 0 */
};

/* For a `pc` that is no return address, and from which no return can be reached: follows the code
 * to where it jumps away or builds a frame. */
struct stub_layout code_stub_layout(const struct code *code, uint64_t pc);

/* Finds the last prologue before `pc` of a Java method that makes calls, and from it how far above
 * the stack pointer the caller's frame pointer is kept. */
bool code_java_prologue(const struct code *code, uint64_t pc, uint32_t *depth);

/* Finds how far the frame pointer is above the stack pointer at `pc`, by following the function
 * from where it sets the frame pointer. False unless that is the same on every path. */
bool code_frame_depth(const struct code *code, uint64_t pc, int64_t *depth);

/* The same for a function that is known to keep a frame pointer, and to lie between `start` and
 * `end`. False unless its frame has a fixed size. */
bool code_function_depth(const struct code *code, uint64_t start, uint64_t end, uint64_t pc,
                         int64_t *depth);

#endif
