#include "analysis/locks.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/lock_holder.h"
#include "profile/view/names.h"
#include "profile/view/runs.h"

const char *lock_kind_name(enum wait_kind kind)
{
    return kind == WAIT_MUTEX ? "mutex" : kind == WAIT_RWLOCK ? "rwlock" : "futex";
}

static struct lock *lock_for(struct lock_table *table, struct int_map *slots,
                             const struct thread *waiter, const struct run *wait)
{
    /* A shared lock is one for a whole recording; any other belongs to a process. */
    uint32_t scope = wait->activity.wait.flags & WAIT_SHARED ? ~waiter->input : waiter->process;
    uint64_t *slot = int_map_slot(slots, (uint64_t)scope << 32 | wait->activity.wait.object);
    if (!*slot) {
        struct lock lock = {.name = lock_name_of(table->filtered.profile, wait)};
        calltree_init(&lock.waiting, table->filtered.profile, table->filtered.options.invert);
        calltree_init(&lock.holding, table->unfiltered.profile, table->filtered.options.invert);
        ARRAY_PUSH(table->locks, table->count, table->capacity, lock);
        *slot = table->count;
    }
    return &table->locks[*slot - 1];
}

static void add_user(struct lock_users *users, struct lock_user user)
{
    for (size_t i = users->count; i-- > 0;) {
        struct lock_user *known = &users->items[i];
        if (known->thread == user.thread && known->tid == user.tid &&
            known->exited == user.exited) {
            known->time += user.time;
            return;
        }
    }
    ARRAY_PUSH(users->items, users->count, users->capacity, user);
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

static void add_wait(struct lock *lock, const struct profile *unfiltered,
                     const struct thread *waiter, const struct run *run)
{
    const struct wait *wait = &run->activity.wait;
    double time = (double)run->duration;
    if (wait_is_for_lock(wait->kind) && lock->kind != WAIT_MUTEX)
        lock->kind = wait->kind;
    lock->time += time;
    calltree_add_stack(&lock->waiting, run->activity.stack, time);
    add_user(&lock->waiters,
             (struct lock_user){.thread = waiter, .tid = waiter->tid, .time = time});

    const struct thread *holder = holder_of(unfiltered, waiter, run);
    add_user(&lock->holders, (struct lock_user){holder, wait->peer, wait->flags & WAIT_PEER_EXITED,
                                                wait->flags & WAIT_SHARED, time});
    if (holder)
        add_holders_stacks(&lock->holding, holder, run);
}

static int compare_users(const void *left, const void *right)
{
    const struct lock_user *a = left, *b = right;
    return a->time != b->time ? (a->time < b->time ? 1 : -1)
                              : (a->tid > b->tid) - (a->tid < b->tid);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock *a = left, *b = right;
    if (!a->kind != !b->kind)
        return a->kind ? -1 : 1;
    return a->time != b->time ? (a->time < b->time ? 1 : -1) : strcmp(a->name, b->name);
}

static void finish(struct lock *lock)
{
    qsort(lock->waiters.items, lock->waiters.count, sizeof *lock->waiters.items, compare_users);
    qsort(lock->holders.items, lock->holders.count, sizeof *lock->holders.items, compare_users);
    calltree_finish(&lock->waiting);
    calltree_sort(&lock->waiting);
    calltree_finish(&lock->holding);
    calltree_sort(&lock->holding);
}

static void collect_locks(struct lock_table *table)
{
    const struct profile *profile = table->filtered.profile;
    struct int_map slots = {0};
    for (size_t t = 0; t < profile->thread_count; t++) {
        const struct thread *thread = &profile->threads[t];
        for (const struct run *run = thread->runs; run && run < thread->runs + thread->run_count;
             run++)
            if (run->activity.wait.object && wait_is_on_futex(run->activity.wait.kind))
                add_wait(lock_for(table, &slots, thread, run), table->unfiltered.profile, thread,
                         run);
    }
    int_map_free(&slots);
    for (size_t i = 0; i < table->count; i++) {
        finish(&table->locks[i]);
        table->held_count += table->locks[i].kind != WAIT_NONE;
    }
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
    struct view_options filtered = *options;
    filtered.group = false;
    struct view_options unfiltered = {
        .short_names = options->short_names,
        .lines = options->lines,
        .kernel = options->kernel,
        .runnable = options->runnable,
    };
    *table = (struct lock_table){0};
    if (!check_profile(profile, error) ||
        !view_open(&table->filtered, profile, NULL, &filtered, error))
        return false;
    /* This asks for less than the first, so it cannot fail. */
    view_open(&table->unfiltered, profile, NULL, &unfiltered, error);
    collect_locks(table);
    table->deadlocks = deadlocks_find(table->unfiltered.profile);
    return true;
}

void locks_close(struct lock_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        free(table->locks[i].waiters.items);
        free(table->locks[i].holders.items);
        calltree_free(&table->locks[i].waiting);
        calltree_free(&table->locks[i].holding);
    }
    free(table->locks);
    deadlocks_free(&table->deadlocks);
    view_close(&table->filtered);
    view_close(&table->unfiltered);
}

static bool is_standard_library(const char *name)
{
    static const char *const prefixes[] = {
        "std::",    "core::", "parking_lot", "runtime.", "__",
        "pthread_", "sem_",   "lll_",        "futex_",   "syscall",
    };
    return prefix_length(name + (*name == '<'), prefixes, COUNT_OF(prefixes)) > 0;
}

/* The next frame outward on the heaviest path, or 0. */
static node_id caller_of(const struct calltree *tree, node_id node)
{
    return tree->inverted ? tree->nodes[node].first_child : tree->nodes[node].parent;
}

static module_id module_of(const struct calltree *tree, node_id node)
{
    return tree->profile->frames[tree->nodes[node].frame].module;
}

const char *lock_waiting_function(const struct lock *lock)
{
    const struct calltree *tree = &lock->waiting;
    const struct profile *profile = tree->profile;
    node_id innermost = tree->nodes[0].first_child;
    while (!tree->inverted && tree->nodes[innermost].first_child)
        innermost = tree->nodes[innermost].first_child;

    /* In a static program all frames are of one module, and only the names tell. */
    node_id start = innermost;
    while (start && module_of(tree, start) == module_of(tree, innermost))
        start = caller_of(tree, start);
    start = start ? start : innermost;

    node_id own = start;
    while (own && is_standard_library(profile_text(profile, tree->nodes[own].name)))
        own = caller_of(tree, own);
    return profile_text(profile, tree->nodes[own ? own : start].name);
}
