#include "engine/remote/thread_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/cpu_share.h"
#include "target/process.h"

#define SETTLING_LIMIT (50 * MILLISECOND)
/* Far more CPU time than it takes to go back to sleep. */
#define OWN_WORK (200 * MICROSECOND)

struct surveyed {
    pid_t tid;
    int64_t number; /* gdb's */
    char name[TASK_NAME_SIZE];
    char state; /* its letter before the pause, or 0 */
    struct cpu_share cpu;
    mi_token request;
    size_t first, count; /* in `addresses` */
};

static enum mi_status read_schedstat(struct stub *stub, pid_t tid, struct thread_schedstat *counts)
{
    struct buffer text = {0};
    enum mi_status status = stub_read(stub, &text, "/proc/%d/task/%d/schedstat", stub->pid, tid);
    *counts = thread_parse_schedstat(buffer_text(&text));
    buffer_free(&text);
    return status;
}

/* Each file is a round trip, so only a thread in state R has its counts read. */
static enum mi_status read_state(struct stub *stub, struct surveyed *thread)
{
    enum mi_status status = stub_thread_state(stub, thread->tid, &thread->state);
    if (thread->state != 'R')
        return status;
    struct thread_schedstat counts;
    status = read_schedstat(stub, thread->tid, &counts);
    cpu_share_update(&thread->cpu, counts);
    return status;
}

enum mi_status survey_states(struct survey *survey, struct stub *stub)
{
    enum mi_status status = MI_OK;
    survey->unstoppable = 0;
    for (size_t i = 0; i < survey->thread_count && (status == MI_OK || status == MI_ERROR); i++) {
        status = read_state(stub, &survey->threads[i]);
        if (survey->threads[i].state == 'D')
            survey->unstoppable = survey->threads[i].tid;
    }
    return status == MI_ERROR ? MI_OK : status;
}

enum mi_status survey_threads(struct survey *survey, struct stub *stub)
{
    struct mi_record *answer = NULL;
    enum mi_status status = mi_call(stub->gdb, clock_now() + STUB_LIMIT, &answer, "-thread-info");
    const struct mi_value *list = status == MI_OK ? mi_find(answer->results, "threads") : NULL;
    struct surveyed *former = survey->threads;
    struct int_map places = {0};
    for (size_t i = 0; i < survey->thread_count; i++)
        *int_map_slot(&places, (uint64_t)former[i].tid) = i;
    survey->threads = NULL;
    survey->thread_count = survey->thread_capacity = 0;
    for (const struct mi_value *item = mi_first(list); item; item = mi_next(item)) {
        /* "Thread PID.TID" */
        const char *id = mi_string(mi_find(item, "target-id"));
        const char *dot = id ? strchr(id, '.') : NULL;
        const char *name = mi_string(mi_find(item, "name"));
        struct surveyed thread = {.tid = dot ? (pid_t)strtol(dot + 1, NULL, 10) : stub->pid};
        const uint64_t *place = int_map_find(&places, (uint64_t)thread.tid);
        if (place) {
            thread.state = former[*place].state;
            thread.cpu = former[*place].cpu;
        }
        mi_int64(mi_find(item, "id"), &thread.number);
        snprintf(thread.name, sizeof thread.name, "%s", name ? name : "");
        ARRAY_PUSH(survey->threads, survey->thread_count, survey->thread_capacity, thread);
    }
    int_map_free(&places);
    free(former);
    mi_record_free(answer);
    return status;
}

static void keep_addresses(struct survey *survey, const struct mi_value *frames)
{
    bool interrupted = true;
    uint64_t address = 0;
    for (const struct mi_value *frame = mi_first(frames);
         mi_uint64(mi_find(frame, "addr"), &address) && address; frame = mi_next(frame)) {
        bool in_trampoline = mi_equals(mi_find(frame, "func"), "<signal handler called>");
        bool returns_here = !interrupted && !in_trampoline;
        ARRAY_PUSH(survey->addresses, survey->address_count, survey->address_capacity,
                   address - returns_here);
        interrupted = in_trampoline;
    }
}

enum mi_status survey_stacks(struct survey *survey, struct stub *stub,
                             const struct collector *collector)
{
    survey->address_count = 0;
    for (size_t i = 0; i < survey->thread_count; i++) {
        struct surveyed *thread = &survey->threads[i];
        if (collector_wants(collector, thread->name))
            thread->request = mi_send(stub->gdb, "-stack-list-frames --thread %" PRId64 " 0 %zu",
                                      thread->number, collector->max_depth);
    }
    /* One deadline for them all, as it bounds the pause. */
    int64_t deadline = clock_now() + STUB_LIMIT;
    for (size_t i = 0; i < survey->thread_count; i++) {
        struct surveyed *thread = &survey->threads[i];
        struct mi_record *answer = NULL;
        enum mi_status status =
            thread->request ? mi_wait(stub->gdb, thread->request, deadline, &answer) : MI_ERROR;
        thread->first = survey->address_count;
        if (status == MI_OK)
            keep_addresses(survey, mi_find(answer->results, "stack"));
        thread->count = survey->address_count - thread->first;
        mi_record_free(answer);
        if (status != MI_OK && status != MI_ERROR)
            return status;
    }
    return MI_OK;
}

/* MI_ERROR if the thread is gone, or the kernel does not count its CPU time. */
static enum mi_status await_settled(struct stub *stub, pid_t tid, int64_t deadline)
{
    for (int64_t first = -1; clock_now() < deadline; clock_sleep(MILLISECOND)) {
        char state = 0;
        enum mi_status status = stub_thread_state(stub, tid, &state);
        if (state != 'R')
            return status;
        struct thread_schedstat counts;
        if ((status = read_schedstat(stub, tid, &counts)) != MI_OK)
            return status;
        int64_t used = (int64_t)counts.ran;
        if (first < 0)
            first = used;
        else if (used - first > OWN_WORK)
            break;
    }
    return MI_OK;
}

enum mi_status survey_settle(const struct survey *survey, struct stub *stub)
{
    enum mi_status status = MI_OK;
    int64_t deadline = clock_now() + SETTLING_LIMIT;
    for (size_t i = 0; i < survey->thread_count && (status == MI_OK || status == MI_ERROR); i++)
        if (survey->threads[i].state != 'R')
            status = await_settled(stub, survey->threads[i].tid, deadline);
    return status == MI_ERROR ? MI_OK : status;
}

static enum thread_state judge_state(struct surveyed *thread, struct profile *profile)
{
    if (thread->state != 'R')
        return state_of_letter(thread->state);
    if (!thread->cpu.last.turns)
        profile_note(profile, NO_SCHEDSTAT_NOTE);
    return cpu_share_judge(&thread->cpu, EVIDENCE_NONE);
}

void survey_submit(struct survey *survey, struct atlas *atlas, struct collector *collector)
{
    for (size_t i = 0; i < survey->thread_count; i++) {
        struct surveyed *thread = &survey->threads[i];
        size_t index = collector_thread(collector, thread->tid, thread->name);
        if (!thread->request)
            continue;
        struct activity activity = {
            .stack = atlas_stack(atlas, collector->profile,
                                 thread->count ? survey->addresses + thread->first : NULL,
                                 thread->count, collector->max_depth),
            .state = judge_state(thread, collector->profile),
        };
        collector_sample(collector, index, &activity);
    }
}

void survey_free(struct survey *survey)
{
    free(survey->threads);
    free(survey->addresses);
}
