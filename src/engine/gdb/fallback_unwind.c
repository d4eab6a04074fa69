#include "engine/gdb/fallback_unwind.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "collect/snapshot.h"

struct fallback_unwinder {
    struct unwinder *unwinder;
    size_t max_depth;
    struct snapshot snapshot;
    struct backtrace trace;
};

/* gdb's numbers for the registers, in the order of DWARF's. The last is the pc. */
#ifdef __x86_64__
#define GDB_NUMBERS "0 3 2 1 4 5 6 7 8 9 10 11 12 13 14 15 16"
#else
#define GDB_NUMBERS                                                                                \
    "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32"
#endif

struct fallback_unwinder *fallback_unwinder_new(const struct address_space *space, size_t max_depth)
{
    struct fallback_unwinder *self = must_calloc(1, sizeof *self);
    self->unwinder = unwinder_new_without_search(space);
    self->max_depth = max_depth;
    return self;
}

void fallback_unwinder_free(struct fallback_unwinder *self)
{
    if (!self)
        return;
    unwinder_free(self->unwinder);
    snapshot_free(&self->snapshot);
    free(self->trace.addresses);
    free(self);
}

bool fallback_unwind_confirms(struct fallback_unwinder *self, pid_t tid,
                              const struct thread_syscall *call,
                              const struct fingerprint_frames *frames)
{
    const struct backtrace *trace = &self->trace;
    registers_from_syscall(&self->snapshot.registers, call);
    snapshot_unwind(&self->snapshot, tid, self->unwinder, self->max_depth, &self->trace);
    return trace->end == UNWIND_WHOLE && trace->count == frames->count &&
           memcmp(trace->addresses, frames->addresses, trace->count * sizeof(uint64_t)) == 0;
}

mi_token fallback_unwind_ask(struct mi_connection *gdb, int64_t number)
{
    return mi_send(gdb, "-data-list-register-values --thread %" PRId64 " --frame 0 x " GDB_NUMBERS,
                   number);
}

static bool read_registers(const struct mi_record *answer, struct registers *registers)
{
    *registers = (struct registers){0};
    unsigned number = 0;
    for (const struct mi_value *item = mi_first(mi_find(answer->results, "register-values")); item;
         item = mi_next(item), number++) {
        if (!mi_uint64(mi_find(item, "value"), &registers->pc))
            return false;
        if (number < architecture.register_count)
            registers_set(registers, number, registers->pc);
    }
    return number >= architecture.register_count;
}

struct fallback_stack fallback_unwind(struct fallback_unwinder *self, pid_t tid, uint64_t pc,
                                      const struct mi_record *answer)
{
    const struct backtrace *trace = &self->trace;
    /* A 32-bit thread has other registers under these numbers. */
    if (!read_registers(answer, &self->snapshot.registers) || self->snapshot.registers.pc != pc)
        return (struct fallback_stack){0};
    snapshot_unwind(&self->snapshot, tid, self->unwinder, self->max_depth, &self->trace);
    return (struct fallback_stack){
        .frames = {.addresses = trace->addresses,
                   .count = trace->count,
                   .whole = trace->end == UNWIND_WHOLE,
                   .on_two_stacks = self->snapshot.stack.segments[1].length > 0},
        .may_skip = trace->may_skip,
        .unknown_address = trace->end == UNWIND_NOT_CODE ? trace->failed_at : 0,
    };
}
