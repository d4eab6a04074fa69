#include "engine/gdb/fingerprint.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

enum {
    /* Reading more than this would take as long as asking gdb. */
    LONGEST = 4 << 20,
    WORD = sizeof(uint64_t),
    /* AArch64 shows a held thread at its system call, and a sleeping one after it. */
    SYSCALL_INSTRUCTION_SIZE = 4
};

static size_t read_stack(fingerprint_buffer *buffer, pid_t tid, uint64_t sp, size_t length)
{
    if (!*buffer)
        *buffer = must_malloc(LONGEST);
    return process_read_memory(tid, sp, *buffer, length);
}

static uint64_t hash_slots(const struct fingerprint *print, const uint64_t *words)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < print->slot_count; i++)
        hash = hash_mix(hash, words[print->slots[i]]);
    return hash;
}

/* Thread-local data lies above the frames, and changes whenever the thread moves to another CPU.
 * So the fingerprint ends at the highest word that holds the outermost return address. */
static size_t length_of_frames(const uint64_t *words, size_t length, uint64_t outermost)
{
    for (size_t end = length / WORD; end > 0; end--)
        if (words[end - 1] == outermost)
            return end * WORD;
    return length;
}

/* Local variables change while a thread keeps coming back to one wait, and its callers do not.
 * Those that are in a register, or signed, cannot be found. */
static void find_slots(struct fingerprint *print, const uint64_t *words,
                       const struct fingerprint_frames *frames)
{
    uint32_t *slots = NULL;
    struct int_map callers = {0}; /* to whether the address was found */
    for (size_t i = 1; i < frames->count; i++)
        int_map_slot(&callers, frames->addresses[i]);
    size_t found = 0, count = 0, capacity = 0;
    for (uint32_t i = 0; i < print->length / WORD; i++) {
        uint64_t *seen = int_map_find(&callers, words[i] - 1);
        if (!seen)
            continue;
        found += (*seen)++ == 0;
        ARRAY_PUSH(slots, count, capacity, i);
    }
    print->slots = slots;
    print->slot_count = found == callers.count ? count : 0;
    int_map_free(&callers);
}

void fingerprint_take(struct fingerprint *print, fingerprint_buffer *buffer, pid_t tid,
                      const struct thread_syscall *call, const struct fingerprint_frames *frames,
                      const struct address_space *space)
{
    fingerprint_clear(print);
    const struct region *region = address_space_find(space, call->sp);
    if (!call->pc || !region || !frames->count)
        return;
    *print = (struct fingerprint){
        .sp = call->sp, .pc = call->pc, .generation = address_space_generation(space)};
    /* The present stack says nothing of the one that the thread has left. */
    if (frames->on_two_stacks)
        return;
    uint64_t span = region->end - call->sp;
    size_t length = read_stack(buffer, tid, call->sp, span < LONGEST ? (size_t)span : LONGEST);
    print->length = length_of_frames(*buffer, length, frames->addresses[frames->count - 1] + 1);
    if (print->length >= LONGEST)
        print->length = 0;
    find_slots(print, *buffer, frames);
    print->slots_suffice = print->slot_count && frames->fixed_sizes;
    print->slots_hash = hash_slots(print, *buffer);
    print->hash = hash_bytes(*buffer, print->length);
}

bool fingerprint_has_place(const struct fingerprint *print, const struct thread_syscall *call,
                           const struct address_space *space)
{
    bool same_pc = call->pc == print->pc || (call->number != SYSCALL_NONE &&
                                             call->pc == print->pc + SYSCALL_INSTRUCTION_SIZE);
    return print->pc && same_pc && print->sp == call->sp &&
           print->generation == address_space_generation(space);
}

bool fingerprint_fits(const struct fingerprint *print, const uint64_t *words, size_t length)
{
    return length >= print->length && hash_slots(print, words) == print->slots_hash;
}

bool fingerprint_matches(const struct fingerprint *print, fingerprint_buffer *buffer, pid_t tid,
                         const struct thread_syscall *call, const struct address_space *space,
                         bool barely_run)
{
    if (!print->length || !fingerprint_has_place(print, call, space) ||
        read_stack(buffer, tid, print->sp, print->length) != print->length)
        return false;
    return print->slots_suffice || (barely_run && print->slot_count)
               ? fingerprint_fits(print, *buffer, print->length)
               : hash_bytes(*buffer, print->length) == print->hash;
}

void fingerprint_clear(struct fingerprint *print)
{
    free(print->slots);
    *print = (struct fingerprint){0};
}
