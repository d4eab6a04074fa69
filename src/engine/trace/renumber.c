#include "engine/trace/renumber.h"

#include "engine/trace/state.h"

static void renumber_off_cpu(struct renumbering *renumbering, struct off_cpu *wait)
{
    renumber_activity(renumbering, &wait->sampled);
    renumber_activity(renumbering, &wait->from_proc);
    renumber_wait(renumbering, &wait->object.known.wait);
    renumber_wait(renumbering, &wait->object.unconfirmed);
    renumber_wait(renumbering, &wait->object.wait);
    renumber_stack(renumbering, &wait->waker.name);
    renumber_stack(renumbering, &wait->waker.stack);
}

static void renumber_stacks(struct renumbering *renumbering, struct trace_stacks *stacks)
{
    int_map_free(&stacks->kernel.frames);
    int_map_free(&stacks->waker_stacks);
    renumber_stack(renumbering, &stacks->interrupt);
    renumber_stack(renumbering, &stacks->soft_interrupt);
    /* Those that have ended could not be named again. */
    for (size_t i = 0; i < stacks->other_processes.count; i++) {
        stack_id name = (stack_id)stacks->other_processes.entries[i].value;
        renumber_stack(renumbering, &name);
        stacks->other_processes.entries[i].value = name;
    }
}

static void forget_ended(struct thread_table *table)
{
    for (size_t i = 0; i < table->inner_tids.count; i++) {
        uint64_t *tid = &table->inner_tids.entries[i].value;
        if (!trace_threads_find(table, (pid_t)*tid))
            *tid = 0;
    }
    drop_empty_entries(&table->inner_tids);
    drop_empty_entries(&table->by_tid);
    drop_empty_entries(&table->processes.by_pid);
}

void trace_renumber(void *holder, struct renumbering *renumbering)
{
    struct thread_table *table = &((struct trace_engine *)holder)->table;
    for (size_t i = 0; i < table->count; i++) {
        struct sampled_thread *thread = table->threads[i];
        time_account_renumber(&thread->account, renumbering);
        renumber_stack(renumbering, &thread->name_as_waker);
        renumber_off_cpu(renumbering, &thread->wait);
    }
    renumber_stack(renumbering, &table->accounting.unsampled);
    renumber_stacks(renumbering, &table->stacks);
    for (size_t i = 0; i < table->processes.count; i++)
        int_map_free(&table->processes.processes[i]->reader.kernel_stacks);
    forget_ended(table);
}
