/* Gets stacks into the profile: those that the kernel copied, and those of sleeping threads. */
#ifndef WALLPROF_ENGINE_TRACE_STACKS_H
#define WALLPROF_ENGINE_TRACE_STACKS_H

#include "collect/collector.h"
#include "engine/trace/kallsyms.h"
#include "engine/trace/perf_record.h"
#include "symbols/unwind/snapshot.h"
#include "symbols/unwind/unwind.h"

/* Code that the target had mapped at the time of the record last read. */
struct loaded_code {
    uint64_t start, end;
    char *name;
};

struct trace_stacks {
    struct collector *collector;
    struct target *target;
    struct unwinder *unwinder;
    struct backtrace backtrace;
    struct snapshot snapshot;
    struct kallsyms kernel;
    struct int_map kernel_texts;

    /* Samples are read later than they were taken, and the space shows the present. The first
     * `outdated` of these are no longer there, so it must not be asked about them. */
    struct loaded_code *loaded;
    size_t loaded_count, loaded_capacity, outdated;
    uint64_t checked_generation; /* of the space, plus 1; 0 when `loaded` has changed */
    int64_t mapped_at, refreshed_at;

    uint64_t taken, cut_by_size;
};

void trace_stacks_init(struct trace_stacks *stacks, struct collector *collector,
                       struct target *target);
void trace_stacks_free(struct trace_stacks *stacks);

/* Takes note of a RECORD_MMAP or a RECORD_EXEC. */
void stacks_note_mapping(struct trace_stacks *stacks, const struct perf_record *record);
/* Reads the mappings afresh, at the start or after records were missed. */
void stacks_survey_mappings(struct trace_stacks *stacks);

/* Sets `stack` and `kernel`. Returns false if the stack is cut for the size of the copy. */
bool trace_stacks_from_sample(struct trace_stacks *stacks, const struct sampled_stack *sample,
                              struct activity *activity);

/* Reads a sleeping thread through /proc; false if it is not asleep. The result is void if the
 * thread ran at any time during the call, which the caller must find out. */
bool trace_stacks_from_sleeper(struct trace_stacks *stacks, pid_t tid, bool kernel_frames,
                               struct activity *activity);

#endif
