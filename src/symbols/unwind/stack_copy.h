/* The copied part of a thread's stack. */
#ifndef WALLPROF_SYMBOLS_UNWIND_STACK_COPY_H
#define WALLPROF_SYMBOLS_UNWIND_STACK_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The most of one stack that is ever copied. */
#define LONGEST_STACK_COPY ((size_t)256 << 20)

struct stack_segment {
    uint64_t start; /* its address in the process */
    const uint8_t *bytes;
    size_t length;
};

/* Where Go, while it calls C, keeps the way back: the goroutine, and the depth of its stack. */
struct cgo_slots {
    uint64_t goroutine, depth;
};

/* Owns nothing. The second segment is empty unless the thread has left a stack: the one that a
 * signal interrupted, if it is on an alternate signal stack, or that of a goroutine which is
 * calling C. */
struct stack_copy {
    struct stack_segment segments[2];
    uint64_t goroutine, goroutine_depth; /* what the slots held, for such a second segment; or 0 */
};

static inline bool stack_copy_word(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
    for (size_t i = 0; i < 2; i++) {
        const struct stack_segment *segment = &copy->segments[i];
        uint64_t offset = address - segment->start;
        if (offset < segment->length && segment->length - offset >= sizeof *word) {
            memcpy(word, segment->bytes + offset, sizeof *word);
            return true;
        }
    }
    return false;
}

/* If the segment seems to show an alternate signal stack, the stack pointer that the signal
 * interrupted; else 0. Takes a microsecond or two, and is safe in a signal handler. */
uint64_t stack_segment_interrupted_sp(const struct stack_segment *segment, uint64_t sp);

#endif
