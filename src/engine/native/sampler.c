#include "engine/native/sampler.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "collect/kernel_stack.h"
#include "collect/syscalls.h"
#include "engine/native/method.h"

enum {
    /* Enough for the reach to grow to its longest. */
    MOST_ATTEMPTS = 8
};

/* How an attempt to see a thread went. */
enum sighting {
    SEEN, /* or there is nothing to see */
    SEE_AGAIN,
    NEEDS_REGISTERS,
};

static void owe_round(const struct collector *collector, struct watched_thread *thread)
{
    if (thread->owed.weight == 0)
        thread->owed.start = collector->round_start;
    thread->owed.duration = collector->round_end - thread->owed.start;
    thread->owed.weight += (double)collector->round_weight;
}

/* Returns its state's letter, or 0 if it is gone. */
static char read_stat(struct sampler *sampler, struct watched_thread *thread)
{
    char text[1024];
    struct thread_stat stat;
    pid_t tid = thread->files.tid;
    bool known = thread->index != SIZE_MAX;
    /* A later thread may have been given the same id. */
    if (!task_read(&sampler->folder, &thread->files, TASK_STAT, text, sizeof text) ||
        !thread_parse_stat(text, &stat) ||
        (known && stat.birth != thread->birth && tid != sampler->target->pid)) {
        thread->gone = true;
        return 0;
    }
    thread->birth = stat.birth;
    thread->exiting = stat.exiting;
    thread->kernel_worker = stat.kernel_worker;
    if (!stat.exiting && (!known || strcmp(stat.name, thread->name) != 0)) {
        memcpy(thread->name, stat.name, sizeof thread->name);
        thread->index = collector_thread(sampler->collector, sampler->target, tid, stat.name);
        thread->wanted = collector_wants(sampler->collector, stat.name);
    }
    /* Most threads are named when they are young. */
    thread->name_due = sampler->now + clock_earlier(sampler->now - thread->first_seen,
                                                    SECOND + tid % 1000 * MILLISECOND);
    return stat.state;
}

void sampler_check_name(struct sampler *sampler, struct watched_thread *thread)
{
    bool wanted = thread->wanted;
    if (read_stat(sampler, thread) == 'R' && thread->settled && !thread->woken_by)
        thread->woken_by = sampler->collector->round_end;
    if (thread->wanted != wanted)
        thread->settled = false;
}

static bool has_moved(struct sampler *sampler, struct watched_thread *thread)
{
    uint64_t before = thread->mark.hash;
    thread->gone = !task_read_mark(&sampler->folder, &thread->files, &thread->mark);
    cpu_share_update(&thread->cpu, thread->mark.counts);
    return thread->gone || thread->mark.hash != before;
}

/* `turns` is 0 if it is not known. */
static bool has_not_run_since(struct sampler *sampler, struct watched_thread *thread,
                              uint64_t turns)
{
    return turns && !has_moved(sampler, thread) && turns == thread->mark.counts.turns;
}

static stack_id read_kernel_stack(struct sampler *sampler, struct watched_thread *thread)
{
    char text[4096];
    if (!task_read(&sampler->folder, &thread->files, sampler->kernel_file, text, sizeof text))
        return 0;
    return kernel_stack_intern(sampler->collector, &sampler->kernel_stacks, text);
}

/* If the registers of its last wait lead through the same return addresses on the stack as it is
 * now, the thread is waiting in the same place. */
static bool waits_as_before(struct sampler *sampler, struct watched_thread *thread)
{
    struct snapshot *snapshot = &sampler->snapshot;
    snapshot->registers = *thread->waiting_registers;
    if (!watched_thread_unwind(sampler, thread, snapshot) ||
        sampler_intern(sampler) != thread->waiting_activity.stack)
        return false;
    thread->activity.stack = thread->waiting_activity.stack;
    return true;
}

/* Copies the stack that the snapshot's registers point to. False if the thread ran meanwhile. */
static bool copy_sleeper(struct sampler *sampler, struct watched_thread *thread)
{
    snapshot_set_reach(&sampler->snapshot, thread->reach);
    sampler->snapshot.cgo = thread->cgo;
    snapshot_copy_stack(&sampler->snapshot, thread->files.tid);
    return !has_moved(sampler, thread);
}

/* Adds what takes longer to read, and can be done without if the thread wakes meanwhile. */
static void settle(struct sampler *sampler, struct watched_thread *thread)
{
    stack_id kernel = read_kernel_stack(sampler, thread);
    bool writing = syscall_is_write(thread->call.number) &&
                   task_count_writes(&sampler->folder, &thread->files, &thread->writes);
    thread->settled = !has_moved(sampler, thread);
    thread->activity.kernel = thread->settled ? kernel : 0;
    thread->writing = thread->settled && writing;
}

static enum sighting see_sleeper(struct sampler *sampler, struct watched_thread *thread,
                                 const struct thread_syscall *call)
{
    registers_from_syscall(&sampler->snapshot.registers, call);
    if (!copy_sleeper(sampler, thread))
        return SEE_AGAIN;
    watched_thread_note_call(sampler, thread, call);
    settle(sampler, thread);
    uint64_t generation = address_space_generation(sampler->target->space);
    if (!watched_thread_unwind(sampler, thread, &sampler->snapshot))
        return SEE_AGAIN;
    /* It may have left its library since the copy, and another be in that place now. */
    bool doubtful = generation != address_space_generation(sampler->target->space) ||
                    sampler_uncontested_depth(sampler) < sampler->backtrace.count;
    if (doubtful && (has_moved(sampler, thread) || !thread->settled))
        return SEE_AGAIN;
    thread->activity.stack = sampler_intern(sampler);
    const struct registers *before = thread->waiting_registers;
    bool lacking =
        sampler->backtrace.end == UNWIND_LACKS_REGISTER &&
        !(before && before->pc == call->pc && before->values[architecture.sp] == call->sp &&
          waits_as_before(sampler, thread));
    if (sampler->method->ops->see_sleeper(sampler, thread, lacking))
        /* By now it may be in a call that would not survive. */
        return has_moved(sampler, thread) || !thread->settled ? SEE_AGAIN : NEEDS_REGISTERS;
    sampler->left_short += lacking;
    thread->turns_asleep = thread->settled ? thread->mark.counts.turns : 0;
    return SEEN;
}

/* It has no user stack, and any stop would end its work. */
static enum sighting see_kernel_worker(struct sampler *sampler, struct watched_thread *thread)
{
    thread->activity.stack = collector_named_stack(sampler->collector, FRAME_NAME_NO_USER_STACK);
    thread->activity.kernel = 0;
    if (thread->activity.state != STATE_RUNNING)
        settle(sampler, thread);
    return SEEN;
}

/* Without the `syscall` file, a sleeper must be stopped once in each place where it waits. */
static enum sighting see_sleeper_blindly(struct sampler *sampler, struct watched_thread *thread)
{
    if (!thread->waiting_registers)
        return NEEDS_REGISTERS;
    sampler->snapshot.registers = *thread->waiting_registers;
    if (!copy_sleeper(sampler, thread))
        return SEE_AGAIN;
    settle(sampler, thread);
    thread->activity.syscall = thread->waiting_activity.syscall;
    return waits_as_before(sampler, thread) ? SEEN : NEEDS_REGISTERS;
}

/* If a write in which it slept has not returned, the stack is known. */
static enum sighting see_runner(struct sampler *sampler, struct watched_thread *thread)
{
    uint64_t writes = 0;
    thread->activity.state = STATE_RUNNING;
    thread->activity.kernel = 0;
    thread->writing = thread->writing &&
                      task_count_writes(&sampler->folder, &thread->files, &writes) &&
                      writes == thread->writes;
    return thread->writing ? SEEN : NEEDS_REGISTERS;
}

/* The thread's mark must be fresh. */
static enum sighting see(struct sampler *sampler, struct watched_thread *thread)
{
    char letter = read_stat(sampler, thread);
    thread->settled = letter && (thread->exiting || !thread->wanted);
    if (!letter || thread->settled)
        return SEEN;
    /* Our own stop holds it for a moment, or has woken it. */
    if (thread->stop.reply && (letter == 't' || (letter == 'R' && thread->asked_asleep)))
        return SEE_AGAIN;
    /* It needs a CPU only to go back to the wait that our stop woke it from. */
    if (letter == 'R' && has_not_run_since(sampler, thread, thread->stop.woken_turns))
        return SEEN;
    thread->activity.state = letter == 't' ? STATE_STOPPED : state_of_letter(letter);
    if (thread->kernel_worker)
        return see_kernel_worker(sampler, thread);
    /* It has been woken, and has had no CPU since. A stop would end that wait with an error. */
    if (letter == 'R' && has_not_run_since(sampler, thread, thread->turns_asleep)) {
        thread->activity.state = STATE_RUNNABLE;
        thread->evidence = EVIDENCE_QUEUED;
        thread->activity.kernel = 0;
        return SEEN;
    }
    thread->turns_asleep = thread->stop.woken_turns = 0;
    if (!sampler->has_syscall_file)
        return letter == 'R' ? see_runner(sampler, thread) : see_sleeper_blindly(sampler, thread);

    char text[256];
    struct thread_syscall call;
    if (!task_read(&sampler->folder, &thread->files, TASK_SYSCALL, text, sizeof text))
        return letter == 'R' ? see_runner(sampler, thread) : NEEDS_REGISTERS;
    if (!thread_parse_syscall(text, &call))
        return see_runner(sampler, thread);
    if (letter == 'R') {
        has_moved(sampler, thread);
        return SEE_AGAIN;
    }
    return see_sleeper(sampler, thread, &call);
}

/* Pays what is owed, now or once its registers come. A thread that is too restless to be seen at
 * all is left owing until the next round. */
static void observe(struct sampler *sampler, struct watched_thread *thread)
{
    enum sighting sighting = SEE_AGAIN;
    for (int i = 0; i < MOST_ATTEMPTS && sighting == SEE_AGAIN && !thread->gone; i++)
        sighting = see(sampler, thread);
    if (thread->gone)
        return;
    if (sighting == SEEN) {
        watched_thread_pay(sampler, thread);
        return;
    }
    thread->settled = false;
    if (sighting == NEEDS_REGISTERS && thread->activity.state == STATE_RUNNING)
        thread->owed_running = thread->owed.weight;
    if (sighting == NEEDS_REGISTERS)
        sampler->method->ops->ask(sampler, thread);
}

/* A waking shows in the mark only once the thread has had a CPU. Time in state R that does not fit
 * in since the last round was therefore spent before it. */
static void note_waking(struct sampler *sampler, struct watched_thread *thread,
                        struct thread_schedstat before)
{
    struct collector *collector = sampler->collector;
    const struct thread_schedstat *now = &thread->mark.counts;
    int64_t ready = (int64_t)(now->ran + now->queued - before.ran - before.queued);
    int64_t early =
        (ready - (clock_now() - collector->origin)) / MICROSECOND + collector->round_start;
    if (early > 0)
        watched_thread_amend_sleep(sampler, thread, early);
    if (thread->waited_for_holder)
        collector_note_waking(collector, thread->index);
}

void sampler_visit(struct sampler *sampler, struct watched_thread *thread)
{
    sampler_harvest(sampler, thread);
    owe_round(sampler->collector, thread);
    if (thread->settled && sampler->now >= thread->name_due)
        sampler_check_name(sampler, thread);
    if (thread->gone)
        return;
    struct thread_schedstat before = thread->mark.counts;
    bool moved = has_moved(sampler, thread);
    if (moved && thread->settled)
        note_waking(sampler, thread, before);
    if (moved || !thread->settled) {
        thread->woken_by = 0;
        observe(sampler, thread);
    } else {
        watched_thread_pay(sampler, thread);
    }
}

bool sampler_owes(const struct watched_thread *thread)
{
    return !thread->gone && thread->owed.weight > 0;
}

void sampler_look_again(struct sampler *sampler, struct watched_thread *thread)
{
    if (thread->stop.reply || !sampler_owes(thread))
        return;
    has_moved(sampler, thread);
    observe(sampler, thread);
}

void sampler_harvest(struct sampler *sampler, struct watched_thread *thread)
{
    if (sampler->method->ops->harvest(sampler, thread))
        sampler_look_again(sampler, thread);
}

void sampler_close_thread(struct sampler *sampler, struct watched_thread *thread)
{
    if (thread->woken_by)
        watched_thread_amend_sleep(sampler, thread,
                                   sampler->collector->round_end - thread->woken_by);
    if (thread->owed.weight > 0 && !thread->gone) {
        /* The kernel has not yet counted a wait for a CPU that still lasts. */
        if (thread->mark.counts.turns && !has_moved(sampler, thread))
            thread->evidence = EVIDENCE_QUEUED;
        watched_thread_pay_as(sampler, thread, FRAME_NAME_CUT);
    }
    sampler->missed += backlog_flush(&thread->backlog, sampler->collector, thread->index);
    sampler->method->ops->forget(sampler, thread);
    task_files_close(&thread->files);
    free(thread->waiting_registers);
}
