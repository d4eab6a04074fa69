/* Runs wallprof's own unwinder on a thread that gdb has stopped. It is for stacks through code
 * without unwind tables, where gdb gives up or guesses. */
#ifndef WALLPROF_ENGINE_GDB_FALLBACK_UNWIND_H
#define WALLPROF_ENGINE_GDB_FALLBACK_UNWIND_H

#include "engine/gdb/fingerprint.h"
#include "mi/mi.h"

struct fallback_unwinder;

/* NULL on an architecture that has none. The other functions need one. */
struct fallback_unwinder *fallback_unwinder_new(const struct address_space *space,
                                                size_t max_depth);
/* Accepts NULL. */
void fallback_unwinder_free(struct fallback_unwinder *self);

/* Whether it finds the same whole stack from the registers in `call`, without asking gdb. */
bool fallback_unwind_confirms(struct fallback_unwinder *self, pid_t tid,
                              const struct thread_syscall *call,
                              const struct fingerprint_frames *frames);

/* Asks for the registers of the thread that gdb knows by this number. */
mi_token fallback_unwind_ask(struct mi_connection *gdb, int64_t number);

struct fallback_stack {
    struct fingerprint_frames frames; /* valid until the next unwinding */
    bool may_skip;                    /* as in a struct backtrace */
    uint64_t unknown_address;         /* an address in no known code, at which it ended; or 0 */
};

/* Unwinds from the answer to that. {0} if the registers are not those of a thread at `pc`. */
struct fallback_stack fallback_unwind(struct fallback_unwinder *self, pid_t tid, uint64_t pc,
                                      const struct mi_record *answer);

#endif
