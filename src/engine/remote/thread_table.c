#include "engine/remote/thread_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/cpu_share.h"
#include "target/thread.h"

#define UNSTOPPABLE_LIMIT (3 * SECOND)
#define SLEEP_WAIT_LIMIT (50 * MILLISECOND)
/* Far more CPU time than it takes to go back to sleep. */
#define REAL_WORK_TIME (200 * MICROSECOND)

struct sampled_thread {
    pid_t tid;
    int64_t number; /* gdb's */
    char name[TASK_NAME_SIZE];
    char state; /* its letter before the pause, or 0 */
    struct cpu_share cpu;
    mi_token request;
    size_t first, count; /* in `frames` */
};

/* Gives the letter of a thread's state, or 0 if that cannot be read. */
static enum mi_status read_state(struct gdbserver *server, pid_t tid, char *state)
{
    struct thread_stat stat;
    enum mi_status status =
        gdbserver_read(server, "/proc/%d/task/%d/stat", server->config.pid, tid);
    *state = thread_parse_stat(buffer_text(&server->text), &stat) ? stat.state : '\0';
    return status;
}

static enum mi_status read_schedstat(struct gdbserver *server, pid_t tid,
                                     struct thread_schedstat *counts)
{
    enum mi_status status =
        gdbserver_read(server, "/proc/%d/task/%d/schedstat", server->config.pid, tid);
    *counts = thread_parse_schedstat(buffer_text(&server->text));
    return status;
}

/* Each file is a round trip, so only a thread in state R has its counts read. */
static enum mi_status read_thread(struct gdbserver *server, struct sampled_thread *thread)
{
    enum mi_status status = read_state(server, thread->tid, &thread->state);
    if (thread->state != 'R')
        return status;
    struct thread_schedstat counts;
    status = read_schedstat(server, thread->tid, &counts);
    cpu_share_update(&thread->cpu, counts);
    return status;
}

enum mi_status remote_threads_read_states(struct thread_table *table)
{
    enum mi_status status = MI_OK;
    table->unstoppable = 0;
    for (size_t i = 0; i < table->thread_count && gdb_answered(status); i++) {
        status = read_thread(table->server, &table->threads[i]);
        if (table->threads[i].state == 'D')
            table->unstoppable = table->threads[i].tid;
    }
    return status == MI_ERROR ? MI_OK : status;
}

enum mi_status remote_threads_await_stoppable(struct thread_table *table)
{
    char state = 0;
    enum mi_status status = MI_OK;
    int64_t deadline = clock_now() + UNSTOPPABLE_LIMIT;
    while (table->unstoppable && clock_now() < deadline) {
        status = read_state(table->server, table->unstoppable, &state);
        if (state != 'D')
            table->unstoppable = 0;
        else
            clock_sleep(5 * MILLISECOND);
    }
    return status == MI_ERROR ? MI_OK : status;
}

enum mi_status remote_threads_list(struct thread_table *table)
{
    struct mi_record *answer = NULL;
    enum mi_status status =
        mi_call(table->server->gdb, clock_now() + GDBSERVER_LIMIT, &answer, "-thread-info");
    const struct mi_value *list = status == MI_OK ? mi_find(answer->results, "threads") : NULL;
    struct sampled_thread *previous = table->threads;
    struct int_map by_tid = {0};
    for (size_t i = 0; i < table->thread_count; i++)
        *int_map_slot(&by_tid, (uint64_t)previous[i].tid) = i;
    table->threads = NULL;
    table->thread_count = table->thread_capacity = 0;
    for (const struct mi_value *item = mi_first(list); item; item = mi_next(item)) {
        /* "Thread PID.TID" */
        const char *id = mi_string(mi_find(item, "target-id"));
        const char *dot = id ? strchr(id, '.') : NULL;
        const char *name = mi_string(mi_find(item, "name"));
        struct sampled_thread thread = {.tid = dot ? (pid_t)strtol(dot + 1, NULL, 10)
                                                   : table->server->config.pid};
        const uint64_t *index = int_map_find(&by_tid, (uint64_t)thread.tid);
        if (index) {
            thread.state = previous[*index].state;
            thread.cpu = previous[*index].cpu;
        }
        mi_int64(mi_find(item, "id"), &thread.number);
        snprintf(thread.name, sizeof thread.name, "%s", name ? name : "");
        ARRAY_PUSH(table->threads, table->thread_count, table->thread_capacity, thread);
    }
    int_map_free(&by_tid);
    free(previous);
    mi_record_free(answer);
    return status;
}

enum mi_status remote_threads_read_stacks(struct thread_table *table)
{
    table->frames.count = 0;
    for (size_t i = 0; i < table->thread_count; i++) {
        struct sampled_thread *thread = &table->threads[i];
        if (collector_wants(table->collector, thread->name))
            thread->request =
                gdb_ask_for_frames(table->server->gdb, thread->number, table->collector->max_depth);
    }
    /* One deadline for them all, as it bounds the pause. */
    int64_t deadline = clock_now() + GDBSERVER_LIMIT;
    for (size_t i = 0; i < table->thread_count; i++) {
        struct sampled_thread *thread = &table->threads[i];
        struct mi_record *answer = NULL;
        enum mi_status status =
            thread->request ? mi_wait(table->server->gdb, thread->request, deadline, &answer)
                            : MI_ERROR;
        thread->first = table->frames.count;
        if (status == MI_OK)
            gdb_read_frames(answer, &table->frames);
        thread->count = table->frames.count - thread->first;
        mi_record_free(answer);
        if (!gdb_answered(status))
            return status;
    }
    return MI_OK;
}

/* MI_ERROR if the thread is gone, or the kernel does not count its CPU time. */
static enum mi_status await_sleep(struct gdbserver *server, pid_t tid, int64_t deadline)
{
    for (int64_t first = -1; clock_now() < deadline; clock_sleep(MILLISECOND)) {
        char state = 0;
        enum mi_status status = read_state(server, tid, &state);
        if (state != 'R')
            return status;
        struct thread_schedstat counts;
        if ((status = read_schedstat(server, tid, &counts)) != MI_OK)
            return status;
        int64_t used = (int64_t)counts.ran;
        if (first < 0)
            first = used;
        else if (used - first > REAL_WORK_TIME)
            break;
    }
    return MI_OK;
}

enum mi_status remote_threads_await_sleep(const struct thread_table *table)
{
    enum mi_status status = MI_OK;
    int64_t deadline = clock_now() + SLEEP_WAIT_LIMIT;
    for (size_t i = 0; i < table->thread_count && gdb_answered(status); i++)
        if (table->threads[i].state != 'R')
            status = await_sleep(table->server, table->threads[i].tid, deadline);
    return status == MI_ERROR ? MI_OK : status;
}

static enum thread_state judge_state(struct sampled_thread *thread, struct collector *collector)
{
    if (thread->state != 'R')
        return state_of_letter(thread->state);
    if (!thread->cpu.last.turns)
        collector_note(collector, NO_SCHEDSTAT_NOTE);
    return cpu_share_judge(&thread->cpu, EVIDENCE_NONE);
}

void remote_threads_submit(struct thread_table *table, struct target *target)
{
    for (size_t i = 0; i < table->thread_count; i++) {
        struct sampled_thread *thread = &table->threads[i];
        size_t index = collector_thread(table->collector, target, thread->tid, thread->name);
        if (!thread->request)
            continue;
        struct activity activity = {
            .stack = collector_foreign_stack(
                table->collector, target,
                thread->count ? table->frames.addresses + thread->first : NULL, thread->count),
            .state = judge_state(thread, table->collector),
        };
        collector_add(table->collector, collector_round_sample(table->collector, index, &activity));
    }
}

void remote_threads_free(struct thread_table *table)
{
    free(table->threads);
    free(table->frames.addresses);
}
