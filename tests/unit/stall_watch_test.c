/* The watch for stalls, on slices of scripted threads that are sampled as the recorder does. */
#include <math.h>
#include <stdio.h>

#include "analysis/stalls.h"
#include "base/random.h"
#include "flight/slice_ring.h"
#include "flight/stalls/incidents.h"
#include "flight/stalls/recent.h"
#include "flight/stalls/suspects.h"
#include "sketch.h"

/* What a thread does at a time, in seconds. */
typedef struct activity script(struct profile *slice, double time);

struct heard {
    double start, end, when;
    bool lasts, was_told;
    char text[256];
};

static struct world {
    script *scripts[4];
    double interval, shortest;
    double from, to;             /* of the stall, for the scripts that have one */
    double blind_from, blind_to; /* when no samples are taken */
    double between;              /* for calls_library() */
    struct view_options options;
    uint64_t random;
    int64_t now;
    int64_t search_cost; /* in nanoseconds */
    int64_t clock_readings;
    struct heard heard[512];
    size_t count;
} world;

/* The linker puts this in the place of clock_cpu_time(), so that no result depends on the machine's
 * speed. A search reads it twice. */
int64_t scripted_cpu_time(void) __asm__("__wrap_clock_cpu_time");
int64_t scripted_cpu_time(void)
{
    return world.clock_readings++ * world.search_cost;
}

static int set_up(void **state)
{
    (void)state;
    world = (struct world){.interval = 0.05, .shortest = 0.2, .random = 7};
    return 0;
}

static struct activity runs(struct profile *slice, const char *path)
{
    return (struct activity){.stack = sketch_stack(slice, path), .state = STATE_RUNNING};
}

static struct activity sleeps(struct profile *slice, const char *path, uint16_t kind,
                              uint16_t flags)
{
    return (struct activity){.stack = sketch_stack(slice, path),
                             .state = STATE_SLEEPING,
                             .wait = {.kind = kind, .flags = flags}};
}

static bool chance(double share)
{
    return random_fraction(&world.random) < share;
}

static struct activity serves(struct profile *slice, double time)
{
    (void)time;
    return chance(0.005) ? runs(slice, "main;loop;read;call;get;find")
                         : sleeps(slice, "main;loop;epoll_wait", WAIT_POLL, WAIT_RENEWED);
}

static struct activity lists_keys(struct profile *slice)
{
    return runs(slice, chance(0.5) ? "main;loop;read;call;keys;match" : "main;loop;read;call;keys");
}

static struct activity naps(struct profile *slice)
{
    return sleeps(slice, "main;loop;read;call;debug;nanosleep", WAIT_TIMER, 0);
}

static bool is_stalled(double time)
{
    return time >= world.from && time < world.to;
}

static struct activity naps_once(struct profile *slice, double time)
{
    return is_stalled(time) ? naps(slice) : serves(slice, time);
}

static struct activity computes_once(struct profile *slice, double time)
{
    return is_stalled(time) ? lists_keys(slice) : serves(slice, time);
}

/* Runs in compute(), at that address, and from there in a library's two functions if any. */
static struct activity computes_at(struct profile *slice, uint64_t address, bool is_in_library)
{
    struct activity activity = runs(slice, "main;loop;read;call");
    const char *names[] = {"compute", "__libc_clock", "__vdso_clock_gettime"};
    for (size_t i = 0; i < (is_in_library ? COUNT_OF(names) : 1); i++) {
        struct frame frame = {.name = profile_intern(slice, names[i]), .address = address + i};
        activity.stack = profile_stack(slice, activity.stack, profile_frame(slice, &frame));
    }
    return activity;
}

/* It is in a library nearly all the time, and one sample finds it between two calls. */
static struct activity calls_library(struct profile *slice, double time)
{
    if (!is_stalled(time))
        return serves(slice, time);
    bool is_between = time >= world.between && world.between > 0;
    world.between = is_between ? 0 : world.between;
    return computes_at(slice, is_between ? 0x200 : 0x100, !is_between);
}

/* It has a CPU for a moment in each 1.5 s, and its stack comes only then. */
static struct activity is_throttled(struct profile *slice, double time)
{
    double phase = fmod(time - world.from, 1.5);
    if (!is_stalled(time) || phase < 0.3 || phase > 1.2 || time > world.to - 0.3)
        return computes_once(slice, time);
    return (struct activity){.stack = sketch_stack(slice, FRAME_NAME_UNSAMPLED),
                             .state = STATE_RUNNABLE};
}

static struct activity calls_two_libraries(struct profile *slice, double time)
{
    if (!is_stalled(time) || time < world.from + 3)
        return calls_library(slice, time);
    return computes_at(slice, 0x300, true);
}

/* For 300 ms in each 3 s, by turns asleep and running. */
static struct activity stalls_often(struct profile *slice, double time)
{
    if (fmod(time, 3) < 2.7)
        return serves(slice, time);
    return fmod(time, 6) < 3 ? naps(slice) : lists_keys(slice);
}

static struct activity never_rests(struct profile *slice, double time)
{
    (void)time;
    return runs(slice, chance(0.5)   ? "main;loop;parse;scan"
                       : chance(0.6) ? "main;loop;store;hash"
                                     : "main;loop;reply;copy");
}

static struct activity is_half_busy(struct profile *slice, double time)
{
    return chance(0.5) ? never_rests(slice, time) : serves(slice, time);
}

static struct activity never_rests_and_loops(struct profile *slice, double time)
{
    return is_stalled(time) ? runs(slice, "main;loop;retry;spin") : never_rests(slice, time);
}

static struct activity locks(struct profile *slice)
{
    return sleeps(slice, "main;loop;update;pthread_mutex_lock", WAIT_MUTEX, 0);
}

static struct activity locks_once(struct profile *slice, double time)
{
    return is_stalled(time) ? locks(slice) : serves(slice, time);
}

static struct activity locks_later(struct profile *slice, double time)
{
    return time > world.from + 30 ? locks_once(slice, time) : serves(slice, time);
}

static struct activity locks_briefly(struct profile *slice, double time)
{
    return time >= 25 && time < 28 ? locks(slice) : serves(slice, time);
}

/* Waits of 5 s, with 0.2 s between them. */
static struct activity locks_again_and_again(struct profile *slice, double time)
{
    return fmod(time - world.from, 5.2) < 5 ? locks_once(slice, time) : serves(slice, time);
}

/* It wakes each second to check on its timeout. */
static struct activity retries_once(struct profile *slice, double time)
{
    if (!is_stalled(time))
        return serves(slice, time);
    return sleeps(slice, "main;loop;read;call;acquire_lock;pthread_cond_timedwait", WAIT_FUTEX,
                  fmod(time + 0.5, 1) < 0.05 ? WAIT_TIMED | WAIT_RENEWED : WAIT_TIMED);
}

static struct profile *next_slice(void)
{
    struct profile *slice = profile_new(RECORDED | HAS_LOCKS | HAS_WAITS);
    slice->meta = (struct metadata){
        .recording = 1, .offset = world.now, .started = INT64_C(86400000000) + world.now};
    for (int32_t t = 0; world.scripts[t]; t++)
        profile_add_thread(slice, "server", 10, 10 + t);
    for (; slice->meta.duration - slice->meta.unsampled < 1000000; slice->meta.rounds++) {
        struct run run = {
            .start = slice->meta.duration,
            .duration = llround(1e6 * world.interval * (0.5 + random_fraction(&world.random))),
            .weight = 1};
        double time = (double)(world.now + run.start) / 1e6;
        bool is_blind = time >= world.blind_from && time < world.blind_to;
        if (is_blind) {
            run.duration = llround(1e6 * (world.blind_to - time)) + 1;
            slice->meta.unsampled = run.duration;
        }
        for (size_t t = 0; !is_blind && world.scripts[t]; t++) {
            run.activity = world.scripts[t](slice, time);
            profile_add_run(slice, t, &run);
        }
        slice->meta.duration += run.duration;
    }
    world.now += slice->meta.duration;
    return slice;
}

static void listen_to(void *incidents, const struct stall_alert *alert)
{
    assert_true(world.count < COUNT_OF(world.heard));
    struct heard *heard = &world.heard[world.count++];
    *heard = (struct heard){(double)alert->start / 1e6,
                            (double)alert->end / 1e6,
                            (double)world.now / 1e6,
                            alert->lasts,
                            alert->was_told,
                            ""};
    snprintf(heard->text, sizeof heard->text, "%s", alert->text);
    if (incidents)
        incidents_add_stall(incidents, alert);
}

static void watch_for(double seconds)
{
    int64_t span = incidents_span(60000000, llround(world.shortest * 1e6));
    struct stall_watch *watch =
        stall_watch_new(world.shortest, span, &world.options, listen_to, NULL);
    for (bool is_last = false; !is_last;) {
        struct profile *slice = next_slice();
        is_last = (double)world.now / 1e6 >= seconds;
        stall_watch_add(watch, slice, is_last);
        profile_free(slice);
    }
    stall_watch_free(watch);
}

static void assert_time(double time, double expected)
{
    if (fabs(time - expected) > 3 * world.interval)
        fail_msg("%.3f s is not about %.3f s", time, expected);
}

/* It was told while it lasted, and then that it was over. */
static void assert_told_twice(const char *place)
{
    for (size_t i = 0; world.count != 2 && i < world.count; i++)
        print_error("%s\n", world.heard[i].text);
    assert_int_equal(world.count, 2);
    assert_true(world.heard[0].lasts && !world.heard[0].was_told);
    assert_contains(world.heard[0].text, " so far in ");
    assert_contains(world.heard[0].text, place);
    assert_time(world.heard[0].start, world.from);
    assert_true(world.heard[0].when < world.from + world.shortest + 3);
    assert_true(!world.heard[1].lasts && world.heard[1].was_told);
    assert_contains(world.heard[1].text, "was over, after ");
    assert_time(world.heard[1].start, world.from);
    assert_time(world.heard[1].end, world.to);
}

static void tells_a_short_stall_once_even_across_two_slices(void **state)
{
    for (int i = 0; i < 12; i++) {
        set_up(state);
        world.scripts[0] = naps_once;
        world.from = 0.4 + 0.1 * i;
        world.to = world.from + 0.3;
        watch_for(20);
        assert_int_equal(world.count, 1);
        assert_false(world.heard[0].lasts);
        assert_time(world.heard[0].start, world.from);
        assert_contains(world.heard[0].text, " ms in debug, for a timer; called from call < loop");
    }
}

static void tells_each_of_many_stalls_in_one_call(void **state)
{
    (void)state;
    world.scripts[0] = stalls_often;
    watch_for(601);
    assert_int_equal(world.count, 200);
    for (size_t i = 0; i < world.count; i++) {
        assert_time(fmod(world.heard[i].start, 3), 2.7);
        assert_contains(world.heard[i].text, fmod(world.heard[i].start, 6) < 3 ? "debug" : "keys");
        assert_true(!i || world.heard[i].start > world.heard[i - 1].start + 2);
    }
}

static void searches_seldom_if_that_is_costly_and_loses_no_stall(void **state)
{
    (void)state;
    world.scripts[0] = stalls_often;
    world.search_cost = 50000000;
    watch_for(301);
    assert_in_range(world.clock_readings / 2, 28, 45);
    assert_int_equal(world.count, 100);
    for (size_t i = 0; i < world.count; i++)
        assert_true(world.heard[i].when < world.heard[i].end + 12);
}

static void follows_a_stall_that_outgrows_what_is_held(void **state)
{
    script *const scripts[] = {naps_once, computes_once, retries_once, never_rests_and_loops};
    const char *const places[] = {"debug", "keys", "acquire_lock", "in spin"};
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        set_up(state);
        world.scripts[0] = scripts[i];
        world.from = 70;
        world.to = 400;
        watch_for(500);
        assert_told_twice(places[i]);
    }
}

static void finds_a_stall_of_minutes_that_began_early(void **state)
{
    script *const scripts[] = {locks_once, computes_once};
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        set_up(state);
        world.scripts[0] = scripts[i];
        world.shortest = 180;
        world.from = 3;
        world.to = 300;
        watch_for(320);
        assert_told_twice(i ? "keys" : "update");
    }
}

static void finds_a_stall_of_milliseconds(void **state)
{
    (void)state;
    world.scripts[0] = naps_once;
    world.interval = 0.005;
    world.shortest = 0.02;
    world.from = 2.5;
    world.to = 2.53;
    watch_for(5);
    assert_int_equal(world.count, 1);
}

static void tells_nothing_of_threads_that_are_as_they_always_were(void **state)
{
    (void)state;
    world.scripts[0] = serves;
    world.scripts[1] = never_rests;
    world.scripts[2] = locks_once;
    world.to = INFINITY;
    world.blind_to = 0.3;
    watch_for(600);
    assert_int_equal(world.count, 0);
}

static void takes_no_chance_run_of_samples_for_a_stall(void **state)
{
    (void)state;
    for (size_t t = 0; t < 3; t++)
        world.scripts[t] = is_half_busy;
    watch_for(3600);
    assert_int_equal(world.count, 0);
}

static void takes_no_gap_in_the_samples_for_the_end_of_a_stall(void **state)
{
    (void)state;
    world.scripts[0] = locks_once;
    world.from = 5;
    world.to = 40;
    world.blind_from = 20;
    world.blind_to = 24;
    watch_for(60);
    assert_told_twice("update");
}

static void takes_no_moment_between_library_calls_for_the_end_of_a_stall(void **state)
{
    for (int i = 0; i < 10; i++) {
        set_up(state);
        world.scripts[0] = calls_library;
        world.from = 5;
        world.between = 6.3 + 0.4 * i;
        world.to = 12;
        watch_for(20);
        assert_told_twice("compute");
    }
}

static void follows_a_stall_while_its_thread_gets_no_cpu(void **state)
{
    (void)state;
    world.scripts[0] = is_throttled;
    world.from = 5;
    world.to = 20;
    watch_for(30);
    assert_told_twice("keys");
}

static void follows_the_function_that_it_has_named(void **state)
{
    (void)state;
    world.scripts[0] = calls_two_libraries;
    world.from = 5;
    world.to = 12;
    watch_for(20);
    assert_told_twice("compute");
}

static void takes_threads_that_queue_up_for_one_stall(void **state)
{
    (void)state;
    world.scripts[0] = locks_once;
    world.scripts[1] = locks_later;
    world.from = 10;
    world.to = 200;
    watch_for(220);
    assert_told_twice("update");
}

static void lets_no_permanent_stall_hide_another_in_its_place(void **state)
{
    (void)state;
    world.scripts[0] = locks_once;
    world.scripts[1] = locks_briefly;
    world.from = 5;
    world.to = INFINITY;
    watch_for(100);
    assert_int_equal(world.count, 2);
    assert_time(world.heard[1].start, 25);
    assert_contains(world.heard[1].text, "server (11) stalled for ");
}

static void tells_what_is_left_at_the_end(void **state)
{
    (void)state;
    world.scripts[0] = naps_once;
    world.from = 4.5;
    world.to = INFINITY;
    watch_for(5);
    assert_int_equal(world.count, 1);
    assert_true(world.heard[0].lasts);
}

static void keeps_to_the_filters(void **state)
{
    (void)state;
    world.scripts[0] = stalls_often;
    world.options.ignore = "^keys$";
    watch_for(13);
    assert_int_equal(world.count, 2);
    assert_contains(world.heard[1].text, "debug");
}

/* Marks the alerts that --stalls finds in what the ring holds. */
static void find_in_file(const struct slice_ring *ring, bool *is_found)
{
    struct profile *file = slice_ring_join(ring, 0);
    struct time_judge *judge = time_judge_new(file);
    struct stall_list list = stalls_find(judge, &world.options, world.shortest);
    for (size_t i = 0; i < list.count; i++)
        for (size_t k = 0; k < world.count; k++)
            is_found[k] |=
                list.stalls[i].start + file->meta.offset == llround(world.heard[k].start * 1e6);
    stalls_free(&list);
    time_judge_free(judge);
    profile_free(file);
}

static void puts_each_stall_in_a_file_that_reports_it(void **state)
{
    (void)state;
    world.scripts[0] = stalls_often;
    int64_t span = incidents_span(1000000, 200000);
    struct slice_ring *ring = slice_ring_new(span);
    struct incidents *incidents = incidents_new(span);
    struct stall_watch *watch = stall_watch_new(0.2, span, &world.options, listen_to, incidents);
    bool is_found[COUNT_OF(world.heard)] = {0};
    for (bool is_last = false; !is_last;) {
        struct profile *slice = next_slice();
        struct incident incident;
        is_last = world.now > 61000000;
        slice_ring_add(ring, slice);
        stall_watch_add(watch, slice, is_last);
        if (incidents_take_due(incidents, world.now, is_last, &incident))
            find_in_file(ring, is_found);
        profile_free(slice);
    }
    assert_int_equal(world.count, 20);
    for (size_t i = 0; i < world.count; i++)
        assert_true(is_found[i]);
    stall_watch_free(watch);
    incidents_free(incidents);
    slice_ring_free(ring);
}

static void gives_long_stalls_in_a_row_a_first_file_and_one_for_the_rest(void **state)
{
    (void)state;
    world.scripts[0] = locks_again_and_again;
    world.from = 5;
    world.to = 36;
    struct incidents *incidents = incidents_new(60000000);
    struct stall_watch *watch =
        stall_watch_new(0.2, 60000000, &world.options, listen_to, incidents);
    int64_t files[16] = {0};
    size_t count = 0;
    while (world.now < 60000000) {
        struct profile *slice = next_slice();
        struct incident incident;
        stall_watch_add(watch, slice, false);
        if (incidents_take_due(incidents, world.now, false, &incident) && count < COUNT_OF(files))
            files[count++] = world.now;
        profile_free(slice);
    }
    assert_int_equal(count, 2);
    assert_in_range(files[0], 6000000, 12000000);
    assert_in_range(files[1], 37000000, 41000000);
    stall_watch_free(watch);
    incidents_free(incidents);
}

static void add_next_slice(struct recent *recent)
{
    struct profile *slice = next_slice();
    recent_add(recent, slice);
    profile_free(slice);
}

static struct activity ticks_and_naps_once(struct profile *slice, double time)
{
    return !is_stalled(time) && fmod(time, 0.5) < 0.08 ? runs(slice, "main;loop;tick;now")
                                                       : naps_once(slice, time);
}

static void suspects_only_a_thread_that_leaves_its_idle_wait(void **state)
{
    (void)state;
    struct recent recent = {0};
    struct suspects suspects = {0};
    world.scripts[0] = ticks_and_naps_once;
    world.from = 5.5;
    world.to = INFINITY;
    for (int second = 0; second < 10; second++) {
        add_next_slice(&recent);
        assert_int_equal(suspects_exist(&suspects, recent.profile, 200000), !second || second == 5);
        struct time_judge *judge = time_judge_new(recent.profile);
        suspects_learn(&suspects, judge);
        time_judge_free(judge);
    }
    suspects_free(&suspects);
    recent_free(&recent);
}

static void bounds_the_runs_at_the_cost_of_the_busiest_threads(void **state)
{
    (void)state;
    struct recent recent = {0};
    world.scripts[0] = never_rests;
    world.scripts[1] = serves;
    for (int second = 0; second < 30; second++)
        add_next_slice(&recent);
    recent_trim(&recent, 20000000, 100);
    assert_in_range(recent.run_count, 50, 100);
    assert_int_equal(recent.profile->meta.offset, world.now - 20000000);
    assert_int_equal(recent_thread(&recent, 2)->runs[0].start, 0);
    assert_true(recent_thread(&recent, 1)->runs[0].start > 10000000);
    recent_free(&recent);
}

#define TEST(name) cmocka_unit_test_setup(name, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(tells_a_short_stall_once_even_across_two_slices),
        TEST(tells_each_of_many_stalls_in_one_call),
        TEST(searches_seldom_if_that_is_costly_and_loses_no_stall),
        TEST(follows_a_stall_that_outgrows_what_is_held),
        TEST(finds_a_stall_of_minutes_that_began_early),
        TEST(finds_a_stall_of_milliseconds),
        TEST(tells_nothing_of_threads_that_are_as_they_always_were),
        TEST(takes_no_chance_run_of_samples_for_a_stall),
        TEST(takes_no_gap_in_the_samples_for_the_end_of_a_stall),
        TEST(takes_no_moment_between_library_calls_for_the_end_of_a_stall),
        TEST(follows_a_stall_while_its_thread_gets_no_cpu),
        TEST(follows_the_function_that_it_has_named),
        TEST(takes_threads_that_queue_up_for_one_stall),
        TEST(lets_no_permanent_stall_hide_another_in_its_place),
        TEST(tells_what_is_left_at_the_end),
        TEST(keeps_to_the_filters),
        TEST(puts_each_stall_in_a_file_that_reports_it),
        TEST(gives_long_stalls_in_a_row_a_first_file_and_one_for_the_rest),
        TEST(suspects_only_a_thread_that_leaves_its_idle_wait),
        TEST(bounds_the_runs_at_the_cost_of_the_busiest_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
