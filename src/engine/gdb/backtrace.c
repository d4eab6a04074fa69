#include "engine/gdb/backtrace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/gdb/own_unwind.h"

enum {
    MOST_VAIN_WAITS = 32
};

struct request {
    size_t member;
    int64_t number; /* gdb's for the thread */
    mi_token token;
    size_t first, count; /* in `addresses` */
    bool deferred;       /* until gdb has answered for another thread at its pc */
    bool answered, failed;
    bool whole, on_two_stacks;
    bool awaits_registers; /* `token` is now that request's */
};

static void read_call(struct member *member, const struct session *session)
{
    if (!thread_read_syscall(session->pid, member->tid, &member->call))
        member->call = (struct thread_syscall){.number = SYSCALL_NONE};
}

static bool has_same_stack(struct backtracer *tracer, const struct member *member,
                           const struct address_space *space)
{
    return fingerprint_matches(&member->print, &tracer->stack_words, member->tid, &member->call,
                               space, member->motion == MOTION_OURS);
}

/* Whether a thread of a running process has the stack that it last had. */
static bool has_stayed(struct backtracer *tracer, struct member *member,
                       const struct session *session)
{
    const struct address_space *space = session->collector->space;
    if (member->motion == MOTION_NONE)
        return member->print.generation == address_space_generation(space);
    read_call(member, session);
    return member->print.length ? has_same_stack(tracer, member, space)
                                : member->motion == MOTION_OURS &&
                                      fingerprint_has_place(&member->print, &member->call, space);
}

bool backtrace_reuse(struct backtracer *tracer, struct roster *roster, struct session *session)
{
    struct member *end = roster->members + roster->count;
    for (const struct member *member = roster->members; member < end; member++)
        if (member_needs_stack(member) &&
            (member->motion == MOTION_OWN || member->motion == MOTION_UNKNOWN))
            return false;
    for (struct member *member = roster->members; member < end; member++)
        if (member_needs_stack(member) && !has_stayed(tracer, member, session))
            return false;
    for (struct member *member = roster->members; member < end; member++)
        member->sampled = member_needs_stack(member);
    return roster->count > 0;
}

static unsigned facts_at(struct backtracer *tracer, const struct address_space *space,
                         uint64_t address)
{
    return frame_facts_at(&tracer->facts, address_space_find(space, address), address);
}

static struct fingerprint_frames frames_of(const struct backtracer *tracer,
                                           const struct request *request)
{
    return (struct fingerprint_frames){
        .addresses = request->count ? tracer->addresses + request->first : NULL,
        .count = request->count,
        .whole = request->whole,
        .on_two_stacks = request->on_two_stacks,
    };
}

static void set_frames(struct backtracer *tracer, struct request *request,
                       const struct fingerprint_frames *frames)
{
    request->first = tracer->address_count;
    request->count = frames->count;
    request->whole = frames->whole;
    request->on_two_stacks |= frames->on_two_stacks;
    for (size_t i = 0; i < frames->count; i++)
        ARRAY_PUSH(tracer->addresses, tracer->address_count, tracer->address_capacity,
                   frames->addresses[i]);
}

static struct fingerprint_frames take_fingerprint(struct backtracer *tracer, struct member *member,
                                                  const struct request *request,
                                                  const struct address_space *space)
{
    struct fingerprint_frames frames = frames_of(tracer, request);
    frames.fixed_sizes = true;
    for (size_t i = 0; i < frames.count && frames.fixed_sizes; i++)
        frames.fixed_sizes =
            facts_at(tracer, space, frames.addresses[i]) & (FRAME_FIXED_SIZE | FRAME_OUTERMOST);
    /* Its locals will have changed by the next round. */
    if (!frames.fixed_sizes && member->call.number == SYSCALL_NONE && member->stat.state == 'R')
        frames.count = 0;
    fingerprint_take(&member->print, &tracer->stack_words, member->tid, &member->call, &frames,
                     space);
    return frames;
}

static void read_frames(struct backtracer *tracer, struct request *request,
                        const struct mi_record *answer)
{
    bool exact = true;
    request->first = tracer->address_count;
    const struct mi_value *stack = mi_find(answer->results, "stack");
    for (const struct mi_value *frame = mi_first(stack); frame; frame = mi_next(frame)) {
        uint64_t address = 0;
        if (!mi_uint64(mi_find(frame, "addr"), &address) || !address)
            break;
        /* Neither a trampoline nor the frame that a signal interrupted has made a call. */
        bool trampoline = mi_equals(mi_find(frame, "func"), "<signal handler called>");
        ARRAY_PUSH(tracer->addresses, tracer->address_count, tracer->address_capacity,
                   exact || trampoline ? address : address - 1);
        request->on_two_stacks |= trampoline;
        request->count++;
        exact = trampoline;
    }
}

static void ask_for_frames(struct request *request, struct session *session)
{
    request->token = mi_send(session->gdb, "-stack-list-frames --thread %" PRId64 " 0 %zu",
                             request->number, session->collector->max_depth);
    mi_flush(session->gdb);
}

static void ask_for_registers(struct request *request, struct session *session)
{
    request->token = own_unwind_ask(session->gdb, request->number);
    request->awaits_registers = true;
    mi_flush(session->gdb);
}

/* The key in `beyond_gdb`, or 0 for code that has a table. */
static uint64_t key_of_code(struct backtracer *tracer, const struct address_space *space,
                            uint64_t pc)
{
    const struct region *region = address_space_find(space, pc);
    return region && !(facts_at(tracer, space, pc) & FRAME_HAS_TABLE) ? region->start : 0;
}

static void send_request(struct backtracer *tracer, const struct member *member,
                         struct request *request, struct session *session)
{
    *request = (struct request){.member = request->member, .number = request->number};
    const uint64_t *beyond =
        tracer->beyond_gdb.count
            ? int_map_find(&tracer->beyond_gdb,
                           key_of_code(tracer, session->collector->space, member->call.pc))
            : NULL;
    if (beyond && *beyond)
        ask_for_registers(request, session);
    else
        ask_for_frames(request, session);
}

/* A cut stack could go on differently in another thread, so only whole ones are shared. */
static void keep_answer(struct backtracer *tracer, struct member *member,
                        const struct request *request, const struct address_space *space)
{
    struct fingerprint_frames frames = take_fingerprint(tracer, member, request, space);
    if (frames.whole)
        stack_cache_add(&tracer->cache, &member->print, &frames);
}

/* Ends gdb's frames where a thread or fiber begins, or at an address that is not code. Returns
 * false if gdb has guessed at one of them, or has given up early. */
static bool judge_frames(struct backtracer *tracer, struct request *request,
                         const struct collector *collector)
{
    bool by_tables = true;
    for (size_t i = 0; i < request->count; i++) {
        uint64_t address = tracer->addresses[request->first + i];
        const struct region *region = address_space_find(collector->space, address);
        if (i > 0 && (!region || !region->executable)) {
            request->count = i;
            return false;
        }
        unsigned facts = frame_facts_at(&tracer->facts, region, address);
        if ((facts & FRAME_OUTERMOST) && (by_tables || i + 1 == request->count)) {
            request->count = i + 1;
            request->whole = true;
            return by_tables;
        }
        by_tables &= (facts & FRAME_HAS_TABLE) != 0;
    }
    return request->count == 0 || (by_tables && request->count > collector->max_depth);
}

static bool needs_registers(struct backtracer *tracer, const struct member *member,
                            const struct request *request, const struct collector *collector)
{
    if (!tracer->unwinder)
        tracer->unwinder = own_unwinder_new(collector->space, collector->max_depth);
    struct fingerprint_frames frames = frames_of(tracer, request);
    return tracer->unwinder && !(frames.whole && own_unwind_confirms(tracer->unwinder, member->tid,
                                                                     &member->call, &frames));
}

/* Whether `all` has the frames of `some` in their order, perhaps with others between. */
static bool includes(const struct fingerprint_frames *all, const struct fingerprint_frames *some)
{
    size_t found = 0;
    for (size_t i = 0; i < all->count && found < some->count; i++)
        found += all->addresses[i] == some->addresses[found];
    return found == some->count;
}

/* A frame that only gdb has is a guess, unless ours may have missed it. */
static bool is_better(const struct own_stack *ours, const struct fingerprint_frames *theirs)
{
    bool complete = ours->frames.whole && (!theirs->whole || !ours->may_skip);
    return complete || (theirs->count && !includes(theirs, &ours->frames));
}

static void take_registers(struct backtracer *tracer, const struct member *member,
                           struct request *request, const struct mi_record *answer,
                           const struct address_space *space)
{
    struct fingerprint_frames theirs = frames_of(tracer, request);
    uint64_t pc = theirs.count ? *theirs.addresses : member->call.pc;
    struct own_stack ours = own_unwind(tracer->unwinder, member->tid, pc, answer);
    if (is_better(&ours, &theirs)) {
        set_frames(tracer, request, &ours.frames);
        request->answered = true;
    }
    uint64_t key = key_of_code(tracer, space, pc);
    if (key)
        *int_map_slot(&tracer->beyond_gdb, key) = ours.frames.whole && !theirs.whole;
    /* It may be in code that has just been mapped, which address_space_confirm() will find. */
    if (ours.stray)
        ARRAY_PUSH(tracer->addresses, tracer->address_count, tracer->address_capacity, ours.stray);
}

static bool is_awaited(const struct request *request)
{
    return !request->deferred && !request->failed &&
           (!request->answered || request->awaits_registers);
}

/* `answer` is NULL if gdb has refused. This may ask gdb for more. */
static void take_answer(struct backtracer *tracer, struct member *member, struct request *request,
                        const struct mi_record *answer, struct session *session)
{
    const struct collector *collector = session->collector;
    if (request->awaits_registers) {
        request->awaits_registers = false;
        if (answer)
            take_registers(tracer, member, request, answer, collector->space);
        if (!request->answered)
            ask_for_frames(request, session);
    } else if (answer) {
        request->answered = true;
        read_frames(tracer, request, answer);
        if (!judge_frames(tracer, request, collector) &&
            needs_registers(tracer, member, request, collector))
            ask_for_registers(request, session);
    } else {
        request->failed = true;
    }
    if (!is_awaited(request))
        keep_answer(tracer, member, request, collector->space);
}

static enum engine_status await_answers(struct backtracer *tracer, struct roster *roster,
                                        struct session *session, struct error *error)
{
    for (bool again = true; again;) {
        again = false;
        for (size_t i = 0; i < tracer->request_count; i++) {
            struct request *request = &tracer->requests[i];
            if (!is_awaited(request))
                continue;
            struct mi_record *answer = NULL;
            enum mi_status status =
                mi_wait(session->gdb, request->token, clock_now() + ANSWER_LIMIT, &answer);
            if (status == MI_OK || status == MI_ERROR)
                take_answer(tracer, &roster->members[request->member], request,
                            status == MI_OK ? answer : NULL, session);
            mi_record_free(answer);
            if (status != MI_OK && status != MI_ERROR)
                return session_fail(session, status, error);
            again |= is_awaited(request);
        }
    }
    return ENGINE_OK;
}

static bool answer_from_cache(struct backtracer *tracer, struct member *member,
                              struct request *request, const struct address_space *space)
{
    struct fingerprint_frames known =
        stack_cache_find(&tracer->cache, member->tid, &member->call, space);
    if (!known.count)
        return false;
    set_frames(tracer, request, &known);
    request->answered = true;
    request->deferred = false;
    take_fingerprint(tracer, member, request, space);
    return true;
}

/* `asked` has the pcs for which gdb has been asked in this pause. */
static void request_unless_same(struct backtracer *tracer, struct member *member,
                                struct request request, struct int_map *asked,
                                struct session *session)
{
    const struct address_space *space = session->collector->space;
    read_call(member, session);
    lock_take_copy(member->tid, &member->call, &member->lock);
    /* One that has run can have the same bytes with other callers, or be in a library that has just
     * been replaced. The cache and the request see to both. */
    member->sampled = member->motion != MOTION_OWN && has_same_stack(tracer, member, space);
    if (member->sampled)
        return;
    if (!answer_from_cache(tracer, member, &request, space)) {
        request.deferred = (*int_map_slot(asked, member->call.pc))++ > 0;
        if (!request.deferred)
            send_request(tracer, member, &request, session);
    }
    ARRAY_PUSH(tracer->requests, tracer->request_count, tracer->request_capacity, request);
}

/* The threads that have run come first, so that gdb is at work while the others are checked. */
static void send_requests(struct backtracer *tracer, struct roster *roster, struct session *session)
{
    struct int_map asked = {0};
    session_learn_thread_ids(session);
    tracer->request_count = tracer->address_count = 0;
    for (int moved = 1; moved >= 0; moved--) {
        for (size_t i = 0; i < session->events.thread_count; i++) {
            const struct gdb_thread *thread = &session->events.threads[i];
            struct member *member =
                roster_member(roster, session->pid, thread->tid, session->collector);
            if (!member || !member_needs_stack(member) || (member->motion == MOTION_OWN) != moved)
                continue;
            struct request request = {.member = (size_t)(member - roster->members),
                                      .number = thread->number};
            request_unless_same(tracer, member, request, &asked, session);
        }
    }
    int_map_free(&asked);
}

/* A pool's threads are mostly next to each other. So while an answer serves the ones after it, each
 * is awaited; then the rest are asked for at once. */
static enum engine_status settle_deferred(struct backtracer *tracer, struct roster *roster,
                                          struct session *session, struct error *error)
{
    enum engine_status status = ENGINE_OK;
    int vain_waits = 0;
    for (size_t i = 0; status == ENGINE_OK && i < tracer->request_count; i++) {
        struct request *request = &tracer->requests[i];
        if (!request->deferred)
            continue;
        if (answer_from_cache(tracer, &roster->members[request->member], request,
                              session->collector->space)) {
            vain_waits = 0;
            continue;
        }
        send_request(tracer, &roster->members[request->member], request, session);
        if (++vain_waits <= MOST_VAIN_WAITS)
            status = await_answers(tracer, roster, session, error);
    }
    return status == ENGINE_OK ? await_answers(tracer, roster, session, error) : status;
}

enum engine_status backtrace_ask(struct backtracer *tracer, struct roster *roster,
                                 struct session *session, struct error *error)
{
    send_requests(tracer, roster, session);
    enum engine_status status = await_answers(tracer, roster, session, error);
    if (status == ENGINE_OK)
        status = settle_deferred(tracer, roster, session, error);

    /* A library came or went just before the stop, so gdb had the wrong tables. */
    if (status == ENGINE_OK &&
        !address_space_confirm(session->collector->space, tracer->addresses,
                               tracer->address_count) &&
        (status = session_update_modules(session, error)) == ENGINE_OK) {
        tracer->address_count = 0;
        for (size_t i = 0; i < tracer->request_count; i++) {
            struct request *request = &tracer->requests[i];
            send_request(tracer, &roster->members[request->member], request, session);
        }
        status = await_answers(tracer, roster, session, error);
    }
    return status;
}

void backtrace_finish(struct backtracer *tracer, struct roster *roster, struct collector *collector)
{
    for (size_t i = 0; i < tracer->request_count; i++) {
        const struct request *request = &tracer->requests[i];
        struct member *member = &roster->members[request->member];
        struct fingerprint_frames frames = frames_of(tracer, request);
        if (frames.whole) {
            uint64_t *last = &tracer->addresses[request->first + request->count - 1];
            *last += (facts_at(tracer, collector->space, *last) & FRAME_FIBER_START) != 0;
        }
        member->stack = collector_stack(collector, frames.addresses, frames.count, frames.whole);
        /* With no answer and no registers, the thread was on its way out. */
        member->sampled = request->answered || member->call.pc;
    }
}

void backtrace_free(struct backtracer *tracer)
{
    free(tracer->requests);
    free(tracer->addresses);
    free(tracer->stack_words);
    stack_cache_free(&tracer->cache);
    int_map_free(&tracer->beyond_gdb);
    frame_facts_free(&tracer->facts);
    own_unwinder_free(tracer->unwinder);
}
