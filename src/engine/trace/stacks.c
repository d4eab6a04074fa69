#include "engine/trace/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/outfile.h"
#include "base/text.h"
#include "collect/kernel_stack.h"

enum {
    MAX_READINGS = 4,
};

void trace_stacks_init(struct trace_stacks *stacks, struct collector *collector,
                       struct target *target)
{
    *stacks = (struct trace_stacks){
        .collector = collector, .target = target, .unwinder = unwinder_new(target->space)};
    kallsyms_load(&stacks->kernel);
}

static void forget_code(struct trace_stacks *stacks, uint64_t start, uint64_t end)
{
    for (size_t i = stacks->loaded_count; i-- > 0;) {
        struct loaded_code *code = &stacks->loaded[i];
        if (code->start < end && start < code->end) {
            free(code->name);
            *code = stacks->loaded[--stacks->loaded_count];
        }
    }
    stacks->checked_generation = 0;
}

void trace_stacks_free(struct trace_stacks *stacks)
{
    forget_code(stacks, 0, UINT64_MAX);
    free(stacks->loaded);
    unwinder_free(stacks->unwinder);
    free(stacks->backtrace.addresses);
    snapshot_free(&stacks->snapshot);
    kallsyms_free(&stacks->kernel);
    int_map_free(&stacks->kernel_texts);
}

/* A library can be replaced while it is being read, so it takes two readings that agree. */
static void refresh_space(struct trace_stacks *stacks)
{
    for (int reading = 0; reading < MAX_READINGS; reading++) {
        stacks->refreshed_at = clock_now();
        if (!address_space_refresh(stacks->target->space))
            return;
    }
}

static void add_code(struct trace_stacks *stacks, uint64_t start, uint64_t end, const char *path)
{
    struct loaded_code code = {start, end, must_strdup(path_leaf(path))};
    if (text_ends_with(code.name, " (deleted)"))
        *strrchr(code.name, ' ') = '\0';
    ARRAY_PUSH(stacks->loaded, stacks->loaded_count, stacks->loaded_capacity, code);
}

void stacks_survey_mappings(struct trace_stacks *stacks)
{
    forget_code(stacks, 0, UINT64_MAX);
    refresh_space(stacks);
    size_t count;
    const struct region *regions = address_space_regions(stacks->target->space, &count);
    for (size_t i = 0; i < count; i++)
        if (regions[i].image)
            add_code(stacks, regions[i].start, regions[i].end, regions[i].path);
}

void stacks_note_mapping(struct trace_stacks *stacks, const struct perf_record *record)
{
    if (record->time > stacks->mapped_at)
        stacks->mapped_at = record->time;
    if (record->kind == RECORD_EXEC) {
        forget_code(stacks, 0, UINT64_MAX);
        return;
    }
    forget_code(stacks, record->start, record->end);
    /* Anonymous memory is called "//anon". */
    if (record->text[0] == '/' && record->text[1] != '/')
        add_code(stacks, record->start, record->end, record->text);
}

/* Code that was moved may have been reported under either name. */
static bool has_name(const struct region *region, const char *name)
{
    return strcmp(path_leaf(region->path), name) == 0 ||
           strcmp(path_leaf(region->image->path), name) == 0;
}

/* A loader may first map a whole file as code, and then parts of it again as data. */
static bool is_outdated(const struct address_space *space, const struct loaded_code *code)
{
    size_t count;
    const struct region *regions = address_space_regions(space, &count);
    const struct region *region = address_space_find(space, code->start);
    for (region = region ? region : regions; region < regions + count; region++) {
        if (region->start >= code->end)
            break;
        if (region->end <= code->start)
            continue;
        if (region->replaced || (region->image && !has_name(region, code->name)))
            return true;
    }
    return false;
}

static void update_space(struct trace_stacks *stacks)
{
    struct address_space *space = stacks->target->space;
    if (stacks->mapped_at > stacks->refreshed_at)
        refresh_space(stacks);
    if (stacks->checked_generation == address_space_generation(space) + 1)
        return;
    stacks->checked_generation = address_space_generation(space) + 1;
    stacks->outdated = 0;
    for (size_t i = 0; i < stacks->loaded_count; i++) {
        struct loaded_code code = stacks->loaded[i];
        if (is_outdated(space, &code)) {
            stacks->loaded[i] = stacks->loaded[stacks->outdated];
            stacks->loaded[stacks->outdated++] = code;
        }
    }
}

/* Cuts the backtrace at its first frame in code that has since been replaced. */
static stack_id intern_backtrace(struct trace_stacks *stacks)
{
    const struct backtrace *trace = &stacks->backtrace;
    size_t count = trace->count;
    for (size_t i = 0; i < stacks->outdated; i++) {
        const struct loaded_code *code = &stacks->loaded[i];
        for (size_t depth = 0; depth < count; depth++)
            if (trace->addresses[depth] >= code->start && trace->addresses[depth] < code->end)
                count = depth;
    }
    return collector_stack(stacks->collector, stacks->target, trace->addresses, count,
                           trace->end == UNWIND_WHOLE && count == trace->count);
}

bool trace_stacks_from_sample(struct trace_stacks *stacks, const struct sampled_stack *sample,
                              struct activity *activity)
{
    struct collector *collector = stacks->collector;
    activity->kernel =
        kallsyms_stack(&stacks->kernel, collector, sample->kernel, sample->kernel_count);
    stacks->taken++;
    if (!sample->user.registers) {
        activity->stack = collector_stack(collector, stacks->target, NULL, 0, false);
        return true;
    }
    struct registers registers;
    struct stack_copy copy;
    user_stack_unpack(&sample->user, &registers, &copy);
    update_space(stacks);
    struct backtrace *trace = &stacks->backtrace;
    unwind(stacks->unwinder, &registers, &copy, collector->max_depth, trace);
    activity->stack = intern_backtrace(stacks);

    bool lacking = trace->end == UNWIND_LACKS_MEMORY || trace->end == UNWIND_LACKS_REGISTER;
    bool cut =
        lacking && trace->culprit + sizeof(uint64_t) > copy.windows[0].start + sample->user.length;
    stacks->cut_by_size += cut;
    return !cut && !trace->cgo.goroutine;
}

bool trace_stacks_from_sleeper(struct trace_stacks *stacks, pid_t tid, bool kernel_frames,
                               struct activity *activity)
{
    pid_t pid = stacks->target->pid;
    struct thread_stat stat;
    if (!thread_read_stat(pid, tid, &stat) || stat.state == 'R' || stat.exiting)
        return false;
    struct thread_syscall call;
    if (!thread_read_syscall(pid, tid, &call))
        return false;

    registers_from_syscall(&stacks->snapshot.registers, &call);
    update_space(stacks);
    snapshot_unwind(&stacks->snapshot, tid, stacks->unwinder, stacks->collector->max_depth,
                    &stacks->backtrace);
    *activity = (struct activity){
        .stack = intern_backtrace(stacks),
        .state = stat.state == 't' ? STATE_STOPPED : state_of_letter(stat.state),
    };
    char text[4096];
    if (kernel_frames && thread_read_file(pid, tid, "stack", text, sizeof text))
        activity->kernel = kernel_stack_intern(stacks->collector, &stacks->kernel_texts, text);
    return true;
}
