#include "engine/gdb/stack_sampler.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "engine/gdb/fallback_unwind.h"

enum {
    MAX_CACHE_MISSES = 32
};

struct request {
    size_t thread;
    int64_t number; /* gdb's for the thread */
    mi_token token;
    size_t first, count; /* in `addresses` */
    bool deferred;       /* until gdb has answered for another thread at its pc */
    bool answered, failed;
    bool whole, on_two_stacks;
    bool awaits_registers; /* `token` is now that request's */
};

static void read_call(struct sampled_thread *thread, const struct session *session)
{
    if (!thread_read_syscall(session->pid, thread->tid, &thread->call))
        thread->call = (struct thread_syscall){.number = SYSCALL_NONE};
}

static bool has_same_stack(struct stack_sampler *sampler, const struct sampled_thread *thread,
                           const struct address_space *space)
{
    return fingerprint_matches(&thread->fingerprint, &sampler->stack_words, thread->tid,
                               &thread->call, space, thread->ran == RAN_FOR_PAUSE);
}

/* Whether a thread of a running process has the stack that it last had. */
static bool has_stayed(struct stack_sampler *sampler, struct sampled_thread *thread,
                       const struct session *session)
{
    const struct address_space *space = session->collector->space;
    if (thread->ran == RAN_NOT_AT_ALL)
        return thread->fingerprint.generation == address_space_generation(space);
    read_call(thread, session);
    return thread->fingerprint.length
               ? has_same_stack(sampler, thread, space)
               : thread->ran == RAN_FOR_PAUSE &&
                     fingerprint_same_position(&thread->fingerprint, &thread->call, space);
}

bool stack_sampler_reuse(struct stack_sampler *sampler, struct thread_table *table,
                         struct session *session)
{
    struct sampled_thread *end = table->threads + table->count;
    for (const struct sampled_thread *thread = table->threads; thread < end; thread++)
        if (thread_needs_stack(thread) &&
            (thread->ran == RAN_BY_ITSELF || thread->ran == RAN_UNKNOWN))
            return false;
    for (struct sampled_thread *thread = table->threads; thread < end; thread++)
        if (thread_needs_stack(thread) && !has_stayed(sampler, thread, session))
            return false;
    for (struct sampled_thread *thread = table->threads; thread < end; thread++)
        thread->sampled = thread_needs_stack(thread);
    return table->count > 0;
}

static unsigned facts_at(struct stack_sampler *sampler, const struct address_space *space,
                         uint64_t address)
{
    return frame_facts_at(&sampler->facts, address_space_find(space, address), address);
}

static struct fingerprint_frames frames_of(const struct stack_sampler *sampler,
                                           const struct request *request)
{
    return (struct fingerprint_frames){
        .addresses = request->count ? sampler->addresses + request->first : NULL,
        .count = request->count,
        .whole = request->whole,
        .on_two_stacks = request->on_two_stacks,
    };
}

static void set_frames(struct stack_sampler *sampler, struct request *request,
                       const struct fingerprint_frames *frames)
{
    request->first = sampler->address_count;
    request->count = frames->count;
    request->whole = frames->whole;
    request->on_two_stacks |= frames->on_two_stacks;
    for (size_t i = 0; i < frames->count; i++)
        ARRAY_PUSH(sampler->addresses, sampler->address_count, sampler->address_capacity,
                   frames->addresses[i]);
}

static struct fingerprint_frames take_fingerprint(struct stack_sampler *sampler,
                                                  struct sampled_thread *thread,
                                                  const struct request *request,
                                                  const struct address_space *space)
{
    struct fingerprint_frames frames = frames_of(sampler, request);
    frames.fixed_sizes = true;
    for (size_t i = 0; i < frames.count && frames.fixed_sizes; i++)
        frames.fixed_sizes =
            facts_at(sampler, space, frames.addresses[i]) & (FRAME_FIXED_SIZE | FRAME_OUTERMOST);
    /* Its locals will have changed by the next round. */
    if (!frames.fixed_sizes && thread->call.number == SYSCALL_NONE && thread->stat.state == 'R')
        frames.count = 0;
    fingerprint_take(&thread->fingerprint, &sampler->stack_words, thread->tid, &thread->call,
                     &frames, space);
    return frames;
}

static void read_frames(struct stack_sampler *sampler, struct request *request,
                        const struct mi_record *answer)
{
    bool exact = true;
    request->first = sampler->address_count;
    const struct mi_value *stack = mi_find(answer->results, "stack");
    for (const struct mi_value *frame = mi_first(stack); frame; frame = mi_next(frame)) {
        uint64_t address = 0;
        if (!mi_uint64(mi_find(frame, "addr"), &address) || !address)
            break;
        /* Neither a trampoline nor the frame that a signal interrupted has made a call. */
        bool trampoline = mi_equals(mi_find(frame, "func"), "<signal handler called>");
        ARRAY_PUSH(sampler->addresses, sampler->address_count, sampler->address_capacity,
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
    request->token = fallback_unwind_ask(session->gdb, request->number);
    request->awaits_registers = true;
    mi_flush(session->gdb);
}

/* The key in `needs_fallback`, or 0 for code that has a table. */
static uint64_t key_of_code(struct stack_sampler *sampler, const struct address_space *space,
                            uint64_t pc)
{
    const struct region *region = address_space_find(space, pc);
    return region && !(facts_at(sampler, space, pc) & FRAME_HAS_TABLE) ? region->start : 0;
}

static void send_request(struct stack_sampler *sampler, const struct sampled_thread *thread,
                         struct request *request, struct session *session)
{
    *request = (struct request){.thread = request->thread, .number = request->number};
    const uint64_t *beyond =
        sampler->needs_fallback.count
            ? int_map_find(&sampler->needs_fallback,
                           key_of_code(sampler, session->collector->space, thread->call.pc))
            : NULL;
    if (beyond && *beyond)
        ask_for_registers(request, session);
    else
        ask_for_frames(request, session);
}

/* A cut stack could go on differently in another thread, so only whole ones are shared. */
static void keep_answer(struct stack_sampler *sampler, struct sampled_thread *thread,
                        const struct request *request, const struct address_space *space)
{
    struct fingerprint_frames frames = take_fingerprint(sampler, thread, request, space);
    if (frames.whole)
        stack_cache_add(&sampler->cache, &thread->fingerprint, &frames);
}

/* Ends gdb's frames where a thread or fiber begins, or at an address that is not code. Returns
 * false if gdb has guessed at one of them, or has given up early. */
static bool judge_frames(struct stack_sampler *sampler, struct request *request,
                         const struct collector *collector)
{
    bool by_tables = true;
    for (size_t i = 0; i < request->count; i++) {
        uint64_t address = sampler->addresses[request->first + i];
        const struct region *region = address_space_find(collector->space, address);
        if (i > 0 && (!region || !region->executable)) {
            request->count = i;
            return false;
        }
        unsigned facts = frame_facts_at(&sampler->facts, region, address);
        if ((facts & FRAME_OUTERMOST) && (by_tables || i + 1 == request->count)) {
            request->count = i + 1;
            request->whole = true;
            return by_tables;
        }
        by_tables &= (facts & FRAME_HAS_TABLE) != 0;
    }
    return request->count == 0 || (by_tables && request->count > collector->max_depth);
}

static bool needs_registers(struct stack_sampler *sampler, const struct sampled_thread *thread,
                            const struct request *request, const struct collector *collector)
{
    if (!sampler->unwinder)
        sampler->unwinder = fallback_unwinder_new(collector->space, collector->max_depth);
    struct fingerprint_frames frames = frames_of(sampler, request);
    return sampler->unwinder &&
           !(frames.whole &&
             fallback_unwind_confirms(sampler->unwinder, thread->tid, &thread->call, &frames));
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
static bool is_better(const struct fallback_stack *ours, const struct fingerprint_frames *theirs)
{
    bool complete = ours->frames.whole && (!theirs->whole || !ours->may_skip);
    return complete || (theirs->count && !includes(theirs, &ours->frames));
}

static void take_registers(struct stack_sampler *sampler, const struct sampled_thread *thread,
                           struct request *request, const struct mi_record *answer,
                           const struct address_space *space)
{
    struct fingerprint_frames theirs = frames_of(sampler, request);
    uint64_t pc = theirs.count ? *theirs.addresses : thread->call.pc;
    struct fallback_stack ours = fallback_unwind(sampler->unwinder, thread->tid, pc, answer);
    if (is_better(&ours, &theirs)) {
        set_frames(sampler, request, &ours.frames);
        request->answered = true;
    }
    uint64_t key = key_of_code(sampler, space, pc);
    if (key)
        *int_map_slot(&sampler->needs_fallback, key) = ours.frames.whole && !theirs.whole;
    /* It may be in code that has just been mapped, which address_space_confirm() will find. */
    if (ours.unknown_address)
        ARRAY_PUSH(sampler->addresses, sampler->address_count, sampler->address_capacity,
                   ours.unknown_address);
}

static bool is_awaited(const struct request *request)
{
    return !request->deferred && !request->failed &&
           (!request->answered || request->awaits_registers);
}

/* `answer` is NULL if gdb has refused. This may ask gdb for more. */
static void take_answer(struct stack_sampler *sampler, struct sampled_thread *thread,
                        struct request *request, const struct mi_record *answer,
                        struct session *session)
{
    const struct collector *collector = session->collector;
    if (request->awaits_registers) {
        request->awaits_registers = false;
        if (answer)
            take_registers(sampler, thread, request, answer, collector->space);
        if (!request->answered)
            ask_for_frames(request, session);
    } else if (answer) {
        request->answered = true;
        read_frames(sampler, request, answer);
        if (!judge_frames(sampler, request, collector) &&
            needs_registers(sampler, thread, request, collector))
            ask_for_registers(request, session);
    } else {
        request->failed = true;
    }
    if (!is_awaited(request))
        keep_answer(sampler, thread, request, collector->space);
}

static enum engine_status await_answers(struct stack_sampler *sampler, struct thread_table *table,
                                        struct session *session, struct error *error)
{
    for (bool again = true; again;) {
        again = false;
        for (size_t i = 0; i < sampler->request_count; i++) {
            struct request *request = &sampler->requests[i];
            if (!is_awaited(request))
                continue;
            struct mi_record *answer = NULL;
            enum mi_status status =
                mi_wait(session->gdb, request->token, clock_now() + ANSWER_LIMIT, &answer);
            if (status == MI_OK || status == MI_ERROR)
                take_answer(sampler, &table->threads[request->thread], request,
                            status == MI_OK ? answer : NULL, session);
            mi_record_free(answer);
            if (status != MI_OK && status != MI_ERROR)
                return session_fail(session, status, error);
            again |= is_awaited(request);
        }
    }
    return ENGINE_OK;
}

static bool answer_from_cache(struct stack_sampler *sampler, struct sampled_thread *thread,
                              struct request *request, const struct address_space *space)
{
    struct fingerprint_frames known =
        stack_cache_find(&sampler->cache, thread->tid, &thread->call, space);
    if (!known.count)
        return false;
    set_frames(sampler, request, &known);
    request->answered = true;
    request->deferred = false;
    take_fingerprint(sampler, thread, request, space);
    return true;
}

/* `asked` has the pcs for which gdb has been asked in this pause. */
static void request_unless_same(struct stack_sampler *sampler, struct sampled_thread *thread,
                                struct request request, struct int_map *asked,
                                struct session *session)
{
    const struct address_space *space = session->collector->space;
    read_call(thread, session);
    lock_take_copy(thread->tid, &thread->call, &thread->lock);
    /* One that has run can have the same bytes with other callers, or be in a library that has just
     * been replaced. The cache and the request see to both. */
    thread->sampled = thread->ran != RAN_BY_ITSELF && has_same_stack(sampler, thread, space);
    if (thread->sampled)
        return;
    if (!answer_from_cache(sampler, thread, &request, space)) {
        request.deferred = (*int_map_slot(asked, thread->call.pc))++ > 0;
        if (!request.deferred)
            send_request(sampler, thread, &request, session);
    }
    ARRAY_PUSH(sampler->requests, sampler->request_count, sampler->request_capacity, request);
}

/* The threads that have run come first, so that gdb is at work while the others are checked. */
static void send_requests(struct stack_sampler *sampler, struct thread_table *table,
                          struct session *session)
{
    struct int_map asked = {0};
    session_learn_thread_ids(session);
    sampler->request_count = sampler->address_count = 0;
    for (int moved = 1; moved >= 0; moved--) {
        for (size_t i = 0; i < session->events.thread_count; i++) {
            const struct gdb_thread *held = &session->events.threads[i];
            struct sampled_thread *thread =
                gdb_threads_get(table, session->pid, held->tid, session->collector);
            if (!thread || !thread_needs_stack(thread) || (thread->ran == RAN_BY_ITSELF) != moved)
                continue;
            struct request request = {.thread = (size_t)(thread - table->threads),
                                      .number = held->number};
            request_unless_same(sampler, thread, request, &asked, session);
        }
    }
    int_map_free(&asked);
}

/* A pool's threads are mostly next to each other. So while an answer serves the ones after it, each
 * is awaited; then the rest are asked for at once. */
static enum engine_status settle_deferred(struct stack_sampler *sampler, struct thread_table *table,
                                          struct session *session, struct error *error)
{
    enum engine_status status = ENGINE_OK;
    int misses = 0;
    for (size_t i = 0; status == ENGINE_OK && i < sampler->request_count; i++) {
        struct request *request = &sampler->requests[i];
        if (!request->deferred)
            continue;
        if (answer_from_cache(sampler, &table->threads[request->thread], request,
                              session->collector->space)) {
            misses = 0;
            continue;
        }
        send_request(sampler, &table->threads[request->thread], request, session);
        if (++misses <= MAX_CACHE_MISSES)
            status = await_answers(sampler, table, session, error);
    }
    return status == ENGINE_OK ? await_answers(sampler, table, session, error) : status;
}

enum engine_status stack_sampler_ask(struct stack_sampler *sampler, struct thread_table *table,
                                     struct session *session, struct error *error)
{
    send_requests(sampler, table, session);
    enum engine_status status = await_answers(sampler, table, session, error);
    if (status == ENGINE_OK)
        status = settle_deferred(sampler, table, session, error);

    /* A library came or went just before the stop, so gdb had the wrong tables. */
    if (status == ENGINE_OK &&
        !address_space_confirm(session->collector->space, sampler->addresses,
                               sampler->address_count) &&
        (status = session_update_modules(session, error)) == ENGINE_OK) {
        sampler->address_count = 0;
        for (size_t i = 0; i < sampler->request_count; i++) {
            struct request *request = &sampler->requests[i];
            send_request(sampler, &table->threads[request->thread], request, session);
        }
        status = await_answers(sampler, table, session, error);
    }
    return status;
}

void stack_sampler_finish(struct stack_sampler *sampler, struct thread_table *table,
                          struct collector *collector)
{
    for (size_t i = 0; i < sampler->request_count; i++) {
        const struct request *request = &sampler->requests[i];
        struct sampled_thread *thread = &table->threads[request->thread];
        struct fingerprint_frames frames = frames_of(sampler, request);
        if (frames.whole) {
            uint64_t *last = &sampler->addresses[request->first + request->count - 1];
            *last += (facts_at(sampler, collector->space, *last) & FRAME_FIBER_START) != 0;
        }
        thread->stack = collector_stack(collector, frames.addresses, frames.count, frames.whole);
        /* With no answer and no registers, the thread was on its way out. */
        thread->sampled = request->answered || thread->call.pc;
    }
}

void stack_sampler_free(struct stack_sampler *sampler)
{
    free(sampler->requests);
    free(sampler->addresses);
    free(sampler->stack_words);
    stack_cache_free(&sampler->cache);
    int_map_free(&sampler->needs_fallback);
    frame_facts_free(&sampler->facts);
    fallback_unwinder_free(sampler->unwinder);
}
