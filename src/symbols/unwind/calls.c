#include "symbols/unwind/calls.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/elf/stubs.h"
#include "symbols/unwind/code_analysis.h"
#include "symbols/unwind/entry.h"

enum {
    MOST_SITES = 1 << 17,
    MOST_TAIL_CALLS = 24,
    MOST_VERSIONS = 8,
    LONGEST_FUNCTION = 1 << 20,
    /* Among the targets in `sites`. */
    NO_CALL = 1,
    UNKNOWN_TARGET = 2
};

/* The functions that may run in the frame of one call. */
struct callee {
    uint64_t starts[MOST_TAIL_CALLS]; /* PLT stubs too */
    size_t count;
    bool open;         /* there may be others */
    uint64_t *returns; /* of their direct calls */
    size_t return_count, return_capacity;
};

/* An address as its image has it. Without rules, it is in no image's code. */
struct code_address {
    struct rule_cache *rules;
    uint64_t address, bias;
};

void calls_forget(struct calls *calls)
{
    for (size_t i = 0; i < calls->callees.count; i++) {
        struct callee *callee = (struct callee *)(uintptr_t)calls->callees.entries[i].value;
        free(callee->returns);
        free(callee);
    }
    int_map_free(&calls->callees);
    int_map_free(&calls->sites);
    int_map_free(&calls->starts);
}

void calls_refresh(struct calls *calls)
{
    uint64_t generation = address_space_generation(calls->space);
    if (generation != calls->generation || calls->sites.count + calls->starts.count > MOST_SITES)
        calls_forget(calls);
    calls->generation = generation;
}

static struct code_address locate(struct calls *calls, uint64_t address)
{
    const struct region *region = address_space_find(calls->space, address);
    if (!region || !region->image)
        return (struct code_address){0};
    return (struct code_address){.rules = rule_cache_of(region->image),
                                 .address = address - region->bias,
                                 .bias = region->bias};
}

static struct function function_at(struct code_address at)
{
    return at.rules ? function_index_find(&at.rules->functions, at.address) : (struct function){0};
}

uint64_t calls_function_start(struct calls *calls, uint64_t function)
{
    const uint64_t *known = int_map_find(&calls->starts, function);
    if (known)
        return *known;
    struct code_address at = locate(calls, function);
    struct function found = function_at(at);
    return *int_map_slot(&calls->starts, function) = found.end ? found.start + at.bias : 0;
}

static bool callee_has(const struct callee *callee, uint64_t start)
{
    for (size_t i = 0; i < callee->count; i++)
        if (callee->starts[i] == start)
            return true;
    return false;
}

/* The name of the function that a PLT stub leads to, or NULL. */
static const char *stub_name(struct code_address at)
{
    static const struct symtab no_symbols;
    return at.rules ? stub_plt_target(at.rules->cfi->elf, &no_symbols, at.address) : NULL;
}

static void add_target(struct calls *calls, struct callee *callee, uint64_t target)
{
    uint64_t start =
        stub_name(locate(calls, target)) ? target : calls_function_start(calls, target);
    if (callee_has(callee, start))
        return;
    if (start && callee->count < MOST_TAIL_CALLS)
        callee->starts[callee->count++] = start;
    else
        callee->open = true;
}

/* Only the process's memory tells which definition the dynamic linker chose, so all count. */
static void add_definitions(struct calls *calls, struct callee *callee, const char *name)
{
    size_t region_count = 0, total = 0;
    const struct region *regions = address_space_regions(calls->space, &region_count);
    for (const struct region *region = regions; region < regions + region_count; region++) {
        if (!region->image)
            continue;
        struct rule_cache *rules = rule_cache_of(region->image);
        uint64_t addresses[MOST_VERSIONS];
        size_t count = function_index_exported(&rules->functions, name, addresses, MOST_VERSIONS);
        for (size_t i = 0; i < count; i++)
            add_target(calls, callee, addresses[i] ? addresses[i] + region->bias : 0);
        total += count;
    }
    callee->open |= total == 0;
}

static void add_branches(struct calls *calls, struct callee *callee, struct code_address at)
{
    struct function function = function_at(at);
    struct code code = cfi_code(at.rules->cfi, at.address);
    if (function.end > code.end || function.end - function.start > LONGEST_FUNCTION) {
        callee->open = true;
        return;
    }
    for (uint64_t pc = function.start; pc < function.end;) {
        struct branch branch = code_branch_at(&code, pc);
        bool inward = branch.target >= function.start && branch.target < function.end;
        if (branch.kind == BRANCH_JUMP && !inward)
            add_target(calls, callee, branch.target + at.bias);
        else if (branch.kind == BRANCH_INDIRECT_JUMP) /* within a frame, it is a switch */
            callee->open |= function_index_lacks_frame(&at.rules->functions, pc);
        else if (branch.kind == BRANCH_CALL && inward && branch.target != function.start)
            callee->open = true; /* a retpoline */
        else if (branch.kind == BRANCH_CALL)
            ARRAY_PUSH(callee->returns, callee->return_count, callee->return_capacity,
                       branch.next + at.bias);
        pc = branch.next;
    }
}

static const struct callee *callee_at(struct calls *calls, uint64_t target)
{
    uint64_t *known = int_map_slot(&calls->callees, target);
    if (*known)
        return (const struct callee *)(uintptr_t)*known;
    struct callee *callee = must_calloc(1, sizeof *callee);
    *known = (uintptr_t)callee;
    add_target(calls, callee, target);
    for (size_t i = 0; i < callee->count; i++) {
        struct code_address at = locate(calls, callee->starts[i]);
        const char *name = stub_name(at);
        if (name)
            add_definitions(calls, callee, name);
        else if (at.rules)
            add_branches(calls, callee, at);
    }
    return callee;
}

enum link calls_target_link(struct calls *calls, uint64_t target, uint64_t function)
{
    const struct callee *callee = callee_at(calls, target);
    uint64_t start = calls_function_start(calls, function);
    if (callee_has(callee, start))
        return LINK_DIRECT;
    return callee->open || !start ? LINK_POSSIBLE : LINK_NONE;
}

static uint64_t read_site(struct code_address at)
{
    if (!at.rules)
        return UNKNOWN_TARGET;
    struct code code = cfi_code(at.rules->cfi, at.address);
    uint64_t after = at.address + 1;
    if (!code.bytes || entry_is_fiber_start(at.rules->cfi, after) ||
        code_matches(&code, after, architecture.sigreturn, architecture.sigreturn_length))
        return UNKNOWN_TARGET;
    if (!code_follows_call(&code, after))
        return NO_CALL;
    uint64_t target = code_call_target(&code, after);
    return target ? target + at.bias : UNKNOWN_TARGET;
}

static bool is_code(const struct calls *calls, uint64_t address)
{
    const struct region *region = address_space_find(calls->space, address);
    return region && region->executable;
}

static uint64_t site_target(struct calls *calls, uint64_t return_address)
{
    if (!is_code(calls, return_address - 1))
        return NO_CALL;
    uint64_t *known = int_map_slot(&calls->sites, return_address);
    if (!*known)
        *known = read_site(locate(calls, return_address - 1));
    return *known;
}

uint64_t calls_target(struct calls *calls, uint64_t return_address)
{
    uint64_t target = site_target(calls, return_address);
    return target > UNKNOWN_TARGET ? target : 0;
}

const uint64_t *calls_made_by(struct calls *calls, uint64_t target, size_t *count)
{
    const struct callee *callee = callee_at(calls, target);
    *count = callee->return_count;
    return callee->returns;
}

enum link calls_link(struct calls *calls, uint64_t return_address, uint64_t function)
{
    uint64_t target = site_target(calls, return_address);
    if (target > UNKNOWN_TARGET)
        return calls_target_link(calls, target, function);
    return target == NO_CALL ? LINK_NONE : LINK_POSSIBLE;
}

bool calls_is_function(struct calls *calls, uint64_t address)
{
    return is_code(calls, address) && calls_function_start(calls, address) == address;
}

bool calls_is_addressed(struct calls *calls, uint64_t function)
{
    struct code_address at = locate(calls, function);
    return !at.rules || function_index_is_addressed(&at.rules->functions, function_at(at));
}
