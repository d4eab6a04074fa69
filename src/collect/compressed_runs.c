#include "collect/compressed_runs.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    BALE_RUNS = 128
};

/* So many successive runs of one thread, deflated. */
struct bale {
    size_t thread;
    uLongf size;
    Bytef *bytes;
};

/* With buffers of the right size, zlib can only have run out of memory. */
static void expect_success(int status)
{
    if (status != Z_OK)
        exit_out_of_memory();
}

static void transpose(Bytef *to, const Bytef *from, size_t rows, size_t columns)
{
    for (size_t row = 0; row < rows; row++)
        for (size_t column = 0; column < columns; column++)
            to[column * rows + row] = from[row * columns + column];
}

/* Zeros take no room: a run mostly starts where the last one ended, and the trace engine's weighs
 * what it lasts. Like bytes of all runs are put side by side, which saves another third. */
static struct bale pack(size_t thread, const struct run *runs)
{
    struct run plain[BALE_RUNS];
    memcpy(plain, runs, sizeof plain);
    for (size_t i = 0; i < BALE_RUNS; i++) {
        plain[i].start -= i ? runs[i - 1].start + runs[i - 1].duration : 0;
        if (runs[i].weight == (double)runs[i].duration)
            plain[i].weight = 0;
    }
    Bytef columns[sizeof plain];
    transpose(columns, (const Bytef *)plain, BALE_RUNS, sizeof *plain);

    uLongf size = compressBound(sizeof columns);
    Bytef *bytes = must_malloc(size);
    expect_success(compress2(bytes, &size, columns, sizeof columns, Z_BEST_SPEED));
    return (struct bale){.thread = thread, .size = size, .bytes = must_realloc(bytes, size, 1)};
}

static void unpack(const struct bale *bale, struct run *runs)
{
    Bytef columns[BALE_RUNS * sizeof *runs];
    uLongf size = sizeof columns;
    expect_success(uncompress(columns, &size, bale->bytes, bale->size));
    transpose((Bytef *)runs, columns, sizeof *runs, BALE_RUNS);
    for (size_t i = 0; i < BALE_RUNS; i++) {
        runs[i].start += i ? runs[i - 1].start + runs[i - 1].duration : 0;
        if (runs[i].weight == 0)
            runs[i].weight = (double)runs[i].duration;
    }
}

void shelf_store(struct shelf *shelf, struct profile *profile, size_t thread_index)
{
    struct thread *thread = &profile->threads[thread_index];
    size_t stored = 0;
    for (; thread->run_count - stored >= BALE_RUNS + RUNS_LEFT_UNSHELVED; stored += BALE_RUNS)
        ARRAY_PUSH(shelf->bales, shelf->count, shelf->capacity,
                   pack(thread_index, thread->runs + stored));
    if (stored == 0)
        return;
    shelf->run_count += stored;
    thread->run_count -= stored;
    memmove(thread->runs, thread->runs + stored, thread->run_count * sizeof *thread->runs);
}

void shelf_restore(struct shelf *shelf, struct profile *profile)
{
    size_t *missing = must_calloc(profile->thread_count, sizeof *missing);
    for (size_t i = 0; i < shelf->count; i++)
        missing[shelf->bales[i].thread] += BALE_RUNS;

    for (size_t t = 0; t < profile->thread_count; t++) {
        struct thread *thread = &profile->threads[t];
        if (missing[t] == 0)
            continue;
        size_t whole = missing[t] + thread->run_count;
        thread->runs =
            array_reserve(thread->runs, &thread->run_capacity, whole, sizeof *thread->runs);
        memmove(thread->runs + missing[t], thread->runs, thread->run_count * sizeof *thread->runs);
        thread->run_count = whole;
    }
    for (size_t i = shelf->count; i-- > 0;) {
        size_t t = shelf->bales[i].thread;
        missing[t] -= BALE_RUNS;
        unpack(&shelf->bales[i], profile->threads[t].runs + missing[t]);
    }
    free(missing);
    shelf_free(shelf);
}

void shelf_free(struct shelf *shelf)
{
    for (size_t i = 0; i < shelf->count; i++)
        free(shelf->bales[i].bytes);
    free(shelf->bales);
    *shelf = (struct shelf){0};
}
