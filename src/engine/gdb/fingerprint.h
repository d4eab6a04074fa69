/* A thread's pc, sp and stack hash, which tell without gdb that its stack is unchanged. */
#ifndef WALLPROF_ENGINE_GDB_FINGERPRINT_H
#define WALLPROF_ENGINE_GDB_FINGERPRINT_H

#include "symbols/space/address_space.h"
#include "target/thread.h"

/* Starts as {0}, which matches nothing. */
struct fingerprint {
    uint64_t sp, pc;
    uint64_t generation; /* of the address space */
    size_t length;       /* of the stack's bytes that it covers; 0 if it knows only sp and pc */
    uint64_t hash;       /* of those */
    /* The words that hold return addresses, by index; none unless all of them were found. */
    uint32_t *slots;
    size_t slot_count;
    uint64_t slots_hash;
    /* The slots identify the stack, as every frame has a fixed size and so none can lie between. */
    bool slots_suffice;
};

/* The size of `words` below, into which stacks are read. More would take as long as asking gdb. */
#define MAX_HASHED_BYTES ((size_t)4 << 20)

/* A backtrace: innermost first, with 1 taken from each return address. */
struct fingerprint_frames {
    const uint64_t *addresses;
    size_t count;
    bool whole;
    bool on_two_stacks; /* possibly so: in a signal handler, or in a call from Go */
    bool fixed_sizes;
};

/* Replaces the fingerprint with that of a thread that is stopped in `call`. */
void fingerprint_take(struct fingerprint *fingerprint, uint64_t *words, pid_t tid,
                      const struct thread_syscall *call, const struct fingerprint_frames *frames,
                      const struct address_space *space);

/* Whether a thread in `call` has the same pc and stack pointer. */
bool fingerprint_same_position(const struct fingerprint *fingerprint,
                               const struct thread_syscall *call,
                               const struct address_space *space);

/* Whether it has the same callers too. If it has `barely_run`, only the slots are compared. */
bool fingerprint_matches(const struct fingerprint *fingerprint, uint64_t *words, pid_t tid,
                         const struct thread_syscall *call, const struct address_space *space,
                         bool barely_run);

/* Whether a stack of `length` bytes, from its stack pointer on, has the same words in the slots. */
bool fingerprint_fits(const struct fingerprint *fingerprint, const uint64_t *words, size_t length);

/* Leaves it as {0}. */
void fingerprint_clear(struct fingerprint *fingerprint);

#endif
