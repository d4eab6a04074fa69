#include "engine/gdb/own_unwind.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/unwind/snapshot.h"

struct own_unwinder {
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

struct own_unwinder *own_unwinder_new(const struct address_space *space, size_t max_depth)
{
    struct own_unwinder *own = must_calloc(1, sizeof *own);
    own->unwinder = unwinder_new_without_search(space);
    own->max_depth = max_depth;
    return own;
}

void own_unwinder_free(struct own_unwinder *own)
{
    if (!own)
        return;
    unwinder_free(own->unwinder);
    snapshot_free(&own->snapshot);
    free(own->trace.addresses);
    free(own);
}

bool own_unwind_confirms(struct own_unwinder *own, pid_t tid, const struct thread_syscall *call,
                         const struct fingerprint_frames *frames)
{
    const struct backtrace *trace = &own->trace;
    registers_from_syscall(&own->snapshot.registers, call);
    snapshot_unwind(&own->snapshot, tid, own->unwinder, own->max_depth, &own->trace);
    return trace->end == UNWIND_WHOLE && trace->count == frames->count &&
           memcmp(trace->addresses, frames->addresses, trace->count * sizeof(uint64_t)) == 0;
}

mi_token own_unwind_ask(struct mi_connection *gdb, int64_t number)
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

struct own_stack own_unwind(struct own_unwinder *own, pid_t tid, uint64_t pc,
                            const struct mi_record *answer)
{
    const struct backtrace *trace = &own->trace;
    /* A 32-bit thread has other registers under these numbers. */
    if (!read_registers(answer, &own->snapshot.registers) || own->snapshot.registers.pc != pc)
        return (struct own_stack){0};
    snapshot_unwind(&own->snapshot, tid, own->unwinder, own->max_depth, &own->trace);
    return (struct own_stack){
        .frames = {.addresses = trace->addresses,
                   .count = trace->count,
                   .whole = trace->end == UNWIND_WHOLE,
                   .on_two_stacks = own->snapshot.stack.windows[1].length > 0},
        .may_skip = trace->may_skip,
        .stray = trace->end == UNWIND_STRAY ? trace->culprit : 0,
    };
}
