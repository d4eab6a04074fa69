#include "profile/profile.h"

#include <stdlib.h>
#include <string.h>

struct profile *profile_new(uint32_t traits)
{
    struct profile *profile = must_calloc(1, sizeof *profile);
    profile->traits = traits;
    strings_init(&profile->strings);
    ARRAY_PUSH(profile->processes, profile->process_count, profile->process_capacity,
               (struct process){0});
    ARRAY_PUSH(profile->modules, profile->module_count, profile->module_capacity,
               (struct module){0});
    ARRAY_PUSH(profile->frames, profile->frame_count, profile->frame_capacity, (struct frame){0});
    ARRAY_PUSH(profile->stacks, profile->stack_count, profile->stack_capacity, (struct stack){0});
    return profile;
}

static void free_indexes(struct profile *profile)
{
    id_index_free(&profile->process_lookup);
    id_index_free(&profile->module_index);
    id_index_free(&profile->frame_index);
    id_index_free(&profile->stack_index);
    id_index_free(&profile->run_index);
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->thread_count; i++)
        free(profile->threads[i].runs);
    free(profile->threads);
    free(profile->stacks);
    free(profile->frames);
    free(profile->modules);
    free(profile->processes);
    free(profile->titles);
    free(profile->notes);
    free(profile->gaps);
    strings_free(&profile->strings);
    free_indexes(profile);
    free(profile);
}

static uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static uint64_t process_hash(const struct process *process)
{
    return hash_mix(pair(process->input, (uint32_t)process->pid), (uint64_t)process->start);
}

static uint64_t module_hash(const struct module *module)
{
    return hash_mix(0, pair(module->path, module->build_id));
}

static uint64_t frame_hash(const struct frame *frame)
{
    uint64_t hash = hash_mix(0, pair(frame->name, frame->module + frame->process));
    return hash_mix(hash_mix(hash, frame->address), pair(frame->file, frame->line));
}

static uint64_t stack_hash(struct stack stack)
{
    return hash_mix(0, pair(stack.parent, stack.frame));
}

process_index profile_process(struct profile *profile, const struct process *process)
{
    if (!process->pid)
        return 0;
    uint64_t hash = process_hash(process);
    struct id_search search = id_index_search(&profile->process_lookup, hash);
    for (process_index id; (id = id_index_next(&profile->process_lookup, &search));)
        if (profile->processes[id].pid == process->pid &&
            profile->processes[id].start == process->start &&
            profile->processes[id].input == process->input)
            return id;
    process_index id = (process_index)profile->process_count;
    struct process copy = *process;
    ARRAY_PUSH(profile->processes, profile->process_count, profile->process_capacity, copy);
    id_index_add(&profile->process_lookup, hash, id);
    return id;
}

static int compare_titles(const void *left, const void *right, void *profile)
{
    const struct process_title *a = left, *b = right;
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    if (a->time != b->time)
        return a->time > b->time ? -1 : 1;
    return strcmp(profile_text(profile, a->text), profile_text(profile, b->text));
}

struct process_title *profile_sorted_titles(const struct profile *profile)
{
    struct process_title *titles = must_calloc(profile->title_count + 1, sizeof *titles);
    for (size_t i = 0; i < profile->title_count; i++)
        titles[i] = profile->titles[i];
    qsort_r(titles, profile->title_count, sizeof *titles, compare_titles, (void *)profile);
    return titles;
}

module_id profile_module(struct profile *profile, const struct module *module)
{
    uint64_t hash = module_hash(module);
    struct id_search search = id_index_search(&profile->module_index, hash);
    for (module_id id; (id = id_index_next(&profile->module_index, &search));) {
        const struct module *known = &profile->modules[id];
        if (known->path == module->path && known->build_id == module->build_id)
            return id;
    }
    module_id id = (module_id)profile->module_count;
    struct module copy = *module;
    ARRAY_PUSH(profile->modules, profile->module_count, profile->module_capacity, copy);
    id_index_add(&profile->module_index, hash, id);
    return id;
}

static bool same_frame(const struct frame *a, const struct frame *b)
{
    return a->name == b->name && a->address == b->address && a->module == b->module &&
           a->file == b->file && a->line == b->line && a->flags == b->flags &&
           a->process == b->process;
}

frame_id profile_frame(struct profile *profile, const struct frame *frame)
{
    uint64_t hash = frame_hash(frame);
    struct id_search search = id_index_search(&profile->frame_index, hash);
    for (frame_id id; (id = id_index_next(&profile->frame_index, &search));)
        if (same_frame(&profile->frames[id], frame))
            return id;
    frame_id id = (frame_id)profile->frame_count;
    struct frame copy = *frame;
    ARRAY_PUSH(profile->frames, profile->frame_count, profile->frame_capacity, copy);
    id_index_add(&profile->frame_index, hash, id);
    return id;
}

frame_id profile_named_frame(struct profile *profile, const char *name)
{
    return profile_frame(profile, &(struct frame){.name = profile_intern(profile, name)});
}

static bool same_stack(struct stack a, struct stack b)
{
    return a.parent == b.parent && a.frame == b.frame;
}

/* Most stacks come right after their parent. Those are found there, and stay out of the index. */
stack_id profile_stack(struct profile *profile, stack_id parent, frame_id frame)
{
    struct stack stack = {.parent = parent, .frame = frame};
    stack_id fresh = (stack_id)profile->stack_count;
    if (parent + 1 < fresh) {
        if (same_stack(profile->stacks[parent + 1], stack))
            return parent + 1;
        uint64_t hash = stack_hash(stack);
        struct id_search search = id_index_search(&profile->stack_index, hash);
        for (stack_id id; (id = id_index_next(&profile->stack_index, &search));)
            if (same_stack(profile->stacks[id], stack))
                return id;
        id_index_add(&profile->stack_index, hash, fresh);
    }
    ARRAY_PUSH(profile->stacks, profile->stack_count, profile->stack_capacity, stack);
    return fresh;
}

size_t profile_add_thread(struct profile *profile, const char *name, int32_t pid, int32_t tid)
{
    struct thread thread = {
        .name = profile_intern(profile, name),
        .number = (uint32_t)profile->thread_count + 1,
        .process = profile_process(profile, &(struct process){.pid = pid}),
        .tid = tid,
        .members = 1,
    };
    ARRAY_PUSH(profile->threads, profile->thread_count, profile->thread_capacity, thread);
    return profile->thread_count - 1;
}

bool same_activity(const struct activity *a, const struct activity *b)
{
    return a->stack == b->stack && a->state == b->state && a->kernel == b->kernel &&
           a->waker == b->waker && a->syscall == b->syscall && a->wait.object == b->wait.object &&
           a->wait.peer == b->wait.peer && a->wait.kind == b->wait.kind &&
           a->wait.flags == b->wait.flags && a->wait.peer_name == b->wait.peer_name &&
           a->wait.connections == b->wait.connections;
}

uint64_t activity_hash(const struct activity *activity)
{
    uint64_t hash = hash_mix(0, pair(activity->stack, activity->state));
    hash = hash_mix(hash, pair(activity->kernel, activity->waker));
    hash = hash_mix(hash, pair(activity->wait.connections, activity->wait.flags));
    return hash_mix(hash,
                    pair(activity->syscall + (uint32_t)activity->wait.peer, activity->wait.object));
}

static void add_timed_run(struct thread *thread, struct run run)
{
    struct run *last = thread->run_count ? &thread->runs[thread->run_count - 1] : NULL;
    if (last && last->start + last->duration == run.start &&
        same_activity(&last->activity, &run.activity)) {
        last->duration += run.duration;
        last->weight += run.weight;
    } else {
        ARRAY_PUSH(thread->runs, thread->run_count, thread->run_capacity, run);
    }
}

/* The index holds places in a thread's list, plus 1. One that belongs to another thread is
 * harmless: it is out of range or fails the comparison, or else it is right here too. */
static void add_untimed_run(struct profile *profile, size_t thread_index, struct run run)
{
    struct thread *thread = &profile->threads[thread_index];
    const struct activity *activity = &run.activity;
    uint64_t hash = hash_mix(activity_hash(activity), thread_index);
    struct id_search search = id_index_search(&profile->run_index, hash);
    for (uint32_t id; (id = id_index_next(&profile->run_index, &search));) {
        if (id <= thread->run_count && same_activity(&thread->runs[id - 1].activity, activity)) {
            thread->runs[id - 1].weight += run.weight;
            return;
        }
    }
    run.start = run.duration = 0;
    ARRAY_PUSH(thread->runs, thread->run_count, thread->run_capacity, run);
    id_index_add(&profile->run_index, hash, (uint32_t)thread->run_count);
}

void profile_add_run(struct profile *profile, size_t thread, const struct run *run)
{
    if (!(run->weight > 0))
        return;
    if (profile->traits & HAS_TIMES)
        add_timed_run(&profile->threads[thread], *run);
    else
        add_untimed_run(profile, thread, *run);
}

void profile_forget_times(struct profile *profile)
{
    if (!(profile->traits & HAS_TIMES))
        return;
    profile->traits &= ~(uint32_t)HAS_TIMES;
    profile->meta.recording = 0;
    profile->meta.offset = 0;
    for (size_t t = 0; t < profile->thread_count; t++) {
        struct thread *thread = &profile->threads[t];
        struct thread timed = *thread;
        thread->runs = NULL;
        thread->run_count = thread->run_capacity = 0;
        for (size_t i = 0; i < timed.run_count; i++)
            add_untimed_run(profile, t, timed.runs[i]);
        free(timed.runs);
    }
}

void profile_reindex(struct profile *profile)
{
    free_indexes(profile);
    for (process_index id = 1; id < profile->process_count; id++)
        id_index_add(&profile->process_lookup, process_hash(&profile->processes[id]), id);
    for (module_id id = 1; id < profile->module_count; id++)
        id_index_add(&profile->module_index, module_hash(&profile->modules[id]), id);
    for (frame_id id = 1; id < profile->frame_count; id++)
        id_index_add(&profile->frame_index, frame_hash(&profile->frames[id]), id);
    for (stack_id id = 1; id < profile->stack_count; id++)
        if (profile->stacks[id].parent + 1 != id)
            id_index_add(&profile->stack_index, stack_hash(profile->stacks[id]), id);
    for (size_t t = 0; !(profile->traits & HAS_TIMES) && t < profile->thread_count; t++)
        for (uint32_t i = 0; i < profile->threads[t].run_count; i++)
            id_index_add(&profile->run_index,
                         hash_mix(activity_hash(&profile->threads[t].runs[i].activity), t), i + 1);
}

int64_t profile_recorded_time(const struct profile *profile)
{
    int64_t time = profile->meta.duration;
    for (size_t i = 0; i < profile->gap_count; i++)
        time -= profile->gaps[i].end - profile->gaps[i].start;
    return time;
}

void profile_add_note(struct profile *profile, enum note_kind kind, const char *text)
{
    struct note note = {.text = profile_intern(profile, text), .kind = kind};
    for (size_t i = 0; i < profile->note_count; i++)
        if (profile->notes[i].text == note.text)
            return;
    ARRAY_PUSH(profile->notes, profile->note_count, profile->note_capacity, note);
}

void profile_note(struct profile *profile, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);
    profile_add_note(profile, NOTE_CAUTION, text);
    free(text);
}

void profile_unfold(const struct profile *profile, stack_id stack, struct frame_list *list)
{
    list->count = 0;
    for (; stack; stack = profile->stacks[stack].parent)
        ARRAY_PUSH(list->frames, list->count, list->capacity, profile->stacks[stack].frame);
    for (size_t i = 0; i < list->count / 2; i++) {
        frame_id inner = list->frames[i];
        list->frames[i] = list->frames[list->count - 1 - i];
        list->frames[list->count - 1 - i] = inner;
    }
}

double thread_weight(const struct thread *thread)
{
    double weight = 0;
    for (size_t i = 0; i < thread->run_count; i++)
        weight += thread->runs[i].weight;
    return weight;
}

double profile_weight(const struct profile *profile)
{
    double weight = 0;
    for (size_t i = 0; i < profile->thread_count; i++)
        weight += thread_weight(&profile->threads[i]);
    return weight;
}

size_t profile_run_count(const struct profile *profile)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->thread_count; i++)
        count += profile->threads[i].run_count;
    return count;
}

const char *thread_state_name(enum thread_state state)
{
    static const char *const names[STATE_COUNT] = {
        [STATE_UNKNOWN] = "unknown",   [STATE_RUNNING] = "running", [STATE_RUNNABLE] = "runnable",
        [STATE_SLEEPING] = "sleeping", [STATE_DISK] = "disk",       [STATE_STOPPED] = "stopped",
    };
    return names[state];
}

const char *weight_unit_name(enum weight_unit unit)
{
    static const char *const names[] = {
        [UNIT_SAMPLES] = "samples",
        [UNIT_MICROSECONDS] = "microseconds",
        [UNIT_EVENTS] = "events",
    };
    return names[unit];
}
