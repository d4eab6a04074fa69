#include "parts.h"

#include "flight/slice_ring.h"

static void add_and_free(struct slice_ring *ring, struct profile *slice)
{
    slice_ring_add(ring, slice);
    profile_free(slice);
}

static void a_join_begins_with_the_slice_that_has_from(void **state)
{
    (void)state;
    const int64_t spans[] = {INT64_MAX, 320L * ROUND, 200L * ROUND};
    for (uint64_t seed = 0; seed < 21; seed++) {
        struct world world = make_world(seed);
        struct slice_ring *ring = slice_ring_new(spans[seed % COUNT_OF(spans)]);
        assert_null(slice_ring_join(ring, 0));
        for (int round = 0; round < ROUNDS; round += 2)
            add_and_free(ring, make_part(&world, round, round + 2));
        assert_same(slice_ring_join(ring, -1), make_part(&world, 0, ROUNDS), true);
        for (int from = (int)seed % 7; from < ROUNDS; from += 31)
            assert_same(slice_ring_join(ring, (int64_t)from * ROUND),
                        make_part(&world, from / 2 * 2, ROUNDS), false);
        assert_null(slice_ring_join(ring, (int64_t)ROUNDS * ROUND));
        assert_false(slice_ring_is_full(ring));
        slice_ring_free(ring);
    }
}

static void it_holds_the_span_and_little_more(void **state)
{
    (void)state;
    const struct world world = {.lives = {{10, 0, INT32_MAX, INT32_MAX}}};
    for (int span = 1; span < 1000; span *= 7) {
        struct slice_ring *ring = slice_ring_new((int64_t)span * ROUND);
        for (int round = 0; round < 500; round++) {
            add_and_free(ring, make_part(&world, round, round + 1));
            struct profile *held = round % 41 ? NULL : slice_ring_join(ring, 0);
            if (held) {
                assert_in_range(held->meta.rounds, MIN(span, round + 1), span + span / 16 + 1);
                assert_int_equal(held->note_count, 0);
            }
            profile_free(held);
        }
        slice_ring_free(ring);
    }
}

/* One second, with that many runs and a name of so many random bytes. */
static struct profile *big_slice(int second, int runs, size_t bytes)
{
    struct profile *slice = profile_new(HAS_THREADS | HAS_TIMES);
    slice->meta =
        (struct metadata){.recording = 1, .offset = second * 1000000L, .duration = 1000000};
    uint64_t seed = (uint64_t)second, *words = must_calloc(bytes / 8 + 1, 8);
    for (size_t i = 0; i < bytes / 8; i++)
        words[i] = random_next(&seed) | UINT64_C(0x0101010101010101);
    profile_add_thread(slice, NULL, 10, 10);
    stack_id stack = profile_stack(slice, 0, profile_named_frame(slice, (char *)words));
    for (int i = 0; i < runs; i++)
        profile_add_run(slice, 0, &(struct run){{.stack = i % 2 ? 0 : stack}, i, 1, 1});
    free(words);
    return slice;
}

static void assert_is_bounded(int runs, size_t bytes, int least, int most)
{
    struct slice_ring *ring = slice_ring_new(INT64_MAX);
    int first_full = 0, count = most + 4;
    for (int second = 0; second < count; second++) {
        add_and_free(ring, big_slice(second, runs, bytes));
        first_full += !slice_ring_is_full(ring);
    }
    struct profile *held = slice_ring_join(ring, 0);
    assert_in_range(held->meta.duration / 1000000, least, most);
    assert_in_range(first_full, least / 2, least - 1);
    assert_int_equal(held->meta.offset + held->meta.duration, count * 1000000L);
    assert_int_equal(held->note_count, 1);
    profile_free(held);
    held = slice_ring_join(ring, (count - 1) * 1000000L);
    assert_int_equal(held->note_count, 0);
    profile_free(held);
    slice_ring_free(ring);
}

static void the_runs_are_bounded(void **state)
{
    (void)state;
    assert_is_bounded(125000, 0, 15, 16);
}

static void the_bytes_are_bounded(void **state)
{
    (void)state;
    assert_is_bounded(1, 4 << 20, 16, 19);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_join_begins_with_the_slice_that_has_from),
        cmocka_unit_test(it_holds_the_span_and_little_more),
        cmocka_unit_test(the_runs_are_bounded),
        cmocka_unit_test(the_bytes_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
