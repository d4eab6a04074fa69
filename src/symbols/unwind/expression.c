#include "symbols/unwind/expression.h"

#include <dwarf.h>

enum {
    MOST_OPERANDS = 16
};

struct operands {
    uint64_t values[MOST_OPERANDS];
    size_t count;
};

bool frame_state_register(struct frame_state *state, uint64_t number, uint64_t *value)
{
    if (!registers_have(state->registers, number)) {
        state->lacked_register = true;
        return false;
    }
    *value = state->registers->values[number];
    return true;
}

bool frame_state_load(struct frame_state *state, uint64_t address, uint64_t *value)
{
    if (stack_copy_word(state->stack, address, value))
        return true;
    state->lacked_address = address;
    return false;
}

static bool push(struct operands *operands, uint64_t value)
{
    if (operands->count == MOST_OPERANDS)
        return false;
    operands->values[operands->count++] = value;
    return true;
}

static bool pop(struct operands *operands, uint64_t *value)
{
    if (operands->count == 0)
        return false;
    *value = operands->values[--operands->count];
    return true;
}

static bool apply_binary(unsigned atom, struct operands *operands)
{
    uint64_t a = 0, b = 0;
    if (!pop(operands, &b) || !pop(operands, &a))
        return false;
    switch (atom) {
    case DW_OP_plus:
        return push(operands, a + b);
    case DW_OP_minus:
        return push(operands, a - b);
    case DW_OP_mul:
        return push(operands, a * b);
    case DW_OP_and:
        return push(operands, a & b);
    case DW_OP_or:
        return push(operands, a | b);
    case DW_OP_xor:
        return push(operands, a ^ b);
    case DW_OP_shl:
        return push(operands, b < 64 ? a << b : 0);
    case DW_OP_shr:
        return push(operands, b < 64 ? a >> b : 0);
    case DW_OP_eq:
        return push(operands, a == b);
    case DW_OP_ne:
        return push(operands, a != b);
    case DW_OP_lt:
        return push(operands, (int64_t)a < (int64_t)b);
    case DW_OP_le:
        return push(operands, (int64_t)a <= (int64_t)b);
    case DW_OP_gt:
        return push(operands, (int64_t)a > (int64_t)b);
    case DW_OP_ge:
        return push(operands, (int64_t)a >= (int64_t)b);
    case DW_OP_swap:
        return push(operands, b) && push(operands, a);
    case DW_OP_over:
        return push(operands, a) && push(operands, b) && push(operands, a);
    default:
        return false;
    }
}

static bool apply(const Dwarf_Op *op, struct frame_state *state, struct operands *operands)
{
    unsigned atom = op->atom;
    uint64_t value = 0;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(operands, atom - DW_OP_lit0);
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(operands, op->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return frame_state_register(state, atom - DW_OP_breg0, &value) &&
               push(operands, value + op->number);
    switch (atom) {
    case DW_OP_bregx:
        return frame_state_register(state, op->number, &value) &&
               push(operands, value + op->number2);
    case DW_OP_regx:
        return frame_state_register(state, op->number, &value) && push(operands, value);
    case DW_OP_call_frame_cfa:
        return push(operands, state->cfa);
    case DW_OP_plus_uconst:
        return pop(operands, &value) && push(operands, value + op->number);
    case DW_OP_deref:
        return pop(operands, &value) && frame_state_load(state, value, &value) &&
               push(operands, value);
    case DW_OP_neg:
        return pop(operands, &value) && push(operands, -value);
    case DW_OP_not:
        return pop(operands, &value) && push(operands, ~value);
    case DW_OP_dup:
        return pop(operands, &value) && push(operands, value) && push(operands, value);
    case DW_OP_drop:
        return pop(operands, &value);
    case DW_OP_nop:
    case DW_OP_stack_value:
        return true;
    default:
        return apply_binary(atom, operands);
    }
}

bool expression_value(const struct expression *expression, struct frame_state *state,
                      uint64_t *value)
{
    struct operands operands;
    operands.count = 0;
    for (size_t i = 0; i < expression->count; i++)
        if (!apply(&expression->ops[i], state, &operands))
            return false;
    return pop(&operands, value);
}

bool expression_fetch(const struct expression *expression, struct frame_state *state,
                      uint64_t *value)
{
    if (!expression_value(expression, state, value))
        return false;
    unsigned last = expression->ops[expression->count - 1].atom;
    return last == DW_OP_stack_value || last == DW_OP_regx ||
           frame_state_load(state, *value, value);
}
