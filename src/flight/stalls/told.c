#include "flight/stalls/told.h"

#include <stdlib.h>
#include <sys/param.h>

#include "profile/late_stacks.h"
#include "profile/view/runs.h"
#include "profile/weight.h"
#include "report/doing_text.h"
#include "report/stalls.h"

/* In microseconds. A thread that has been held up beside a lasting stall for so long is a part of
 * it. One that gets free sooner, and alone, had a stall of its own. */
static const int64_t JOINS_AFTER = 10000000;
/* Within this, each thread that was there from the start has had its first sample. */
static const int64_t ATTACH_TIME = 2000000;

/* Here and below, times are since the recording began. */
struct lasting_stall {
    struct lasting_stall *next;
    int64_t start, end;
    size_t thread_count; /* of those that are still in it */
    char *who;
};

/* The last stall of a thread. */
struct told_thread {
    uint32_t number;
    int64_t end;
    size_t depth;                  /* of the call that it is in; 0 for one wait */
    bool is_anywhere;              /* in that call's last function, and not at one address */
    struct lasting_stall *lasting; /* or NULL */
};

struct update {
    struct told *told;
    const struct profile *profile;
    struct time_judge *judge;
    int64_t offset, error, patience;
};

static size_t depth_of(const struct profile *profile, stack_id stack)
{
    size_t depth = 0;
    for (; stack; stack = profile->stacks[stack].parent)
        depth++;
    return depth;
}

static stack_id up_to_depth(const struct profile *profile, stack_id stack, size_t depth)
{
    for (size_t at = depth_of(profile, stack); at > depth; at--)
        stack = profile->stacks[stack].parent;
    return stack;
}

static bool is_same_wait(const struct run *wait, const struct run *run)
{
    return run->activity.stack == wait->activity.stack && !state_is_ready(run->activity.state) &&
           (run->activity.state == STATE_STOPPED) == (wait->activity.state == STATE_STOPPED) &&
           !(run->activity.wait.flags & WAIT_RENEWED);
}

static bool is_in_function(const struct profile *profile, const struct run *run, stack_id call)
{
    stack_id stack = up_to_depth(profile, run->activity.stack, depth_of(profile, call));
    return profile->stacks[stack].parent == profile->stacks[call].parent &&
           stack_name(profile, stack) == stack_name(profile, call);
}

static bool is_same_work(const struct update *update, const struct thread *thread,
                         const struct run *run, stack_id call, bool is_anywhere)
{
    enum time_use use = time_use_of(update->judge, thread, run);
    return use != USE_IDLE && use != USE_STOPPED &&
           (is_anywhere ? is_in_function : run_is_in_call)(update->profile, run, call);
}

/* Moves the end on for as long as the thread stays where it was. Returns whether it still does. */
static bool follow(const struct update *update, const struct thread *thread,
                   struct told_thread *told)
{
    const struct profile *profile = update->profile;
    int64_t end = told->end - update->offset, slack = 2 * update->error;
    const struct run *last = thread_run_at(thread, end - 1);
    if (!last)
        return false;
    stack_id call = up_to_depth(profile, last->activity.stack, told->depth);
    int64_t may_be_away = !told->depth && wait_may_time_out(&last->activity.wait) ? slack : 0;
    int64_t away = 0; /* time without samples, as after Ctrl-Z, does not count */
    for (const struct run *run = last;
         away <= may_be_away && run < thread->runs + thread->run_count; run++) {
        if (told->depth && run_awaits_stack(profile, run))
            continue;
        bool stays = told->depth ? is_same_work(update, thread, run, call, told->is_anywhere)
                                 : is_same_wait(last, run);
        end = stays ? run_end(run) : end;
        away = stays ? 0 : away + run->duration;
    }
    told->end = end + update->offset;
    return away <= may_be_away && profile->meta.duration - thread_end(thread) <= slack;
}

static struct told_thread *find_thread(const struct told *told, uint32_t number)
{
    const uint64_t *index = int_map_find(&told->by_number, number);
    return index ? &told->threads[*index] : NULL;
}

/* A call into a library is named after its caller. If that began at about the same time, the stall
 * lasts while the thread is anywhere in it. Returns that caller, or 0. */
static stack_id caller_to_follow(const struct update *update, const struct stretch *stretch)
{
    stack_id site = call_site(time_judge_sites(update->judge),
                              stretch->callee ? stretch->callee : stretch->call);
    if (site > stretch->call)
        return 0;
    int64_t earlier = stretch->start - MAX(update->error, (stretch->end - stretch->start) / 4);
    const struct run *before = thread_run_at(stretch->thread, earlier);
    return before && is_same_work(update, stretch->thread, before, site, true) ? 0 : site;
}

static struct told_thread of_stretch(const struct update *update, const struct stretch *stretch)
{
    stack_id caller = stretch->call ? caller_to_follow(update, stretch) : 0;
    return (struct told_thread){.number = stretch->thread->number,
                                .end = stretch->end + update->offset,
                                .depth = depth_of(update->profile, caller ? caller : stretch->call),
                                .is_anywhere = caller != 0};
}

static bool goes_on(const struct update *update, const struct stall *stall)
{
    for (size_t i = 0; i < stall->stalled.thread_count; i++) {
        struct told_thread thread = of_stretch(update, &stall->stretches[i]);
        if (follow(update, stall->threads[i], &thread))
            return true;
    }
    return false;
}

/* In a young recording, the time before a thread's first sample may be more than the share that
 * makes a wait less than lifelong. */
static bool may_be_lifelong(const struct update *update, const struct stall *stall)
{
    for (size_t i = 0; i < stall->stalled.thread_count; i++)
        if (stall->stretches[i].first || stall->stretches[i].start + update->offset > ATTACH_TIME)
            return false;
    return true;
}

/* The record of the stretch's thread, if that covers it. */
static const struct told_thread *find_stretch(const struct update *update,
                                              const struct stretch *stretch)
{
    const struct told_thread *told = find_thread(update->told, stretch->thread->number);
    if (!told)
        return NULL;
    int64_t overlap = told->end - update->offset - stretch->start;
    return overlap > (told->lasting ? 0 : (stretch->end - stretch->start) / 2) ? told : NULL;
}

static void leave(struct told_thread *thread)
{
    if (!thread->lasting)
        return;
    thread->lasting->end = MAX(thread->lasting->end, thread->end);
    thread->lasting->thread_count--;
    thread->lasting = NULL;
}

static void remember(const struct update *update, const struct stretch *stretch,
                     struct lasting_stall *lasting)
{
    struct told *told = update->told;
    struct told_thread now = of_stretch(update, stretch), *before = find_thread(told, now.number);
    if (before && before->end > now.end)
        return;
    now.lasting = lasting;
    if (lasting)
        lasting->thread_count++;
    if (before) {
        leave(before);
        *before = now;
    } else {
        *int_map_slot(&told->by_number, now.number) = told->thread_count;
        ARRAY_PUSH(told->threads, told->thread_count, told->thread_capacity, now);
    }
}

/* Returns false if no part of it was told before. */
static bool update_known(const struct update *update, const struct stall *stall)
{
    bool is_known = false;
    struct lasting_stall *lasting = NULL;
    for (size_t i = 0; i < stall->stalled.thread_count; i++) {
        const struct told_thread *told = find_stretch(update, &stall->stretches[i]);
        is_known |= told != NULL;
        lasting = told && told->lasting ? told->lasting : lasting;
    }
    for (size_t i = 0; is_known && i < stall->stalled.thread_count; i++) {
        const struct stretch *stretch = &stall->stretches[i];
        const struct told_thread *told = find_stretch(update, stretch);
        if (told)
            remember(update, stretch, told->lasting);
        else if (!stall->to_end || stretch->end - stretch->start >= JOINS_AFTER)
            remember(update, stretch, lasting);
    }
    return is_known;
}

static void tell(const struct update *update, const struct stall *stall, bool lasts)
{
    struct told *told = update->told;
    char *text = stall_line(update->profile, stall, lasts);
    struct stall_alert alert = {.start = stall->start + update->offset,
                                .end = stall->end + update->offset,
                                .lasts = lasts,
                                .text = text,
                                .patience = update->patience};
    told->listener(told->context, &alert);
    free(text);
    if (lasts) {
        struct buffer who = {0};
        append_who(&who, update->profile, &stall->stalled);
        struct lasting_stall *lasting = must_malloc(sizeof *lasting);
        *lasting =
            (struct lasting_stall){told->lasting, alert.start, alert.end, 0, buffer_take(&who)};
        told->lasting = lasting;
    }
    for (size_t i = 0; i < stall->stalled.thread_count; i++)
        remember(update, &stall->stretches[i], lasts ? told->lasting : NULL);
}

static void drop_lasting(struct lasting_stall **link)
{
    struct lasting_stall *stall = *link;
    *link = stall->next;
    free(stall->who);
    free(stall);
}

static void tell_end(const struct update *update, const struct lasting_stall *stall)
{
    char *text =
        must_format("At %s, the stall of %s was over, after %s",
                    moment_text(update->profile, stall->end - update->offset).text, stall->who,
                    microseconds_text((double)(stall->end - stall->start)).text);
    struct stall_alert alert = {.start = stall->start,
                                .end = stall->end,
                                .was_told = true,
                                .text = text,
                                .patience = update->patience};
    update->told->listener(update->told->context, &alert);
    free(text);
}

static void follow_lasting(const struct update *update, const struct recent *recent)
{
    struct told *told = update->told;
    for (size_t i = 0; i < told->thread_count; i++) {
        struct told_thread *at = &told->threads[i];
        const struct thread *thread = at->lasting ? recent_thread(recent, at->number) : NULL;
        if (!thread || !follow(update, thread, at))
            leave(at);
    }
    for (struct lasting_stall **link = &told->lasting; *link;) {
        if ((*link)->thread_count) {
            link = &(*link)->next;
        } else {
            tell_end(update, *link);
            drop_lasting(link);
        }
    }
}

bool told_update(struct told *told, const struct recent *recent, struct time_judge *judge,
                 const struct stall_list *stalls, int64_t patience)
{
    const struct profile *profile = recent->profile;
    struct update update = {told,    profile, judge, profile->meta.offset, timing_error(profile),
                            patience};
    bool has_put_off = false;
    /* The search knows best how far a stall has come, for as long as it finds it. */
    for (size_t i = 0; told->lasting && i < stalls->count; i++)
        update_known(&update, &stalls->stalls[i]);
    follow_lasting(&update, recent);
    for (size_t i = 0; i < stalls->count; i++) {
        const struct stall *stall = &stalls->stalls[i];
        if (update_known(&update, stall))
            continue;
        bool lasts = goes_on(&update, stall);
        if (lasts && may_be_lifelong(&update, stall))
            continue;
        if (lasts && stall->end - stall->start < patience)
            has_put_off = true;
        else
            tell(&update, stall, lasts);
    }
    return has_put_off;
}

bool told_may_have_ended(const struct told *told, const struct recent *recent)
{
    const struct metadata *meta = &recent->profile->meta;
    for (size_t i = 0; told->lasting && i < told->thread_count; i++) {
        const struct told_thread *at = &told->threads[i];
        if (!at->lasting)
            continue;
        const struct thread *thread = recent_thread(recent, at->number);
        if (!thread || thread->runs[thread->run_count - 1].start + meta->offset >= at->end ||
            thread_end(thread) < meta->duration - timing_error(recent->profile))
            return true;
    }
    return false;
}

void told_trim(struct told *told, const struct recent *recent)
{
    size_t kept = 0;
    int_map_free(&told->by_number);
    for (size_t i = 0; i < told->thread_count; i++) {
        if (told->threads[i].lasting || told->threads[i].end > recent->profile->meta.offset) {
            *int_map_slot(&told->by_number, told->threads[i].number) = kept;
            told->threads[kept++] = told->threads[i];
        }
    }
    told->thread_count = kept;
}

void told_free(struct told *told)
{
    while (told->lasting)
        drop_lasting(&told->lasting);
    free(told->threads);
    int_map_free(&told->by_number);
}
