/* Gets stacks into the profile: those that the kernel copied, and those of sleeping threads. */
#ifndef WALLPROF_ENGINE_TRACE_STACKS_H
#define WALLPROF_ENGINE_TRACE_STACKS_H

#include "collect/stack_reader.h"
#include "engine/trace/kallsyms.h"
#include "engine/trace/perf_record.h"

struct trace_stacks {
    struct stack_reader reader;
    struct mmap_records mmaps;
    struct kallsyms kernel;
    uint64_t taken, cut_by_size;
};

void trace_stacks_init(struct trace_stacks *stacks, struct collector *collector,
                       struct target *target);
void trace_stacks_free(struct trace_stacks *stacks);

/* Sets `stack` and `kernel`. Returns false if the stack is cut for the size of the copy. */
bool trace_stacks_from_sample(struct trace_stacks *stacks, const struct sampled_stack *sample,
                              struct activity *activity);

/* Reads a sleeping thread through /proc; false if it is not asleep. The result is void if the
 * thread ran at any time during the call, which the caller must find out. */
bool trace_stacks_from_sleeper(struct trace_stacks *stacks, pid_t tid, bool kernel_frames,
                               struct activity *activity);

#endif
