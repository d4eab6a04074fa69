#include "analysis/thread_summary.h"
#include "base/random.h"
#include "profile/view/idle.h"
#include "sketch.h"

#define OPTIONS(...) ((struct view_options){__VA_ARGS__})

static int make_server(void **state)
{
    struct profile *profile = profile_new(RECORDED);
    sketch_thread(profile, "main");
    sketch_run(profile, "main;parse(int)", STATE_RUNNING, 3);
    sketch_run(profile, "main;poll", STATE_SLEEPING, 7);
    sketch_thread(profile, "io-1");
    sketch_run(profile, "work;wait", STATE_SLEEPING, 10);
    sketch_thread(profile, "io-12");
    sketch_run(profile, "work;fsync", STATE_DISK, 10);
    sketch_thread(profile, "unsampled");
    *state = profile;
    return 0;
}

static int free_server(void **state)
{
    profile_free(*state);
    return 0;
}

static void assert_view(const struct profile *profile, struct view_options options,
                        const char *expected)
{
    struct view view = sketch_view(profile, NULL, options);
    struct error error;
    assert_true(view_check_samples(&view, &error));
    assert_sketch(view.profile, expected);
    view_close(&view);
}

static void assert_refused(const struct profile *profile, const struct profile *base,
                           struct view_options options, const char *cause)
{
    struct view view;
    struct error error;
    assert_false(view_open(&view, profile, base, &options, &error));
    assert_contains(error.cause, cause);
}

static void assert_empty(const struct profile *profile, struct view_options options,
                         const char *cause)
{
    struct view view = sketch_view(profile, NULL, options);
    struct error error;
    assert_false(view_check_samples(&view, &error));
    assert_contains(error.cause, cause);
    view_close(&view);
}

static void copies_nothing_without_need(void **state)
{
    struct view view = sketch_view(*state, NULL, OPTIONS(.invert = true, .threads.exclude = "zz"));
    assert_ptr_equal(view.profile, *state);
    view_close(&view);
}

static void selects_threads_states_and_functions(void **state)
{
    assert_view(*state, OPTIONS(.threads = {"io,uns", "12"}), "io-1: work;wait 10 | unsampled:");
    assert_view(*state, OPTIONS(.on_cpu = true), "main: main;parse(int) 3");
    assert_view(*state, OPTIONS(.off_cpu = true),
                "main: main;poll 7 | io-1: work;wait 10 | io-12: work;fsync 10");
    assert_view(*state, OPTIONS(.focus = "^(work|poll)$", .ignore = "sync"),
                "main: main;poll 7 | io-1: work;wait 10");
    assert_view(*state, OPTIONS(.focus = "^parse$", .short_names = true), "main: main;parse 3");
}

static void selects_times(void **state)
{
    assert_view(*state, OPTIONS(.threads.match = "main", .from = 1.5, .to = 5),
                "main: main;parse(int) 1, main;poll 2");
    assert_view(*state, OPTIONS(.threads.match = "main", .from = 3, .to = 1e300),
                "main: main;poll 7");
    ((struct profile *)*state)->unit = UNIT_MICROSECONDS;
    assert_view(*state, OPTIONS(.threads.match = "main", .to = 1.5), "main: main;parse(int) 1.5");
}

static void ranges_that_meet_add_up_in_whole_samples(void **state)
{
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++) {
        double cut = 0.001 + 11 * random_fraction(&seed);
        struct view before = sketch_view(*state, NULL, OPTIONS(.to = cut));
        struct view after = sketch_view(*state, NULL, OPTIONS(.from = cut));
        double weight = profile_weight(before.profile);
        assert_near(weight, (double)(int)weight);
        assert_near(weight + profile_weight(after.profile), 30);
        view_close(&before);
        view_close(&after);
    }
}

static void groups_pools(void **state)
{
    struct view view = sketch_view(*state, NULL, OPTIONS(.group = true, .threads.exclude = "main"));
    assert_sketch(view.profile, "io-*: work;wait 10, work;fsync 10 | unsampled:");
    assert_int_equal(view.profile->threads[0].members, 2);
    assert_int_equal(view.profile->threads[0].number, 2);
    assert_int_equal(view.profile->threads[0].tid, 0);
    view_close(&view);
    assert_view(*state, OPTIONS(.group = true, .hide_idle = true, .threads.match = "io"),
                "io-12: work;fsync 10");
}

static bool thread_is_idle(const struct profile *profile, const struct thread *thread)
{
    struct time_judge *judge = time_judge_new(profile);
    bool hidden = idle_hides(judge, thread, thread, NULL);
    time_judge_free(judge);
    return hidden;
}

static void hides_only_idle_threads(void **state)
{
    struct profile *profile = *state;
    sketch_thread(profile, "two sleeps");
    sketch_run(profile, "a;poll", STATE_SLEEPING, 5);
    sketch_run(profile, "b;poll", STATE_SLEEPING, 5);
    struct view view = sketch_view(profile, NULL, OPTIONS(.hide_idle = true));
    assert_sketch(view.profile, "main: main;parse(int) 3, main;poll 7 | io-12: work;fsync 10 | "
                                "two sleeps: a;poll 5, b;poll 5");
    assert_int_equal(view.idle_threads, 1);
    view_close(&view);
    assert_view(profile, OPTIONS(.hide_idle = true, .from = 6), "io-12: work;fsync 4");
}

static void hides_a_wait_on_both_sides_or_on_neither(void **state)
{
    struct profile *woken = profile_new(RECORDED);
    sketch_thread(woken, "io-1");
    sketch_run(woken, "work;wait", STATE_SLEEPING, 9);
    sketch_run(woken, "work;job", STATE_RUNNING, 1);
    sketch_thread(woken, "io-2");
    sketch_run(woken, "work;wait", STATE_SLEEPING, 10);
    sketch_thread(woken, "timer");
    sketch_run(woken, "tick;wait", STATE_SLEEPING, 10);
    const char *of_server =
        "main: main;parse(int) 3, main;poll 7 | io-1: work;wait 10 | io-12: work;fsync 10";
    const char *of_woken = "io-1: work;wait 9, work;job 1 | io-2: work;wait 10";

    struct view view = sketch_view(woken, *state, OPTIONS(.hide_idle = true));
    assert_sketch(view.base, of_server);
    assert_sketch(view.profile, of_woken);
    view_close(&view);
    view = sketch_view(*state, woken, OPTIONS(.hide_idle = true));
    assert_sketch(view.profile, of_server);
    assert_sketch(view.base, of_woken);
    view_close(&view);
    profile_free(woken);
}

static void knows_waits_for_locks(void **state)
{
    static const char *const locked[] = {
        "f;___pthread_mutex_lock;lll_mutex_lock_optimized;__GI___lll_lock_wait;futex_wait",
        "f;pthread_mutex_lock;libc.so.6+0x860a0",
        "f;malloc;__GI___lll_lock_wait_private;futex_wait",
        "f;pthread_rwlock_wrlock;libc.so.6+0x85d50",
        "f;pthread_cond_wait;__pthread_mutex_cond_lock;libc.so.6+0x860a0",
        "f;__pthread_mutex_timedlock;__timedwait;__timedwait_cp;__syscall_cp_asm",
        "f;fputs;__lockfile",
        "f;<std::sys::sync::mutex::futex::Mutex>::lock_contended;syscall",
        "f;parking_lot::raw_mutex::RawMutex::lock_slow;syscall",
    };
    static const char *const resting[] = {
        "f;pthread_cond_wait;libc.so.6+0x85d50",
        "f(pthread_rwlock_t*);clock_nanosleep",
        "wait<std::unique_lock<std::mutex> >;___pthread_cond_clockwait64;futex_wait",
        FRAME_NAME_CUT ";pause;__syscall_cp_c",
    };
    struct profile *profile = *state;
    for (size_t i = 0; i < COUNT_OF(locked) + COUNT_OF(resting); i++) {
        bool is_locked = i < COUNT_OF(locked);
        sketch_thread(profile, "t");
        sketch_run(profile, is_locked ? locked[i] : resting[i - COUNT_OF(locked)], STATE_SLEEPING,
                   4);
        const struct thread *thread = &profile->threads[profile->thread_count - 1];
        assert_int_equal(thread_is_idle(profile, thread), !is_locked);
        assert_near(thread_summarize(profile, thread).active, is_locked ? 4 : 0);
    }
}

static void trusts_the_record_of_a_lock_without_names(void **state)
{
    static const struct wait waits[] = {{.kind = WAIT_MUTEX},
                                        {.kind = WAIT_RWLOCK, .flags = WAIT_TIMED},
                                        {.kind = WAIT_FUTEX, .flags = WAIT_TIMED}};
    struct profile *profile = *state;
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        bool is_locked = waits[i].kind != WAIT_FUTEX;
        struct activity activity = {.stack = sketch_stack(profile, "f;libc.so.6+0x860a0"),
                                    .state = STATE_SLEEPING,
                                    .wait = waits[i]};
        sketch_thread(profile, "t");
        sketch_activity(profile, activity, 4);
        const struct thread *thread = &profile->threads[profile->thread_count - 1];
        assert_int_equal(thread_is_idle(profile, thread), !is_locked);
        assert_near(thread_summarize(profile, thread).active, is_locked ? 4 : 0);
    }
}

static void knows_waits_for_file_locks_and_in_writes(void **state)
{
    static const struct {
        const char *stack, *syscall;
        bool is_idle;
    } cases[] = {
        {"f;flock", NULL, false},
        {"f;lockf64;__libc_fcntl64;__fcntl64_nocancel", NULL, false},
        {"f;fwrite;__GI___libc_write;__syscall_cancel", NULL, false},
        {"f;__libc_sendmsg", NULL, false},
        {"f;syscall", "pwrite64", false},
        {"f;write;pthread_cond_wait", NULL, true},
        {"f;writer_loop", NULL, true},
        {"f;send", "futex", true},
        {"f;__libc_read", NULL, true},
    };
    struct profile *profile = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct activity activity = {.stack = sketch_stack(profile, cases[i].stack),
                                    .syscall = profile_intern(profile, cases[i].syscall),
                                    .state = STATE_SLEEPING};
        sketch_thread(profile, "t");
        sketch_activity(profile, activity, 4);
        assert_int_equal(thread_is_idle(profile, &profile->threads[profile->thread_count - 1]),
                         cases[i].is_idle);
    }
}

static void add_sleeper(struct profile *profile, const char *name, int64_t start, int64_t end)
{
    sketch_thread(profile, name);
    struct run run = {.activity = {.stack = sketch_stack(profile, "nap"), .state = STATE_SLEEPING},
                      .start = start * 1000000,
                      .duration = (end - start) * 1000000,
                      .weight = (double)(end - start)};
    profile_add_run(profile, profile->thread_count - 1, &run);
}

static void keeps_threads_that_came_and_went(void **state)
{
    (void)state;
    struct profile *profile = profile_new(RECORDED);
    add_sleeper(profile, "main", 0, 100);
    add_sleeper(profile, "first", 0, 10);
    add_sleeper(profile, "middle", 40, 60);
    add_sleeper(profile, "last", 70, 100);
    assert_view(profile, OPTIONS(.hide_idle = true), "middle: nap 20");
    assert_view(profile, OPTIONS(.hide_idle = true, .from = 45, .to = 50), "middle: nap 5");
    profile->traits |= WHOLE_RUN;
    add_sleeper(profile, "pool", 1, 99);
    assert_view(profile, OPTIONS(.hide_idle = true),
                "first: nap 10 | middle: nap 20 | last: nap 30");

    /* Another process, which was recorded for a part of the time. */
    profile->traits &= ~(uint32_t)WHOLE_RUN;
    add_sleeper(profile, "other", 20, 30);
    profile->threads[profile->thread_count - 1].process =
        profile_process(profile, &(struct process){.pid = 101});
    assert_view(profile, OPTIONS(.hide_idle = true), "middle: nap 20 | pool: nap 98");
    profile_free(profile);
}

static void gives_runnable_time_a_frame(void **state)
{
    struct profile *profile = *state;
    sketch_thread(profile, "sync");
    sketch_run(profile, "fdatasync", STATE_RUNNING, 1);
    sketch_run(profile, "fdatasync", STATE_RUNNABLE, 7);
    static const char both[] = "sync: fdatasync 1, fdatasync;" FRAME_NAME_RUNNABLE " 7";
    static const char queued[] = "sync: fdatasync;" FRAME_NAME_RUNNABLE " 7";
#define OF_SYNC(...) OPTIONS(.threads.match = "sync", .runnable = true, __VA_ARGS__)
    assert_view(profile, OF_SYNC(.whole_tables = true), both);
    assert_view(profile, OF_SYNC(.short_names = true), both);
    assert_view(profile, OF_SYNC(.ignore = "wait|run"), both);
    assert_view(profile, OF_SYNC(.off_cpu = true), queued);
    assert_view(profile, OF_SYNC(.focus = "runnable"), queued);
    assert_view(profile, OF_SYNC(.on_cpu = true), "sync: fdatasync 1");
    assert_view(profile, OF_SYNC(.ignore = "runnable"), "sync: fdatasync 1");
}

static void does_not_guess_from_a_cut_stack(void **state)
{
    struct profile *profile = *state;
    sketch_thread(profile, "odd-1");
    sketch_run(profile, FRAME_NAME_CUT ";__timedwait_cp;__syscall_cp_c", STATE_SLEEPING, 4);
    sketch_thread(profile, "odd-2");
    sketch_run(profile, "", STATE_SLEEPING, 4);
    assert_false(thread_is_idle(profile, &profile->threads[4]));
    assert_false(thread_is_idle(profile, &profile->threads[5]));
}

static void summarizes_threads(void **state)
{
    struct profile *profile = *state;
    struct thread_summary summary = thread_summarize(profile, &profile->threads[0]);
    assert_near(summary.weight, 10);
    assert_near(summary.states[STATE_SLEEPING], 7);
    assert_near(summary.active, 3);
    assert_near(thread_summarize(profile, &profile->threads[2]).active, 10);

    sketch_thread(profile, "stateless");
    sketch_samples(profile, "rest", 3);
    sketch_samples(profile, "work", 4);
    sketch_samples(profile, "rest", 3);
    assert_near(thread_summarize(profile, &profile->threads[4]).active, 4);
    assert_false(thread_is_idle(profile, &profile->threads[4]));
}

static void splits_by_line(void **state)
{
    (void)state;
    struct profile *profile = profile_new(HAS_THREADS);
    sketch_thread(profile, "t");
    stack_id outer = sketch_stack(profile, "main");
    for (uint32_t line = 1; line <= 2; line++) {
        struct frame frame = {profile_intern(profile, "f(int)"), profile_intern(profile, "/s/f.cc"),
                              .line = line};
        stack_id stack = profile_stack(profile, outer, profile_frame(profile, &frame));
        sketch_activity(profile, (struct activity){.stack = stack}, line);
    }
    assert_view(profile, OPTIONS(.lines = true, .short_names = true),
                "t: main;f (f.cc:1) 1, main;f (f.cc:2) 2");
    profile_free(profile);
}

static void appends_kernel_and_waker_frames(void **state)
{
    (void)state;
    struct profile *profile = profile_new(RECORDED | HAS_KERNEL | HAS_WAKERS);
    sketch_thread(profile, "t");
    struct activity activity = {
        .stack = sketch_stack(profile, "main;read"),
        .kernel = sketch_stack(profile, "vfs_read;pipe_read"),
        .waker = sketch_stack(profile, "writer;run;write"),
        .syscall = profile_intern(profile, "read"),
    };
    sketch_activity(profile, activity, 2);
    sketch_samples(profile, "main", 1);
    assert_view(profile, OPTIONS(.wakers = true), "t: main;read;--;write;run;writer 2, main 1");
    assert_empty(profile, OPTIONS(.focus = "pipe"), "no stack matches");

    struct view_options both = {.kernel = true, .wakers = true, .focus = "pipe"};
    struct view view = sketch_view(profile, NULL, both);
    const char *expected = "t: main;read;[syscall read];vfs_read;pipe_read;--;write;run;writer 2";
    assert_sketch(view.profile, expected);
    assert_view(view.profile, both, expected);
    view_close(&view);
    profile_free(profile);
}

static void says_what_a_profile_lacks(void **state)
{
    struct profile *bare = profile_new(0), *cpu = profile_new(ON_CPU_ONLY);
    assert_refused(bare, NULL, OPTIONS(.on_cpu = true), "--on-cpu needs thread states");
    assert_refused(bare, NULL, OPTIONS(.off_cpu = true), "--off-cpu needs thread states");
    assert_refused(bare, NULL, OPTIONS(.hide_idle = true), "--hide-idle needs thread states");
    assert_refused(bare, NULL, OPTIONS(.from = 1), "--from needs sample times");
    assert_refused(bare, NULL, OPTIONS(.lines = true), "--lines needs source lines");
    assert_refused(bare, NULL, OPTIONS(.kernel = true), "--kernel needs");
    assert_refused(bare, NULL, OPTIONS(.wakers = true), "--wakers needs");
    assert_refused(bare, NULL, OPTIONS(.threads.match = "a"), "-m needs thread names");
    assert_refused(*state, bare, OPTIONS(.to = 1), "the base profile has none");

    sketch_thread(cpu, "");
    sketch_samples(cpu, "f", 2);
    assert_view(cpu, OPTIONS(.on_cpu = true, .hide_idle = true), ": f 2");
    assert_refused(cpu, NULL, OPTIONS(.off_cpu = true), "CPU time only");
    assert_refused(*state, cpu, OPTIONS(0), "cannot compare");
    profile_free(bare);
    profile_free(cpu);
}

static void refuses_senseless_options(void **state)
{
    assert_refused(*state, NULL, OPTIONS(.focus = "f("), "--focus 'f(' is not a valid");
    assert_refused(*state, NULL, OPTIONS(.focus = "f", .ignore = "["), "--ignore '['");
    assert_refused(*state, NULL, OPTIONS(.from = 2, .to = 1), "is not before");
    assert_refused(*state, NULL, OPTIONS(.from = -1), "from 0 up");
    assert_refused(*state, NULL, OPTIONS(.on_cpu = true, .off_cpu = true), "exclude each other");
}

static void says_which_option_left_nothing(void **state)
{
    assert_empty(*state, OPTIONS(.threads.match = "zz"), "no thread matches -m 'zz'");
    assert_empty(*state, OPTIONS(.threads.exclude = "a,i"), "leaves no thread");
    assert_empty(*state, OPTIONS(.threads.match = "unsampled"), "have no samples");
    assert_empty(*state, OPTIONS(.from = 10, .on_cpu = true), "--from and --to");
    assert_empty(*state, OPTIONS(.threads = {"io", "12"}, .hide_idle = true), "was idle");
    assert_empty(*state, OPTIONS(.threads.match = "io", .on_cpu = true), "seen running");
    assert_empty(*state, OPTIONS(.focus = "zz", .on_cpu = true), "--focus 'zz'");
    assert_empty(*state, OPTIONS(.ignore = "."), "--ignore '.'");
}

#define ON_SERVER(test) cmocka_unit_test_setup_teardown(test, make_server, free_server)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_SERVER(copies_nothing_without_need),
        ON_SERVER(selects_threads_states_and_functions),
        ON_SERVER(selects_times),
        ON_SERVER(ranges_that_meet_add_up_in_whole_samples),
        ON_SERVER(groups_pools),
        ON_SERVER(hides_only_idle_threads),
        ON_SERVER(hides_a_wait_on_both_sides_or_on_neither),
        ON_SERVER(knows_waits_for_locks),
        ON_SERVER(trusts_the_record_of_a_lock_without_names),
        ON_SERVER(knows_waits_for_file_locks_and_in_writes),
        cmocka_unit_test(keeps_threads_that_came_and_went),
        ON_SERVER(gives_runnable_time_a_frame),
        ON_SERVER(does_not_guess_from_a_cut_stack),
        ON_SERVER(summarizes_threads),
        cmocka_unit_test(splits_by_line),
        cmocka_unit_test(appends_kernel_and_waker_frames),
        ON_SERVER(says_what_a_profile_lacks),
        ON_SERVER(refuses_senseless_options),
        ON_SERVER(says_which_option_left_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
