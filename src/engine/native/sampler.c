#include "engine/native/sampler.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "engine/native/kernel_stack.h"
#include "engine/native/syscalls.h"

enum {
    FIRST_REACH = 64 << 10,
    REACH_GROWTH = 8,
    LONGEST_REACH = 256 << 20,
    /* Enough for the reach to grow to its longest. */
    MOST_ATTEMPTS = 8,
    /* In a round. On a busy machine, most running threads are waiting for a CPU. */
    MOST_VAIN_WATCHES = 2
};

/* How an attempt to see a thread went. */
enum sighting {
    SEEN, /* or there is nothing to see */
    SEE_AGAIN,
    NEEDS_STOP,
};

void watched_thread_init(struct watched_thread *thread, pid_t tid, int64_t now)
{
    *thread = (struct watched_thread){
        .index = SIZE_MAX, .first_seen = now, .reach = FIRST_REACH, .call.number = SYSCALL_NONE};
    task_files_init(&thread->files, tid);
}

static void owe_round(const struct collector *collector, struct watched_thread *thread)
{
    if (thread->owed.weight == 0)
        thread->owed.start = collector->round_start;
    thread->owed.duration = collector->round_end - thread->owed.start;
    thread->owed.weight++;
}

static void pay(struct sampler *sampler, struct watched_thread *thread)
{
    struct activity *activity = &thread->owed.activity;
    *activity = thread->activity;
    if (thread->wanted && !thread->exiting) {
        /* Asked anew in each round: a lock changes hands while its waiters sleep. */
        if (activity->state == STATE_SLEEPING || activity->state == STATE_STOPPED)
            collector_sleeper_wait(sampler->collector, thread->files.tid, &thread->call, activity);
        profile_add_run(sampler->collector->profile, thread->index, &thread->owed);
    }
    thread->owed.weight = 0;
}

static void pay_without_stack(struct sampler *sampler, struct watched_thread *thread)
{
    thread->call.number = SYSCALL_NONE;
    thread->activity =
        (struct activity){.stack = collector_stack(sampler->collector, NULL, 0, false),
                          .state = thread->activity.state};
    pay(sampler, thread);
}

void watched_thread_close(struct sampler *sampler, struct watched_thread *thread)
{
    if (thread->owed.weight > 0 && !thread->gone)
        pay_without_stack(sampler, thread);
    if (thread->stop)
        stop_release(thread->stop);
    task_files_close(&sampler->folder, &thread->files);
    free(thread->waiting_registers);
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
        (known && stat.birth != thread->birth && tid != sampler->collector->profile->meta.pid)) {
        thread->gone = true;
        return 0;
    }
    thread->birth = stat.birth;
    thread->exiting = stat.exiting;
    if (!stat.exiting && (!known || strcmp(stat.name, thread->name) != 0)) {
        memcpy(thread->name, stat.name, sizeof thread->name);
        thread->index = collector_thread(sampler->collector, tid, stat.name);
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
    read_stat(sampler, thread);
    if (thread->wanted != wanted)
        thread->settled = false;
}

static bool has_moved(struct sampler *sampler, struct watched_thread *thread)
{
    uint64_t before = thread->mark;
    thread->gone = !task_read_mark(&sampler->folder, &thread->files, &thread->mark);
    return thread->gone || thread->mark != before;
}

/* Leaves the result in the sampler's backtrace. Returns false if more of the stack is needed, and
 * the next copy will have it. */
static bool unwind_snapshot(struct sampler *sampler, struct watched_thread *thread,
                            const struct snapshot *snapshot)
{
    struct collector *collector = sampler->collector;
    struct backtrace *trace = &sampler->backtrace;
    for (int pass = 0; pass < 2; pass++) {
        unwind(sampler->unwinder, &snapshot->registers, &snapshot->stack, collector->max_depth,
               trace);
        /* What looks like no code may be in a library that has just been loaded. */
        bool stray = trace->culprit && trace->end != UNWIND_LACKS_MEMORY;
        if (space_confirm(collector->space, trace->addresses, trace->count) &&
            (!stray || space_confirm(collector->space, &trace->culprit, 1)))
            break;
    }

    bool lacking = trace->end == UNWIND_LACKS_MEMORY || trace->end == UNWIND_LACKS_REGISTER;
    if (lacking && snapshot_fell_short(snapshot, trace->culprit, LONGEST_REACH)) {
        thread->reach = snapshot->reach * REACH_GROWTH;
        return false;
    }
    /* No guard page ends a coroutine's stack, so a long reach would make each pause long. */
    if (thread->reach > FIRST_REACH && snapshot->stack.windows[0].length == snapshot->reach &&
        trace->stack_used < snapshot->reach / REACH_GROWTH / 2)
        thread->reach /= REACH_GROWTH;
    return true;
}

static stack_id intern_backtrace(struct sampler *sampler)
{
    const struct backtrace *trace = &sampler->backtrace;
    return collector_stack(sampler->collector, trace->addresses, trace->count,
                           trace->end == UNWIND_WHOLE);
}

static size_t uncontested_depth(const struct sampler *sampler)
{
    const struct backtrace *trace = &sampler->backtrace;
    return space_count_uncontested(sampler->collector->space, trace->addresses, trace->count);
}

static stack_id read_kernel_stack(struct sampler *sampler, struct watched_thread *thread)
{
    char text[4096];
    if (!task_read(&sampler->folder, &thread->files, sampler->kernel_file, text, sizeof text))
        return 0;
    return kernel_stack_intern(sampler->collector->profile, &sampler->kernel_stacks, text);
}

/* After a stop, the kernel goes on with a timed wait under another number. */
static void note_call(struct sampler *sampler, struct watched_thread *thread,
                      const struct thread_syscall *call)
{
    bool resumed = call->number == SYS_restart_syscall && call->pc == thread->call.pc;
    long number = resumed ? thread->call.number : call->number;
    thread->call = *call;
    thread->call.number = number;
    thread->activity.syscall = syscall_intern(sampler->collector->profile, number);
}

/* If the registers of its last wait lead through the same return addresses on the stack as it is
 * now, the thread is waiting in the same place. */
static bool waits_as_before(struct sampler *sampler, struct watched_thread *thread)
{
    struct snapshot *snapshot = &sampler->snapshot;
    snapshot->registers = *thread->waiting_registers;
    if (!unwind_snapshot(sampler, thread, snapshot) ||
        intern_backtrace(sampler) != thread->waiting_activity.stack)
        return false;
    thread->activity.stack = thread->waiting_activity.stack;
    return true;
}

/* Copies the stack that the snapshot's registers point to. False if the thread ran meanwhile. */
static bool copy_sleeper(struct sampler *sampler, struct watched_thread *thread)
{
    snapshot_set_reach(&sampler->snapshot, thread->reach);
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
    note_call(sampler, thread, call);
    settle(sampler, thread);
    uint64_t generation = space_generation(sampler->collector->space);
    if (!unwind_snapshot(sampler, thread, &sampler->snapshot))
        return SEE_AGAIN;
    /* It may have left its library since the copy, and another be in that place now. */
    bool doubtful = generation != space_generation(sampler->collector->space) ||
                    uncontested_depth(sampler) < sampler->backtrace.count;
    if (doubtful && (has_moved(sampler, thread) || !thread->settled))
        return SEE_AGAIN;
    thread->activity.stack = intern_backtrace(sampler);
    if (sampler->backtrace.end != UNWIND_LACKS_REGISTER)
        return SEEN;

    const struct registers *before = thread->waiting_registers;
    if (before && before->pc == call->pc && before->values[architecture.sp] == call->sp &&
        waits_as_before(sampler, thread))
        return SEEN;
    enum thread_state state = thread->activity.state;
    if (!thread->stop && state != STATE_DISK &&
        (state == STATE_STOPPED || syscall_survives_stop(call)))
        /* By now it may be in a call that would not survive. */
        return has_moved(sampler, thread) || !thread->settled ? SEE_AGAIN : NEEDS_STOP;
    sampler->left_short++;
    return SEEN;
}

/* Without the `syscall` file, a sleeper must be stopped once in each place where it waits. */
static enum sighting see_sleeper_blindly(struct sampler *sampler, struct watched_thread *thread)
{
    if (!thread->waiting_registers)
        return NEEDS_STOP;
    sampler->snapshot.registers = *thread->waiting_registers;
    if (!copy_sleeper(sampler, thread))
        return SEE_AGAIN;
    settle(sampler, thread);
    thread->activity.syscall = thread->waiting_activity.syscall;
    return waits_as_before(sampler, thread) ? SEEN : NEEDS_STOP;
}

/* A stop would cut short a long write. If that has not returned, the stack is known anyway. */
static enum sighting see_runner(struct sampler *sampler, struct watched_thread *thread)
{
    uint64_t writes = 0;
    thread->activity.state = STATE_RUNNING;
    thread->activity.kernel = 0;
    thread->writing = thread->writing &&
                      task_count_writes(&sampler->folder, &thread->files, &writes) &&
                      writes == thread->writes;
    return thread->writing ? SEEN : NEEDS_STOP;
}

/* The thread's mark must be fresh. */
static enum sighting see(struct sampler *sampler, struct watched_thread *thread)
{
    char letter = read_stat(sampler, thread);
    thread->settled = letter && (thread->exiting || !thread->wanted);
    if (!letter || thread->settled)
        return SEEN;
    thread->activity.state = letter == 't' ? STATE_STOPPED : state_of_letter(letter);
    if (thread->stop && letter == 't') /* by us, for a moment */
        return SEE_AGAIN;
    if (!sampler->has_syscall_file)
        return letter == 'R' ? see_runner(sampler, thread) : see_sleeper_blindly(sampler, thread);

    char text[256];
    struct thread_syscall call;
    if (!task_read(&sampler->folder, &thread->files, TASK_SYSCALL, text, sizeof text))
        return letter == 'R' ? see_runner(sampler, thread) : NEEDS_STOP;
    if (!thread_parse_syscall(text, &call))
        return see_runner(sampler, thread);
    if (letter == 'R') {
        has_moved(sampler, thread);
        return SEE_AGAIN;
    }
    return see_sleeper(sampler, thread, &call);
}

static void ask_for_stop(struct sampler *sampler, struct watched_thread *thread)
{
    thread->settled = false;
    thread->stopped_asleep = thread->activity.state != STATE_RUNNING;
    thread->stop_generation = space_generation(sampler->collector->space);
    bool watch = sampler->vain_watches < MOST_VAIN_WATCHES;
    /* The kernel refuses a main thread in the moment when an exec replaces it. */
    for (int tries = 0; tries < 2 && !thread->stop; tries++)
        thread->stop = stop_ask(thread->files.tid, thread->reach, watch);
    if (thread->stop) {
        sampler->vain_watches += thread->stop->phase == STOP_PENDING;
        sampler->stops++;
    } else if (read_stat(sampler, thread) && !thread->exiting) {
        sampler->refusals++;
        pay_without_stack(sampler, thread);
    }
}

/* Pays what is owed, now or through a stop. A thread that is too restless to be seen at all is
 * left owing until the next round. */
static void observe(struct sampler *sampler, struct watched_thread *thread)
{
    enum sighting sighting = SEE_AGAIN;
    for (int i = 0; i < MOST_ATTEMPTS && sighting == SEE_AGAIN && !thread->gone; i++)
        sighting = see(sampler, thread);
    if (thread->gone)
        return;
    if (sighting == SEEN) {
        pay(sampler, thread);
        return;
    }
    thread->settled = false;
    if (sighting == NEEDS_STOP && !thread->stop)
        ask_for_stop(sampler, thread);
}

void sampler_visit(struct sampler *sampler, struct watched_thread *thread)
{
    sampler_harvest(sampler, thread);
    owe_round(sampler->collector, thread);
    if (thread->settled && sampler->now >= thread->name_due)
        sampler_check_name(sampler, thread);
    if (thread->gone)
        return;
    if (thread->activity.state == STATE_RUNNING && thread->wanted && !thread->stop)
        stop_rehearse(thread->files.tid, thread->reach, thread->call.sp);
    if (has_moved(sampler, thread) || !thread->settled)
        observe(sampler, thread);
    else
        pay(sampler, thread);
}

bool sampler_owes(const struct watched_thread *thread)
{
    return !thread->gone && thread->owed.weight > 0;
}

void sampler_look_again(struct sampler *sampler, struct watched_thread *thread)
{
    if (thread->stop || !sampler_owes(thread))
        return;
    has_moved(sampler, thread);
    observe(sampler, thread);
}

static enum thread_state state_in_stop(const struct stop *stop)
{
    if (stop->job_stopped)
        return STATE_STOPPED;
    if (stop->outcome == CALL_RESTARTS || stop->outcome == CALL_BROKEN)
        return STATE_SLEEPING;
    /* Its wait was over, but it had no CPU to return on. */
    if (stop->late && stop->outcome == CALL_RETURNED && syscall_is_wait(&stop->call))
        return STATE_RUNNABLE;
    return STATE_RUNNING;
}

/* Returns false if the thread must be looked at again. */
static bool take_from_stop(struct sampler *sampler, struct watched_thread *thread,
                           const struct stop *stop)
{
    if (!unwind_snapshot(sampler, thread, &stop->snapshot))
        return false;
    /* At the stop, another library may have been where this one is now. */
    const struct backtrace *trace = &sampler->backtrace;
    size_t depth = uncontested_depth(sampler);
    if (space_came_after(sampler->collector->space, thread->stop_generation, trace->addresses,
                         depth))
        return false;
    struct activity *activity = &thread->activity;
    bool as_seen = thread->stopped_asleep && stop->call.pc == thread->call.pc &&
                   stop->call.sp == thread->call.sp;
    activity->stack = depth == trace->count
                          ? intern_backtrace(sampler)
                          : collector_stack(sampler->collector, trace->addresses, depth, false);
    if (!as_seen) {
        if (activity->state != STATE_DISK)
            activity->state = state_in_stop(stop);
        activity->kernel = 0;
        note_call(sampler, thread, &stop->call);
    }
    if (activity->state != STATE_RUNNING && activity->state != STATE_RUNNABLE) {
        if (!thread->waiting_registers)
            thread->waiting_registers = must_malloc(sizeof *thread->waiting_registers);
        *thread->waiting_registers = stop->snapshot.registers;
        thread->waiting_activity = *activity;
    }
    thread->settled = thread->writing = false;
    pay(sampler, thread);
    return true;
}

void sampler_harvest(struct sampler *sampler, struct watched_thread *thread)
{
    struct stop *stop = thread->stop;
    if (!stop || stop->phase == STOP_PENDING)
        return;
    bool taken = stop->phase == STOP_TAKEN;
    if (taken)
        collector_pause(sampler->collector, stop->pause);
    bool again = taken && thread->owed.weight > 0 && !take_from_stop(sampler, thread, stop);
    stop_release(stop);
    thread->stop = NULL;
    if (!taken)
        thread->owed.weight = 0;
    if (again)
        sampler_look_again(sampler, thread);
}
