#include "symbols/unwind/jit_frames.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "symbols/space/live_space.h"

#define CACHE_LIFETIME SECOND

enum {
    READ_RANGE = 8 << 10, /* of the code that is read, in each direction */
    RECORD_SIZE = 2 * sizeof(uint64_t),
    LARGEST_FRAME = 1 << 20,
};

/* Data lies between functions and can pass for a return, so only these few layouts count. */
static struct jit_frame frame_by_return(const struct code *code, uint64_t pc, bool in_call)
{
    struct frame_layout layout;
    if (!code_frame_layout(code, pc, in_call, &layout) || layout.offset > LARGEST_FRAME)
        return (struct jit_frame){.kind = JIT_UNKNOWN};
    bool by_sp = layout.base == architecture.sp;
    if (by_sp && !in_call && layout.offset == sizeof(uint64_t))
        return (struct jit_frame){.kind = JIT_NO_FRAME};
    if (!(layout.saved >> architecture.fp & 1) || layout.slots[architecture.fp] != -RECORD_SIZE)
        return (struct jit_frame){.kind = JIT_UNKNOWN};
    return (struct jit_frame){.kind = by_sp ? JIT_FIXED_SIZE : JIT_AT_FRAME_POINTER,
                              .record_offset = (uint32_t)(layout.offset - RECORD_SIZE)};
}

static struct jit_frame read_frame(const struct address_space *space, uint64_t pc, bool in_call)
{
    uint8_t bytes[2 * READ_RANGE];
    const struct region *region = address_space_find(space, pc - in_call);
    struct code code = {.bytes = bytes,
                        .start = pc - region->start < READ_RANGE ? region->start : pc - READ_RANGE};
    size_t length =
        region->end - code.start < sizeof bytes ? region->end - code.start : sizeof bytes;
    code.end = code.start + live_space_read(space, code.start, bytes, length);

    struct jit_frame frame = frame_by_return(&code, pc, in_call);
    /* A loop without an end has no return. */
    if (frame.kind == JIT_UNKNOWN && in_call && code_java_prologue(&code, pc, &frame.record_offset))
        frame.kind = JIT_FIXED_BY_PROLOGUE;
    if (frame.kind == JIT_UNKNOWN && !in_call)
        frame.stub = code_stub_layout(&code, pc);
    return frame;
}

struct jit_frame jit_frames_find(struct jit_frames *known, const struct address_space *space,
                                 uint64_t pc, bool in_call)
{
    int64_t now = clock_now();
    if (now >= known->expiry) {
        jit_frames_free(known);
        known->expiry = now + CACHE_LIFETIME;
    }
    uint64_t *number = int_map_slot(&known->indexes, pc << 1 | in_call);
    if (!*number) {
        struct jit_frame frame = read_frame(space, pc, in_call);
        ARRAY_PUSH(known->frames, known->count, known->capacity, frame);
        *number = known->count;
    }
    return known->frames[*number - 1];
}

void jit_frames_free(struct jit_frames *known)
{
    int_map_free(&known->indexes);
    free(known->frames);
    *known = (struct jit_frames){0};
}
