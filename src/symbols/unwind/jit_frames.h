/* What generated code shows of its frames. */
#ifndef WALLPROF_SYMBOLS_UNWIND_JIT_FRAMES_H
#define WALLPROF_SYMBOLS_UNWIND_JIT_FRAMES_H

#include "base/hash.h"
#include "symbols/space/address_space.h"
#include "symbols/unwind/code_analysis.h"

/* A frame record is the caller's frame pointer and, above it, the return address. */
enum jit_frame_kind {
    JIT_UNKNOWN,          /* as in an interpreter */
    JIT_NO_FRAME,         /* at its start or end: the return address is on top of the stack */
    JIT_AT_FRAME_POINTER, /* the record is there */
    /* The record is `record_offset` above the stack pointer. The frame pointer may have been put to
     * other use, as by Java's compilers. */
    JIT_FIXED_SIZE,
    JIT_FIXED_BY_PROLOGUE, /* likewise, if the nearest prologue is the function's own */
};

struct jit_frame {
    enum jit_frame_kind kind;
    uint32_t record_offset;
    struct stub_layout stub; /* for JIT_UNKNOWN */
};

/* Keeps the answers for a moment, since generated code is soon replaced. Starts as {0}. */
struct jit_frames {
    struct int_map indexes; /* from twice the address, plus 1 for a return address; plus 1 */
    struct jit_frame *frames;
    size_t count, capacity;
    int64_t expiry;
};

/* Reads the process's code around `pc`, which must be mapped. */
struct jit_frame jit_frames_find(struct jit_frames *known, const struct address_space *space,
                                 uint64_t pc, bool in_call);

void jit_frames_free(struct jit_frames *known);

#endif
