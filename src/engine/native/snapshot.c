#include "engine/native/snapshot.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "target/process.h"

enum {
    SMALLEST_PAGE = 4096
};

void snapshot_set_reach(struct snapshot *snapshot, size_t reach)
{
    snapshot->reach = reach;
    if (snapshot->capacity >= 2 * reach)
        return;
    free(snapshot->buffer);
    snapshot->capacity = 2 * reach;
    snapshot->buffer = must_malloc(snapshot->capacity);
}

void snapshot_free(struct snapshot *snapshot)
{
    free(snapshot->buffer);
    *snapshot = (struct snapshot){0};
}

/* As a rule a stack's mapping ends just above the part in use, and the copy with it. */
static struct stack_window copy_window(pid_t tid, uint64_t sp, uint8_t *room, size_t reach)
{
    /* The page below may not be mapped yet. */
    uint64_t in_page = sp % SMALLEST_PAGE;
    uint64_t start = sp - (in_page < architecture.red_zone ? in_page : architecture.red_zone);
    return (struct stack_window){
        .start = start, .bytes = room, .length = process_read_memory(tid, start, room, reach)};
}

void snapshot_copy_stack(struct snapshot *snapshot, pid_t tid)
{
    struct stack_window *windows = snapshot->stack.windows;
    size_t reach = snapshot->reach;
    uint64_t sp = snapshot->registers.values[architecture.sp];
    windows[0] = copy_window(tid, sp, snapshot->buffer, reach);
    uint64_t interrupted = stack_window_interrupted_sp(&windows[0], sp);
    windows[1] = interrupted ? copy_window(tid, interrupted, snapshot->buffer + reach, reach)
                             : (struct stack_window){0};
}

bool snapshot_fell_short(const struct snapshot *snapshot, uint64_t address, size_t longest_reach)
{
    for (size_t i = 0; i < COUNT_OF(snapshot->stack.windows); i++) {
        const struct stack_window *window = &snapshot->stack.windows[i];
        if (window->length == snapshot->reach && address - window->start < longest_reach)
            return snapshot->reach < longest_reach;
    }
    return false;
}
