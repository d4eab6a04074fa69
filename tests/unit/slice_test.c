#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/random.h"
#include "collect/amendments.h"
#include "collect/slice.h"
#include "collect/stacks.h"

enum {
    SEEDS = 200,
    ROUNDS = 300,
    THREADS = 3
};

static const char *const places[] = {"one", "two", "three"};

struct recording {
    struct collector collector;
    struct slicer slicer;
    struct target *first;
    uint64_t random;
};

static void begin(struct recording *recording, enum weight_unit unit, uint64_t seed)
{
    struct collector *collector = &recording->collector;
    *recording = (struct recording){.slicer.collector = collector, .random = seed};
    collector_init(collector, &(struct thread_filter){0}, 100);
    collector_describe_engine(collector, unit, 0, NULL);
    recording->first = collector_add_target(collector, 1, 0, NULL, 0);
}

static void end(struct recording *recording)
{
    slicer_free(&recording->slicer);
    collector_free(&recording->collector);
}

static void take_round(struct recording *recording, int64_t time, uint64_t weight)
{
    struct collector *collector = &recording->collector;
    collector_begin_round(collector, collector->origin + time * MICROSECOND, weight);
    collector->profile->meta.rounds += weight;
    slicer_note_round(&recording->slicer);
}

static void add_run(struct recording *recording, pid_t tid, const char *place, struct run run)
{
    struct collector *collector = &recording->collector;
    run.activity.stack = collector_named_stack(collector, place);
    size_t thread = collector_thread(collector, recording->first, tid, "worker");
    collector_add(collector, (struct sample){thread, run});
}

static struct run this_round(const struct recording *recording)
{
    return collector_round_sample(&recording->collector, 0, &(struct activity){0}).run;
}

static const char *place_of(const struct profile *profile, const struct run *run)
{
    return profile_text(profile, profile->frames[profile->stacks[run->activity.stack].frame].name);
}

/* Up to a random time of the past, or with `is_last` all. NULL if that is no time. */
static struct profile *take_some(struct recording *recording, bool is_last)
{
    int64_t start = recording->slicer.taken, now = recording->collector.round_end;
    int64_t until = is_last ? now : now - random_below(&recording->random, 5000);
    until = slicer_last_end(&recording->slicer, until);
    if (until <= start)
        return NULL;
    struct profile *slice = slicer_take(&recording->slicer, until, NULL);
    assert_int_equal(slice->meta.offset, start);
    assert_int_equal(slice->meta.duration, until - start);
    return slice;
}

static void assert_tiles(const struct profile *slice, const struct thread *thread)
{
    int64_t time = 0;
    for (const struct run *run = thread->runs; run < thread->runs + thread->run_count; run++) {
        assert_int_equal(run->start, time);
        assert_true(run->duration > 0 && run->weight >= 1 && run->weight == floor(run->weight));
        time += run->duration;
    }
    assert_int_equal(time, slice->meta.duration);
}

/* What the threads did in one round. */
struct truth {
    int64_t start;
    const char *places[THREADS];
};

static void assert_agrees(const struct profile *slice, size_t thread, const struct truth *rounds,
                          size_t count)
{
    const struct run *run = slice->threads[thread].runs;
    for (size_t i = 0; i < count; i++) {
        int64_t time = rounds[i].start - slice->meta.offset;
        if (time < 0 || time >= slice->meta.duration)
            continue;
        while (run->start + run->duration <= time)
            run++;
        assert_string_equal(place_of(slice, run), rounds[i].places[thread]);
    }
}

static void check_random_rounds(enum weight_unit unit, uint64_t seed)
{
    struct recording recording;
    begin(&recording, unit, seed);
    uint64_t *random = &recording.random, rounds = 0;
    struct truth truth[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        truth[i].start = recording.collector.round_end;
        take_round(&recording, truth[i].start + 1 + random_below(random, 2000),
                   1 + random_below(random, 3));
        struct run run = this_round(&recording);
        if (unit == UNIT_MICROSECONDS)
            run.weight = (double)run.duration;
        for (uint32_t t = 0; t < THREADS; t++) {
            bool stays = i && random_below(random, 1 + 10 * t * t);
            truth[i].places[t] = stays ? truth[i - 1].places[t] : places[random_below(random, 3)];
            add_run(&recording, (pid_t)t + 1, truth[i].places[t], run);
        }
        bool is_last = i + 1 == ROUNDS;
        struct profile *slice =
            is_last || !random_below(random, 8) ? take_some(&recording, is_last) : NULL;
        for (size_t t = 0; slice && t < THREADS; t++) {
            assert_int_equal(slice->threads[t].number, t + 1);
            assert_tiles(slice, &slice->threads[t]);
            assert_agrees(slice, t, truth, i + 1);
            assert_int_equal(thread_weight(&slice->threads[t]), unit == UNIT_SAMPLES
                                                                    ? (int64_t)slice->meta.rounds
                                                                    : slice->meta.duration);
        }
        rounds += slice ? slice->meta.rounds : 0;
        profile_free(slice);
    }
    assert_int_equal(rounds, recording.collector.profile->meta.rounds);
    assert_true(profile_weight(recording.collector.profile) == 0);
    end(&recording);
}

static void slices_of_samples_tile_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        check_random_rounds(UNIT_SAMPLES, seed);
}

static void slices_of_a_trace_tile_exactly(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        check_random_rounds(UNIT_MICROSECONDS, seed);
}

/* As the native engine does with samples that were pending. */
static uint32_t add_evenly_divided_rounds(struct recording *recording)
{
    uint32_t count = 2 + (uint32_t)(random_next(&recording->random) % 5);
    int64_t start = recording->collector.round_end;
    for (uint32_t i = 0; i < count; i++)
        take_round(recording,
                   recording->collector.round_end + 500 + random_below(&recording->random, 1000),
                   1);
    int64_t length = recording->collector.round_end - start;
    uint32_t first = 1 + random_below(&recording->random, count - 1);
    int64_t part = length * first / count;
    add_run(recording, 1, "queued",
            (struct run){.start = start, .duration = part, .weight = first});
    add_run(
        recording, 1, "running",
        (struct run){.start = start + part, .duration = length - part, .weight = count - first});
    return count;
}

static void runs_that_end_within_a_round_lose_no_time_or_weight(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct recording recording;
        begin(&recording, UNIT_SAMPLES, seed);
        double added = 0, taken = 0;
        for (size_t i = 0; i < ROUNDS; i++) {
            added += add_evenly_divided_rounds(&recording);
            struct profile *slice = take_some(&recording, i + 1 == ROUNDS);
            if (!slice)
                continue;
            assert_int_equal(slice->thread_count, 1);
            assert_tiles(slice, &slice->threads[0]);
            assert_true(fabs(profile_weight(slice) - (double)slice->meta.rounds) <= 2);
            taken += profile_weight(slice);
            profile_free(slice);
        }
        assert_true(taken == added);
        end(&recording);
    }
}

static void a_slice_has_only_its_own_stacks_pauses_and_wakings(void **state)
{
    (void)state;
    struct recording recording;
    begin(&recording, UNIT_SAMPLES, 0);
    for (int64_t i = 0; i < 3; i++) {
        collector_pause(&recording.collector, (30 - 10 * i) * MICROSECOND);
        take_round(&recording, 100 * (i + 1), 1);
        add_run(&recording, 1, places[i], this_round(&recording));
    }
    collector_note_waking(&recording.collector, 0, 150);
    const int64_t woke_after[] = {100, 50, 0};
    for (int64_t i = 0; i < 3; i++) {
        struct profile *slice = slicer_take(&recording.slicer, 100 * (i + 1), NULL);
        assert_int_equal(slice->stack_count, 2);
        assert_int_equal(slice->frame_count, 2);
        assert_string_equal(place_of(slice, slice->threads[0].runs), places[i]);
        assert_int_equal(slice->meta.pauses.count, 1);
        assert_int_equal(slice->meta.pauses.total, 30 - 10 * i);
        assert_int_equal(slice->meta.pauses.longest, 30 - 10 * i);
        assert_int_equal(slice->threads[0].woke_after, woke_after[i]);
        profile_free(slice);
    }
    end(&recording);
}

static void skipped_time_has_no_threads_and_no_rounds(void **state)
{
    (void)state;
    struct recording recording;
    begin(&recording, UNIT_SAMPLES, 0);
    slicer_skip(&recording.slicer, 1000);
    take_round(&recording, 1100, 1);
    add_run(&recording, 1, "one", this_round(&recording));
    assert_int_equal(slicer_last_end(&recording.slicer, 1050), 1000);
    struct profile *empty = slicer_take(&recording.slicer, 1000, NULL);
    struct profile *next = slicer_take(&recording.slicer, 1100, NULL);
    assert_int_equal(empty->thread_count + empty->meta.rounds, 0);
    assert_int_equal(empty->meta.unsampled, 1000);
    assert_int_equal(next->meta.unsampled, 0);
    assert_tiles(next, &next->threads[0]);
    profile_free(empty);
    profile_free(next);
    end(&recording);
}

static void show(struct recording *recording, struct target *target, const char *title)
{
    collector_describe_target(&recording->collector, target,
                              &(struct shown_title){"server", title, true});
}

static void a_process_has_the_title_and_cpu_time_of_the_slice(void **state)
{
    (void)state;
    struct recording recording;
    begin(&recording, UNIT_SAMPLES, 0);
    for (int64_t time = 0; time <= 3000; time += 100) {
        show(&recording, recording.first, time >= 1300 && time < 2000 ? "busy" : "idle");
        if (time > 1300 && time <= 2000)
            collector_set_cpu_time(&recording.collector, recording.first, time - 1300);
        take_round(&recording, time, 1);
    }
    for (int64_t i = 0; i < 3; i++) {
        struct profile *slice = slicer_take(&recording.slicer, 1000 * (i + 1), NULL);
        assert_string_equal(profile_text(slice, slice->processes[1].title),
                            i == 1 ? "busy" : "idle");
        assert_int_equal(slice->processes[1].cpu_time, i == 1 ? 700 : 0);
        assert_int_equal(slice->title_count, i == 1 ? 2 : 0);
        if (i == 1)
            assert_true(slice->titles[0].time == 300 && slice->titles[1].time == 700);
        profile_free(slice);
    }
    end(&recording);
}

static void a_process_starts_and_ends_in_one_slice_each(void **state)
{
    (void)state;
    struct recording recording;
    begin(&recording, UNIT_MICROSECONDS, 0);
    struct collector *collector = &recording.collector;
    struct target *child = collector_add_target(collector, 2, 0, NULL, 1000);
    collector_set_cpu_time(collector, child, 70);
    collector_end_target(collector, child, 3500);
    const struct {
        size_t processes;
        int64_t start, end, cpu_time;
    } expected[] = {{1, 0, 0, 0}, {2, 1, 0, 0}, {2, 0, 0, 0}, {2, 0, 500, 70}, {1, 0, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct profile *slice = slicer_take(&recording.slicer, 1000 * ((int64_t)i + 1), NULL);
        const struct process *last = &slice->processes[slice->process_count - 1];
        assert_int_equal(slice->process_count - 1, expected[i].processes);
        assert_int_equal(last->start, expected[i].start);
        assert_int_equal(last->end, expected[i].end);
        assert_int_equal(last->cpu_time, expected[i].cpu_time);
        profile_free(slice);
    }
    assert_int_equal(recording.slicer.processes.processes.count, 1);
    end(&recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_of_samples_tile_exactly),
        cmocka_unit_test(slices_of_a_trace_tile_exactly),
        cmocka_unit_test(runs_that_end_within_a_round_lose_no_time_or_weight),
        cmocka_unit_test(a_slice_has_only_its_own_stacks_pauses_and_wakings),
        cmocka_unit_test(skipped_time_has_no_threads_and_no_rounds),
        cmocka_unit_test(a_process_has_the_title_and_cpu_time_of_the_slice),
        cmocka_unit_test(a_process_starts_and_ends_in_one_slice_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
