#include "engine/gdb/backtrace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "symbols/unwind/entry.h"
#include "symbols/unwind/frame_size.h"

enum {
    MOST_VAIN_WAITS = 32
};

struct request {
    size_t member;
    int64_t number; /* gdb's for the thread */
    mi_token token;
    size_t first, count; /* in `addresses` */
    bool deferred;       /* until gdb has answered for another thread at its pc */
    bool answered, failed, in_signal_handler;
};

static void read_call(struct member *member, const struct session *session)
{
    if (!thread_read_syscall(session->pid, member->tid, &member->call))
        member->call = (struct thread_syscall){.number = SYSCALL_NONE};
}

static bool has_same_stack(struct backtracer *tracer, const struct member *member,
                           const struct space *space)
{
    return fingerprint_matches(&member->print, &tracer->stack_words, member->tid, &member->call,
                               space, member->motion == MOTION_OURS);
}

/* Whether a thread of a running process has the stack that it last had. */
static bool has_stayed(struct backtracer *tracer, struct member *member,
                       const struct session *session)
{
    const struct space *space = session->collector->space;
    if (member->motion == MOTION_NONE)
        return member->print.generation == space_generation(space);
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

/* `answers` goes from a hash of image and address to 1 for no, and 2 for yes. */
static bool ask_image(struct int_map *answers, bool (*question)(const struct image *, uint64_t),
                      const struct space *space, uint64_t address)
{
    const struct region *region = space_find(space, address);
    if (!region || !region->image)
        return false;
    address -= region->bias;
    uint64_t *known =
        int_map_slot(answers, hash_mix(hash_mix(0, (uintptr_t)region->image), address));
    if (!*known)
        *known = question(region->image, address) ? 2 : 1;
    return *known == 2;
}

static bool is_entry_point(struct backtracer *tracer, const struct space *space, uint64_t address)
{
    return ask_image(&tracer->entry_points, unwind_is_entry_point, space, address);
}

static struct fingerprint_frames take_fingerprint(struct backtracer *tracer, struct member *member,
                                                  const struct request *request,
                                                  const struct space *space)
{
    struct fingerprint_frames frames = {
        .addresses = request->count ? tracer->addresses + request->first : NULL,
        .count = request->count,
        .in_signal_handler = request->in_signal_handler,
        .fixed_sizes = true,
    };
    for (size_t i = 0; frames.addresses && i < frames.count && frames.fixed_sizes; i++)
        frames.fixed_sizes =
            ask_image(&tracer->fixed_frames, unwind_has_fixed_frame, space, frames.addresses[i]);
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

/* A cut stack could go on differently in another thread, so only whole ones are shared. */
static void keep_answer(struct backtracer *tracer, struct member *member,
                        const struct request *request, const struct space *space)
{
    struct fingerprint_frames frames = take_fingerprint(tracer, member, request, space);
    if (frames.addresses && member->print.slots_suffice &&
        is_entry_point(tracer, space, frames.addresses[frames.count - 1]))
        stack_cache_add(&tracer->cache, &member->print, &frames);
}

static enum engine_status await_answers(struct backtracer *tracer, struct roster *roster,
                                        struct session *session, struct error *error)
{
    for (size_t i = 0; i < tracer->request_count; i++) {
        struct request *request = &tracer->requests[i];
        if (request->answered || request->deferred || request->failed)
            continue;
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
        request->failed = !request->answered;
        keep_answer(tracer, &roster->members[request->member], request, session->collector->space);
    }
    return ENGINE_OK;
}

static bool answer_from_cache(struct backtracer *tracer, struct member *member,
                              struct request *request, const struct space *space)
{
    struct fingerprint_frames known =
        stack_cache_find(&tracer->cache, member->tid, &member->call, space);
    if (!known.count)
        return false;
    request->first = tracer->address_count;
    request->count = known.count;
    request->answered = true;
    request->deferred = false;
    for (size_t i = 0; i < known.count; i++)
        ARRAY_PUSH(tracer->addresses, tracer->address_count, tracer->address_capacity,
                   known.addresses[i]);
    take_fingerprint(tracer, member, request, space);
    return true;
}

/* `asked` has the pcs for which gdb has been asked in this pause. */
static void request_unless_same(struct backtracer *tracer, struct member *member,
                                struct request request, struct int_map *asked,
                                struct session *session)
{
    const struct space *space = session->collector->space;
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
            send_request(&request, session);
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
        send_request(request, session);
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
        !space_confirm(session->collector->space, tracer->addresses, tracer->address_count) &&
        (status = session_update_modules(session, error)) == ENGINE_OK) {
        tracer->address_count = 0;
        for (size_t i = 0; i < tracer->request_count; i++)
            send_request(&tracer->requests[i], session);
        status = await_answers(tracer, roster, session, error);
    }
    return status;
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
    free(tracer->stack_words);
    stack_cache_free(&tracer->cache);
    int_map_free(&tracer->entry_points);
    int_map_free(&tracer->fixed_frames);
}
