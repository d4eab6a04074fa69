/* The judgement of blocked against idle, stalls, chains of waits, and the text of --why. */
#include <stdio.h>

#include "profile/view/idle.h"
#include "report/paragraph.h"
#include "report/stalls.h"
#include "report/why.h"
#include "sketch.h"

/* Each profile has 1,000 rounds of 10 ms. */
enum {
    ROUNDS = 1000,
    ROUND = 10000
};

static struct profile *profile;

static int set_up(void **state)
{
    (void)state;
    profile = profile_new(RECORDED | HAS_LOCKS | HAS_WAITS);
    profile->meta.rounds = ROUNDS;
    profile->meta.duration = (int64_t)ROUNDS * ROUND;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    profile_free(profile);
    return 0;
}

static void thread(const char *name, int32_t pid, int32_t tid)
{
    profile_process(profile, &(struct process){.pid = pid, .name = profile_intern(profile, name)});
    profile_add_thread(profile, name, pid, tid);
}

static void add(const char *path, enum thread_state state, int rounds, struct wait wait)
{
    const struct thread *last = &profile->threads[profile->thread_count - 1];
    const struct run *before = last->run_count ? &last->runs[last->run_count - 1] : NULL;
    struct run run = {
        .activity = {.stack = sketch_stack(profile, path), .state = state, .wait = wait},
        .start = before ? before->start + before->duration : 0,
        .duration = (int64_t)rounds * ROUND,
        .weight = rounds,
    };
    profile_add_run(profile, profile->thread_count - 1, &run);
}

static frame_id object(const char *name)
{
    return profile_frame(
        profile, &(struct frame){.name = profile_intern(profile, name), .flags = FRAME_DATA});
}

#define SLEEP(path, rounds, ...) add(path, STATE_SLEEPING, rounds, (struct wait){__VA_ARGS__})
#define RUN(path, rounds) add(path, STATE_RUNNING, rounds, (struct wait){0})
#define QUEUE(path, rounds) add(path, STATE_RUNNABLE, rounds, (struct wait){0})
#define ON_CLIENT .kind = WAIT_SOCKET, .flags = WAIT_ACCEPTED

/* Valid until the next call. */
static const char *why_with(struct view_options options, struct report_options report)
{
    static char text[16384];
    struct findings findings;
    struct error error;
    assert_true(findings_open(&findings, profile, &options, &error));
    FILE *out = fmemopen(text, sizeof text, "w");
    report_why(out, &findings, &report);
    fclose(out);
    findings_close(&findings);
    return strchr(text, '\n') + 1;
}

static const char *why(void)
{
    return why_with((struct view_options){0}, (struct report_options){0});
}

static size_t count_stalls(double shortest)
{
    struct time_judge *judge = time_judge_new(profile);
    struct stall_list list = stalls_find(judge, &(struct view_options){0}, shortest);
    size_t count = list.count;
    stalls_free(&list);
    time_judge_free(judge);
    return count;
}

static enum time_use use_of_last_run(void)
{
    struct time_judge *judge = time_judge_new(profile);
    const struct thread *last = &profile->threads[profile->thread_count - 1];
    enum time_use use = time_use_of(judge, last, &last->runs[last->run_count - 1]);
    time_judge_free(judge);
    return use;
}

static void names_the_programs_own_function(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"main;Cache::get(int);std::mutex::lock();___pthread_mutex_lock;futex_wait",
         "Cache::get(int)"},
        {"main;nap;void std::this_thread::sleep_for<long>(int);__GI___nanosleep", "nap"},
        {"main;ProcSleep;WaitLatch;WaitEventSetWait;epoll_wait", "ProcSleep"},
        {"main;MDL_wait::timed_wait;my_cond_timedwait;pthread_cond_timedwait",
         "MDL_wait::timed_wait"},
        {"app::pay;<std::sys::sync::mutex::futex::Mutex>::lock_contended;syscall", "app::pay"},
        {"main.serve;os.(*File).Sync;syscall.Fsync;runtime.futex", "main.serve"},
        {"main;Item::val_int;Interruptible_wait::wait;pthread_cond_wait", "Item::val_int"},
        {"start_thread;lock;pthread_mutex_lock", "lock"},
        {FRAME_NAME_CUT ";poll", "poll"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        stack_id stack = sketch_stack(profile, cases[i][0]);
        struct call_sites sites;
        call_sites_open(&sites, profile);
        frame_id frame = profile->stacks[call_site(&sites, stack)].frame;
        assert_string_equal(profile_text(profile, profile->frames[frame].name), cases[i][1]);
        call_sites_close(&sites);
    }
}

static void judges_a_lone_sleep_by_its_evidence(void **state)
{
    (void)state;
    static const struct {
        const char *path;
        uint16_t kind, flags;
        enum time_use use;
    } cases[] = {
        {"a;pthread_cond_wait", WAIT_FUTEX, 0, USE_IDLE},
        {"b;acquire_lock;timed;pthread_cond_wait", WAIT_FUTEX, 0, USE_BLOCKED},
        {"c;LWLockAcquire;sem_wait", WAIT_FUTEX, 0, USE_BLOCKED},
        {"d;ObjectMonitor::EnterI(JavaThread*);pthread_cond_wait", WAIT_FUTEX, 0, USE_BLOCKED},
        {"lock_wait_timeout_thread;pthread_cond_wait", WAIT_FUTEX, 0, USE_IDLE},
        {"LockManager::clock_block;pthread_cond_wait", WAIT_FUTEX, 0, USE_IDLE},
        {"e;PyThread_acquire_lock_timed;sem_wait", WAIT_FUTEX, 0, USE_IDLE},
        {"q;__pthread_once_slow;futex_wait", WAIT_FUTEX, 0, USE_BLOCKED},
        {"r;__pthread_once_slow;setup;pthread_cond_wait", WAIT_FUTEX, 0, USE_IDLE},
        {"s;std::future<int>::get();syscall", WAIT_FUTEX, 0, USE_BLOCKED},
        {"u;std::sync::mpmc::array::Channel<T>::send;syscall", WAIT_FUTEX, 0, USE_BLOCKED},
        {"v;std::sync::mpmc::array::Channel<T>::recv;syscall", WAIT_FUTEX, 0, USE_IDLE},
        {"f;pread", WAIT_FILE_READ, 0, USE_BLOCKED},
        {"g;read", WAIT_PIPE, 0, USE_IDLE},
        {"h;poll", WAIT_PIPE, WAIT_FULL, USE_BLOCKED},
        {"i;recv", WAIT_SOCKET, WAIT_ACCEPTED, USE_IDLE},
        {"j;recv", WAIT_SOCKET, WAIT_CONNECTED, USE_IDLE},
        {"k;recv", WAIT_SOCKET, WAIT_CONNECTED | WAIT_ANSWER_DUE, USE_BLOCKED},
        {"l;epoll_wait", WAIT_SOCKET, WAIT_CONNECTED | WAIT_ANSWER_DUE, USE_IDLE},
        {"m;epoll_wait", WAIT_SOCKET, WAIT_ANSWER_DUE | WAIT_CLIENT_WAITS, USE_BLOCKED},
        {"n;nanosleep", WAIT_TIMER, 0, USE_IDLE},
        {"o;accept", WAIT_ACCEPT, 0, USE_IDLE},
        {"p;waitpid", WAIT_CHILD, 0, USE_BLOCKED},
    };
    thread("main", 10, 10);
    SLEEP("main;pause", ROUNDS, .kind = WAIT_SIGNAL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        thread("t", 10, 11 + (int32_t)i);
        SLEEP(cases[i].path, ROUNDS, .kind = cases[i].kind, .flags = cases[i].flags);
        if (use_of_last_run() != cases[i].use)
            fail_msg("%s is %s", cases[i].path, time_use_name(use_of_last_run()));
    }
}

static void judges_a_sleep_by_where_the_thread_waits_for_work(void **state)
{
    (void)state;
    thread("pool", 10, 11);
    SLEEP("work;next_job;pthread_cond_wait", 500, .kind = WAIT_FUTEX);
    SLEEP("work;job;submit;throttle;pthread_cond_wait", 500, .kind = WAIT_FUTEX);
    assert_int_equal(use_of_last_run(), USE_BLOCKED);
    thread("pool", 10, 12);
    SLEEP("work;job;submit;throttle;pthread_cond_wait", ROUNDS, .kind = WAIT_FUTEX);
    assert_int_equal(use_of_last_run(), USE_BLOCKED);

    thread("timer", 10, 13);
    SLEEP("tick;pthread_cond_wait", 500, .kind = WAIT_FUTEX);
    SLEEP("tick;next_tick;pthread_cond_timedwait", 500, .kind = WAIT_FUTEX);
    assert_int_equal(use_of_last_run(), USE_IDLE);
    thread("traced", 10, 19);
    SLEEP(FRAME_NAME_UNSAMPLED, 100, .kind = WAIT_NONE);
    SLEEP("start;reap;next;pthread_cond_wait", 900, .kind = WAIT_FUTEX);
    assert_int_equal(use_of_last_run(), USE_IDLE);
    thread("starter", 10, 14);
    SLEEP("start;pthread_cond_wait", 2, .kind = WAIT_FUTEX);
    SLEEP("start;serve;turn;next;pthread_cond_wait", 998, .kind = WAIT_FUTEX);
    assert_int_equal(use_of_last_run(), USE_IDLE);

    thread("session", 10, 15);
    SLEEP("spawn;session;next_command;recv", ROUNDS, ON_CLIENT);
    thread("session", 10, 16);
    SLEEP("spawn;session;dispatch;sql_sleep;pthread_cond_timedwait", ROUNDS, .kind = WAIT_FUTEX);
    assert_int_equal(use_of_last_run(), USE_BLOCKED);
    thread("session", 10, 17);
    SLEEP("spawn;purge;turn;next;pthread_cond_timedwait", ROUNDS, .kind = WAIT_FUTEX);
    assert_int_equal(use_of_last_run(), USE_IDLE);
    assert_int_equal(idle_count(profile, &(struct view_options){0}), 5);
}

static void tells_a_request_from_a_spare_thread(void **state)
{
    (void)state;
    thread("main", 10, 10);
    for (int i = 0; i < 5; i++) {
        SLEEP("tick;nanosleep", 100, .kind = WAIT_TIMER);
        SLEEP("tick;flush;next;pthread_cond_timedwait", 100, .kind = WAIT_FUTEX,
              .flags = WAIT_TIMED);
    }
    assert_int_equal(use_of_last_run(), USE_IDLE);
    for (int32_t is_request = 0; is_request < 2; is_request++) {
        const char *gate = is_request ? "request;take_slot;sem_wait" : "spare;next;sem_wait";
        thread("t", 10, 11 + is_request);
        SLEEP(gate, 300, .kind = WAIT_FUTEX);
        profile->threads[profile->thread_count - 1].runs[0].start = (int64_t)100 * ROUND;
        SLEEP("any;job;fsync", 10, .kind = WAIT_FILE_SYNC);
        SLEEP(gate, is_request ? 0 : 300, .kind = WAIT_FUTEX);
        thread("t", 10, 21 + is_request);
        SLEEP(gate, ROUNDS, .kind = WAIT_FUTEX);
        assert_int_equal(use_of_last_run(), is_request ? USE_BLOCKED : USE_IDLE);
    }
}

static void joins_no_stalls_of_recordings_on_different_clocks(void **state)
{
    (void)state;
    for (uint32_t input = 0; input < 2; input++) {
        thread("sync", 10, 11);
        profile->threads[input].input = input;
        SLEEP("loop;pthread_cond_wait", 400, .kind = WAIT_FUTEX);
        SLEEP("loop;commit;fsync", 200, .kind = WAIT_FILE_SYNC);
        SLEEP("loop;pthread_cond_wait", 400, .kind = WAIT_FUTEX);
    }
    assert_int_equal(count_stalls(DEFAULT_STALL), 2);
    assert_null(strstr(why(), "meanwhile"));
    profile->meta.started = 1;
    assert_int_equal(count_stalls(DEFAULT_STALL), 1);
}

static void takes_a_queue_for_work_as_idle(void **state)
{
    (void)state;
    thread("w", 10, 11);
    SLEEP("serve;accept", ROUNDS, .kind = WAIT_ACCEPT);
    thread("w", 10, 12);
    SLEEP("serve;pthread_mutex_lock", ROUNDS, .kind = WAIT_MUTEX, .peer = 11);
    assert_string_equal(why(), "Nothing stands out.\n2 threads were idle.\n");
    thread("w", 10, 13);
    SLEEP("report;pthread_mutex_lock", ROUNDS, .kind = WAIT_MUTEX, .peer = 11);
    assert_int_equal(use_of_last_run(), USE_BLOCKED);
    assert_int_equal(idle_count(profile, &(struct view_options){0}), 1);
}

static void takes_turns_at_a_lock_without_a_holder_as_idle(void **state)
{
    (void)state;
    static const char *const turns[] = {"pool::run;std::sync::mpmc::Receiver<T>::recv;syscall",
                                        "pool::run;std::Mutex::lock_contended;syscall"};
    for (int32_t t = 0; t < 2; t++) {
        thread("pool", 10, 11 + t);
        for (int i = 0; i < 10; i++)
            SLEEP(turns[(i + t) % 2], 100, .kind = WAIT_FUTEX);
    }
    assert_string_equal(why(), "Nothing stands out.\n2 threads were idle.\n");
}

static void says_how_to_include_the_peer_of_an_idle_process(void **state)
{
    (void)state;
    thread("client", 10, 10);
    SLEEP("main;next;recv", ROUNDS, .kind = WAIT_SOCKET, .object = object("10.0.0.1:80"),
          .peer = 30, .peer_name = profile_intern(profile, "server"), .flags = WAIT_CONNECTED);
    assert_contains(why(), "from server (pid 30).\nTo include it: wallprof -p 10,30 --why\n");
}

static void says_which_file_lacks_a_symbol(void **state)
{
    (void)state;
    thread("db", 10, 10);
    RUN("db+0x40", ROUNDS);
    struct frame *site = &profile->frames[profile->frame_count - 1];
    site->module =
        profile_module(profile, &(struct module){.path = profile_intern(profile, "/bin/db")});
    assert_null(strstr(why(), "symbol"));
    site->flags = FRAME_UNNAMED;
    assert_contains(why(), "db+0x40 has no symbol: install the debug info of /bin/db, or");
}

static void sums_the_connections_of_a_pool(void **state)
{
    (void)state;
    for (int32_t t = 0; t < 2; t++) {
        thread("proxy", 10 + t, 10 + t);
        SLEEP("turn;epoll_wait", ROUNDS, .kind = WAIT_SOCKET, .object = object("10.0.0.1:80"),
              .flags = WAIT_CONNECTED | WAIT_ANSWER_DUE, .connections = t ? 3 : 5);
    }
    assert_contains(why(), "in turn, for 8 connections to 10.0.0.1:80\n");
}

static void judges_unread_sockets_by_the_read_ones(void **state)
{
    (void)state;
    thread("client", 10, 10);
    for (int i = 0; i < 10; i++) {
        SLEEP("main;ask;recv", 95, .kind = WAIT_SOCKET, .flags = WAIT_RENEWED);
        SLEEP("main;ask;recv", 5, .kind = WAIT_SOCKET, .object = object("10.0.0.1:80"), .peer = 30,
              .flags = WAIT_CONNECTED | WAIT_ANSWER_DUE);
    }
    assert_contains(why(), "waits 100% of its time in ask, for a connection to 10.0.0.1:80\n"
                           "     at the other end is a process (pid 30)");
}

static void compares_forked_sessions_with_each_other(void **state)
{
    (void)state;
    thread("db", 10, 10);
    SLEEP("main;serve;turn;select", ROUNDS, .kind = WAIT_ACCEPT);
    thread("db", 11, 11);
    SLEEP("main;serve;fork_session;session;next;epoll_wait", ROUNDS, ON_CLIENT);
    thread("db", 12, 12);
    SLEEP("main;serve;fork_helper;helper;checkpoint;pace;nap;epoll_wait", ROUNDS,
          .kind = WAIT_POLL);
    assert_int_equal(use_of_last_run(), USE_IDLE);
    thread("db", 13, 13);
    SLEEP("main;serve;fork_session;session;commit;replicate;epoll_wait", ROUNDS, .kind = WAIT_POLL);
    assert_int_equal(use_of_last_run(), USE_BLOCKED);
}

static void counts_the_gaps_of_a_filtered_profile(void **state)
{
    (void)state;
    thread("worker", 10, 11);
    for (int64_t i = 0; i < 10; i++) {
        struct run run = {.activity = {sketch_stack(profile, "f"), .state = STATE_RUNNING},
                          .start = i * 100 * ROUND,
                          .duration = (int64_t)10 * ROUND,
                          .weight = 10};
        profile_add_run(profile, 0, &run);
    }
    assert_string_equal(why(), "Nothing stands out.\n");
}

static void finds_nothing_under_a_light_load(void **state)
{
    (void)state;
    for (int32_t t = 0; t < 20; t++) {
        thread("worker", 10, 11 + t);
        for (int i = 0; i < 20; i++) {
            SLEEP("work;next_job;pthread_cond_wait", 46, .kind = WAIT_FUTEX);
            RUN("work;job", 2);
            QUEUE("work;job", 1);
            SLEEP("work;job;fsync", 1, .kind = WAIT_FILE_SYNC);
        }
    }
    assert_string_equal(why(), "Nothing stands out.\n20 threads were nearly idle.\n");
}

static void add_convoy(void)
{
    for (int32_t t = 0; t < 4; t++) {
        thread((const char *[]){"worker-0", "worker-1", "worker-2", "worker-3"}[t], 10, 11 + t);
        for (int i = 0; i < 100; i++) {
            SLEEP("work;Cache::get(int);pthread_mutex_lock", 8, .kind = WAIT_MUTEX,
                  .object = object("cache_lock"), .peer = 20);
            SLEEP("work;pthread_cond_wait", 2, .kind = WAIT_FUTEX);
        }
    }
    thread("janitor", 10, 20);
    for (int i = 0; i < 100; i++) {
        SLEEP("sweep;Cache::rebuild();flock", 8, .kind = WAIT_FILE_LOCK,
              .object = object("/srv/cache.db"), .peer = 30,
              .peer_name = profile_intern(profile, "backup"));
        SLEEP("sweep;nanosleep", 2, .kind = WAIT_TIMER);
    }
}

static void follows_a_chain_to_a_process_outside(void **state)
{
    (void)state;
    add_convoy();
    assert_string_equal(
        why(), "1. worker ×4 wait 80% of their time in Cache::get, for mutex cache_lock\n"
               "     held by janitor (20), which waits in Cache::rebuild: file lock /srv/cache.db\n"
               "     held by backup (pid 30), which was not recorded\n"
               "     to include it: wallprof -p 10,30 --why\n");
}

static void counts_the_unrecorded_peers_of_one_name(void **state)
{
    (void)state;
    for (int32_t i = 0; i < 4; i++) {
        thread("worker", 10, 11 + i);
        SLEEP("main;save;write", ROUNDS, .kind = WAIT_PIPE, .flags = WAIT_FULL,
              .object = object("log"), .peer = 30 + i,
              .peer_name = profile_intern(profile, "gzip"));
    }
    assert_contains(why(), "     at the other end is gzip (pid 33), which was not recorded, and 3 "
                           "more of that name\n"
                           "     to include it: wallprof -p 10,33 --why\n");
}

static void gives_the_notes_if_a_finding_has_no_stack(void **state)
{
    (void)state;
    profile_note(profile, "a stop could have spoilt a call");
    thread("parser", 10, 10);
    RUN("main;parse", ROUNDS);
    assert_null(strstr(why(), "Note:"));
    thread("server", 10, 11);
    RUN(FRAME_NAME_UNSAMPLED, ROUNDS);
    assert_contains(why(), "mostly in " FRAME_NAME_UNSAMPLED);
    assert_contains(why(), "\nNote: a stop could have spoilt a call\n");
}

/* What --stalls prints if it finds none. Valid until the next call. */
static const char *no_stalls_text(double shortest)
{
    static char text[512];
    FILE *out = fmemopen(text, sizeof text, "w");
    report_stalls(out, profile, &(struct stall_list){0}, shortest, &(struct report_options){0});
    fclose(out);
    return text;
}

static void says_that_time_without_stacks_can_hide_a_stall(void **state)
{
    (void)state;
    thread("server", 10, 10);
    for (int i = 0; i < 2; i++) {
        RUN(FRAME_NAME_UNSAMPLED, 100);
        RUN("main;eval", 1);
        QUEUE(FRAME_NAME_UNSAMPLED, 100);
        SLEEP("main;epoll_wait", 299, .kind = WAIT_POLL);
    }
    assert_contains(no_stalls_text(1.5), "But 2.00 s in " FRAME_NAME_UNSAMPLED);
    assert_string_equal(no_stalls_text(3), "No thread stalled for 3.00 s or more.\n");
}

static void follows_a_chain_across_processes(void **state)
{
    (void)state;
    add_convoy();
    thread("backup", 30, 30);
    SLEEP("main;pause", ROUNDS, .kind = WAIT_SIGNAL);
    thread("copier", 30, 31);
    SLEEP("copy;save;fdatasync", ROUNDS, .kind = WAIT_FILE_SYNC, .object = object("/mnt/nfs"));
    const char *text = why();
    assert_contains(text, "     held by copier (31) in backup (pid 30), which waits in save: sync "
                          "/mnt/nfs\n");
    assert_null(strstr(text, "2. "));
    /* A filter hides no cause. */
    text = why_with((struct view_options){.threads.match = "worker-1"}, (struct report_options){0});
    assert_contains(text, "/mnt/nfs");
}

static void names_no_idle_thread_of_a_peer_as_the_cause(void **state)
{
    (void)state;
    thread("client", 10, 10);
    RUN("main;start", 100);
    SLEEP("main;ask;recv", 900, .kind = WAIT_SOCKET, .flags = WAIT_ANSWER_DUE, .peer = 30);
    thread("server", 30, 30);
    SLEEP("main;accept", ROUNDS, .kind = WAIT_ACCEPT);
    thread("timer", 30, 31);
    SLEEP("tick;nanosleep", ROUNDS, .kind = WAIT_TIMER);
    assert_contains(why(), "at the other end is server (pid 30), whose threads all sleep");
    thread("handler", 30, 32);
    SLEEP("handle;next;pthread_cond_wait", 101, .kind = WAIT_FUTEX);
    SLEEP("handle;retry;nanosleep", 899, .kind = WAIT_TIMER);
    assert_contains(why(), "handler (32) in server (pid 30), which sleeps in retry: a timer");
}

static void finds_a_deadlock_across_processes(void **state)
{
    (void)state;
    thread("parent", 10, 10);
    SLEEP("main;collect;waitpid", ROUNDS, .kind = WAIT_CHILD, .peer = 30);
    thread("child", 30, 30);
    SLEEP("main;dump;write", ROUNDS, .kind = WAIT_PIPE, .flags = WAIT_FULL, .peer = 10,
          .object = object("pipe:[7]"));
    assert_string_equal(why(),
                        "1. DEADLOCK of 2 threads, throughout the recording\n"
                        "     parent (pid 10) waits in collect, for a child's end; the child "
                        "is child (pid 30)\n"
                        "     child (pid 30) waits in dump, for full pipe:[7]; at the other "
                        "end is parent (pid 10)\n");
    /* A second thread of the parent may yet read the pipe. */
    thread("reader", 10, 11);
    SLEEP("nap;nanosleep", ROUNDS, .kind = WAIT_TIMER);
    assert_null(strstr(why(), "DEADLOCK"));
}

static void tells_a_stall_with_its_time_and_what_went_on_meanwhile(void **state)
{
    (void)state;
    for (int32_t t = 0; t < 6; t++) {
        thread("conn", 10, 11 + t);
        SLEEP("session;next;recv", 300, ON_CLIENT);
        for (int second = 0; second < 2; second++) {
            SLEEP("session;acquire_lock;pthread_cond_timedwait", 99, .kind = WAIT_FUTEX,
                  .flags = WAIT_TIMED);
            SLEEP("session;acquire_lock;pthread_cond_timedwait", 1, .kind = WAIT_FUTEX,
                  .flags = WAIT_TIMED | (second ? 0 : WAIT_RENEWED));
        }
        SLEEP("session;next;recv", 500, ON_CLIENT);
    }
    thread("conn", 10, 20);
    SLEEP("session;next;recv", 295, ON_CLIENT);
    SLEEP("session;sql_sleep;pthread_cond_timedwait", 205, .kind = WAIT_FUTEX);
    SLEEP("session;next;recv", 500, ON_CLIENT);
    thread("spinner", 10, 21);
    RUN("spin", ROUNDS);
    assert_contains(why(),
                    "1. At 3.0 s, conn ×6 stalled for 2.00 s in acquire_lock, for a lock with "
                    "no known holder\n"
                    "     called from session\n"
                    "     meanwhile conn (20) was in sql_sleep\n2. spinner (21) runs 100%");
    assert_int_equal(count_stalls(0.2), 2);
    assert_int_equal(count_stalls(2.02), 1);
    assert_null(
        strstr(why_with((struct view_options){.from = 6}, (struct report_options){0}), "stalled"));
}

static void tells_one_long_wait_from_many_short_ones(void **state)
{
    (void)state;
    thread("sync", 10, 11);
    for (int i = 0; i < 10; i++) {
        SLEEP("loop;pthread_cond_wait", 5, .kind = WAIT_FUTEX);
        SLEEP("loop;commit;fsync", 95, .kind = WAIT_FILE_SYNC, .flags = WAIT_RENEWED);
    }
    profile->threads[0].runs[1].activity.wait.flags = 0;
    struct time_judge *judge = time_judge_new(profile);
    struct stall_list list = stalls_find(judge, &(struct view_options){0}, DEFAULT_STALL);
    assert_int_equal(list.count, 1);
    assert_int_equal(list.stalls[0].start, 5 * ROUND);
    stalls_free(&list);
    time_judge_free(judge);
}

static void joins_no_untimed_waits_for_a_lock(void **state)
{
    (void)state;
    thread("backend", 10, 11);
    SLEEP("loop;recv", 400, ON_CLIENT);
    for (int i = 0; i < 20; i++) {
        SLEEP("loop;commit;take_lock;sem_wait", 29, .kind = WAIT_FUTEX);
        SLEEP("loop;commit;take_lock;sem_wait", 1, .kind = WAIT_FUTEX, .flags = WAIT_RENEWED);
    }
    assert_int_equal(count_stalls(DEFAULT_STALL), 20);
}

static void pause_for(int64_t total, int64_t longest)
{
    profile->meta.engine = profile_intern(profile, "gdb");
    profile->meta.pauses = (struct pauses){ROUNDS, total, longest};
}

static void takes_no_waits_that_a_pause_joined_for_a_stall(void **state)
{
    (void)state;
    thread("backend", 10, 11);
    for (int i = 0; i < 60; i++) {
        SLEEP("loop;flock", 1, .kind = WAIT_FILE_LOCK, .flags = WAIT_RENEWED);
        SLEEP("loop;flock", i == 50 ? 149 : i % 10 == 5 ? 25 : 12, .kind = WAIT_FILE_LOCK);
    }
    assert_int_equal(count_stalls(DEFAULT_STALL), 7);
    pause_for(ROUNDS * ROUND / 6, ROUND / 2);
    assert_int_equal(count_stalls(DEFAULT_STALL), 1);
    assert_int_equal(count_stalls(0.1), 60);
    profile->meta.engine = profile_intern(profile, "native");
    assert_int_equal(count_stalls(DEFAULT_STALL), 7);
}

static void takes_no_long_pause_for_a_stall(void **state)
{
    (void)state;
    for (int32_t t = 0; t < 4; t++) {
        thread("worker", 10, 11 + t);
        SLEEP("loop;recv", 100 + 200 * t, ON_CLIENT);
        if (t % 2)
            RUN("loop;rebuild;hash", 40);
        else
            SLEEP("loop;commit;fsync", 40, .kind = WAIT_FILE_SYNC);
        SLEEP("loop;recv", 860 - 200 * t, ON_CLIENT);
    }
    /* Most of the first two's time passed in one round. */
    profile->threads[0].runs[1].weight = profile->threads[1].runs[1].weight = 5;
    assert_int_equal(count_stalls(DEFAULT_STALL), 4);
    pause_for(100 * ROUND, 35 * ROUND);
    assert_int_equal(count_stalls(DEFAULT_STALL), 2);
}

static void takes_no_address_of_a_loop_for_a_stall(void **state)
{
    (void)state;
    thread("spinner", 10, 11);
    stack_id caller = sketch_stack(profile, "main;work");
    for (uint64_t i = 0; i < 10; i++) {
        struct frame frame = {.name = profile_intern(profile, "spin"), .address = 1 + i};
        stack_id stack = profile_stack(profile, caller, profile_frame(profile, &frame));
        sketch_activity(profile, (struct activity){stack, .state = STATE_RUNNING}, 1);
        profile->threads[0].runs[i].weight = 100;
    }
    assert_int_equal(count_stalls(DEFAULT_STALL), 0);
}

static void finds_one_long_piece_of_work(void **state)
{
    (void)state;
    thread("server", 10, 10);
    for (int i = 0; i < 90; i++) {
        SLEEP("main;loop;epoll_wait", 9, .kind = WAIT_POLL);
        RUN("main;loop;call;get", 1);
        for (int k = 0; i == 40 && k < 50; k++) {
            RUN("main;loop;call;keys;match", 1);
            RUN("main;loop;call;keys;next_key", 1);
        }
    }
    assert_contains(why(), "1. At 4.1 s, server (10) stayed for 1.00 s in keys, running\n"
                           "     called from call < loop < main\n");
    assert_int_equal(count_stalls(0.2), 1);
}

static void finds_a_rare_callee_of_a_common_call(void **state)
{
    (void)state;
    thread("server", 10, 10);
    for (int i = 0; i < 100; i++) {
        SLEEP("main;loop;epoll_wait", 2, .kind = WAIT_POLL);
        RUN("main;loop;call;get", 8);
        if (i == 40)
            RUN("main;loop;call;keys", 35);
    }
    struct time_judge *judge = time_judge_new(profile);
    struct stall_list list = stalls_find(judge, &(struct view_options){0}, DEFAULT_STALL);
    assert_int_equal(list.count, 1);
    char *line = stall_line(profile, &list.stalls[0], false);
    assert_contains(line, " ms in keys, running; called from call < loop < main");
    free(line);
    stalls_free(&list);
    time_judge_free(judge);
}

static void lets_no_stall_make_the_next_seem_usual(void **state)
{
    (void)state;
    thread("server", 10, 10);
    for (int i = 0; i < 40; i++) {
        SLEEP("main;loop;epoll_wait", 20, .kind = WAIT_POLL);
        RUN("main;loop;keys;match", 5);
    }
    assert_int_equal(count_stalls(0.05), 40);
}

static void takes_no_pause_of_a_checkpoint_for_a_stall(void **state)
{
    (void)state;
    thread("postgres", 10, 10);
    SLEEP("main;loop;epoll_wait", 500, .kind = WAIT_POLL);
    SLEEP("main;loop;checkpoint;CheckpointWriteDelay;epoll_wait", 300, .kind = WAIT_POLL);
    SLEEP("main;loop;epoll_wait", 200, .kind = WAIT_POLL);
    assert_int_equal(count_stalls(0.2), 0);
}

static void takes_no_phase_of_a_batch_job_for_a_stall(void **state)
{
    (void)state;
    thread("job", 10, 10);
    RUN("main;load", 200);
    for (int i = 0; i < 80; i++) {
        RUN("main;solve;multiply", 5);
        RUN("main;solve;pivot", 3);
        RUN("main;solve;norm", 2);
    }
    assert_int_equal(count_stalls(0.2), 0);
    assert_string_equal(why(), "1. job (10) runs 100% of its time, mostly in solve\n"
                               "     called from main\n"
                               "     of that, 40% in multiply, 24% in pivot, 20% in load\n");
}

static void says_why_threads_queue(void **state)
{
    (void)state;
    thread("osd", 10, 10);
    for (int i = 0; i < 100; i++) {
        RUN("main;work", 2);
        QUEUE("main;work", 8);
    }
    assert_contains(why(), "1. osd (10) ran 20% of the time and queued 80% for a CPU\n");
    profile->meta.load = (struct machine_load){.cpus = 2, .load = 530, .busy = 20000000};
    assert_contains(why(),
                    "80%: other processes used 1.8 of the machine's 2 CPUs, at a load of 5.3");
    profile->processes[1].limits = (struct cpu_limits){
        .quota = 20000, .period = 100000, .periods = 100, .throttled_periods = 100};
    assert_contains(why(), "80%: a quota of 0.2 CPU, throttled in 100 of 100 periods\n");
}

static void finds_a_short_queue_that_a_quota_explains(void **state)
{
    (void)state;
    for (int32_t t = 0; t < 4; t++) {
        thread("worker", 10, 11 + t);
        for (int i = 0; i < 100; i++) {
            SLEEP("work;next_job;pthread_cond_wait", 9, .kind = WAIT_FUTEX);
            QUEUE("work;job", 1);
        }
    }
    profile->processes[1].limits = (struct cpu_limits){
        .quota = 20000, .period = 100000, .periods = 100, .throttled_periods = 20};
    assert_contains(why(), "Nothing stands out.");
    profile->processes[1].limits.throttled_periods = 90;
    assert_contains(why(), "queued 10%: a quota of 0.2 CPU, throttled in 90 of 100 periods\n");
}

static void takes_a_wait_in_every_round_of_a_short_recording_for_no_stall(void **state)
{
    (void)state;
    profile->meta.rounds = 30;
    profile->meta.duration = (int64_t)33 * ROUND;
    thread("worker", 10, 11);
    SLEEP("work;flock", 30, .kind = WAIT_FILE_LOCK);
    assert_int_equal(count_stalls(DEFAULT_STALL), 0);
    thread("worker", 10, 12);
    SLEEP("work;flock", 23, .kind = WAIT_FILE_LOCK);
    assert_int_equal(count_stalls(DEFAULT_STALL), 1);
}

static void says_of_an_import_what_it_supports(void **state)
{
    (void)state;
    profile_free(profile);
    profile = profile_new(0);
    profile_add_thread(profile, "", 0, 0);
    sketch_samples(profile, "work;next_job;pthread_cond_wait", 50);
    sketch_samples(profile, "work;get;pthread_mutex_lock", 30);
    sketch_samples(profile, "work;parse", 20);
    assert_string_equal(why(),
                        "1. 30% of the samples wait in get, for a lock with no known holder\n"
                        "     called from work\n"
                        "2. 20% of the samples are in parse\n"
                        "     called from work\n"
                        "This profile has no thread states, so this goes by the names of "
                        "functions.\n");
}

static void keeps_to_one_screen(void **state)
{
    (void)state;
    for (int32_t t = 0; t < 60; t++) {
        char path[600];
        snprintf(path, sizeof path, "a%0200d;b\033%0200d;f%d;fsync", t, t, t);
        thread("é\n", 10, 11 + t);
        SLEEP(path, ROUNDS, .kind = WAIT_FILE_SYNC);
    }
    for (size_t width = 0; width < 200; width += 13) {
        const char *text =
            why_with((struct view_options){0}, (struct report_options){.width = width});
        assert_in_range(count_lines(text), 10, 39);
        assert_contains(text, "lesser findings are left out");
        assert_null(strchr(text, '\033'));
    }
}

int main(void)
{
#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(names_the_programs_own_function),
        TEST(judges_a_lone_sleep_by_its_evidence),
        TEST(judges_a_sleep_by_where_the_thread_waits_for_work),
        TEST(tells_a_request_from_a_spare_thread),
        TEST(joins_no_stalls_of_recordings_on_different_clocks),
        TEST(takes_a_queue_for_work_as_idle),
        TEST(takes_turns_at_a_lock_without_a_holder_as_idle),
        TEST(says_how_to_include_the_peer_of_an_idle_process),
        TEST(says_which_file_lacks_a_symbol),
        TEST(sums_the_connections_of_a_pool),
        TEST(judges_unread_sockets_by_the_read_ones),
        TEST(compares_forked_sessions_with_each_other),
        TEST(counts_the_gaps_of_a_filtered_profile),
        TEST(finds_nothing_under_a_light_load),
        TEST(follows_a_chain_to_a_process_outside),
        TEST(counts_the_unrecorded_peers_of_one_name),
        TEST(gives_the_notes_if_a_finding_has_no_stack),
        TEST(says_that_time_without_stacks_can_hide_a_stall),
        TEST(follows_a_chain_across_processes),
        TEST(names_no_idle_thread_of_a_peer_as_the_cause),
        TEST(finds_a_deadlock_across_processes),
        TEST(tells_a_stall_with_its_time_and_what_went_on_meanwhile),
        TEST(tells_one_long_wait_from_many_short_ones),
        TEST(joins_no_untimed_waits_for_a_lock),
        TEST(takes_no_waits_that_a_pause_joined_for_a_stall),
        TEST(takes_no_long_pause_for_a_stall),
        TEST(takes_no_address_of_a_loop_for_a_stall),
        TEST(finds_one_long_piece_of_work),
        TEST(finds_a_rare_callee_of_a_common_call),
        TEST(lets_no_stall_make_the_next_seem_usual),
        TEST(takes_no_pause_of_a_checkpoint_for_a_stall),
        TEST(takes_no_phase_of_a_batch_job_for_a_stall),
        TEST(says_why_threads_queue),
        TEST(finds_a_short_queue_that_a_quota_explains),
        TEST(takes_a_wait_in_every_round_of_a_short_recording_for_no_stall),
        TEST(says_of_an_import_what_it_supports),
        TEST(keeps_to_one_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
