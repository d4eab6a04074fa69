#include "collect/peers/polls.h"

#include <stdlib.h>

#include "base/clock.h"
#include "collect/peers/answers.h"
#include "collect/peers/large_set.h"
#include "collect/peers/poll_sum.h"

/* A sum serves for the first of these times, or while the budget is spent for the second, as long
 * as one of its connections still awaits an answer. */
static const int64_t SUM_FRESH = 200 * MILLISECOND, SUM_USABLE = SECOND;
static const int64_t SIZE_CHECKED_FOR = 2 * SECOND, INTEREST_LASTS = 30 * SECOND;

/* An epoll set, or a thread's calls of poll and select. */
struct poll_record {
    struct poll_sum sum;
    int64_t summed_at;
    int64_t of_interest_at; /* when it last had a peer to name */
    struct large_set large;
    bool is_large, is_huge;
    int64_t sized_at;
};

static void release(void *item)
{
    large_set_free(&((struct poll_record *)item)->large);
}

struct recent_map polls_make(void)
{
    return (struct recent_map){
        .item_size = sizeof(struct poll_record), .lifetime = 15 * SECOND, .release = release};
}

static bool sum_still_holds(struct look *look, struct poll_record *record, int64_t age)
{
    struct poll_sum *sum = &record->sum;
    if (!sum->wait.connections || look->now - record->summed_at >= age)
        return false;
    for (; sum->witness_count; sum->witness_count--) {
        struct connection *witness =
            connection_recall(look, sum->witnesses[sum->witness_count - 1]);
        if (witness && answer_is_due(look, witness, ATTENTION_SHARED))
            return true;
    }
    return false;
}

static bool is_huge(struct look *look, struct poll_record *record)
{
    if (!record->sized_at || look->now - record->sized_at >= SIZE_CHECKED_FOR) {
        record->is_huge = open_files_limit(look->tid) > POLL_SET_MOST_DESCRIPTORS;
        record->sized_at = look->now;
    }
    return record->is_huge;
}

/* Leaves `set` empty if it is large. */
static bool read_set(struct look *look, struct poll_record *record,
                     const struct thread_syscall *call, struct poll_set *set)
{
    if (poll_call_of(call) == POLL_CALL_EPOLL && is_huge(look, record))
        return false;
    struct budget *budget = &look->finder->budget;
    budget_use(budget, BUDGET_QUERIES);
    int64_t began = budget->cpu_time;
    bool found = poll_set_read(set, look->tid, call);
    record->is_large = found && set->count > SMALL_SET;
    if (!record->is_large) {
        large_set_free(&record->large);
        return found;
    }
    large_set_begin(look, &record->large, set, clock_cpu_time() - began);
    /* The credit is not updated yet, so this reading does not keep the next step from starting. */
    budget->account = BUDGET_LISTINGS;
    return true;
}

static bool wants_reading(struct look *look, const struct poll_record *record)
{
    bool of_interest =
        record->of_interest_at && look->now - record->of_interest_at < INTEREST_LASTS;
    return !record->is_large || (large_set_is_old(look, &record->large, of_interest) &&
                                 look_may_start(look, BUDGET_LISTINGS));
}

static struct poll_sum sum_large(struct look *look, struct large_set *large)
{
    large_set_choose(look, large);
    struct poll_set *chosen = &large->chosen;
    size_t held = 0;
    for (size_t i = 0; i < chosen->count; i++)
        if (open_file_is_held(look->tid, &chosen->members[i].file))
            chosen->members[held++] = chosen->members[i];
    chosen->count = held;
    return poll_sum_up(look, chosen, POLL_PART);
}

static struct poll_sum sum_up(struct look *look, struct poll_record *record,
                              const struct thread_syscall *call)
{
    struct poll_sum sum = {.wait.kind = WAIT_POLL};
    struct poll_set set = {0};
    bool is_epoll = poll_call_of(call) == POLL_CALL_EPOLL;
    if (!wants_reading(look, record) || read_set(look, record, call, &set))
        sum = record->is_large ? sum_large(look, &record->large)
                               : poll_sum_up(look, &set, is_epoll ? POLL_WHOLE_EPOLL : POLL_WHOLE);
    free(set.members);
    return sum;
}

static struct poll_record *get_record(struct look *look, const struct thread_syscall *call)
{
    enum poll_call kind = poll_call_of(call);
    uint64_t owner = (uint64_t)(kind == POLL_CALL_EPOLL ? look->pid : look->tid);
    /* Calls of poll and select from one place in a thread's stack count as one set. */
    uint64_t set = kind == POLL_CALL_EPOLL ? (uint32_t)call->arguments[0] : call->sp;
    return recent_map_get(&look->finder->polls, hash_mix(hash_mix(0, owner), set));
}

struct wait poll_wait(struct look *look, const struct thread_syscall *call)
{
    struct poll_record *record = get_record(look, call);
    if (sum_still_holds(look, record, SUM_FRESH))
        return record->sum.wait;
    if (!look_may_start(look, BUDGET_QUERIES))
        return sum_still_holds(look, record, SUM_USABLE) ? record->sum.wait
                                                         : (struct wait){.kind = WAIT_POLL};
    record->sum = sum_up(look, record, call);
    record->summed_at = look->now;
    if (record->sum.wait.connections)
        record->of_interest_at = look->now;
    return record->sum.wait;
}
