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

/* What an expression may look at. */
struct machine {
    const struct registers *registers;
    const struct stack_copy *stack;
    uint64_t cfa;
    /* Set when one fails for want of a register, or of the word at an address. */
    bool lacked_register;
    uint64_t lacked_address;
};

bool machine_register(struct machine *machine, uint64_t number, uint64_t *value);
bool machine_load(struct machine *machine, uint64_t address, uint64_t *value);

/* The number that the expression leaves. */
bool expression_value(const struct expression *expression, struct machine *machine,
                      uint64_t *value);
/* The contents of the location that it describes. */
bool expression_fetch(const struct expression *expression, struct machine *machine,
                      uint64_t *value);

#endif
