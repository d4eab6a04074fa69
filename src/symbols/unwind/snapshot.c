#include "symbols/unwind/snapshot.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "target/process.h"

enum {
    SMALLEST_PAGE = 4096,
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

/* Go moves stacks, so it keeps a depth from the top in place of a stack pointer. */
static void copy_goroutine(struct snapshot *snapshot, pid_t tid, uint8_t *room)
{
    struct stack_copy *stack = &snapshot->stack;
    uint64_t goroutine = 0, depth = 0;
    struct {
        uint64_t bottom, top;
    } bounds; /* the first member of the runtime's `g` */
    if (!stack_copy_word(stack, snapshot->cgo.goroutine, &goroutine) ||
        !stack_copy_word(stack, snapshot->cgo.depth, &depth) ||
        process_read_memory(tid, goroutine, &bounds, sizeof bounds) != sizeof bounds ||
        depth > bounds.top - bounds.bottom)
        return;
    uint64_t sp = bounds.top - depth;
    size_t length = depth < snapshot->reach ? (size_t)depth : snapshot->reach;
    stack->windows[1] = (struct stack_window){
        .start = sp, .bytes = room, .length = process_read_memory(tid, sp, room, length)};
    stack->goroutine = goroutine;
    stack->goroutine_depth = depth;
}

void snapshot_copy_stack(struct snapshot *snapshot, pid_t tid)
{
    struct stack_copy *stack = &snapshot->stack;
    size_t reach = snapshot->reach;
    uint64_t sp = snapshot->registers.values[architecture.sp];
    *stack = (struct stack_copy){.windows[0] = copy_window(tid, sp, snapshot->buffer, reach)};
    uint64_t interrupted = stack_window_interrupted_sp(&stack->windows[0], sp);
    if (interrupted)
        stack->windows[1] = copy_window(tid, interrupted, snapshot->buffer + reach, reach);
    else
        copy_goroutine(snapshot, tid, snapshot->buffer + reach);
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

bool snapshot_learn_cgo(struct cgo_slots *known, const struct backtrace *trace)
{
    if (!trace->cgo.goroutine || trace->cgo.goroutine == known->goroutine)
        return false;
    *known = trace->cgo;
    return true;
}

void snapshot_unwind(struct snapshot *snapshot, pid_t tid, struct unwinder *unwinder,
                     size_t max_depth, struct backtrace *trace)
{
    snapshot->cgo = (struct cgo_slots){0};
    for (size_t reach = FIRST_REACH;;) {
        snapshot_set_reach(snapshot, reach);
        snapshot_copy_stack(snapshot, tid);
        unwind(unwinder, &snapshot->registers, &snapshot->stack, max_depth, trace);
        bool lacking = trace->end == UNWIND_LACKS_MEMORY || trace->end == UNWIND_LACKS_REGISTER;
        if (lacking && snapshot_fell_short(snapshot, trace->culprit, LONGEST_STACK_COPY))
            reach *= REACH_GROWTH;
        else if (snapshot->cgo.goroutine || !snapshot_learn_cgo(&snapshot->cgo, trace))
            return;
    }
}
