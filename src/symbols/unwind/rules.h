/* How to get from a frame to its caller, worked out once for each address of an image. */
#ifndef WALLPROF_SYMBOLS_UNWIND_RULES_H
#define WALLPROF_SYMBOLS_UNWIND_RULES_H

#include "base/hash.h"
#include "symbols/unwind/code_analysis.h"
#include "symbols/unwind/expression.h"
#include "symbols/unwind/function_index.h"
#include "symbols/unwind/stack_copy.h"

enum rule_kind {
    RULE_UNKNOWN, /* no table and no analysis: try the frame pointer */
    RULE_TABLE,
    RULE_ANALYSED, /* from the instructions, and so to be checked */
    RULE_SIGNAL,
    RULE_CGO, /* as a table's, once back on the goroutine's stack */
    RULE_OUTERMOST,
};

/* Where one of the caller's registers is: at `offset` from the CFA, unless there is `location`. */
struct saved_register {
    unsigned number;
    int64_t offset;
    struct expression location;
};

struct rule {
    enum rule_kind kind;
    bool follows_call;   /* the address can be a return address */
    bool interrupted;    /* the caller's pc is not a return address */
    bool made_no_call;   /* the frame made no call, so nothing is taken from its return address */
    bool switches_stack; /* in Go: what lies above the frame may be stale */
    unsigned cfa_base;   /* the CFA is this register plus `cfa_offset`, unless there is `cfa` */
    int64_t cfa_offset;
    struct expression cfa;
    unsigned return_column;
    struct cgo_slots cgo;    /* for RULE_CGO, from the stack pointer */
    struct stub_layout stub; /* for RULE_UNKNOWN */

    bool depth_sought, depth_found; /* see rule_cache_frame_depth() */
    int64_t depth;

    size_t saved_count;
    struct saved_register *saved;
};

/* One image's, shared by all processes that map it. */
struct rule_cache {
    struct cfi *cfi;
    struct function_index functions;
    struct int_map by_address; /* from twice the address, plus 1 for a return address */
};

/* Made on first use. It belongs to the image. */
struct rule_cache *rule_cache_of(const struct image *image);

/* `pc` is the image's address, with nothing taken from it. The rule belongs to the cache. */
struct rule *rule_cache_find(struct rule_cache *cache, uint64_t pc, bool in_call);

/* How far the frame pointer is above the stack pointer at the `pc` that gave `rule`. */
bool rule_cache_frame_depth(struct rule_cache *cache, struct rule *rule, uint64_t pc,
                            int64_t *depth);

#endif
