/* Finds an instruction's length, and its effect if it is one of the few that matter here. */
#include <stdbool.h>
#include <string.h>

#include "symbols/unwind/x86_64.h"

/* What follows each opcode, sixteen to a row:
 *   .  nothing        b  1 byte       w  2 bytes      z  4 bytes, or 2 after 0x66
 *   m  ModRM          B  m, then b    Z  m, then z    t  m, then for `test` an immediate
 *   o  an address     v  z, or 8 bytes with REX.W     p  it is a prefix      x  not decoded */
// clang-format off
static const char one_byte_forms[] =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp" "................" "xxxmppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "oooo....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZx.xxxbxx" "mmmmxxx.mmmmmmmm" "bbbbbbbbzzxb...." "pxppx.tt......mm";
static const char two_byte_forms[] =
    "mmmmx.....xxxm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmxBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx";
// clang-format on

enum {
    LONGEST = 15,
    REX_B = 1,
    REX_R = 4,
    REX_W = 8,
    /* As instructions count registers. */
    ENCODED_SP = 4,
    ENCODED_FP = 5,
    NO_REGISTER = 16
};

struct fields {
    const uint8_t *next;
    unsigned rex, map, opcode;
    bool short_operands, vector;
    unsigned reg;  /* ModRM's register, or more of the opcode */
    unsigned rm;   /* its other operand, if a register */
    unsigned base; /* the register of an operand that is just base plus displacement */
    bool rip_relative;
    int64_t displacement, immediate;
};

static int64_t take_signed(struct fields *fields, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, fields->next, size);
    fields->next += size;
    uint64_t sign = size ? UINT64_C(1) << (8 * size - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

static void take_prefixes(struct fields *fields)
{
    for (int i = 0; i < LONGEST && one_byte_forms[*fields->next] == 'p'; i++) {
        unsigned byte = *fields->next++;
        fields->rex = (byte & 0xf0) == 0x40 ? byte : 0;
        fields->short_operands |= byte == 0x66;
    }
}

/* Returns the form of what follows. */
static char take_opcode(struct fields *fields)
{
    unsigned first = *fields->next++;
    fields->vector = first == 0xc5 || first == 0xc4 || first == 0x62;
    if (fields->vector) {
        fields->map = first == 0xc5 ? 1 : *fields->next & 7;
        fields->next += first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3;
    } else if (first == 0x0f) {
        fields->map = *fields->next == 0x38 ? 2 : *fields->next == 0x3a ? 3 : 1;
        fields->next += fields->map > 1;
    } else {
        fields->opcode = first;
        return one_byte_forms[first];
    }
    fields->opcode = *fields->next++;
    if (fields->map == 1)
        return two_byte_forms[fields->opcode];
    return fields->map == 3 ? 'B' : 'm';
}

static void take_modrm(struct fields *fields)
{
    unsigned byte = *fields->next++;
    unsigned mode = byte >> 6, low = byte & 7, high = fields->rex & REX_B ? 8 : 0;
    fields->reg = (byte >> 3 & 7) | (fields->rex & REX_R ? 8 : 0);
    if (mode == 3) {
        fields->rm = low | high;
        return;
    }
    bool indexed = false;
    fields->rip_relative = mode == 0 && low == ENCODED_FP;
    if (low == ENCODED_SP) {
        indexed = (*fields->next >> 3 & 7) != ENCODED_SP;
        low = *fields->next++ & 7;
    }
    bool baseless = mode == 0 && low == ENCODED_FP;
    if (!indexed && !baseless)
        fields->base = low | high;
    fields->displacement = take_signed(fields, mode == 1 ? 1 : mode == 2 || baseless ? 4 : 0);
}

static size_t immediate_size(const struct fields *fields, char form)
{
    size_t full = fields->short_operands && !(fields->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'z':
    case 'Z':
        return full;
    case 'v':
        return fields->rex & REX_W ? 8 : full;
    case 'o':
        return 8;
    case 't':
        return (fields->reg & 7) > 1 ? 0 : fields->opcode & 1 ? full : 1;
    default:
        return 0;
    }
}

static struct x86_instruction effect(enum x86_effect kind, int64_t amount)
{
    return (struct x86_instruction){.effect = kind, .amount = amount};
}

static struct x86_instruction classify_move(unsigned to, unsigned from, int64_t plus)
{
    if (to == ENCODED_FP && from == ENCODED_SP && plus == 0)
        return effect(X86_FP_FROM_SP, 0);
    if (to != ENCODED_SP)
        return effect(X86_OTHER, 0);
    if (from == ENCODED_SP)
        return effect(X86_ADD_TO_SP, plus);
    return effect(from == ENCODED_FP ? X86_SP_FROM_FP : X86_LOSE_SP, plus);
}

static struct x86_instruction classify_arithmetic(const struct fields *fields)
{
    enum {
        ADD = 0,
        SUBTRACT = 5,
        COMPARE = 7
    };
    bool constant = fields->opcode >= 0x80;
    unsigned operation = (constant ? fields->reg : fields->opcode >> 3) & 7;
    unsigned to = !constant && (fields->opcode & 2) ? fields->reg : fields->rm;
    if (to != ENCODED_SP || operation == COMPARE)
        return effect(X86_OTHER, 0);
    if (constant && (operation == ADD || operation == SUBTRACT))
        return effect(X86_ADD_TO_SP, operation == ADD ? fields->immediate : -fields->immediate);
    return effect(X86_LOSE_SP, 0);
}

static struct x86_instruction classify_indirect(const struct fields *fields)
{
    switch (fields->reg & 7) {
    case 2:
        return effect(X86_CALL, 0);
    case 4:
        return effect(fields->rip_relative ? X86_RETURN : X86_COMPUTED_JUMP, 0);
    case 6:
        return effect(X86_ADD_TO_SP, -8);
    default:
        return effect(X86_OTHER, 0);
    }
}

static struct x86_instruction classify_one_byte(const struct fields *fields)
{
    static const uint8_t low_registers[] = {X86_RAX, X86_RCX, X86_RDX, X86_RBX,
                                            X86_RSP, X86_RBP, X86_RSI, X86_RDI};
    unsigned opcode = fields->opcode;
    if ((opcode < 0x40 && (opcode & 5) == 1) || opcode == 0x81 || opcode == 0x83)
        return classify_arithmetic(fields);
    if ((opcode & 0xf8) == 0x50 || opcode == 0x68 || opcode == 0x6a || opcode == 0x9c)
        return effect(X86_ADD_TO_SP, -8);
    if ((opcode & 0xf8) == 0x58)
        return effect(X86_POP,
                      fields->rex & REX_B ? X86_R8 + (opcode & 7) : low_registers[opcode & 7]);
    if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0)
        return effect(X86_BRANCH, fields->immediate);
    switch (opcode) {
    case 0x89:
        return classify_move(fields->rm, fields->reg, 0);
    case 0x8b:
        return classify_move(fields->reg, fields->rm, 0);
    case 0x8d:
        return classify_move(fields->reg, fields->base, fields->displacement);
    case 0x8f:
    case 0x9d:
        return effect(X86_ADD_TO_SP, 8);
    case 0xc2:
    case 0xc3:
        return effect(X86_RETURN, 0);
    case 0xc9:
        return effect(X86_LEAVE, 0);
    case 0xe8:
        return effect(X86_CALL, 0);
    case 0xe9:
    case 0xeb:
        return effect(X86_JUMP, fields->immediate);
    case 0xff:
        return classify_indirect(fields);
    default:
        return effect(X86_OTHER, 0);
    }
}

struct x86_instruction x86_decode(const uint8_t *bytes, size_t available)
{
    /* With room to spare, so that no step needs to look for the end. */
    uint8_t padded[3 * LONGEST] = {0};
    size_t usable = available < LONGEST ? available : LONGEST;
    memcpy(padded, bytes, usable);

    struct fields fields = {.next = padded, .rm = NO_REGISTER, .base = NO_REGISTER};
    take_prefixes(&fields);
    char form = take_opcode(&fields);
    if (strchr("mBZt", form))
        take_modrm(&fields);
    fields.immediate = take_signed(&fields, immediate_size(&fields, form));

    size_t length = (size_t)(fields.next - padded);
    struct x86_instruction result = effect(X86_OTHER, 0);
    if (form == 'x' || length > usable)
        result = effect(X86_HALT, 0);
    else if (!fields.vector && fields.map == 0)
        result = classify_one_byte(&fields);
    else if (!fields.vector && fields.map == 1 && form == 'z')
        result = effect(X86_BRANCH, fields.immediate);
    result.length = length;
    return result;
}
