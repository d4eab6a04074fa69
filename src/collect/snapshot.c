#include "collect/snapshot.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "target/process.h"

enum {
    SMALLEST_PAGE = 4096,
    GROWTH = 8,
};

void snapshot_free(struct snapshot *snapshot)
{
    free(snapshot->buffer);
    *snapshot = (struct snapshot){0};
}

/* As a rule a stack's mapping ends just above the part in use, and the copy with it. */
static struct stack_segment copy_segment(pid_t tid, uint64_t sp, uint8_t *room, size_t size)
{
    /* The page below may not be mapped yet. */
    uint64_t in_page = sp % SMALLEST_PAGE;
    uint64_t start = sp - (in_page < architecture.red_zone ? in_page : architecture.red_zone);
    return (struct stack_segment){
        .start = start, .bytes = room, .length = process_read_memory(tid, start, room, size)};
}

/* Go moves stacks, so it keeps a depth from the top in place of a stack pointer. */
static void copy_goroutine(struct snapshot *snapshot, pid_t tid, uint8_t *room)
{
    struct stack_copy *stack = &snapshot->stack;
    uint64_t goroutine = 0, depth = 0;
    struct {
        uint64_t bottom, top;
    } bounds; /* the first member of the runtime's `g` */
    if (!stack_copy_word(stack, snapshot->plan.cgo.goroutine, &goroutine) ||
        !stack_copy_word(stack, snapshot->plan.cgo.depth, &depth) ||
        process_read_memory(tid, goroutine, &bounds, sizeof bounds) != sizeof bounds ||
        depth > bounds.top - bounds.bottom)
        return;
    uint64_t sp = bounds.top - depth;
    size_t length = depth < snapshot->plan.size ? (size_t)depth : snapshot->plan.size;
    stack->segments[1] = (struct stack_segment){
        .start = sp, .bytes = room, .length = process_read_memory(tid, sp, room, length)};
    stack->goroutine = goroutine;
    stack->goroutine_depth = depth;
}

void snapshot_copy_stack(struct snapshot *snapshot, pid_t tid, struct copy_plan plan)
{
    snapshot->plan = plan;
    if (snapshot->capacity < 2 * plan.size) {
        free(snapshot->buffer);
        snapshot->capacity = 2 * plan.size;
        snapshot->buffer = must_malloc(snapshot->capacity);
    }
    struct stack_copy *stack = &snapshot->stack;
    uint64_t sp = snapshot->registers.values[architecture.sp];
    *stack = (struct stack_copy){.segments[0] = copy_segment(tid, sp, snapshot->buffer, plan.size)};
    uint64_t interrupted = stack_segment_interrupted_sp(&stack->segments[0], sp);
    if (interrupted)
        stack->segments[1] =
            copy_segment(tid, interrupted, snapshot->buffer + plan.size, plan.size);
    else
        copy_goroutine(snapshot, tid, snapshot->buffer + plan.size);
}

/* Whether the word at `address` is missing only because the copy was too small. */
static bool was_too_small(const struct snapshot *snapshot, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(snapshot->stack.segments); i++) {
        const struct stack_segment *segment = &snapshot->stack.segments[i];
        if (segment->length == snapshot->plan.size && address - segment->start < LONGEST_STACK_COPY)
            return snapshot->plan.size < LONGEST_STACK_COPY;
    }
    return false;
}

bool copy_plan_update(struct copy_plan *plan, const struct snapshot *snapshot,
                      const struct backtrace *trace)
{
    if (trace->cgo.goroutine && trace->cgo.goroutine != plan->cgo.goroutine) {
        plan->cgo = trace->cgo;
        return false;
    }
    size_t size = snapshot->plan.size;
    bool lacking = trace->end == UNWIND_LACKS_MEMORY || trace->end == UNWIND_LACKS_REGISTER;
    if (lacking && was_too_small(snapshot, trace->failed_at)) {
        plan->size = size * GROWTH;
        return false;
    }
    /* No guard page ends a coroutine's stack, so a large size would make each pause long. */
    if (plan->size > FIRST_COPY_SIZE && snapshot->stack.segments[0].length == size &&
        trace->stack_used < size / GROWTH / 2)
        plan->size /= GROWTH;
    return true;
}

void snapshot_unwind(struct snapshot *snapshot, pid_t tid, struct unwinder *unwinder,
                     size_t max_depth, struct backtrace *trace)
{
    struct copy_plan plan = {.size = FIRST_COPY_SIZE};
    for (int attempt = 0; attempt < MAX_COPY_ATTEMPTS; attempt++) {
        snapshot_copy_stack(snapshot, tid, plan);
        unwind(unwinder, &snapshot->registers, &snapshot->stack, max_depth, trace);
        if (copy_plan_update(&plan, snapshot, trace))
            return;
    }
}
