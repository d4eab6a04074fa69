/* Makes stacks: from what the kernel copied, of sleeping threads, and of wakers. */
#ifndef WALLPROF_ENGINE_TRACE_STACKS_H
#define WALLPROF_ENGINE_TRACE_STACKS_H

#include "engine/trace/kallsyms.h"
#include "engine/trace/perf_record.h"
#include "engine/trace/process_table.h"
#include "engine/trace/sampled_thread.h"

struct trace_stacks {
    struct collector *collector;
    struct kallsyms kernel;
    uint64_t taken, cut_by_size;

    stack_id interrupt, soft_interrupt; /* as wakers; 0 until one is needed */
    struct int_map other_processes;     /* likewise, by pid */
    struct int_map waker_stacks;        /* by a thread's name and its stack */
};

void trace_stacks_init(struct trace_stacks *stacks, struct collector *collector);
void trace_stacks_free(struct trace_stacks *stacks);

/* Sets `stack` and `kernel`. Returns false if the stack is cut for the size of the copy. */
bool trace_stacks_from_sample(struct trace_stacks *stacks, struct traced_process *process,
                              const struct sampled_stack *sample, struct activity *activity);

/* Reads a sleeping thread through /proc; false if it is not asleep. The result is void if the
 * thread ran at any time during the call, which the caller must find out. */
bool trace_stacks_from_sleeper(struct traced_process *process, pid_t tid, bool kernel_frames,
                               struct activity *activity);

/* A process wakes its parent after its own last record. `name` is NULL once the pid is another's.
 */
void trace_stacks_note_exit(struct trace_stacks *stacks, pid_t pid, const char *name);

/* Who ended the wait of a RECORD_WAKING. `by` is a target's thread on that CPU, or NULL. */
struct waker trace_stacks_waker(struct trace_stacks *stacks, const struct perf_record *record,
                                struct sampled_thread *by);

#endif
