#include "engine/gdb/stack_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

/* These bound the memory, and the time of a look-up within a pause. */
enum {
    MAX_CACHED_BYTES = 64 << 10,
    MAX_FRAMES = 256,
    MAX_STACKS = 2048,
    MAX_TRIED = 128
};

struct cached_stack {
    struct fingerprint fingerprint;
    uint64_t *addresses;
    size_t count;
    size_t older;   /* the index of the one before it at this pc, plus 1 */
    size_t longest; /* the greatest fingerprint length of this one and the older ones */
};

static void *copy_of(const void *items, size_t count, size_t size)
{
    return memcpy(must_calloc(count, size), items, count * size);
}

void stack_cache_add(struct stack_cache *cache, const struct fingerprint *fingerprint,
                     const struct fingerprint_frames *frames)
{
    if (!fingerprint->slots_suffice || fingerprint->length > MAX_CACHED_BYTES ||
        frames->count > MAX_FRAMES)
        return;
    if (cache->count == MAX_STACKS || cache->generation != fingerprint->generation)
        stack_cache_free(cache);
    cache->generation = fingerprint->generation;

    uint64_t *newest = int_map_slot(&cache->newest, fingerprint->pc);
    struct cached_stack stack = {
        .fingerprint = *fingerprint,
        .addresses = copy_of(frames->addresses, frames->count, sizeof *frames->addresses),
        .count = frames->count,
        .older = (size_t)*newest,
        .longest = fingerprint->length,
    };
    stack.fingerprint.slots =
        copy_of(fingerprint->slots, fingerprint->slot_count, sizeof *fingerprint->slots);
    if (stack.older && cache->stacks[stack.older - 1].longest > stack.longest)
        stack.longest = cache->stacks[stack.older - 1].longest;
    ARRAY_PUSH(cache->stacks, cache->count, cache->capacity, stack);
    *newest = cache->count;
}

struct fingerprint_frames stack_cache_find(struct stack_cache *cache, uint64_t *words, pid_t tid,
                                           const struct thread_syscall *call,
                                           const struct address_space *space)
{
    const uint64_t *newest = int_map_find(&cache->newest, call->pc);
    if (!newest || cache->generation != address_space_generation(space))
        return (struct fingerprint_frames){0};
    size_t at = (size_t)*newest;
    size_t length = process_read_memory(tid, call->sp, words, cache->stacks[at - 1].longest);
    for (int tried = 0; at && tried < MAX_TRIED; tried++) {
        const struct cached_stack *stack = &cache->stacks[at - 1];
        if (fingerprint_fits(&stack->fingerprint, words, length))
            return (struct fingerprint_frames){.addresses = stack->addresses,
                                               .count = stack->count,
                                               .whole = true,
                                               .fixed_sizes = true};
        at = stack->older;
    }
    return (struct fingerprint_frames){0};
}

void stack_cache_free(struct stack_cache *cache)
{
    for (size_t i = 0; i < cache->count; i++) {
        fingerprint_clear(&cache->stacks[i].fingerprint);
        free(cache->stacks[i].addresses);
    }
    free(cache->stacks);
    int_map_free(&cache->newest);
    *cache = (struct stack_cache){0};
}
