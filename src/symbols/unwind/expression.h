/* The DWARF expressions of call frame information. */
#ifndef WALLPROF_SYMBOLS_UNWIND_EXPRESSION_H
#define WALLPROF_SYMBOLS_UNWIND_EXPRESSION_H

#include <elfutils/libdw.h>

#include "symbols/unwind/registers.h"
#include "symbols/unwind/stack_copy.h"

struct expression {
    Dwarf_Op *ops;
    size_t count;
};

/* The registers and memory that an expression may read. */
struct frame_state {
    const struct registers *registers;
    const struct stack_copy *stack;
    uint64_t cfa;
    /* Set when one fails because it lacks a register, or the word at an address. */
    bool lacked_register;
    uint64_t lacked_address;
};

bool frame_state_register(struct frame_state *state, uint64_t number, uint64_t *value);
bool frame_state_load(struct frame_state *state, uint64_t address, uint64_t *value);

/* The number that the expression leaves. */
bool expression_value(const struct expression *expression, struct frame_state *state,
                      uint64_t *value);
/* The contents of the location that it describes. */
bool expression_fetch(const struct expression *expression, struct frame_state *state,
                      uint64_t *value);

#endif
