#include "analysis/locks.h"

#include <stdlib.h>
#include <string.h>

#include "profile/view/runs.h"

const char *lock_kind_name(enum wait_kind kind)
{
    return kind == WAIT_MUTEX ? "mutex" : kind == WAIT_RWLOCK ? "rwlock" : "futex";
}

static struct lock *lock_for(struct lock_table *table, struct int_map *places,
                             const struct thread *waiter, const struct run *wait)
{
    uint64_t *place =
        int_map_slot(places, (uint64_t)waiter->process << 32 | wait->activity.wait.object);
    if (!*place) {
        struct lock lock = {.name = lock_name_of(table->chosen.profile, wait)};
        calltree_init(&lock.waiting, table->chosen.profile, table->chosen.options.invert);
        calltree_init(&lock.holding, table->everyone.profile, table->chosen.options.invert);
        ARRAY_PUSH(table->locks, table->count, table->capacity, lock);
        *place = table->count;
    }
    return &table->locks[*place - 1];
}

static void add_party(struct lock_party **parties, size_t *count, size_t *capacity,
                      struct lock_party party)
{
    for (size_t i = *count; i-- > 0;) {
        struct lock_party *known = &(*parties)[i];
        if (known->thread == party.thread && known->tid == party.tid &&
            known->exited == party.exited) {
            known->time += party.time;
            return;
        }
    }
    ARRAY_PUSH(*parties, *count, *capacity, party);
}

static size_t first_run_ending_after(const struct thread *thread, int64_t time)
{
    size_t low = 0;
    for (size_t high = thread->run_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (run_end(&thread->runs[middle]) > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void add_holders_stacks(struct calltree *tree, const struct thread *holder,
                               const struct run *wait)
{
    int64_t end = run_end(wait);
    for (size_t i = first_run_ending_after(holder, wait->start);
         i < holder->run_count && holder->runs[i].start < end; i++) {
        const struct run *run = &holder->runs[i];
        int64_t from = run->start > wait->start ? run->start : wait->start;
        int64_t to = run_end(run) < end ? run_end(run) : end;
        calltree_add_stack(tree, run->activity.stack, (double)(to - from));
    }
}

static void add_wait(struct lock *lock, const struct profile *everyone, const struct thread *waiter,
                     const struct run *run)
{
    const struct wait *wait = &run->activity.wait;
    double time = (double)run->duration;
    if (wait_is_for_lock(wait->kind) && lock->kind != WAIT_MUTEX)
        lock->kind = wait->kind;
    lock->time += time;
    calltree_add_stack(&lock->waiting, run->activity.stack, time);
    add_party(&lock->waiters, &lock->waiter_count, &lock->waiter_capacity,
              (struct lock_party){.thread = waiter, .tid = waiter->tid, .time = time});

    const struct thread *holder = holder_of(everyone, waiter, run);
    add_party(&lock->holders, &lock->holder_count, &lock->holder_capacity,
              (struct lock_party){holder, wait->peer, wait->flags & WAIT_PEER_EXITED, time});
    if (holder)
        add_holders_stacks(&lock->holding, holder, run);
}

static int longer_first(double a, double b)
{
    return (a < b) - (a > b);
}

static int compare_parties(const void *left, const void *right)
{
    const struct lock_party *a = left;
    const struct lock_party *b = right;
    return a->time != b->time ? longer_first(a->time, b->time)
                              : (a->tid > b->tid) - (a->tid < b->tid);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock *a = left;
    const struct lock *b = right;
    if (!a->kind != !b->kind)
        return a->kind ? -1 : 1;
    return a->time != b->time ? longer_first(a->time, b->time) : strcmp(a->name, b->name);
}

static void finish(struct lock *lock)
{
    qsort(lock->waiters, lock->waiter_count, sizeof *lock->waiters, compare_parties);
    qsort(lock->holders, lock->holder_count, sizeof *lock->holders, compare_parties);
    calltree_finish(&lock->waiting);
    calltree_sort(&lock->waiting);
    calltree_finish(&lock->holding);
    calltree_sort(&lock->holding);
}

static void gather(struct lock_table *table)
{
    const struct profile *profile = table->chosen.profile;
    struct int_map places = {0};
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        for (const struct run *run = thread->runs; run && run < thread->runs + thread->run_count;
             run++)
            if (run->activity.wait.object)
                add_wait(lock_for(table, &places, thread, run), table->everyone.profile, thread,
                         run);
    }
    int_map_free(&places);
    for (size_t i = 0; i < table->count; i++)
        finish(&table->locks[i]);
    if (table->count)
        qsort(table->locks, table->count, sizeof *table->locks, compare_locks);
}

static bool check_profile(const struct profile *profile, struct error *error)
{
    if (!(profile->traits & HAS_LOCKS) || !(profile->traits & HAS_TIMES)) {
        error_set(error, "this profile has no record of locks");
        return error_cure(error, "the gdb and native engines keep one, on x86-64 and AArch64; save "
                                 "it as .data or .json");
    }
    for (size_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].members > 1)
            return error_set(
                error,
                "this profile was saved with --group, so its lock holders cannot be told apart");
    return true;
}

bool locks_open(struct lock_table *table, const struct profile *profile,
                const struct view_options *options, struct error *error)
{
    struct view_options chosen = *options;
    chosen.group = false;
    struct view_options everyone = {
        .short_names = options->short_names,
        .lines = options->lines,
        .kernel = options->kernel,
        .runnable = options->runnable,
    };
    *table = (struct lock_table){0};
    if (!check_profile(profile, error) || !view_open(&table->chosen, profile, NULL, &chosen, error))
        return false;
    if (!view_open(&table->everyone, profile, NULL, &everyone, error)) {
        view_close(&table->chosen);
        return false;
    }
    gather(table);
    table->deadlocks = deadlocks_find(table->everyone.profile);
    return true;
}

void locks_close(struct lock_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        free(table->locks[i].waiters);
        free(table->locks[i].holders);
        calltree_free(&table->locks[i].waiting);
        calltree_free(&table->locks[i].holding);
    }
    free(table->locks);
    deadlocks_free(&table->deadlocks);
    view_close(&table->chosen);
    view_close(&table->everyone);
}
