#include "analysis/causes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "profile/view/runs.h"

enum {
    MOMENTS = 400
};

/* A peer that accounts for less of the waiting is not its cause. */
static const double LEAST_SHARE = 0.25;

/* A thread at one moment. */
struct moment {
    const struct thread *thread;
    const struct run *run;
    int64_t time;
    enum time_use use;
    uint64_t key;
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
    for (const struct share *at = waits->items; at < waits->items + waits->count; at++) {
        int64_t from = MAX(at->run->start, start), to = MIN(run_end(at->run), end);
        while (next < passed + at->weight && moments.count < MOMENTS) {
            double offset = (double)MAX(to - from, 0) * (next - passed) / at->weight;
            ARRAY_PUSH(
                moments.items, moments.count, moments.capacity,
                (struct moment){at->thread, at->run, from + (int64_t)offset, USE_BLOCKED, 0});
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

/* Peers that were not recorded have only their ids or their names to go by. */
static uint64_t key_of_stranger(const struct wait *wait)
{
    return hash_mix(wait->peer_name, wait->peer_name ? 0 : (uint32_t)wait->peer);
}

/* Adds what the peer did at that moment. Of a process, that is all its threads that were not idle,
 * or else its first. A peer that was not recorded is added as the waiter's moment, with no use. */
static void add_peer(struct time_judge *judge, const struct moment *waiter, struct moments *out)
{
    const struct peer_index *peers = time_judge_peers(judge);
    const struct wait *wait = &waiter->run->activity.wait;
    struct moment fallback = {waiter->thread, waiter->run, waiter->time, USE_COUNT,
                              key_of_stranger(wait)};
    size_t first = out->count;
    bool has_times = peers->profile->traits & HAS_TIMES;
    for (const struct thread *peer = NULL;
         has_times && (peer = peer_next_thread(peers, waiter->thread, wait, waiter->time, peer));) {
        struct moment moment = {peer, thread_run_at(peer, waiter->time), waiter->time, 0, 0};
        if (!moment.run)
            continue;
        moment.use = time_use_of(judge, peer, moment.run);
        moment.key = doing_key(judge, peer, moment.run, moment.use);
        bool is_new = true;
        for (size_t i = first; i < out->count; i++)
            is_new &= out->items[i].key != moment.key;
        if (moment.use != USE_IDLE && is_new)
            ARRAY_PUSH(out->items, out->count, out->capacity, moment);
        else if (fallback.use == USE_COUNT)
            fallback = moment;
    }
    if (out->count == first)
        ARRAY_PUSH(out->items, out->count, out->capacity, fallback);
}

/* Replaces the moments with those of the commonest thing that their peers did. */
static void move_to_peers(struct time_judge *judge, struct moments *moments, struct cause *cause)
{
    const struct profile *profile = time_judge_sites(judge)->profile;
    struct moments peers = {0};
    struct int_map tally = {0};
    size_t *waiters = NULL, waiter_capacity = 0;
    for (size_t i = 0; i < moments->count; i++) {
        size_t first = peers.count;
        if (has_peer(profile, &moments->items[i]))
            add_peer(judge, &moments->items[i], &peers);
        for (; first < peers.count; first++) {
            waiters = array_reserve(waiters, &waiter_capacity, peers.count, sizeof *waiters);
            waiters[first] = i;
            tally_add(&tally, peers.items[first].key, 1);
        }
    }
    cause->key = tally.count ? tally_heaviest(&tally).key : 0;
    size_t kept = 0;
    for (size_t i = 0; i < peers.count; i++) {
        if (peers.items[i].key != cause->key)
            continue;
        cause->waiter = moments->items[waiters[i]].thread;
        cause->wait = &moments->items[waiters[i]].run->activity.wait;
        peers.items[kept++] = peers.items[i];
    }
    peers.count = kept;
    cause->share = (double)kept / (double)moments->count;
    free(moments->items);
    *moments = peers;
    free(waiters);
    int_map_free(&tally);
}

static struct doing doing_at(struct time_judge *judge, const struct moments *moments)
{
    struct share_list shares = {0};
    for (size_t i = 0; i < moments->count; i++)
        shares_add(&shares, (struct share){moments->items[i].thread, moments->items[i].run, 1});
    struct doing doing = doing_of(judge, &shares, moments->items[0].use, NULL);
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
        if (moments.items[0].use != USE_COUNT)
            cause.doing = doing_at(judge, &moments);
        if (has_come_before(&list, &cause))
            break;
        ARRAY_PUSH(list.items, list.count, list.capacity, cause);
        if (!cause.doing.run || !leads_on(&cause.doing))
            break;
    }
    free(moments.items);
    return list;
}
