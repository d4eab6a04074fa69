/* A lazy call graph: which functions a call can have led to, through PLT stubs and tail calls.
 * Every address is the process's, and a function is given by any address within it. */
#ifndef WALLPROF_SYMBOLS_UNWIND_CALL_GRAPH_H
#define WALLPROF_SYMBOLS_UNWIND_CALL_GRAPH_H

#include "symbols/space/address_space.h"
#include "symbols/unwind/rules.h"

enum link {
    LINK_NONE,
    LINK_POSSIBLE, /* through a pointer, or through code that cannot be read */
    LINK_DIRECT,   /* each call or jump on the way names its target */
};

/* Keeps the answers until the mappings change. Starts as {space}. */
struct call_graph {
    const struct address_space *space;
    uint64_t generation;
    struct int_map sites;   /* from an address to what the call before it names */
    struct int_map callees; /* from an address that is called to a `struct callee` */
    struct int_map starts;  /* from an address to its function's */
};

/* Frees the answers, and leaves `graph` usable. */
void call_graph_clear(struct call_graph *graph);

/* Forgets the answers if they are out of date or too many. Call it before each search. */
void call_graph_refresh(struct call_graph *graph);

/* Where the function starts, or 0 if that is not known. */
uint64_t call_graph_function_start(struct call_graph *graph, uint64_t function);

/* Whether the function can return to this address, which may be any number. */
enum link call_graph_link(struct call_graph *graph, uint64_t return_address, uint64_t function);

/* Whether a function starts at this address, which may be any number. */
bool call_graph_is_function(struct call_graph *graph, uint64_t address);

/* Whether a call to `target` can lead to the function. */
enum link call_graph_target_link(struct call_graph *graph, uint64_t target, uint64_t function);

/* The target of the direct call that ends at this address, which may be any number; or 0. */
uint64_t call_graph_target(struct call_graph *graph, uint64_t return_address);

/* The return addresses of the direct calls that the function at `target` makes, and those that it
 * tail-calls. They last until the next refresh. */
const uint64_t *call_graph_made_by(struct call_graph *graph, uint64_t target, size_t *count);

/* False if the function's image has no pointer to it and no jump to it. */
bool call_graph_is_address_taken(struct call_graph *graph, uint64_t function);

#endif
