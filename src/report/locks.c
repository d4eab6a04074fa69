#include "report/locks.h"

#include <stdlib.h>

#include "base/text.h"
#include "profile/view/runs.h"
#include "profile/view/weight.h"
#include "report/printer.h"

enum {
    MOST_PARTIES = 8,
    MOST_OTHER_WAITS = 20,
    MOST_IN_BRIEF = 3
};

char *party_text(const struct profile *profile, const struct lock_party *party)
{
    if (party->thread)
        return must_format("%s (%d)", profile_text(profile, party->thread->name), party->tid);
    if (party->exited)
        return must_format("thread %d, which has exited", party->tid);
    return party->tid ? must_format("thread %d", party->tid) : must_strdup("no known holder");
}

char *deadlock_text(const struct profile *profile, const struct deadlock *cycle)
{
    struct buffer text = {0};
    const struct thread *first = cycle->links[0].thread;
    buffer_printf(&text, "DEADLOCK: %s (%d)", profile_text(profile, first->name), first->tid);
    for (size_t i = 0; i < cycle->count; i++) {
        const struct thread *next = cycle->links[(i + 1) % cycle->count].thread;
        buffer_printf(&text, "%s waits for %s, held by %s (%d)", i ? ", which" : "",
                      cycle->links[i].lock, profile_text(profile, next->name), next->tid);
    }
    return buffer_take(&text);
}

static void print_cycle(struct printer *printer, const struct profile *profile,
                        const struct deadlock *cycle)
{
    char *text = deadlock_text(profile, cycle);
    print_labelled(printer, "", TINT_NONE, text);
    free(text);
    if (cycle->since)
        print_line(printer, "Seen from %s into the recording until its end.",
                   microseconds_text((double)cycle->since).text);
    else
        print_line(printer, "Seen throughout the recording.");

    for (const struct deadlock_link *link = cycle->links; link < cycle->links + cycle->count;
         link++) {
        print_blank(printer);
        print_line(printer, "  %s (%d) waits for %s in:", profile_text(profile, link->thread->name),
                   link->thread->tid, link->lock);
        for (stack_id stack = link->run->activity.stack; stack;
             stack = profile->stacks[stack].parent)
            print_labelled(printer, "    ", TINT_NONE, stack_name(profile, stack));
    }
    print_blank(printer);
}

static void print_parties(struct printer *printer, const struct profile *profile,
                          const struct lock_party *parties, size_t count, double total)
{
    for (size_t i = 0; i < count && i < MOST_PARTIES; i++) {
        char *who = party_text(profile, &parties[i]);
        print_line(printer, "    %6.2f%%  %s", weight_percent(parties[i].time, total), who);
        free(who);
    }
    if (count > MOST_PARTIES)
        print_line(printer, "    and %zu more", count - MOST_PARTIES);
}

/* The two trees of a lock come from different profiles, so names go by their text. */
static void print_tree(struct printer *printer, const char *heading, const struct calltree *tree,
                       double total)
{
    print_blank(printer);
    print_line(printer, "  %s", heading);
    size_t depth = 0;
    bool descend = true;
    for (node_id id = 0; (id = calltree_next(tree, id, descend, &depth));) {
        char label[32];
        double percent = weight_percent(tree->nodes[id].total, total);
        snprintf(label, sizeof label, "+ %.2f%% ", percent);
        printer_enter(printer, tree, id, depth);
        print_labelled(printer, label, TINT_NONE,
                       profile_text(tree->profile, tree->nodes[id].name));
        descend = percent >= printer->options->threshold;
    }
    buffer_truncate(&printer->bars, 0);
}

static bool is_standard_library(const char *name)
{
    static const char *const prefixes[] = {
        "std::",    "core::", "parking_lot", "runtime.", "__",
        "pthread_", "sem_",   "lll_",        "futex_",   "syscall",
    };
    name += *name == '<';
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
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

/* The program's own function that waits, on the heaviest path: outside the module that calls the
 * kernel, and if possible outside the wrappers that C++ and Rust compile into the program. */
static const char *waiting_place(const struct calltree *tree)
{
    const struct profile *profile = tree->profile;
    node_id innermost = tree->nodes[0].first_child;
    while (!tree->inverted && tree->nodes[innermost].first_child)
        innermost = tree->nodes[innermost].first_child;

    /* In a static program all frames are of one module, and only the names tell. */
    node_id start = innermost;
    while (start && module_of(tree, start) == module_of(tree, innermost))
        start = caller_of(tree, start);
    start = start ? start : innermost;

    node_id place = start;
    while (place && is_standard_library(profile_text(profile, tree->nodes[place].name)))
        place = caller_of(tree, place);
    return profile_text(profile, tree->nodes[place ? place : start].name);
}

static void print_lock(struct printer *printer, const struct lock_table *table,
                       const struct lock *lock)
{
    /* A bare address says nothing of what the lock guards. */
    bool nameless = text_starts_with(lock->name, "0x");
    print_line(printer, "Lock %td: %s %s - %s waited by %zu thread%s%s%s", lock - table->locks + 1,
               lock_kind_name(lock->kind), lock->name, microseconds_text(lock->time).text,
               lock->waiter_count, text_plural(lock->waiter_count), nameless ? ", in " : "",
               nameless ? waiting_place(&lock->waiting) : "");
    print_blank(printer);
    print_line(printer, "  Held meanwhile by:");
    print_parties(printer, table->everyone.profile, lock->holders, lock->holder_count, lock->time);
    print_line(printer, "  Waiters:");
    print_parties(printer, table->chosen.profile, lock->waiters, lock->waiter_count, lock->time);
    if (lock->holding.count > 1)
        print_tree(printer, "What the holder was doing:", &lock->holding, lock->time);
    print_tree(printer, "Where they waited:", &lock->waiting, lock->time);
    print_blank(printer);
}

static void print_other_waits(struct printer *printer, const struct lock *locks, size_t count)
{
    print_line(printer,
               "Waits with no known holder (condition variables, semaphores and other futexes):");
    print_blank(printer);
    for (const struct lock *lock = locks; lock < locks + count && lock < locks + MOST_OTHER_WAITS;
         lock++) {
        char label[64];
        snprintf(label, sizeof label, "%11s  ", microseconds_text(lock->time).text);
        const char *thread = profile_text(lock->waiting.profile, lock->waiters[0].thread->name);
        char *text =
            lock->waiter_count > 1
                ? must_format("%s: %s and %zu more in %s", lock->name, thread,
                              lock->waiter_count - 1, waiting_place(&lock->waiting))
                : must_format("%s: %s in %s", lock->name, thread, waiting_place(&lock->waiting));
        print_labelled(printer, label, TINT_NONE, text);
        free(text);
    }
    if (count > MOST_OTHER_WAITS)
        print_line(printer, "  and %zu shorter; --hide-idle or -m narrows them down",
                   count - MOST_OTHER_WAITS);
}

static size_t count_real_locks(const struct lock_table *table)
{
    size_t count = 0;
    while (count < table->count && table->locks[count].kind)
        count++;
    return count;
}

#define NO_LOCKS "No thread was seen waiting for a mutex, or for an rwlock held for writing."

void report_locks(FILE *out, const struct lock_table *table, const struct report_options *options)
{
    struct printer printer;
    printer_open(&printer, out, table->chosen.profile, options);
    for (size_t i = 0; i < table->deadlocks.count; i++)
        print_cycle(&printer, table->everyone.profile, &table->deadlocks.deadlocks[i]);
    size_t real = count_real_locks(table);
    for (size_t i = 0; i < real; i++)
        print_lock(&printer, table, &table->locks[i]);
    if (!real)
        print_line(&printer, NO_LOCKS);
    if (!real && table->count)
        print_blank(&printer);
    if (real < table->count)
        print_other_waits(&printer, table->locks + real, table->count - real);
    printer_close(&printer);
}

void report_locks_briefly(FILE *out, const struct lock_table *table)
{
    struct printer printer;
    struct report_options options = {0};
    printer_open(&printer, out, table->chosen.profile, &options);
    for (size_t i = 0; i < table->deadlocks.count; i++)
        print_cycle(&printer, table->everyone.profile, &table->deadlocks.deadlocks[i]);
    size_t real = count_real_locks(table);
    for (const struct lock *lock = table->locks;
         lock && lock < table->locks + real && lock < table->locks + MOST_IN_BRIEF; lock++) {
        char *holder = party_text(table->everyone.profile, &lock->holders[0]);
        print_line(&printer, "%s %s: %s waited by %zu thread%s, in %s; held %.0f%% of that by %s",
                   lock_kind_name(lock->kind), lock->name, microseconds_text(lock->time).text,
                   lock->waiter_count, text_plural(lock->waiter_count),
                   waiting_place(&lock->waiting), weight_percent(lock->holders[0].time, lock->time),
                   holder);
        free(holder);
    }
    if (!real)
        print_line(&printer, NO_LOCKS);
    printer_close(&printer);
}
