#include "analysis/causes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/stretches.h"
#include "profile/view/runs.h"

enum {
    MOMENTS = 400,
    ALL_IDLE = 1, /* in place of a doing_key() */
};

/* A peer that accounts for less of the waiting is not its cause. */
static const double LEAST_SHARE = 0.25;

/* A thread at one moment. */
struct moment {
    const struct thread *thread;
    const struct run *run;
    int64_t time;
    enum time_use use;
    uint64_t key;  /* of what it does */
    uint64_t peer; /* of who it is */
    size_t waiter; /* the index of the moment that waits for it */
};

struct moments {
    struct moment *items;
    size_t count, capacity;
};

/* Systematic sampling, so that each wait counts by its weight at a fixed cost. */
static struct moments pick_moments(const struct share_list *waits, int64_t start, int64_t end)
{
    struct moments moments = {0};
    double step = waits->weight / MOMENTS, next = step / 2, passed = 0;
    for (size_t i = 0; i < waits->count; i++) {
        const struct share *at = &waits->items[i];
        int64_t from = MAX(at->run->start, start), to = MIN(run_end(at->run), end);
        while (next < passed + at->weight && moments.count < MOMENTS) {
            double offset = (double)MAX(to - from, 0) * (next - passed) / at->weight;
            ARRAY_PUSH(moments.items, moments.count, moments.capacity,
                       (struct moment){
                           .thread = at->thread, .run = at->run, .time = from + (int64_t)offset});
            next += step;
        }
        passed += at->weight;
    }
    return moments;
}

/* Both ends of a pipe may be in one process, which says nothing of the thread. */
static bool has_peer(const struct profile *profile, const struct moment *moment)
{
    const struct wait *wait = &moment->run->activity.wait;
    return wait->peer &&
           (wait_peer_is_thread(wait->kind) || wait->peer != thread_pid(profile, moment->thread));
}

/* Like peers count as one: the threads of a pool, or the processes of a program. */
static uint64_t key_of_peer(const struct profile *profile, const struct wait *wait,
                            const struct thread *peer)
{
    if (!peer)
        return hash_mix(wait->peer_name, wait->peer_name ? 0 : (uint32_t)wait->peer);
    return wait_peer_is_thread(wait->kind) ? pool_key(profile, peer)
                                           : profile->processes[peer->process].name;
}

/* A thread that goes to sleep just as a request is sent has most likely taken it. */
static bool began_together(const struct profile *profile, const struct run *wait,
                           const struct run *sleep)
{
    return wait->start && llabs(sleep->start - wait->start) <= timing_error(profile) &&
           (sleep->activity.wait.kind == WAIT_TIMER || sleep->activity.wait.kind == WAIT_CHILD);
}

/* An interpreter's lock often changes hands between the samples of two threads. */
static bool is_hand_over(const struct wait *wait, const struct run *of_holder)
{
    return wait_is_for_global_lock(wait) && of_holder->activity.wait.object == wait->object;
}

/* Adds what the peer did at that moment. Of a process, that is all its threads that were at work,
 * or else its first. A peer that was not recorded is added as a moment without a thread. Returns
 * false if the moment tells nothing. */
static bool add_peer(struct time_judge *judge, const struct moments *waiters, size_t index,
                     struct moments *out)
{
    const struct peer_index *peers = time_judge_peers(judge);
    const struct moment *waiter = &waiters->items[index];
    const struct wait *wait = &waiter->run->activity.wait;
    struct moment fallback = {.peer = key_of_peer(peers->profile, wait, NULL), .waiter = index};
    size_t first = out->count;
    bool has_times = peers->profile->traits & HAS_TIMES;
    for (const struct thread *peer = NULL;
         has_times && (peer = peer_next_thread(peers, waiter->thread, wait, waiter->time, peer));) {
        struct moment moment = {.thread = peer,
                                .run = thread_run_at(peer, waiter->time),
                                .time = waiter->time,
                                .peer = key_of_peer(peers->profile, wait, peer),
                                .waiter = index};
        if (!moment.run)
            continue;
        moment.use = time_use_of(judge, peer, moment.run);
        if (is_hand_over(wait, moment.run))
            return false;
        /* Whether the holder has a CPU or not, the same code holds the lock. */
        bool as_running = wait_is_for_global_lock(wait) && moment.use == USE_QUEUED;
        moment.key = doing_key(judge, peer, moment.run, as_running ? USE_RUNNING : moment.use);
        bool at_work =
            moment.use != USE_IDLE || began_together(peers->profile, waiter->run, moment.run);
        if (at_work)
            ARRAY_PUSH(out->items, out->count, out->capacity, moment);
        else if (!fallback.thread)
            fallback = moment;
        else
            fallback.key = ALL_IDLE;
    }
    if (out->count == first)
        ARRAY_PUSH(out->items, out->count, out->capacity, fallback);
    return true;
}

/* Keeps the moments of the commonest peer, or of the commonest thing done. Returns how many of the
 * waiters' moments those stand for. */
static size_t keep_commonest(struct moments *moments, bool by_peer)
{
    struct int_map tally = {0}, counted = {0};
    for (size_t i = 0; i < moments->count; i++) {
        uint64_t key = by_peer ? moments->items[i].peer : moments->items[i].key;
        if (!(*int_map_slot(&counted, hash_mix(hash_mix(0, key), moments->items[i].waiter)))++)
            tally_add(&tally, key, 1);
    }
    int_map_free(&counted);
    uint64_t commonest = tally_heaviest(&tally).key;
    int_map_free(&tally);
    size_t kept = 0, waiters = 0;
    for (size_t i = 0; i < moments->count; i++) {
        struct moment moment = moments->items[i];
        if ((by_peer ? moment.peer : moment.key) != commonest)
            continue;
        waiters += !kept || moments->items[kept - 1].waiter != moment.waiter;
        moments->items[kept++] = moment;
    }
    moments->count = kept;
    return waiters;
}

static size_t count_peers(const struct moments *waiters, const struct moments *peers)
{
    struct int_map ids = {0};
    for (size_t i = 0; i < peers->count; i++)
        int_map_slot(&ids,
                     (uint32_t)waiters->items[peers->items[i].waiter].run->activity.wait.peer);
    size_t count = ids.count;
    int_map_free(&ids);
    return count;
}

/* Replaces the moments with those of the commonest thing that their commonest peer did. */
static void move_to_peers(struct time_judge *judge, struct moments *moments, struct cause *cause)
{
    struct moments peers = {0};
    size_t read = 0;
    for (size_t i = 0; i < moments->count; i++) {
        if (!has_peer(time_judge_sites(judge)->profile, &moments->items[i]) ||
            add_peer(judge, moments, i, &peers))
            read += !wait_is_unread(&moments->items[i].run->activity.wait);
    }
    double of_peer = (double)keep_commonest(&peers, true);
    double of_doing = (double)keep_commonest(&peers, false);
    if (peers.count) {
        const struct moment *last = &peers.items[peers.count - 1];
        *cause = (struct cause){.waiter = moments->items[last->waiter].thread,
                                .wait = &moments->items[last->waiter].run->activity.wait,
                                .peer_count = count_peers(moments, &peers),
                                .share = of_peer / fmax((double)read, of_peer),
                                .doing_share = of_doing / of_peer,
                                .key = last->key,
                                .all_idle = last->key == ALL_IDLE};
    }
    free(moments->items);
    *moments = peers;
}

static struct doing doing_at(struct time_judge *judge, const struct moments *moments)
{
    struct share_list shares = {0};
    size_t queued = 0;
    for (size_t i = 0; i < moments->count; i++) {
        shares_add(&shares, (struct share){moments->items[i].thread, moments->items[i].run, 1});
        queued += moments->items[i].use == USE_QUEUED;
    }
    enum time_use use = moments->items[0].use;
    if (queued && queued < moments->count)
        use = 2 * queued > moments->count ? USE_QUEUED : USE_RUNNING;
    struct doing doing = doing_of(judge, &shares, use, NULL);
    free(shares.items);
    return doing;
}

static bool has_come_before(const struct cause_list *list, const struct cause *cause)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].key == cause->key && list->items[i].doing.thread == cause->doing.thread)
            return true;
    return false;
}

/* An idle peer that waits for its own child or thread has handed the work on. */
static bool leads_on(const struct doing *doing)
{
    enum wait_kind kind = doing->run->activity.wait.kind;
    return doing->use == USE_BLOCKED || kind == WAIT_CHILD || kind == WAIT_JOIN ||
           (kind == WAIT_PIPE && doing->thread_count == 1);
}

struct cause_list causes_find(struct time_judge *judge, const struct share_list *waits,
                              int64_t start, int64_t end)
{
    struct cause_list list = {0};
    struct moments moments = pick_moments(waits, start, end);
    while (moments.count && list.count < MOST_CAUSES) {
        struct cause cause = {0};
        move_to_peers(judge, &moments, &cause);
        if (!moments.count || cause.share < LEAST_SHARE)
            break;
        if (moments.items[0].thread)
            cause.doing = doing_at(judge, &moments);
        if (has_come_before(&list, &cause))
            break;
        ARRAY_PUSH(list.items, list.count, list.capacity, cause);
        if (!cause.doing.run || cause.doing_share < LEAST_SHARE || cause.all_idle ||
            !leads_on(&cause.doing))
            break;
    }
    free(moments.items);
    return list;
}
