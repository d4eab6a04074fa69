/* What AArch64's instructions tell. */
#include <string.h>

#include "symbols/unwind/code_analysis.h"

enum {
    INSTRUCTION_SIZE = 4,
    PAGE = 4096,
    /* How many instructions a compiler is taken to put between an adrp and its add. */
    LONGEST_ADDRESS_PAIR = 64
};

/* 0, which is no instruction, outside the code. */
static uint32_t instruction_at(const struct code *code, uint64_t address)
{
    uint32_t word = 0;
    if (address >= code->start && address < code->end && code->end - address >= sizeof word)
        memcpy(&word, code->bytes + (address - code->start), sizeof word);
    return word;
}

static uint64_t signed_field(uint32_t word, unsigned shift, unsigned width)
{
    uint64_t sign = UINT64_C(1) << (width - 1);
    return ((word >> shift & (2 * sign - 1)) ^ sign) - sign;
}

struct branch code_branch_at(const struct code *code, uint64_t address)
{
    uint32_t word = instruction_at(code, address);
    struct branch branch = {.kind = BRANCH_JUMP, .next = address + INSTRUCTION_SIZE};
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        branch.kind = word >> 31 ? BRANCH_CALL : BRANCH_JUMP;
        branch.target = address + signed_field(word, 0, 26) * INSTRUCTION_SIZE;
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) {
        branch.target = address + signed_field(word, 5, 19) * INSTRUCTION_SIZE; /* b.cond, cbz */
    } else if ((word & 0x7e000000) == 0x36000000) {
        branch.target = address + signed_field(word, 5, 14) * INSTRUCTION_SIZE; /* tbz */
    } else if ((word & 0xfedff000) == 0xd61f0000) { /* br, blr, with or without authentication */
        branch.kind = word >> 21 & 1 ? BRANCH_INDIRECT_CALL : BRANCH_INDIRECT_JUMP;
    } else {
        branch.kind = BRANCH_NONE;
    }
    return branch;
}

bool code_follows_call(const struct code *code, uint64_t address)
{
    enum branch_kind kind = code_branch_at(code, address - INSTRUCTION_SIZE).kind;
    return address % INSTRUCTION_SIZE == 0 && (kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL);
}

uint64_t code_call_target(const struct code *code, uint64_t address)
{
    struct branch before = code_branch_at(code, address - INSTRUCTION_SIZE);
    return before.kind == BRANCH_CALL ? before.target : 0;
}

/* Whether the instruction is an adr of the target, or an adrp that an add completes to it. */
static bool computes_address(const struct code *code, uint64_t address, uint64_t target)
{
    uint32_t word = instruction_at(code, address);
    if ((word & 0x1f000000) != 0x10000000)
        return false;
    uint64_t distance = signed_field(word, 5, 19) << 2 | (word >> 29 & 3);
    if (!(word >> 31))
        return address + distance == target;
    if ((address / PAGE + distance) * PAGE != target / PAGE * PAGE)
        return false;
    uint32_t add = 0x91000000 | (uint32_t)(target % PAGE) << 10 | (word & 31) << 5;
    for (uint64_t i = 1; i <= LONGEST_ADDRESS_PAIR; i++)
        if ((instruction_at(code, address + i * INSTRUCTION_SIZE) & ~UINT32_C(31)) == add)
            return true;
    return false;
}

bool code_refers_to(const struct code *code, uint64_t start, uint64_t end)
{
    for (uint64_t at = code->start; at < code->end; at += INSTRUCTION_SIZE) {
        struct branch branch = code_branch_at(code, at);
        if ((branch.kind == BRANCH_JUMP && branch.target == start && (at < start || at >= end)) ||
            computes_address(code, at, start))
            return true;
    }
    return false;
}

bool code_frame_layout(const struct code *code, uint64_t pc, bool in_call,
                       struct frame_layout *layout)
{
    (void)code, (void)pc, (void)in_call, (void)layout;
    return false;
}

struct stub_layout code_stub_layout(const struct code *code, uint64_t pc)
{
    (void)code, (void)pc;
    return (struct stub_layout){0};
}

bool code_java_prologue(const struct code *code, uint64_t pc, uint32_t *depth)
{
    (void)code, (void)pc, (void)depth;
    return false;
}

bool code_frame_depth(const struct code *code, uint64_t pc, int64_t *depth)
{
    (void)code, (void)pc, (void)depth;
    return false;
}

/* The operand of an add or sub with an immediate. */
static int64_t immediate_of(uint32_t word)
{
    return (int64_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
}

/* mov sp, xN; add or sub sp, xN, #imm; add or sub sp, xN, xM; and sp, xN, #imm */
static bool loses_sp(uint32_t word)
{
    bool from_sp = (word >> 5 & 31) == 31;
    return ((word & 0xbf80001f) == 0x9100001f && !from_sp) || (word & 0xbfe0001f) == 0x8b20001f ||
           (word & 0xff80001f) == 0x9200001f;
}

bool code_function_depth(const struct code *code, uint64_t start, uint64_t end, uint64_t pc,
                         int64_t *depth)
{
    bool set = false, in_prologue = false;
    for (uint64_t at = start; at < end && at < code->end; at += INSTRUCTION_SIZE) {
        uint32_t word = instruction_at(code, at);
        if ((word & 0xff8003ff) == 0x910003fd) { /* add x29, sp, #imm */
            if (set || at >= pc)
                return false;
            set = in_prologue = true;
            *depth = immediate_of(word);
        } else if (set && (word & 0xff8003ff) == 0xd10003ff) { /* sub sp, sp, #imm */
            if (!in_prologue || at >= pc)
                return false;
            *depth += immediate_of(word);
        } else if (loses_sp(word)) {
            return false;
        }
        in_prologue &= code_branch_at(code, at).kind == BRANCH_NONE;
    }
    return set;
}
