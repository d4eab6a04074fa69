#include "engine/native/jit_frame.h"

#include "symbols/unwind/reading.h"

enum {
    CODE_SIZE = 1024,
    FRAME_RECORD_SIZE = 2 * sizeof(uint64_t)
};

bool jit_frame_find_pointer(const struct space *space, pid_t tid, const struct backtrace *trace,
                            struct registers *registers)
{
    if (trace->count < 2)
        return false;
    uint64_t return_address = trace->addresses[trace->count - 1] + 1;
    const struct region *region = space_find(space, return_address);
    if (!region || region->image)
        return false;

    uint8_t bytes[CODE_SIZE];
    size_t length = process_read_memory(tid, return_address, bytes, sizeof bytes);
    struct code code = {.bytes = bytes, .start = return_address, .end = return_address + length};
    struct frame_layout layout;
    if (!code_frame_layout(&code, return_address, true, &layout) ||
        layout.base != architecture.sp || !(layout.saved >> architecture.fp & 1) ||
        layout.slots[architecture.fp] != -FRAME_RECORD_SIZE)
        return false;
    uint64_t sp = registers->values[architecture.sp] + trace->stack_used;
    registers_set(registers, architecture.fp, sp + (uint64_t)layout.offset - FRAME_RECORD_SIZE);
    return true;
}
