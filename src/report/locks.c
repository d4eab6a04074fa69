#include "report/locks.h"

#include <stdlib.h>

#include "base/text.h"
#include "profile/processes.h"
#include "profile/view/runs.h"
#include "profile/weight.h"
#include "report/printer.h"

enum {
    MOST_USERS = 8,
    MOST_OTHER_WAITS = 20
};

char *lock_user_text(const struct profile *profile, const struct lock_user *user)
{
    if (user->thread)
        return thread_caption(profile, user->thread);
    if (user->exited)
        return must_format("thread %d, which has exited", user->tid);
    if (user->tid && user->shared)
        return must_format("thread %d, which was not recorded", user->tid);
    return user->tid ? must_format("thread %d", user->tid) : must_strdup("no known holder");
}

char *deadlock_text(const struct profile *profile, const struct deadlock *deadlock)
{
    struct buffer text = {0};
    char *first = thread_caption(profile, deadlock->links[0].thread);
    buffer_printf(&text, "DEADLOCK: %s", first);
    free(first);
    for (size_t i = 0; i < deadlock->count; i++) {
        char *next = thread_caption(profile, deadlock->links[(i + 1) % deadlock->count].thread);
        buffer_printf(&text, "%s waits for %s, held by %s", i ? ", which" : "",
                      deadlock->links[i].lock, next);
        free(next);
    }
    return buffer_take(&text);
}

static void print_deadlock(struct printer *printer, const struct profile *profile,
                           const struct deadlock *deadlock)
{
    char *text = deadlock_text(profile, deadlock);
    print_labelled(printer, "", LABEL_PLAIN, text);
    free(text);
    if (deadlock->since)
        print_line(printer, "Seen from %s into the recording until its end.",
                   microseconds_text((double)deadlock->since).text);
    else
        print_line(printer, "Seen throughout the recording.");

    for (const struct deadlock_link *link = deadlock->links;
         link < deadlock->links + deadlock->count; link++) {
        print_blank(printer);
        char *waiter = thread_caption(profile, link->thread);
        print_line(printer, "  %s waits for %s in:", waiter, link->lock);
        free(waiter);
        for (stack_id stack = link->run->activity.stack; stack;
             stack = profile->stacks[stack].parent)
            print_labelled(printer, "    ", LABEL_PLAIN, stack_name(profile, stack));
    }
    print_blank(printer);
}

static void print_users(struct printer *printer, const struct profile *profile,
                        const struct lock_users *users, double total)
{
    for (size_t i = 0; i < users->count && i < MOST_USERS; i++) {
        char *who = lock_user_text(profile, &users->items[i]);
        print_line(printer, "    %6.2f%%  %s", weight_percent(users->items[i].time, total), who);
        free(who);
    }
    if (users->count > MOST_USERS)
        print_line(printer, "    and %zu more", users->count - MOST_USERS);
}

static void print_tree(struct printer *printer, const char *heading, const struct calltree *tree,
                       double total)
{
    print_blank(printer);
    print_line(printer, "  %s", heading);
    print_calltree(printer, tree, total);
}

static void print_lock(struct printer *printer, const struct lock_table *table,
                       const struct lock *lock)
{
    /* A bare address says nothing of what the lock guards. */
    bool nameless = text_starts_with(lock->name, "0x");
    print_line(printer, "Lock %td: %s %s - %s waited by %zu thread%s%s%s", lock - table->locks + 1,
               lock_kind_name(lock->kind), lock->name, microseconds_text(lock->time).text,
               lock->waiters.count, text_plural(lock->waiters.count), nameless ? ", in " : "",
               nameless ? lock_waiting_function(lock) : "");
    print_blank(printer);
    print_line(printer, "  Held meanwhile by:");
    print_users(printer, table->unfiltered.profile, &lock->holders, lock->time);
    print_line(printer, "  Waiters:");
    print_users(printer, table->filtered.profile, &lock->waiters, lock->time);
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
        const struct profile *profile = lock->waiting.profile;
        const struct thread *waiter = lock->waiters.items[0].thread;
        char *thread = has_several_processes(profile)
                           ? thread_caption(profile, waiter)
                           : must_strdup(profile_text(profile, waiter->name));
        char *text =
            lock->waiters.count > 1
                ? must_format("%s: %s and %zu more in %s", lock->name, thread,
                              lock->waiters.count - 1, lock_waiting_function(lock))
                : must_format("%s: %s in %s", lock->name, thread, lock_waiting_function(lock));
        print_labelled(printer, label, LABEL_PLAIN, text);
        free(text);
        free(thread);
    }
    if (count > MOST_OTHER_WAITS)
        print_line(printer, "  and %zu shorter; --hide-idle or -m narrows them down",
                   count - MOST_OTHER_WAITS);
}

#define NO_LOCKS "No thread was seen waiting for a mutex, or for an rwlock held for writing."

void report_locks(FILE *out, const struct lock_table *table, const struct report_options *options)
{
    struct printer printer;
    printer_open(&printer, out, table->filtered.profile, options);
    for (size_t i = 0; i < table->deadlocks.count; i++)
        print_deadlock(&printer, table->unfiltered.profile, &table->deadlocks.deadlocks[i]);
    for (size_t i = 0; i < table->held_count; i++)
        print_lock(&printer, table, &table->locks[i]);
    if (!table->held_count)
        print_line(&printer, NO_LOCKS);
    if (!table->held_count && table->count)
        print_blank(&printer);
    if (table->held_count < table->count)
        print_other_waits(&printer, table->locks + table->held_count,
                          table->count - table->held_count);
    printer_close(&printer);
}
