/* What x86-64's instructions tell: where calls and jumps lead, and the layout of a frame. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "symbols/unwind/code_analysis.h"
#include "symbols/unwind/x86_64.h"

enum {
    MOST_STEPS = 40000,
    LONGEST_FUNCTION = 1 << 17,
    LONGEST_CALL = 7,
    LARGEST_STUB_FRAME = 4096,
    CALL_ALIGNMENT = 16,
    WORD = 8,
    /* Encodings. */
    CALL = 0xe8,
    JUMP = 0xe9,
    BRANCHES = 0x80,
    RIP_RELATIVE = 0x05,
    DISTANCE_SIZE = 4,
    CALL_SIZE = 1 + DISTANCE_SIZE
};

static struct x86_instruction decode_at(const struct code *code, uint64_t address)
{
    if (address < code->start || address >= code->end)
        return (struct x86_instruction){.length = 1, .effect = X86_HALT};
    return x86_decode(code->bytes + (address - code->start), code->end - address);
}

bool code_follows_call(const struct code *code, uint64_t address)
{
    for (size_t length = 2; length <= LONGEST_CALL; length++) {
        struct x86_instruction before = decode_at(code, address - length);
        if (before.effect == X86_CALL && before.length == length)
            return true;
    }
    return false;
}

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
    struct x86_instruction step = decode_at(code, address);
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

/* One path of control from the starting instruction. The stack pointer is by now `offset` from the
 * value that register `base` had there. */
struct path {
    uint64_t address;
    unsigned base;
    int64_t offset;
    bool lost;   /* the stack pointer has a value that only running the code would tell */
    bool set_fp; /* on the way, to `fp_offset` from the first stack pointer */
    int64_t fp_offset;
    bool called; /* on the way, with the stack pointer at `call_offset` */
    int64_t call_offset;
    uint32_t popped;
    int64_t slots[X86_RIP];
};

struct search {
    struct path *paths;
    size_t count, capacity;
    struct int_map seen;
};

static void free_search(struct search *search)
{
    free(search->paths);
    int_map_free(&search->seen);
}

/* Moves the path past one instruction, and returns that. It applies what all searches treat alike:
 * a constant change of the stack pointer, a jump, and a branch, whose other side it queues. */
static struct x86_instruction advance(const struct code *code, struct search *search,
                                      struct path *path)
{
    struct x86_instruction step = decode_at(code, path->address);
    path->address += step.length;
    if (step.effect == X86_ADD_TO_SP) {
        path->offset += step.amount;
    } else if (step.effect == X86_JUMP) {
        path->address += (uint64_t)step.amount;
    } else if (step.effect == X86_BRANCH) {
        ARRAY_PUSH(search->paths, search->count, search->capacity, *path);
        search->paths[search->count - 1].address += (uint64_t)step.amount;
    }
    return step;
}

static void pop_into(struct path *path, int64_t number)
{
    /* Below the first stack pointer lies only what the path itself has pushed. */
    if ((architecture.preserved >> number & 1) && (path->base == X86_RBP || path->offset >= 0)) {
        path->popped |= UINT32_C(1) << number;
        path->slots[number] = path->offset;
    }
    path->offset += WORD;
}

static void take_sp_from_fp(struct path *path, int64_t plus)
{
    if (!path->set_fp) {
        path->base = X86_RBP;
        path->called = false;
    }
    path->offset = path->fp_offset + plus;
    path->lost = false;
}

/* After a call that never returns comes the next function, and its return is not ours. The stack's
 * alignment shows that: it is the same at each of a function's calls as at the call to it. */
static bool keeps_alignment(struct path *path, int64_t offset)
{
    if (path->lost)
        return true;
    bool kept = !path->called || (offset - path->call_offset) % CALL_ALIGNMENT == 0;
    path->called = true;
    path->call_offset = offset;
    return kept;
}

/* Returns true if the path comes to the function's return. */
static bool follow_to_return(const struct code *code, struct search *search, struct path *path)
{
    while (search->seen.count < MOST_STEPS && !(*int_map_slot(&search->seen, path->address))++) {
        struct x86_instruction step = advance(code, search, path);
        switch (step.effect) {
        case X86_POP:
            pop_into(path, step.amount);
            break;
        case X86_SP_FROM_FP:
            take_sp_from_fp(path, step.amount);
            break;
        case X86_LEAVE:
            take_sp_from_fp(path, 0);
            pop_into(path, X86_RBP);
            break;
        case X86_FP_FROM_SP:
            path->set_fp = true;
            path->fp_offset = path->offset;
            break;
        case X86_LOSE_SP:
            path->lost = true;
            break;
        case X86_CALL:
            if (!keeps_alignment(path, path->offset))
                return false;
            break;
        case X86_RETURN:
            return !path->lost && path->offset >= 0 && keeps_alignment(path, path->offset + WORD);
        case X86_COMPUTED_JUMP:
        case X86_HALT:
            return false;
        default:
            break;
        }
    }
    return false;
}

bool code_frame_layout(const struct code *code, uint64_t pc, bool in_call,
                       struct frame_layout *layout)
{
    struct search search = {0};
    struct path path = {.address = pc, .base = X86_RSP, .called = in_call};
    bool found = follow_to_return(code, &search, &path);
    while (!found && search.count > 0) {
        path = search.paths[--search.count];
        found = follow_to_return(code, &search, &path);
    }
    free_search(&search);

    *layout = (struct frame_layout){
        .base = path.base, .offset = path.offset + WORD, .saved = path.popped | 1 << X86_RIP};
    for (unsigned i = 0; i < X86_RIP; i++)
        layout->slots[i] = path.slots[i] - layout->offset;
    layout->slots[X86_RIP] = -WORD;
    return found;
}

/* A stub that adds arguments moves the return address down from where it now is. */
static void note_exit(struct stub_layout *stub, int64_t offset)
{
    if (!stub->found && offset <= LARGEST_STUB_FRAME)
        *stub =
            (struct stub_layout){.found = true, .return_offset = offset > 0 ? (uint32_t)offset : 0};
}

/* What a path shows of a frame, from the weakest evidence to the strongest. */
enum frame_sign {
    NO_SIGN,
    MAKES_CALL, /* which V8 does without a frame too */
    BUILDS_FRAME,
    LEAVES_FRAME,
};

static enum frame_sign follow_stub(const struct code *code, struct search *search, struct path path,
                                   struct stub_layout *stub)
{
    while (search->seen.count < MOST_STEPS && !(*int_map_slot(&search->seen, path.address))++) {
        struct x86_instruction step = advance(code, search, &path);
        switch (step.effect) {
        case X86_POP:
            if (path.offset >= 0 && step.amount == X86_RBP)
                return LEAVES_FRAME;
            path.offset += WORD;
            break;
        case X86_JUMP:
            if (path.address < code->start || path.address >= code->end)
                note_exit(stub, path.offset);
            break;
        case X86_COMPUTED_JUMP:
            note_exit(stub, path.offset);
            return NO_SIGN;
        case X86_FP_FROM_SP:
            note_exit(stub, path.offset + WORD);
            return BUILDS_FRAME;
        case X86_CALL:
            return path.offset < 0 ? NO_SIGN : MAKES_CALL;
        case X86_SP_FROM_FP:
        case X86_LEAVE:
            return LEAVES_FRAME;
        case X86_LOSE_SP:
        case X86_RETURN:
        case X86_HALT:
            return NO_SIGN;
        default:
            break;
        }
    }
    return NO_SIGN;
}

struct stub_layout code_stub_layout(const struct code *code, uint64_t pc)
{
    struct search search = {0};
    struct stub_layout stub = {0};
    enum frame_sign strongest = follow_stub(code, &search, (struct path){.address = pc}, &stub);
    while (strongest != LEAVES_FRAME && search.count > 0) {
        enum frame_sign sign = follow_stub(code, &search, search.paths[--search.count], &stub);
        strongest = sign > strongest ? sign : strongest;
    }
    free_search(&search);

    int64_t depth = 0;
    stub.found &= strongest == NO_SIGN || strongest == BUILDS_FRAME;
    if (stub.found && strongest == NO_SIGN && code_frame_depth(code, pc, &depth))
        stub.frame_depth = (uint32_t)depth;
    return stub;
}

/* mov %eax, -N(%rsp), which probes the stack; push %rbp; [mov %rsp, %rbp;] sub $DEPTH, %rsp */
bool code_java_prologue(const struct code *code, uint64_t pc, uint32_t *depth)
{
    for (uint64_t at = pc; at > code->start; at--) {
        if (!code_matches(code, at, "\x89\x84\x24", 3) ||
            !code_matches(code, at + 6, "\xff\x55", 2))
            continue;
        struct x86_instruction step = decode_at(code, at + 8);
        if (step.effect == X86_FP_FROM_SP)
            step = decode_at(code, at + 8 + step.length);
        *depth = (uint32_t)-step.amount;
        return step.effect == X86_ADD_TO_SP && step.amount < 0;
    }
    return false;
}

/* The search for a frame's depth. `seen` holds the stack pointer's offset at each instruction. */
struct depth_search {
    struct search search;
    uint64_t first, last; /* only code between these is taken for the cases of a switch */
    uint64_t *gaps;       /* what lies after a path's end, and so may be such a case */
    size_t gap_count, gap_capacity;
    bool has_switch;
    int64_t switch_offset;
};

static void note_gap(struct depth_search *state, uint64_t address)
{
    if (address > state->first && address < state->last)
        ARRAY_PUSH(state->gaps, state->gap_count, state->gap_capacity, address);
}

/* Returns false if the frame turns out to have no fixed size. */
static bool measure_path(const struct code *code, struct depth_search *state, struct path path)
{
    struct search *search = &state->search;
    for (bool after_call = false; search->seen.count < MOST_STEPS;) {
        const uint64_t *known = int_map_find(&search->seen, path.address);
        if (known)
            return after_call || *known == (uint64_t)path.offset;
        *int_map_slot(&search->seen, path.address) = (uint64_t)path.offset;

        struct x86_instruction step = advance(code, search, &path);
        after_call = step.effect == X86_CALL;
        switch (step.effect) {
        case X86_POP:
            path.offset += WORD;
            break;
        case X86_SP_FROM_FP:
            path.offset = step.amount;
            break;
        case X86_LOSE_SP:
            return false;
        case X86_JUMP:
            note_gap(state, path.address - (uint64_t)step.amount);
            break;
        case X86_COMPUTED_JUMP:
            state->has_switch = true;
            state->switch_offset = path.offset;
            note_gap(state, path.address);
            return true;
        case X86_FP_FROM_SP:
        case X86_LEAVE:
        case X86_RETURN:
        case X86_HALT:
            note_gap(state, path.address);
            return true;
        default:
            break;
        }
        /* The frame pointer has been popped: what follows is the epilogue. */
        if (path.offset > 0) {
            note_gap(state, path.address);
            return true;
        }
    }
    return false;
}

/* The address after the last `mov %rsp, %rbp` before `pc`, or 0. */
static uint64_t find_prologue(const struct code *code, uint64_t pc)
{
    for (uint64_t at = pc; at >= code->start + 3 && pc - at < LONGEST_FUNCTION; at--)
        if (code_matches(code, at - 3, "\x48\x89\xe5", 3))
            return at;
    return 0;
}

bool code_frame_depth(const struct code *code, uint64_t pc, int64_t *depth)
{
    struct depth_search state = {.first = find_prologue(code, pc), .last = pc};
    struct search *search = &state.search;
    bool fixed = state.first && measure_path(code, &state, (struct path){.address = state.first});
    while (fixed) {
        struct path path = {.offset = state.switch_offset};
        if (search->count > 0)
            path = search->paths[--search->count];
        else if (state.has_switch && state.gap_count > 0 && !int_map_find(&search->seen, pc))
            path.address = state.gaps[--state.gap_count];
        else
            break;
        fixed = measure_path(code, &state, path);
    }

    const uint64_t *offset = fixed ? int_map_find(&search->seen, pc) : NULL;
    if (offset)
        *depth = -(int64_t)*offset;
    bool found = offset != NULL;
    free_search(search);
    free(state.gaps);
    return found;
}

/* code_frame_depth() needs no bounds here, and finds all that this could. */
bool code_function_depth(const struct code *code, uint64_t start, uint64_t end, uint64_t pc,
                         int64_t *depth)
{
    (void)code, (void)start, (void)end, (void)pc, (void)depth;
    return false;
}
