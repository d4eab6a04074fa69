#include "symbols/unwind/go_rules.h"

#include <string.h>

#include "base/alloc.h"

enum {
    WORD = sizeof(uint64_t),
    /* The code that goes back to the goroutine's stack begins within this many bytes of the call.
     */
    LONGEST_GAP = 24
};

static struct frame_layout layout_of(const struct go_frame *frame)
{
    struct frame_layout layout = {.base = architecture.sp, .offset = frame->size};
    unsigned link = architecture.return_address;
    if (architecture.machine == EM_AARCH64) {
        layout.saved = (uint32_t)(frame->size > 0) << link;
        layout.slots[link] = -frame->size;
        return layout;
    }
    layout.offset += WORD;
    layout.saved = UINT32_C(1) << link | (uint32_t)(frame->size > 0) << architecture.fp;
    layout.slots[link] = -WORD;
    layout.slots[architecture.fp] = -WORD - WORD;
    return layout;
}

bool go_frame_layout(const struct cfi *cfi, uint64_t address, struct frame_layout *layout)
{
    struct go_frame frame;
    if (!go_table_frame(&cfi->go, address, &frame) || frame.switches_stack)
        return false;
    *layout = layout_of(&frame);
    return true;
}

/* The slots differ between versions of Go, so they are taken from the code that reads them back. */
static bool find_slots(const struct code *code, uint64_t address, struct cgo_slots *slots)
{
    static const struct {
        unsigned machine;
        size_t length;
        const char *bytes;
        struct cgo_slots slots;
    } forms[] = {
        /* mov G(%rsp), %rdi; mov 8(%rdi), %rsi; sub DEPTH(%rsp), %rsi */
        {EM_X86_64, 13, "\x48\x8b\x7c\x24\x08\x48\x8b\x77\x08\x48\x2b\x34\x24", {8, 0}},
        {EM_X86_64, 14, "\x48\x8b\x7c\x24\x30\x48\x8b\x77\x08\x48\x2b\x74\x24\x28", {48, 40}},
        /* ldr x5, [x28, #8]; ldr x6, [sp, #8] */
        {EM_AARCH64, 8, "\x85\x07\x40\xf9\xe6\x07\x40\xf9", {0, 8}},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        for (uint64_t gap = 0; forms[i].machine == architecture.machine && gap < LONGEST_GAP;
             gap++) {
            if (code_matches(code, address + gap, forms[i].bytes, forms[i].length)) {
                *slots = forms[i].slots;
                return true;
            }
        }
    }
    return false;
}

bool go_calls_c(const struct cfi *cfi, uint64_t return_address, struct cgo_slots *slots,
                struct frame_layout *layout)
{
    struct go_frame frame;
    if (!go_table_frame(&cfi->go, return_address - 1, &frame) ||
        strcmp(frame.function, "runtime.asmcgocall") != 0)
        return false;
    struct code code = cfi_code(cfi, return_address);
    *layout = layout_of(&frame);
    return find_slots(&code, return_address, slots);
}
