/* Chance and change in a diff, on simulated programs. */
#include <math.h>
#include <stdio.h>

#include "analysis/diff_functions.h"
#include "base/random.h"
#include "sketch.h"

enum {
    INTERVAL = 10000, /* microseconds, as are all times here */
    PAIRS = 100,
};

/* A thread that goes from one step to another, and waits in each. */
struct program {
    unsigned steps;
    double wait;
    double first_wait; /* that of step 0, if it differs */
    bool in_order;     /* else at random */
    unsigned leaves;   /* if not 0, each sample is in one of as many callees */
    double length;     /* of the recording */
    unsigned calls;    /* if not 0, it ends after as many steps instead */
    unsigned threads;  /* more than the one */
    bool traced;
};

static void add_span(struct profile *profile, const struct program *program, unsigned step,
                     struct run run, uint64_t *seed)
{
    char path[64];
    snprintf(path, sizeof path, program->leaves ? "main;step%u;leaf%u" : "main;step%u", step,
             (unsigned)random_below(seed, program->leaves + !program->leaves));
    run.activity = (struct activity){.stack = sketch_stack(profile, path), .state = STATE_SLEEPING};
    profile_add_run(profile, profile->thread_count - 1, &run);
    if (run.start + run.duration > profile->meta.duration)
        profile->meta.duration = run.start + run.duration;
}

static void simulate_thread(struct profile *profile, const struct program *program, uint64_t *seed)
{
    sketch_thread(profile, "worker");
    double time = program->calls ? 0 : -random_fraction(seed) * program->wait * program->steps;
    int64_t covered = 0, due = INTERVAL;
    for (unsigned call = 0; program->calls ? call < program->calls : time < program->length;
         call++) {
        unsigned step = program->in_order ? call % program->steps
                                          : (unsigned)random_below(seed, program->steps);
        double wait = !step && program->first_wait > 0 ? program->first_wait : program->wait;
        time += wait * (1 + random_fraction(seed) / 50);
        int64_t end = (int64_t)(program->calls ? time : fmin(time, program->length));
        for (due = program->traced ? end : due; due <= end && due > covered;
             due += INTERVAL / 2 + (int64_t)random_below(seed, INTERVAL)) {
            struct run run = {.start = covered, .duration = due - covered};
            run.weight = program->traced ? (double)run.duration : 1;
            add_span(profile, program, step, run, seed);
            covered = due;
        }
    }
}

static struct profile *simulate(const struct program *program, uint64_t *seed)
{
    struct profile *profile = profile_new(RECORDED | (program->calls ? WHOLE_RUN : 0));
    profile->unit = program->traced ? UNIT_MICROSECONDS : UNIT_SAMPLES;
    for (unsigned i = 0; i <= program->threads; i++)
        simulate_thread(profile, program, seed);
    return profile;
}

/* In percent. */
struct outcome {
    double first_step; /* the pairs in which step 0 was called changed */
    double others;     /* the same, over the other steps and the leaves */
    double total;
};

static struct outcome compare(struct program before, struct program after, bool group)
{
    uint64_t seed = 1;
    struct outcome outcome = {0};
    for (int pair = 0; pair < PAIRS; pair++) {
        struct profile *base = simulate(&before, &seed), *now = simulate(&after, &seed);
        struct view view = sketch_view(now, base, (struct view_options){.group = group});
        struct diff diff;
        diff_open(&diff, &view);
        size_t count = 0;
        struct diff_row *rows = diff_functions(&diff, DIFF_MERGED, &count);
        for (size_t i = 0; i < count; i++) {
            const char *name = profile_text(diff.profile, rows[i].name);
            double changed = rows[i].total.noise ? 0 : 100.0 / PAIRS;
            if (strcmp(name, "step0") == 0)
                outcome.first_step += changed;
            else if (strcmp(name, "main") != 0)
                outcome.others += changed / (before.steps - 1 + before.leaves);
        }
        outcome.total += diff.total.noise ? 0 : 100.0 / PAIRS;
        free(rows);
        diff_close(&diff);
        view_close(&view);
        profile_free(base);
        profile_free(now);
    }
    return outcome;
}

static void an_unchanged_program_is_noise(void **state)
{
    (void)state;
    static const struct program programs[] = {
        {.steps = 20, .wait = 300, .length = 2e6},
        {.steps = 20, .wait = 300, .length = 2e5, .traced = true},
        {.steps = 20, .wait = 2e4, .length = 5e6},
        {.steps = 20, .wait = 1e5, .length = 5e6},
        {.steps = 20, .wait = 1e5, .length = 1e6},
        {.steps = 20, .wait = 1e5, .length = 3e7, .traced = true},
        {.steps = 20, .wait = 1e6, .length = 5e6},
        {.steps = 20, .wait = 1e5, .length = 5e6, .leaves = 10},
        {.steps = 20, .wait = 1e5, .length = 2e6, .threads = 7},
        {.steps = 3, .wait = 1e5, .length = 5e6},
        {.steps = 5, .wait = 3e5, .length = 2e6, .in_order = true},
        {.steps = 20, .wait = 300, .calls = 5000},
        {.steps = 20, .wait = 1e5, .calls = 50},
        {.steps = 20, .wait = 1e5, .calls = 50, .traced = true},
        {.steps = 20, .wait = 1e5, .calls = 200},
        {.steps = 5, .wait = 5e4, .calls = 50, .in_order = true},
    };
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        struct outcome outcome = compare(programs[i], programs[i], false);
        if (outcome.others > 2 || outcome.total > 2)
            fail_msg("program %zu: %g%% of its functions changed, and %g%% of its totals", i,
                     outcome.others, outcome.total);
    }
}

static void a_change_of_half_is_found(void **state)
{
    (void)state;
    static const struct program programs[] = {
        {.steps = 4, .wait = 300, .length = 2e7},
        {.steps = 4, .wait = 1e5, .length = 2e7, .in_order = true},
        {.steps = 2, .wait = 1e5, .length = 5e6, .in_order = true},
        {.steps = 20, .wait = 1e5, .length = 2e7, .in_order = true},
        {.steps = 4, .wait = 1e5, .length = 6e7},
        {.steps = 2, .wait = 1e5, .length = 1e7, .in_order = true, .traced = true},
        {.steps = 4, .wait = 1e5, .length = 1e7, .in_order = true, .threads = 7},
        {.steps = 2, .wait = 5e4, .calls = 20, .in_order = true},
        {.steps = 20, .wait = 1e5, .calls = 100, .in_order = true},
        {.steps = 2, .wait = 5e5, .calls = 2, .in_order = true},
    };
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        struct program slower = programs[i];
        slower.first_wait = slower.wait * 1.5;
        struct outcome outcome = compare(programs[i], slower, false);
        /* In shares, the others do shrink. */
        if (outcome.first_step < 90 || (slower.calls && outcome.others > 2))
            fail_msg("program %zu: found in %g%% of the pairs, with %g%% of the others", i,
                     outcome.first_step, outcome.others);
    }
}

static void grouping_changes_no_verdict(void **state)
{
    (void)state;
    struct program before = {.steps = 4, .wait = 1e5, .length = 4e6, .threads = 3};
    struct program after = before;
    after.first_wait = 2e5;
    double found = compare(before, after, false).first_step;
    assert_in_range(found, 5, 95);
    assert_near(compare(before, after, true).first_step, found);
}

static void counts_of_unknown_order_are_independent(void **state)
{
    (void)state;
    static const struct {
        double base, base_samples, now, now_samples;
        bool noise;
    } cases[] = {
        {50, 100, 55, 100, true},        {0, 100, 2, 100, true},    {100, 100, 100, 100, true},
        {20, 100, 45, 100, false},       {0, 5900, 1, 177, true},   {1, 177, 0, 5900, true},
        {50000, 1e5, 51000, 1e5, false}, {0, 5900, 20, 177, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct diff_scale scale = {
            {.weight = cases[i].base_samples, .samples = cases[i].base_samples},
            {.weight = cases[i].now_samples, .samples = cases[i].now_samples},
        };
        struct visits base = {.weight = cases[i].base}, now = {.weight = cases[i].now};
        assert_int_equal(change_of_share(&scale, &base, &now).noise, cases[i].noise);
        scale.base.samples = 0;
        assert_int_equal(change_of_share(&scale, &base, &now).noise, i == 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unchanged_program_is_noise),
        cmocka_unit_test(a_change_of_half_is_found),
        cmocka_unit_test(grouping_changes_no_verdict),
        cmocka_unit_test(counts_of_unknown_order_are_independent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
