/* Where x86-64's calls and jumps lead. */
#include <string.h>

#include "symbols/unwind/code_analysis.h"
#include "symbols/unwind/x86_64.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    BRANCHES = 0x80,
    RIP_RELATIVE = 0x05,
    DISTANCE_SIZE = 4,
    CALL_SIZE = 1 + DISTANCE_SIZE
};

/* The target of the distance that ends at this address. */
static uint64_t relative_target(const struct code *code, uint64_t end)
{
    int32_t distance;
    memcpy(&distance, code->bytes + (end - DISTANCE_SIZE - code->start), sizeof distance);
    return end + (uint64_t)(int64_t)distance;
}

uint64_t code_call_target(const struct code *code, uint64_t address)
{
    if (address < code->start + CALL_SIZE || address > code->end ||
        code->bytes[address - CALL_SIZE - code->start] != CALL)
        return 0;
    uint64_t target = relative_target(code, address);
    return target >= code->start && target < code->end ? target : 0;
}

struct branch code_branch_at(const struct code *code, uint64_t address)
{
    if (address < code->start || address >= code->end)
        return (struct branch){.next = address + 1};
    struct x86_instruction step =
        x86_decode(code->bytes + (address - code->start), code->end - address);
    struct branch branch = {.next = address + step.length};
    if (step.effect == X86_CALL) {
        branch.target = step.length >= CALL_SIZE ? code_call_target(code, branch.next) : 0;
        branch.kind = branch.target ? BRANCH_CALL : BRANCH_INDIRECT_CALL;
    } else if (step.effect == X86_JUMP || step.effect == X86_BRANCH) {
        branch.kind = BRANCH_JUMP;
        branch.target = branch.next + (uint64_t)step.amount;
    } else if (step.effect == X86_COMPUTED_JUMP ||
               (step.effect == X86_RETURN && step.length > DISTANCE_SIZE)) {
        branch.kind = BRANCH_INDIRECT_JUMP;
    }
    return branch;
}

/* Whether the byte can end a jump's opcode, or be the ModRM of a rip-relative operand. */
static bool precedes_distance(uint8_t byte)
{
    return byte == JUMP || (byte & 0xf0) == BRANCHES || (byte & 0xc7) == RIP_RELATIVE;
}

bool code_refers_to(const struct code *code, uint64_t start, uint64_t end)
{
    (void)end;
    /* The padding before a function may end in zeros, which read as a distance to it. */
    for (uint64_t at = code->start + CALL_SIZE; at <= code->end; at++)
        if (relative_target(code, at) == start && at != start &&
            precedes_distance(code->bytes[at - CALL_SIZE - code->start]))
            return true;
    return false;
}
