#include "engine/native/watched_thread.h"

#include <sys/syscall.h>

#include "engine/native/syscalls.h"

void watched_thread_init(struct watched_thread *thread, pid_t tid, int64_t now)
{
    *thread = (struct watched_thread){
        .index = SIZE_MAX, .first_seen = now, .reach = FIRST_REACH, .call.number = SYSCALL_NONE};
    task_files_init(&thread->files, tid);
}

static void put_off_missed_rounds(struct watched_thread *thread)
{
    struct run *missed = &thread->owed_running, *owed = &thread->owed;
    missed->activity = (struct activity){.stack = thread->activity.stack, .state = STATE_RUNNING};
    backlog_add_missed(&thread->backlog, missed);
    owed->start += missed->duration;
    owed->duration -= missed->duration;
    owed->weight -= missed->weight;
}

void watched_thread_pay(struct sampler *sampler, struct watched_thread *thread)
{
    struct activity *activity = &thread->owed.activity;
    *activity = thread->activity;
    bool counts = thread->wanted && !thread->exiting;
    if (counts && thread->owed_running.weight > 0 && activity->state != STATE_RUNNING &&
        activity->state != STATE_RUNNABLE)
        put_off_missed_rounds(thread);
    if (counts && thread->owed.weight > 0) {
        /* Asked anew in each round: a lock changes hands while its waiters sleep. */
        if (activity->state == STATE_SLEEPING || activity->state == STATE_STOPPED)
            collector_sleeper_wait(sampler->collector, thread->files.tid, &thread->call, activity);
        sampler->missed +=
            backlog_add(&thread->backlog, sampler->collector, thread->index, &thread->owed);
    }
    watched_thread_drop_owed(thread);
}

void watched_thread_drop_owed(struct watched_thread *thread)
{
    thread->owed.weight = thread->owed_running.weight = 0;
    thread->perf.retries = 0;
}

void watched_thread_pay_as(struct sampler *sampler, struct watched_thread *thread,
                           const char *frame_name)
{
    thread->call.number = SYSCALL_NONE;
    thread->activity =
        (struct activity){.stack = collector_named_stack(sampler->collector, frame_name),
                          .state = thread->activity.state};
    watched_thread_pay(sampler, thread);
}

/* After a stop, the kernel goes on with a timed wait under another number. */
void watched_thread_note_call(struct sampler *sampler, struct watched_thread *thread,
                              const struct thread_syscall *call)
{
    bool resumed = call->number == SYS_restart_syscall && call->pc == thread->call.pc;
    long number = resumed ? thread->call.number : call->number;
    thread->call = *call;
    thread->call.number = number;
    thread->activity.syscall = syscall_intern(sampler->collector->profile, number);
}

bool watched_thread_unwind(struct sampler *sampler, struct watched_thread *thread,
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

    if (snapshot_learn_cgo(&thread->cgo, trace))
        return false;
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

stack_id sampler_intern(struct sampler *sampler)
{
    const struct backtrace *trace = &sampler->backtrace;
    return collector_stack(sampler->collector, trace->addresses, trace->count,
                           trace->end == UNWIND_WHOLE);
}

size_t sampler_uncontested_depth(const struct sampler *sampler)
{
    const struct backtrace *trace = &sampler->backtrace;
    return space_count_uncontested(sampler->collector->space, trace->addresses, trace->count);
}

stack_id watched_thread_intern_answer(struct sampler *sampler, const struct watched_thread *thread)
{
    const struct backtrace *trace = &sampler->backtrace;
    size_t depth = sampler_uncontested_depth(sampler);
    if (space_came_after(sampler->collector->space, thread->asked_generation, trace->addresses,
                         depth))
        return 0;
    return depth == trace->count
               ? sampler_intern(sampler)
               : collector_stack(sampler->collector, trace->addresses, depth, false);
}

void watched_thread_keep_registers(struct watched_thread *thread, const struct registers *registers,
                                   const struct activity *activity)
{
    if (!thread->waiting_registers)
        thread->waiting_registers = must_malloc(sizeof *thread->waiting_registers);
    *thread->waiting_registers = *registers;
    thread->waiting_activity = *activity;
}
