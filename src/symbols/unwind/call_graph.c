#include "symbols/unwind/call_graph.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/elf/stubs.h"
#include "symbols/unwind/code_analysis.h"
#include "symbols/unwind/entry_points.h"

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

void call_graph_clear(struct call_graph *graph)
{
    for (size_t i = 0; i < graph->callees.count; i++) {
        struct callee *callee = (struct callee *)(uintptr_t)graph->callees.entries[i].value;
        free(callee->returns);
        free(callee);
    }
    int_map_free(&graph->callees);
    int_map_free(&graph->sites);
    int_map_free(&graph->starts);
}

void call_graph_refresh(struct call_graph *graph)
{
    uint64_t generation = address_space_generation(graph->space);
    if (generation != graph->generation || graph->sites.count + graph->starts.count > MOST_SITES)
        call_graph_clear(graph);
    graph->generation = generation;
}

static struct code_address locate(struct call_graph *graph, uint64_t address)
{
    const struct region *region = address_space_find(graph->space, address);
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

uint64_t call_graph_function_start(struct call_graph *graph, uint64_t function)
{
    const uint64_t *known = int_map_find(&graph->starts, function);
    if (known)
        return *known;
    struct code_address at = locate(graph, function);
    struct function found = function_at(at);
    return *int_map_slot(&graph->starts, function) = found.end ? found.start + at.bias : 0;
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
    return at.rules ? stub_plt_target(at.rules->cfi->elf, &(struct symtab){0}, at.address) : NULL;
}

static void add_target(struct call_graph *graph, struct callee *callee, uint64_t target)
{
    uint64_t start =
        stub_name(locate(graph, target)) ? target : call_graph_function_start(graph, target);
    if (callee_has(callee, start))
        return;
    if (start && callee->count < MOST_TAIL_CALLS)
        callee->starts[callee->count++] = start;
    else
        callee->open = true;
}

/* Only the process's memory tells which definition the dynamic linker chose, so all count. */
static void add_definitions(struct call_graph *graph, struct callee *callee, const char *name)
{
    size_t region_count = 0, total = 0;
    const struct region *regions = address_space_regions(graph->space, &region_count);
    for (const struct region *region = regions; region < regions + region_count; region++) {
        if (!region->image)
            continue;
        struct rule_cache *rules = rule_cache_of(region->image);
        uint64_t addresses[MOST_VERSIONS];
        size_t count = function_index_exported(&rules->functions, name, addresses, MOST_VERSIONS);
        for (size_t i = 0; i < count; i++)
            add_target(graph, callee, addresses[i] ? addresses[i] + region->bias : 0);
        total += count;
    }
    callee->open |= total == 0;
}

static void add_branches(struct call_graph *graph, struct callee *callee, struct code_address at)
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
            add_target(graph, callee, branch.target + at.bias);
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

static const struct callee *callee_at(struct call_graph *graph, uint64_t target)
{
    uint64_t *known = int_map_slot(&graph->callees, target);
    if (*known)
        return (const struct callee *)(uintptr_t)*known;
    struct callee *callee = must_calloc(1, sizeof *callee);
    *known = (uintptr_t)callee;
    add_target(graph, callee, target);
    for (size_t i = 0; i < callee->count; i++) {
        struct code_address at = locate(graph, callee->starts[i]);
        const char *name = stub_name(at);
        if (name)
            add_definitions(graph, callee, name);
        else if (at.rules)
            add_branches(graph, callee, at);
    }
    return callee;
}

enum link call_graph_target_link(struct call_graph *graph, uint64_t target, uint64_t function)
{
    const struct callee *callee = callee_at(graph, target);
    uint64_t start = call_graph_function_start(graph, function);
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

static bool is_code(const struct call_graph *graph, uint64_t address)
{
    const struct region *region = address_space_find(graph->space, address);
    return region && region->executable;
}

static uint64_t site_target(struct call_graph *graph, uint64_t return_address)
{
    if (!is_code(graph, return_address - 1))
        return NO_CALL;
    uint64_t *known = int_map_slot(&graph->sites, return_address);
    if (!*known)
        *known = read_site(locate(graph, return_address - 1));
    return *known;
}

uint64_t call_graph_target(struct call_graph *graph, uint64_t return_address)
{
    uint64_t target = site_target(graph, return_address);
    return target > UNKNOWN_TARGET ? target : 0;
}

const uint64_t *call_graph_made_by(struct call_graph *graph, uint64_t target, size_t *count)
{
    const struct callee *callee = callee_at(graph, target);
    *count = callee->return_count;
    return callee->returns;
}

enum link call_graph_link(struct call_graph *graph, uint64_t return_address, uint64_t function)
{
    uint64_t target = site_target(graph, return_address);
    if (target > UNKNOWN_TARGET)
        return call_graph_target_link(graph, target, function);
    return target == NO_CALL ? LINK_NONE : LINK_POSSIBLE;
}

bool call_graph_is_function(struct call_graph *graph, uint64_t address)
{
    return is_code(graph, address) && call_graph_function_start(graph, address) == address;
}

bool call_graph_is_address_taken(struct call_graph *graph, uint64_t function)
{
    struct code_address at = locate(graph, function);
    return !at.rules || function_index_is_address_taken(&at.rules->functions, function_at(at));
}
