/* The Why pane, the timeline's clock, stalls and search, and every kind of wait in the viewer. */
#include <time.h>

#include "viewer_fixture.h"

/* Six seconds from noon. At 80 columns, each of the timeline's has ten rounds. */
enum {
    ROUNDS = 600,
    ROUND = 10000,
    NOON = 12 * 3600,
    JANITOR = 103,
};

static struct profile *recording(void)
{
    struct profile *profile = profile_new(RECORDED | HAS_LOCKS | HAS_WAITS);
    profile->meta.rounds = ROUNDS;
    profile->meta.duration = (int64_t)ROUNDS * ROUND;
    profile->meta.started = (int64_t)NOON * 1000000;
    return profile;
}

/* Adds to the last thread. `object` may be NULL. */
static void add(struct profile *profile, const char *path, enum thread_state state, int rounds,
                const char *object, struct wait wait)
{
    const struct thread *last = &profile->threads[profile->thread_count - 1];
    const struct run *before = last->run_count ? &last->runs[last->run_count - 1] : NULL;
    if (object)
        wait.object = profile_frame(
            profile, &(struct frame){.name = profile_intern(profile, object), .flags = FRAME_DATA});
    struct run run = {
        .activity = {.stack = sketch_stack(profile, path), .state = state, .wait = wait},
        .start = before ? before->start + before->duration : 0,
        .duration = (int64_t)rounds * ROUND,
        .weight = rounds,
    };
    profile_add_run(profile, profile->thread_count - 1, &run);
}

#define SLEEP(path, rounds, object, ...)                                                           \
    add(profile, path, STATE_SLEEPING, rounds, object, (struct wait){__VA_ARGS__})
#define RUN(path, rounds) add(profile, path, STATE_RUNNING, rounds, NULL, (struct wait){0})

static void serve(struct profile *profile, int columns)
{
    for (int i = 0; i < columns; i++) {
        RUN("work;handle", 1);
        SLEEP("work;next_job;pthread_cond_wait", 9, NULL, .kind = WAIT_FUTEX);
    }
}

/* Two workers stall from 2 s to 2.5 s behind a janitor, and one more from 4.5 s to 4.8 s. `saver`
 * waits for a file lock for its first `saving` rounds. */
static struct profile *incident(int saving)
{
    struct profile *profile = recording();
    sketch_thread(profile, "saver");
    SLEEP("main;save_state;flock", saving, "/run/state.lock", .kind = WAIT_FILE_LOCK, .peer = 77,
          .peer_name = profile_intern(profile, "backup"));
    SLEEP("main;pause", ROUNDS - saving, NULL, .kind = WAIT_SIGNAL);
    for (int i = 0; i < 2; i++) {
        sketch_thread(profile, i ? "w-1" : "w-0");
        serve(profile, 20);
        SLEEP("work;handle;get;pthread_mutex_lock", 50, "table_lock", .kind = WAIT_MUTEX,
              .peer = JANITOR);
        serve(profile, 20);
        if (i)
            SLEEP("work;handle;get_user;read", 30, "/srv/users", .kind = WAIT_FILE_READ);
        serve(profile, i ? 12 : 15);
    }
    sketch_thread(profile, "janitor");
    SLEEP("tidy;nanosleep", 200, NULL, .kind = WAIT_TIMER);
    add(profile, "tidy;rebuild;fdatasync", STATE_DISK, 50, "/srv/db",
        (struct wait){.kind = WAIT_FILE_SYNC});
    SLEEP("tidy;nanosleep", 350, NULL, .kind = WAIT_TIMER);
    return profile;
}

static struct fixture *begin_incident(void **state)
{
    return begin(state, incident(ROUNDS), NULL);
}

static void assert_facts(struct fixture *f, const char *keys, const char *part)
{
    type(f, keys);
    assert_contains(buffer_text(&viewer_describe(&f->viewer)->facts), part);
}

static void the_timeline_has_clock_times(void **state)
{
    struct fixture *f = begin_incident(state);
    assert_contains(type(f, "5"), "Thread |12:00:00 |12:00:01 |12:00:02 |12:00:03 |12:00:04");
    assert_facts(f, "]l", "12:00:01.1 · 1.100-1.200 s");
    assert_contains(type(f, "t2-2.1\n"), "|12:00:02.00 |12:00:02.05 ");
    end(state);

    struct profile *profile = incident(ROUNDS);
    profile->meta.started += 59300000;
    f = begin(state, profile, NULL);
    type(f, "5");
    /* The next whole second is 0.7 s in. */
    assert_int_equal(canvas_cell(&f->canvas, f->viewer.layout.heading.top, 27)->character, '|');
    assert_contains(type(f, ""), "Thread |12:01:00 |12:01:01 ");
    end(state);

    profile = incident(ROUNDS);
    profile->meta.started = 0;
    assert_contains(type(begin(state, profile, NULL), "5"), "Thread |0 s |1 s |2 s ");
}

static void a_long_recording_has_ticks_at_round_minutes(void **state)
{
    struct profile *profile = recording();
    profile->meta.started += 10000000;
    sketch_thread(profile, "main");
    sketch_run(profile, "main", STATE_RUNNING, 1500);
    assert_contains(type(begin(state, profile, NULL), "5"), "|12:05:00 |12:10:00 |12:15:00 ");
}

static void the_timeline_tells_blocked_from_idle_and_marks_stalls(void **state)
{
    struct fixture *f = begin_incident(state);
    const char *picture = type(f, "5");
    assert_contains(picture, "w-* x2 |___________________!xxxx____________________!xx____________");
    assert_contains(picture, "janitor 103 |...................!DDDD.........");
    assert_contains(picture, "saver 100 |xxxxxxxxx");
    assert_contains(picture, " stalls !---- !-- \n");
    assert_contains(picture, "# running x blocked D disk wait . idle ! stall");
    assert_contains(type(f, "p"),
                    "w-0 101 |___________________!xxxx______________________________");
    /* The evidence that a filter hides still counts, and what it hides is blank. */
    assert_contains(type(f, "pftable|get$\n"), "w-* x2 | !xxxx \n");
}

static void the_timeline_names_the_wait_and_goes_to_its_holder(void **state)
{
    struct fixture *f = begin_incident(state);
    assert_selected(f, "5]]ll", "mutex table_lock, held by janitor (103) · in get « handle « work");
    assert_facts(f, "", "w-0 101 · blocked · stall of 500.0 ms");
    assert_selected(f, "H", "sync /srv/db · in rebuild « tidy");
    assert_facts(f, "", "12:00:02.2");
    assert_facts(f, "]", "janitor 103 · idle");
    assert_selected(f, "G",
                    "file lock /run/state.lock, held by backup (pid 77) · in save_state « main");
    assert_contains(type(f, "H"), "backup (pid 77), which was not recorded");
}

static void keys_go_from_stall_to_stall_and_pick_one(void **state)
{
    struct fixture *f = begin_incident(state);
    assert_contains(type(f, "5xjanitor\nS"), "There is no stall at this time");
    assert_contains(type(f, "}"), "1 of 2: At 12:00:02.0");
    assert_facts(f, "}", "w-1 102 · blocked · stall of 300.0 ms");
    assert_contains(type(f, "}"), "1 of 2");
    assert_contains(type(f, "{"), "2 of 2");
    assert_contains(type(f, "[{"), "1 of 2");
    type(f, "S");
    assert_near(f->viewer.shown->options.from, 2);
    assert_near(f->viewer.shown->options.to, 2.5);
    assert_contains(type(f, "umsaver\n}"), "No thread in this view stalled");
}

static void the_search_finds_when_a_function_ran(void **state)
{
    struct fixture *f = begin_incident(state);
    assert_facts(f, "5/get\n", "2.000-2.100 s · w-0 101");
    assert_contains(type(f, ""), "/get vvvvv vvv \n");
    assert_facts(f, "n", "4.500-4.600 s · w-1 102");
    assert_facts(f, "n", "2.000-2.100 s");
    assert_facts(f, "N", "4.500-4.600 s");
    /* In its column the match is described, though the thread also ran there. */
    assert_selected(f, "/next_job\n", "futex · in next_job « work");
    assert_facts(f, "/srv/db\n", "2.000-2.100 s · janitor 103");
    assert_facts(f, "/saver\n", "2.000-2.100 s · saver 100");
    assert_contains(type(f, "/nothing\n"), "Not found: nothing");
    assert_contains(type(f, "t3-4\n/get\n"), "Not found: get");
}

static void the_cursor_keeps_its_time_through_a_resize(void **state)
{
    struct fixture *f = begin_incident(state);
    type(f, "5]]]]llllll");
    viewer_resize(&f->viewer, 24, 152);
    assert_facts(f, "", "12:00:04.6");
}

static void a_key_adds_the_objects_of_waits_to_the_tree(void **state)
{
    struct fixture *f = begin_incident(state);
    assert_selected(f, "O/state.lock\n", "[file lock /run/state.lock]");
    assert_contains(type(f, ""), " [file lock /run/state.lock] ");
    assert_contains(type(f, "On"), "Not found");
}

static void a_range_can_be_typed_in_clock_times(void **state)
{
    struct fixture *f = begin_incident(state);
    assert_contains(type(f, "t12:00:02 - 12:00:04.5\n"), "time 2-4.5 s");
    assert_contains(type(f, "t1-12:00:03\n"), "time 1-3 s");
    assert_contains(type(f, "t13:00-\n"), "is outside the recording");
    assert_contains(type(f, "t12:61-\n"), "is not a range");
    assert_near(f->viewer.shown->options.to, 3);
    assert_contains(type(f, "t1.5-21530.75\n"), "time 1.5-21530.75 s");
}

static void a_comparison_with_the_rest_says_so(void **state)
{
    struct fixture *f = begin_incident(state);
    f->setup.base = f->profile;
    struct view_options options = f->viewer.shown->options;
    options.diff_rest = true;
    assert_true(viewer_set_options(&f->viewer, &options));
    assert_contains(type(f, "t2-3\n"), "time 2-3 s against the rest");
    assert_contains(type(f, "r"), "nothing to compare: press t");
}

static void an_export_does_not_claim_to_hold_the_findings(void **state)
{
    assert_contains(type(begin_incident(state), "7wno/such.txt\n"),
                    "Saved the stacks to no/such.txt; --why prints the findings");
}

static void add_process(struct profile *profile, const char *name, int32_t pid)
{
    profile_process(profile, &(struct process){.pid = pid, .name = profile_intern(profile, name)});
    profile_add_thread(profile, name, pid, pid);
}

/* Each thread of "app" waits for another thread or process, in another way. */
static struct profile *peers(void)
{
    struct profile *profile = recording();
    add_process(profile, "app", 10);
    SLEEP("main;finish;pthread_join", ROUNDS, NULL, .kind = WAIT_JOIN, .peer = 11);
    profile_add_thread(profile, "locker", 10, 11);
    SLEEP("save;flock", ROUNDS, "/a.lock", .kind = WAIT_FILE_LOCK, .peer = 20);
    profile_add_thread(profile, "writer", 10, 12);
    SLEEP("log;write", ROUNDS, "/log.pipe", .kind = WAIT_PIPE, .flags = WAIT_FULL, .peer = 30);
    profile_add_thread(profile, "session", 10, 13);
    SLEEP("talk;next;recv", 500, "10.0.0.9:555", .kind = WAIT_SOCKET, .flags = WAIT_ACCEPTED,
          .peer = 99);
    SLEEP("talk;ask;recv", 100, "127.0.0.1:80", .kind = WAIT_SOCKET,
          .flags = WAIT_CONNECTED | WAIT_ANSWER_DUE, .peer = 40);
    profile_add_thread(profile, "spawner", 10, 14);
    SLEEP("spawn;waitpid", ROUNDS, NULL, .kind = WAIT_CHILD, .peer = 50);
    static const char *const names[] = {"backup", "gzip", "make"};
    for (int i = 0; i < 3; i++) {
        add_process(profile, names[i], i < 2 ? 20 + 10 * i : 50);
        RUN("main;compute", ROUNDS);
    }
    add_process(profile, "server", 40);
    SLEEP("main;accept", ROUNDS, "127.0.0.1:80", .kind = WAIT_ACCEPT);
    profile_add_thread(profile, "handler", 40, 41);
    RUN("handle;look_up", ROUNDS);
    return profile;
}

static void the_locks_pane_has_every_kind_of_wait(void **state)
{
    struct fixture *f = begin(state, peers(), NULL);
    viewer_resize(&f->viewer, 40, 160);
    const char *picture = type(f, "6");
    assert_contains(
        picture,
        "6.00 s file lock /a.lock: locker (11) in app (pid 10) waits, held by backup (pid 20)");
    assert_contains(picture, "waits, at the other end is gzip (pid 30)");
    assert_contains(picture, "a thread's end in finish: ");
    assert_contains(picture, "5.00 s idle, a connection from 10.0.0.9:555");
    assert_contains(type(f, "/log.pipe\n"), "At the other end \n100.0% gzip (pid 30) \nWhat that "
                                            "was doing \n100.0% main \n100.0% compute");
    assert_contains(type(f, "t1-5\n"), "> 4.00 s full pipe /log.pipe");
}

static void h_goes_to_the_peer_of_every_kind_of_wait(void **state)
{
    static const char *const cases[][3] = {
        {"thread's end", "finish", "locker"}, {"a.lock", "flock", "backup"},
        {"log.pipe", "log", "gzip"},          {"connection to", "session", "handler"},
        {"child's end", "waitpid", "make"},
    };
    struct fixture *f = begin(state, peers(), NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (int in_tree = 0; in_tree < 2; in_tree++) {
            type(f, in_tree ? "1/" : "6/");
            type(f, cases[i][in_tree]);
            assert_contains(type(f, "\nH"), "% of that wait");
            assert_string_equal(viewer_describe(&f->viewer)->thread, cases[i][2]);
        }
    }
    assert_contains(type(f, "/next\nH"), "(pid 99), which was not recorded");
}

static void the_header_points_to_the_first_finding(void **state)
{
    struct fixture *f = begin_incident(state);
    assert_contains(type(f, ""),
                    "[1 Tree] 2 Inverted 3 Functions 4 Flame 5 Timeline 6 Locks 7 Why");
    assert_contains(type(f, ""), "press 7: saver (100) waits");
    assert_lacks(type(f, "7"), "press 7");
}

static void enter_goes_to_the_evidence_and_u_comes_back(void **state)
{
    struct fixture *f = begin_incident(state);
    assert_contains(type(f, "7"), ">1. saver (100) waits");
    assert_contains(type(f, "\n"), "[1 Tree]");
    assert_selected(f, "", "save_state");
    assert_string_equal(viewer_describe(&f->viewer)->thread, "saver");
    assert_contains(type(f, "zu"), "[1 Tree]");
    assert_contains(type(f, "uj"), ">2. At 12:00:02.0");
    assert_facts(f, "j\n", "12:00:04.6 · 4.600-4.700 s · w-1 102");
    assert_contains(type(f, "Su"), "[5 Timeline]");
    assert_contains(type(f, "u"), ">3. At 12:00:04.5");
    assert_selected(f, "kH", "rebuild");
    assert_contains(type(f, "ukH"), "backup (pid 77), which was not recorded");
    assert_contains(type(f, "\n1u"), "[1 Tree]");
}

static void going_back_keeps_the_range_that_was_there_before(void **state)
{
    struct fixture *f = begin_incident(state);
    assert_contains(type(f, "7xsaver\nt1-4\n\n"), "[5 Timeline]");
    assert_contains(type(f, "u"), "[7 Why]");
    assert_near(f->viewer.shown->options.to, 4);
}

static struct profile *busy(double parsing)
{
    struct profile *profile = recording();
    sketch_thread(profile, "other");
    SLEEP("main;pause", ROUNDS, NULL, .kind = WAIT_SIGNAL);
    for (int i = 0; i < 3; i++) {
        sketch_thread(profile, (const char *[]){"w-0", "w-1", "w-2"}[i]);
        if (i == 1) {
            RUN("work;db::parse(int)", (int)(ROUNDS * parsing));
            RUN("work;reply", ROUNDS - (int)(ROUNDS * parsing));
        } else {
            serve(profile, ROUNDS / 10);
        }
    }
    return profile;
}

static void the_evidence_of_one_thread_splits_its_pool(void **state)
{
    struct fixture *f = begin(state, busy(0.99), NULL);
    assert_selected(f, "7\n", "db::parse(int)");
    assert_string_equal(viewer_describe(&f->viewer)->thread, "w-1");
}

static void a_deadlock_leads_to_its_locks(void **state)
{
    struct profile *profile = recording();
    for (int i = 0; i < 4; i++) {
        const char *names[] = {"a", "b", "c", "d"};
        sketch_thread(profile, names[i]);
        SLEEP("main;grab;pthread_mutex_lock", ROUNDS, names[i ^ 1], .kind = WAIT_MUTEX,
              .peer = 100 + (i ^ 1));
    }
    struct fixture *f = begin(state, profile, NULL);
    assert_contains(type(f, "7j"), ">2. DEADLOCK");
    bool is_second = strcmp(viewer_describe(&f->viewer)->thread, "c") >= 0;
    assert_contains(type(f, "\n"), is_second ? ">DEADLOCK: c (102)" : ">DEADLOCK: a (100)");
    assert_contains(type(f, "u"), ">2. DEADLOCK");
    assert_contains(type(f, "k\n"), is_second ? ">DEADLOCK: a (100)" : ">DEADLOCK: c (102)");
}

static void the_findings_follow_the_filters_and_are_kept_otherwise(void **state)
{
    struct fixture *f = begin_incident(state);
    type(f, "7G");
    const struct finding *items = f->viewer.diagnosis.findings.items;
    for (const char *key = "psLK"; *key; key++) {
        dispatch_input(&f->viewer, (struct input){.key = *key});
        assert_true(f->viewer.diagnosis.has_findings);
    }
    assert_ptr_equal(f->viewer.diagnosis.findings.items, items);
    assert_contains(type(f, "xsaver\n"), ">2. At 12:00:04.5");
    assert_lacks(type(f, "t4-6\n"), "table_lock");
    assert_contains(type(f, "t\0250-1\n"), "Nothing stands out");
    assert_contains(type(f, "\nHjG/a\n"), "Not found");
    assert_contains(type(f, "r/table_\n"), ">2. At 12:00:02.0");
}

static void long_findings_wrap_and_scroll(void **state)
{
    struct profile *profile = incident(ROUNDS);
    sketch_thread(profile, "spare");
    SLEEP("spare;pause", ROUNDS, NULL, .kind = WAIT_SIGNAL);
    struct fixture *f = begin(state, profile, NULL);
    viewer_resize(&f->viewer, 5, 40);
    assert_lacks(type(f, "7"), "wallprof -p");
    struct buffer seen = {0};
    for (int i = 0; i < 30; i++)
        buffer_append_text(&seen, type(f, "j"));
    static const char *const parts[] = {"/run/state.lock", "wallprof -p", "/srv/db", "/srv/users",
                                        "idle."};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        assert_contains(buffer_text(&seen), parts[i]);
    buffer_free(&seen);
    assert_contains(type(f, "g"), ">1. saver");
    viewer_resize(&f->viewer, 5, 120);
    type(f, "");
    assert_contains(type(f, "jj"), ">3. At");
}

static void live_keeps_the_selected_finding(void **state)
{
    struct fixture *f = begin(state, NULL, NULL);
    viewer_close(&f->viewer);
    f->setup.why = true;
    struct error error;
    assert_true(viewer_open(&f->viewer, &f->setup, all_panes, &error));
    assert_contains(type(f, ""), "[7 Why]");
    f->news = incident(1);
    viewer_refresh(&f->viewer);
    assert_contains(type(f, "k"), ">1. At 12:00:02.0");
    f->news = incident(ROUNDS);
    viewer_refresh(&f->viewer);
    assert_contains(type(f, ""), ">2. At 12:00:02.0");
}

static void a_diff_has_the_findings_of_the_new_profile(void **state)
{
    struct fixture *f = begin(state, busy(0.99), busy(0.01));
    assert_lacks(type(f, ""), "press 7");
    assert_contains(type(f, "7"), "in the new profile alone");
    assert_selected(f, "\n", "db::parse(int)");
}

static void an_imported_profile_has_findings_too(void **state)
{
    struct profile *profile = profile_new(0);
    profile_add_thread(profile, "", 0, 0);
    sketch_samples(profile, "main;reply", 10);
    sketch_samples(profile, "main;parse", 990);
    assert_selected(begin(state, profile, NULL), "7\n", "parse");
}

static struct profile *any_incident(uint64_t *seed)
{
    return incident(1 + (int)random_below(seed, ROUNDS));
}

static void any_keys_at_any_size_give_printable_pictures(void **state)
{
    press_at_random(begin_incident(state), 1, any_incident);
    end(state);
    press_at_random(begin(state, incident(100), busy(0.5)), 2, any_incident);
    end(state);
    press_at_random(begin(state, NULL, NULL), 3, any_incident);
    end(state);
    press_at_random(begin(state, peers(), NULL), 4, any_incident);
}

int main(void)
{
    setenv("TZ", "UTC", 1);
    tzset();
    const struct CMUnitTest tests[] = {
        TEST(the_timeline_has_clock_times),
        TEST(a_long_recording_has_ticks_at_round_minutes),
        TEST(the_timeline_tells_blocked_from_idle_and_marks_stalls),
        TEST(the_timeline_names_the_wait_and_goes_to_its_holder),
        TEST(keys_go_from_stall_to_stall_and_pick_one),
        TEST(the_search_finds_when_a_function_ran),
        TEST(the_cursor_keeps_its_time_through_a_resize),
        TEST(a_key_adds_the_objects_of_waits_to_the_tree),
        TEST(a_range_can_be_typed_in_clock_times),
        TEST(a_comparison_with_the_rest_says_so),
        TEST(an_export_does_not_claim_to_hold_the_findings),
        TEST(the_locks_pane_has_every_kind_of_wait),
        TEST(h_goes_to_the_peer_of_every_kind_of_wait),
        TEST(the_header_points_to_the_first_finding),
        TEST(enter_goes_to_the_evidence_and_u_comes_back),
        TEST(going_back_keeps_the_range_that_was_there_before),
        TEST(the_evidence_of_one_thread_splits_its_pool),
        TEST(a_deadlock_leads_to_its_locks),
        TEST(the_findings_follow_the_filters_and_are_kept_otherwise),
        TEST(long_findings_wrap_and_scroll),
        TEST(live_keeps_the_selected_finding),
        TEST(a_diff_has_the_findings_of_the_new_profile),
        TEST(an_imported_profile_has_findings_too),
        TEST(any_keys_at_any_size_give_printable_pictures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
