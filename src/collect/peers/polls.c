#include "collect/peers/polls.h"

#include <stdlib.h>

#include "base/clock.h"
#include "collect/peers/answers.h"
#include "collect/peers/large_set.h"
#include "collect/peers/poll_sum.h"

enum {
    MANY_DESCRIPTORS = 4096
};

/* A sum serves for the first of these times, or while the budget is spent for the second, as long
 * as one of its connections still awaits an answer. */
static const int64_t SUM_FRESH = 200 * MILLISECOND, SUM_USABLE = SECOND;
static const int64_t SAMPLE_FRESH =
    5 * SECOND; /* where the count is from the last reading anyway */
static const int64_t SIZE_CHECKED_FOR = 30 * SECOND, INTEREST_LASTS = 30 * SECOND;

/* An epoll set, or a thread's calls of poll and select. */
struct poll_record {
    struct poll_sum sum;
    int64_t summed_at;
    int64_t of_interest_at; /* when it last had a peer to name */
    struct large_set large;
    bool was_read, is_large;
    size_t descriptor_limit;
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

void polls_renumber(struct recent_map *polls, struct renumbering *renumbering)
{
    for (size_t i = 0; i < polls->items.count; i++) {
        struct poll_record *record = recent_map_at(polls, i);
        renumber_wait(renumbering, &record->sum.wait);
    }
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

/* The size of an epoll set shows only once it has been read. */
static bool may_read_epoll(struct look *look, struct poll_record *record)
{
    if (!record->sized_at || look->now - record->sized_at >= SIZE_CHECKED_FOR) {
        record->descriptor_limit = open_files_limit(look->tid);
        record->sized_at = look->now;
    }
    bool may_be_large = !record->was_read && record->descriptor_limit > 2 * (size_t)SMALL_SET;
    if (may_be_large && !look_may_list(look))
        return false;
    if (record->descriptor_limit <= MANY_DESCRIPTORS || (record->was_read && !record->is_large))
        return true;
    if (record->descriptor_limit > POLL_SET_MOST_DESCRIPTORS)
        return false;
    bool matters = large_set_may_matter(look, &record->large);
    record->is_large = record->large.read_at;
    return matters;
}

/* Leaves `set` empty if it is large. */
static bool read_set(struct look *look, struct poll_record *record,
                     const struct thread_syscall *call, struct poll_set *set)
{
    if (poll_call_of(call) == POLL_CALL_EPOLL && !may_read_epoll(look, record))
        return false;
    struct budget *budget = &look->finder->budget;
    budget_use(budget, BUDGET_QUERIES);
    int64_t began = budget->cpu_time;
    bool found = poll_set_read(set, look->tid, call);
    record->was_read = true;
    record->is_large = found && set->count > SMALL_SET;
    if (!record->is_large) {
        large_set_free(&record->large);
        return found;
    }
    large_set_begin(look, &record->large, set, clock_cpu_time() - began);
    budget->account = BUDGET_LISTINGS; /* which pays for this reading too */
    return true;
}

static bool wants_reading(struct look *look, const struct poll_record *record)
{
    bool of_interest = !record->large.left_out && record->of_interest_at &&
                       look->now - record->of_interest_at < INTEREST_LASTS;
    return !record->is_large || (large_set_is_old(look, &record->large, of_interest) &&
                                 look_may_start(look, BUDGET_LISTINGS));
}

static struct poll_sum sum_large(struct look *look, struct large_set *large)
{
    large_set_choose(look, large);
    budget_use(&look->finder->budget, BUDGET_QUERIES);
    struct poll_set *chosen = &large->chosen;
    size_t held = 0;
    for (size_t i = 0; i < chosen->count; i++)
        if (open_file_is_held(look->tid, &chosen->members[i].file))
            chosen->members[held++] = chosen->members[i];
    chosen->count = held;
    struct poll_sum sum = poll_sum_up(look, chosen, large->left_out ? POLL_SAMPLE : POLL_PART);
    /* The rest are counted for as long as all of the sample still await their answers. */
    if (sum.wait.flags & WAIT_ANSWER_DUE && sum.wait.connections >= large->sampled)
        sum.wait.connections += (uint32_t)large->left_out;
    return sum;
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
    if (sum_still_holds(look, record, record->large.left_out ? SAMPLE_FRESH : SUM_FRESH))
        return record->sum.wait;
    if (!look_may_start(look, BUDGET_QUERIES))
        return sum_still_holds(look, record, SUM_USABLE) ? record->sum.wait
                                                         : (struct wait){.kind = WAIT_POLL};
    record->sum = sum_up(look, record, call);
    record->summed_at = look->now;
    if (record->sum.wait.connections)
        record->of_interest_at = look->now;
    if (!record->is_large)
        look_forgive_listing(look, &record->sum.wait);
    return record->sum.wait;
}
