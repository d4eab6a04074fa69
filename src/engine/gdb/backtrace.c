#include "engine/gdb/backtrace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/unwind/entry.h"

/* Hashing more than this would take as long as asking gdb. */
enum {
    LARGEST_PRINT = 4 << 20
};

struct request {
    size_t member;
    int64_t number; /* gdb's for the thread */
    mi_token token;
    size_t first, count; /* in `addresses` */
    bool answered, in_signal_handler;
};

static size_t read_stack(struct backtracer *tracer, const struct member *member, size_t length)
{
    if (!tracer->stack_bytes)
        tracer->stack_bytes = must_malloc(LARGEST_PRINT);
    return process_read_memory(member->tid, member->call.sp, tracer->stack_bytes, length);
}

static void try_reuse(struct backtracer *tracer, struct member *member,
                      const struct session *session)
{
    const struct stack_print *print = &member->print;
    if (!thread_read_syscall(session->pid, member->tid, &member->call))
        member->call = (struct thread_syscall){.number = SYSCALL_NONE};
    lock_take_copy(member->tid, &member->call, &member->lock);
    member->sampled = print->length && print->pc == member->call.pc &&
                      print->sp == member->call.sp &&
                      print->generation == space_generation(session->collector->space) &&
                      read_stack(tracer, member, print->length) == print->length &&
                      hash_bytes(tracer->stack_bytes, print->length) == print->hash;
}

bool backtrace_reuse(struct backtracer *tracer, struct roster *roster, struct session *session)
{
    bool all = true;
    for (struct member *member = roster->members; member < roster->members + roster->count;
         member++) {
        if (member->wanted)
            try_reuse(tracer, member, session);
        all &= !member->wanted || member->sampled;
    }
    return all;
}

/* Thread-local data lies above the frames, and changes whenever the thread moves to another CPU.
 * So the print ends at the highest word that holds the outermost return address. */
static size_t length_of_frames(const char *bytes, size_t length, uint64_t outermost)
{
    for (size_t end = length - length % sizeof outermost; end > 0; end -= sizeof outermost)
        if (memcmp(bytes + end - sizeof outermost, &outermost, sizeof outermost) == 0)
            return end;
    return length;
}

static void take_print(struct backtracer *tracer, struct member *member,
                       const struct request *request, const struct space *space)
{
    member->print = (struct stack_print){0};
    /* A handler may run on a stack of its own, which says nothing of the interrupted one. */
    const struct region *region = space_find(space, member->call.sp);
    bool will_move = member->call.number == SYSCALL_NONE && member->stat.state != 'T';
    if (!member->call.pc || !region || !request->count || request->in_signal_handler || will_move)
        return;
    uint64_t span = region->end - member->call.sp;
    size_t length = read_stack(tracer, member, span < LARGEST_PRINT ? (size_t)span : LARGEST_PRINT);
    length = length_of_frames(tracer->stack_bytes, length,
                              tracer->addresses[request->first + request->count - 1] + 1);
    if (length < LARGEST_PRINT)
        member->print = (struct stack_print){
            .sp = member->call.sp,
            .pc = member->call.pc,
            .length = length,
            .hash = hash_bytes(tracer->stack_bytes, length),
            .generation = space_generation(space),
        };
}

static void read_frames(struct backtracer *tracer, struct request *request,
                        const struct mi_record *answer)
{
    bool exact = true;
    const struct mi_value *stack = mi_find(answer->results, "stack");
    for (const struct mi_value *frame = mi_first(stack); frame; frame = mi_next(frame)) {
        uint64_t address = 0;
        if (!mi_uint64(mi_find(frame, "addr"), &address) || !address)
            break;
        /* Neither a trampoline nor the frame that a signal interrupted has made a call. */
        bool trampoline = mi_equals(mi_find(frame, "func"), "<signal handler called>");
        ARRAY_PUSH(tracer->addresses, tracer->address_count, tracer->address_capacity,
                   exact || trampoline ? address : address - 1);
        request->in_signal_handler |= trampoline;
        request->count++;
        exact = trampoline;
    }
}

static void send_request(struct request *request, struct session *session)
{
    *request = (struct request){.member = request->member, .number = request->number};
    request->token = mi_send(session->gdb, "-stack-list-frames --thread %" PRId64 " 0 %zu",
                             request->number, session->collector->max_depth);
    mi_flush(session->gdb);
}

static enum engine_status await_answers(struct backtracer *tracer, struct session *session,
                                        struct error *error)
{
    tracer->address_count = 0;
    for (size_t i = 0; i < tracer->request_count; i++) {
        struct request *request = &tracer->requests[i];
        struct mi_record *answer = NULL;
        enum mi_status status =
            mi_wait(session->gdb, request->token, clock_now() + ANSWER_LIMIT, &answer);
        request->first = tracer->address_count;
        if (status == MI_OK)
            read_frames(tracer, request, answer);
        mi_record_free(answer);
        if (status != MI_OK && status != MI_ERROR)
            return session_fail(session, status, error);
        request->answered = status == MI_OK;
    }
    return ENGINE_OK;
}

static void learn_thread_ids(struct session *session)
{
    bool all_known = true;
    for (size_t i = 0; i < session->events.thread_count; i++)
        all_known &= session->events.threads[i].tid != 0;
    struct mi_record *answer = NULL;
    if (!all_known &&
        mi_call(session->gdb, clock_now() + ANSWER_LIMIT, &answer, "-thread-info") == MI_OK)
        events_learn_ids(&session->events, answer);
    mi_record_free(answer);
}

static void send_requests(struct backtracer *tracer, struct roster *roster, struct session *session)
{
    learn_thread_ids(session);
    tracer->request_count = 0;
    for (size_t i = 0; i < session->events.thread_count; i++) {
        const struct gdb_thread *thread = &session->events.threads[i];
        struct member *member =
            roster_member(roster, session->pid, thread->tid, session->collector);
        if (!member || !member->wanted)
            continue;
        try_reuse(tracer, member, session);
        if (member->sampled)
            continue;
        struct request request = {.member = (size_t)(member - roster->members),
                                  .number = thread->number};
        send_request(&request, session);
        ARRAY_PUSH(tracer->requests, tracer->request_count, tracer->request_capacity, request);
    }
}

enum engine_status backtrace_ask(struct backtracer *tracer, struct roster *roster,
                                 struct session *session, struct error *error)
{
    struct space *space = session->collector->space;
    send_requests(tracer, roster, session);
    enum engine_status status = await_answers(tracer, session, error);

    /* A library came or went just before the stop, so gdb had the wrong tables. */
    if (status == ENGINE_OK && !space_confirm(space, tracer->addresses, tracer->address_count) &&
        (status = session_update_modules(session, error)) == ENGINE_OK) {
        for (size_t i = 0; i < tracer->request_count; i++)
            send_request(&tracer->requests[i], session);
        status = await_answers(tracer, session, error);
    }
    for (size_t i = 0; status == ENGINE_OK && i < tracer->request_count; i++)
        take_print(tracer, &roster->members[tracer->requests[i].member], &tracer->requests[i],
                   space);
    return status;
}

static bool is_entry_point(struct backtracer *tracer, const struct space *space, uint64_t address)
{
    const struct region *region = space_find(space, address);
    if (!region || !region->image)
        return false;
    address -= region->bias;
    uint64_t *known = int_map_slot(&tracer->entry_points,
                                   hash_mix(hash_mix(0, (uintptr_t)region->image), address));
    if (!*known)
        *known = unwind_is_entry_point(region->image, address) ? 2 : 1;
    return *known == 2;
}

/* Where it has no table, gdb guesses, and takes any word for a return address. */
static size_t plausible_frames(const struct space *space, const uint64_t *addresses, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        const struct region *region = space_find(space, addresses[i]);
        if (!region || !region->executable)
            return i;
    }
    return count;
}

void backtrace_finish(struct backtracer *tracer, struct roster *roster, struct collector *collector)
{
    for (size_t i = 0; i < tracer->request_count; i++) {
        const struct request *request = &tracer->requests[i];
        struct member *member = &roster->members[request->member];
        const uint64_t *addresses = request->count ? tracer->addresses + request->first : NULL;
        size_t count =
            addresses ? plausible_frames(collector->space, addresses, request->count) : 0;
        bool whole = count && is_entry_point(tracer, collector->space, addresses[count - 1]);
        member->stack = collector_stack(collector, addresses, count, whole);
        /* With no answer and no registers, the thread was on its way out. */
        member->sampled = request->answered || member->call.pc;
    }
}

void backtrace_free(struct backtracer *tracer)
{
    free(tracer->requests);
    free(tracer->addresses);
    free(tracer->stack_bytes);
    int_map_free(&tracer->entry_points);
}
