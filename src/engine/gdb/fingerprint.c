#include "engine/gdb/fingerprint.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

enum {
    WORD = sizeof(uint64_t),
    /* AArch64 shows a stopped thread at its system call, and a sleeping one after it. */
    SYSCALL_INSTRUCTION_SIZE = 4
};

static uint64_t hash_slots(const struct fingerprint *fingerprint, const uint64_t *words)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < fingerprint->slot_count; i++)
        hash = hash_mix(hash, words[fingerprint->slots[i]]);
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

/* Finds the words that hold return addresses. Unlike local variables, they stay the same while a
 * thread keeps returning to one wait. One that is in a register, or signed, cannot be found. */
static void find_slots(struct fingerprint *fingerprint, const uint64_t *words,
                       const struct fingerprint_frames *frames)
{
    uint32_t *slots = NULL;
    struct int_map callers = {0}; /* to whether the address was found */
    for (size_t i = 1; i < frames->count; i++)
        int_map_slot(&callers, frames->addresses[i]);
    size_t found = 0, count = 0, capacity = 0;
    for (uint32_t i = 0; i < fingerprint->length / WORD; i++) {
        uint64_t *seen = int_map_find(&callers, words[i] - 1);
        if (!seen)
            continue;
        found += (*seen)++ == 0;
        ARRAY_PUSH(slots, count, capacity, i);
    }
    fingerprint->slots = slots;
    fingerprint->slot_count = found == callers.count ? count : 0;
    int_map_free(&callers);
}

void fingerprint_take(struct fingerprint *fingerprint, uint64_t *words, pid_t tid,
                      const struct thread_syscall *call, const struct fingerprint_frames *frames,
                      const struct address_space *space)
{
    fingerprint_clear(fingerprint);
    const struct region *region = address_space_find(space, call->sp);
    if (!call->pc || !region || !frames->count)
        return;
    *fingerprint = (struct fingerprint){
        .sp = call->sp, .pc = call->pc, .generation = address_space_generation(space)};
    /* A hash of the current stack would not cover the other one. */
    if (frames->on_two_stacks)
        return;
    uint64_t span = region->end - call->sp;
    size_t length = process_read_memory(tid, call->sp, words,
                                        span < MAX_HASHED_BYTES ? (size_t)span : MAX_HASHED_BYTES);
    fingerprint->length = length_of_frames(words, length, frames->addresses[frames->count - 1] + 1);
    if (fingerprint->length >= MAX_HASHED_BYTES)
        fingerprint->length = 0;
    find_slots(fingerprint, words, frames);
    fingerprint->slots_suffice = fingerprint->slot_count && frames->fixed_sizes;
    fingerprint->slots_hash = hash_slots(fingerprint, words);
    fingerprint->hash = hash_bytes(words, fingerprint->length);
}

bool fingerprint_same_position(const struct fingerprint *fingerprint,
                               const struct thread_syscall *call, const struct address_space *space)
{
    bool same_pc =
        call->pc == fingerprint->pc ||
        (call->number != SYSCALL_NONE && call->pc == fingerprint->pc + SYSCALL_INSTRUCTION_SIZE);
    return fingerprint->pc && same_pc && fingerprint->sp == call->sp &&
           fingerprint->generation == address_space_generation(space);
}

bool fingerprint_fits(const struct fingerprint *fingerprint, const uint64_t *words, size_t length)
{
    return length >= fingerprint->length &&
           hash_slots(fingerprint, words) == fingerprint->slots_hash;
}

bool fingerprint_matches(const struct fingerprint *fingerprint, uint64_t *words, pid_t tid,
                         const struct thread_syscall *call, const struct address_space *space,
                         bool barely_run)
{
    if (!fingerprint->length || !fingerprint_same_position(fingerprint, call, space) ||
        process_read_memory(tid, fingerprint->sp, words, fingerprint->length) !=
            fingerprint->length)
        return false;
    return fingerprint->slots_suffice || (barely_run && fingerprint->slot_count)
               ? fingerprint_fits(fingerprint, words, fingerprint->length)
               : hash_bytes(words, fingerprint->length) == fingerprint->hash;
}

void fingerprint_clear(struct fingerprint *fingerprint)
{
    free(fingerprint->slots);
    *fingerprint = (struct fingerprint){0};
}
