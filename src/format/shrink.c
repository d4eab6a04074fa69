#include "format/shrink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "format/common/convert.h"
#include "format/io/limits.h"

#define TIMES_LOSS "the times of the samples were left out"

enum {
    KEPT_NOTES = LIMIT_NOTES - 10, /* leaves room for those of the losses */
    KEPT_INNER_FRAMES = 1000,
    MAX_POOLS = 1000,
    MANY_PEERS = 100000,
    NODES_PER_THREAD = 10, /* that take as much memory */
};

/* The caller frees the result, which is indexed by stack. */
static uint32_t *stack_depths(const struct profile *profile, uint32_t *deepest)
{
    uint32_t *depths = must_calloc(profile->stack_count, sizeof *depths);
    *deepest = 0;
    for (stack_id id = 1; id < profile->stack_count; id++) {
        depths[id] = depths[profile->stacks[id].parent] + 1;
        *deepest = MAX(*deepest, depths[id]);
    }
    return depths;
}

/* What the reader would count. */
struct file_size {
    struct limit_usage usage;
    size_t activities, waits;
    int64_t end;
};

/* Unless `is_exact`, which is slower, each run counts as an activity of its own. */
static struct file_size measure(const struct profile *profile, bool is_exact)
{
    struct file_size size = {0};
    struct profile *distinct = profile_new(0);
    profile_add_thread(distinct, NULL, 0, 0);
    for (size_t t = 0; t < profile->thread_count; t++) {
        for (size_t i = 0; i < profile->threads[t].run_count; i++) {
            const struct run *run = &profile->threads[t].runs[i];
            size.usage.run_count++;
            size.usage.weight += run->weight;
            size.waits += run->activity.wait.object != 0;
            size.end = MAX(size.end, run->start + run->duration);
            if (is_exact)
                profile_add_run(distinct, 0, run);
        }
    }
    size.activities = is_exact ? distinct->threads->run_count : size.usage.run_count;
    size.usage.reader_bytes = size.activities * LIMIT_ACTIVITY_BYTES;
    profile_free(distinct);
    return size;
}

static bool fits(const struct profile *profile, bool is_exact, struct error *error)
{
    struct file_size size = measure(profile, is_exact);
    /* The file has a stack for the object of each wait, and the reader may add an unknown name. */
    struct profile as_read = *profile;
    as_read.stack_count += MIN(size.waits, profile->frame_count);
    size.usage.string_bytes = 128;
    uint32_t deepest;
    free(stack_depths(profile, &deepest));
    if (deepest > LIMIT_DEPTH || profile->note_count > LIMIT_NOTES || size.end > LIMIT_INTEGER ||
        profile->process_count - 1 > LIMIT_THREADS || profile->strings.count >= LIMIT_NAMES ||
        size.activities > LIMIT_NODES || profile->title_count > LIMIT_TITLES)
        return error_set(error, "past one of wallprof's limits");
    return limit_check(&size.usage, &as_read, error);
}

/* Returns true. */
static bool tell_loss(struct profile *profile, const char *loss)
{
    size_t known = profile->note_count;
    profile_note(profile, "to stay within wallprof's limits on a file, %s", loss);
    if (profile->note_count > known)
        message("%s", profile_text(profile, profile->notes[known].text));
    return true;
}

/* A copy without the entries that no run uses, and with equal ones merged. */
static struct profile *compact(const struct profile *profile, bool drops_times)
{
    struct profile from = *profile;
    from.traits &= drops_times ? ~(uint32_t)HAS_TIMES : UINT32_MAX;
    from.meta.recording = drops_times ? 0 : from.meta.recording;
    return profile_rewrite(&from, NULL, NULL);
}

static void replace(struct profile **profile, struct profile *replacement)
{
    profile_free(*profile);
    *profile = replacement;
}

/* Only if that saves memory: a run without times takes more than one with them. */
static bool drop_times(struct profile **profile)
{
    struct profile *untimed = compact(*profile, true);
    struct file_size before = measure(*profile, false), after = measure(untimed, false);
    bool helps = limit_memory(&after.usage, untimed) < limit_memory(&before.usage, *profile);
    if (helps)
        replace(profile, untimed);
    else
        profile_free(untimed);
    return helps && tell_loss(*profile, TIMES_LOSS);
}

/* Stacks that differ only in the addresses within their functions then become one. */
static bool drop_addresses(struct profile *profile)
{
    bool any = false;
    for (frame_id id = 1; !(profile->traits & NAMING_UNFINISHED) && id < profile->frame_count;
         id++) {
        struct frame *frame = &profile->frames[id];
        if (frame->name && frame->address && !(frame->flags & (FRAME_UNNAMED | FRAME_DATA))) {
            frame->address = 0;
            any = true;
        }
    }
    return any && tell_loss(profile, "the addresses of named frames were left out");
}

/* Each peer makes an activity of its own, as when a shell waits for millions of children. */
static bool drop_many_peers(struct profile *profile)
{
    struct int_map peers = {0};
    for (size_t t = 0; t < profile->thread_count && peers.count <= MANY_PEERS; t++) {
        for (size_t i = 0; i < profile->threads[t].run_count && peers.count <= MANY_PEERS; i++) {
            const struct wait *wait = &profile->threads[t].runs[i].activity.wait;
            int_map_slot(&peers, (uint64_t)wait->peer_name << 32 | (uint32_t)wait->peer);
        }
    }
    bool are_many = peers.count > MANY_PEERS;
    int_map_free(&peers);
    for (size_t t = 0; are_many && t < profile->thread_count; t++) {
        for (size_t i = 0; i < profile->threads[t].run_count; i++) {
            struct wait *wait = &profile->threads[t].runs[i].activity.wait;
            wait->peer = 0;
            wait->peer_name = 0;
        }
    }
    return are_many && tell_loss(profile, "the holders and peers of waits were left out");
}

/* Its kind and flags stay, since they tell blocked from idle. A file has no futex without an
 * object. */
static void drop_object(struct wait *wait)
{
    *wait = wait_is_on_futex(wait->kind) ? (struct wait){0}
                                         : (struct wait){.kind = wait->kind, .flags = wait->flags};
}

static void cut_texts(struct profile *profile)
{
    for (string_id id = 1; id < profile->strings.count; id++) {
        if (profile->strings.entries[id].length <= LIMIT_NAME_BYTES)
            continue;
        string_id cut =
            strings_intern(&profile->strings, profile_text(profile, id), LIMIT_NAME_BYTES);
        profile->strings.entries[id] = profile->strings.entries[cut];
        tell_loss(profile, "the longest names were cut short");
    }
}

/* Replaces each stack for which `map` is not 0. Drops each object of a wait that is not `kept`. */
static void remap(struct profile *profile, const stack_id *map, const bool *kept)
{
    for (size_t t = 0; t < profile->thread_count; t++) {
        for (size_t i = 0; i < profile->threads[t].run_count; i++) {
            struct activity *activity = &profile->threads[t].runs[i].activity;
            stack_id *stacks[] = {&activity->stack, &activity->kernel, &activity->waker};
            for (size_t k = 0; k < COUNT_OF(stacks); k++)
                *stacks[k] = map[*stacks[k]] ? map[*stacks[k]] : *stacks[k];
            if (kept && activity->wait.object && !kept[activity->wait.object])
                drop_object(&activity->wait);
        }
    }
}

/* The weight of the runs that end in each stack, then of those that wait on each frame. */
static double *use_weights(const struct profile *profile)
{
    double *weights = must_calloc(profile->stack_count + profile->frame_count, sizeof *weights);
    for (size_t t = 0; t < profile->thread_count; t++) {
        for (size_t i = 0; i < profile->threads[t].run_count; i++) {
            const struct run *run = &profile->threads[t].runs[i];
            weights[run->activity.stack] += run->weight;
            weights[run->activity.kernel] += run->weight;
            weights[run->activity.waker] += run->weight;
            weights[profile->stack_count + run->activity.wait.object] += run->weight;
        }
    }
    return weights;
}

static void cut_deep_stacks(struct profile *profile)
{
    uint32_t deepest, *depths = stack_depths(profile, &deepest);
    double *weights = use_weights(profile);
    stack_id *map = must_calloc(profile->stack_count, sizeof *map);
    struct frame_list scratch = {0};
    for (stack_id id = (stack_id)profile->stack_count; id-- > 0;)
        if (depths[id] > LIMIT_DEPTH && weights[id] > 0)
            map[id] = stack_without_middle(profile, id, LIMIT_DEPTH, KEPT_INNER_FRAMES, &scratch);
    remap(profile, map, NULL);
    if (deepest > LIMIT_DEPTH)
        tell_loss(profile, "the middle of the deepest stacks was left out");
    free(scratch.frames);
    free(map);
    free(weights);
    free(depths);
}

static int by_falling_weight(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* Marks the `keep` heaviest, which are fewer than `count`; among equals, the first. */
static bool *choose_heaviest(const double *weights, size_t count, size_t keep)
{
    double *sorted = memcpy(must_calloc(count, sizeof *sorted), weights, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_falling_weight);
    size_t ties = 0;
    while (ties < keep && sorted[keep - ties - 1] == sorted[keep])
        ties++;
    bool *kept = must_calloc(count, sizeof *kept);
    for (size_t i = 0; i < count; i++)
        kept[i] = weights[i] > sorted[keep] || (weights[i] == sorted[keep] && ties && ties--);
    free(sorted);
    return kept;
}

/* Keeps the heaviest nodes and objects of waits: a quarter fewer than `*keep` allowed last time. A
 * node weighs no less than its children and comes before them, so its callers are kept with it. */
static void cut_rare_stacks(struct profile *profile, size_t *keep)
{
    size_t stacks = profile->stack_count, count = stacks + profile->frame_count, used = 0;
    double *weights = use_weights(profile);
    for (size_t id = stacks - 1; id > 0; id--)
        weights[profile->stacks[id].parent] += weights[id];
    for (size_t i = 0; i < count; i++)
        used += weights[i] > 0;
    *keep = MIN(*keep, used) * 3 / 4;
    bool *kept = choose_heaviest(weights, count, *keep);
    stack_id *map = must_calloc(stacks, sizeof *map);
    frame_id omitted = profile_named_frame(profile, FRAME_NAME_OMITTED);
    for (stack_id id = 1; id < stacks; id++) {
        stack_id parent = profile->stacks[id].parent;
        if (!kept[id])
            map[id] = map[parent] ? map[parent] : profile_stack(profile, parent, omitted);
    }
    remap(profile, map, kept + stacks);
    free(map);
    free(kept);
    free(weights);
    tell_loss(
        profile,
        "the inner frames of the rarest stacks, and the rarest objects of waits, were left out");
}

/* `pools` maps a name to its thread's index, plus 1. */
static size_t join_pool(struct profile_copy *copy, struct int_map *pools,
                        const struct thread *thread)
{
    bool has_room = pools->count < MAX_POOLS || int_map_find(pools, thread->name);
    uint64_t *slot = int_map_slot(pools, has_room ? thread->name : UINT64_MAX);
    if (!*slot) {
        const char *name = has_room ? profile_text(copy->from, thread->name) : "[other threads]";
        *slot = profile_add_thread(copy->to, name, 0, 0) + 1;
        copy->to->threads[*slot - 1].number = thread->number;
        copy->to->threads[*slot - 1].members = 0;
    }
    copy->to->threads[*slot - 1].members += thread->members;
    return *slot - 1;
}

/* Keeps the `keep` heaviest threads and their processes, and merges the others by name. */
static void merge_short_threads(struct profile **profile, size_t keep)
{
    struct profile from = **profile;
    double *weights = must_calloc(from.thread_count, sizeof *weights);
    for (size_t t = 0; t < from.thread_count; t++)
        weights[t] = thread_weight(&from.threads[t]);
    bool *kept = choose_heaviest(weights, from.thread_count, keep);
    struct int_map pools = {0};
    struct profile_copy copy;
    from.process_count = 1;
    from.title_count = 0;
    copy_begin(&copy, &from, profile_new(from.traits));
    copy_header(&copy);
    for (size_t t = 0; t < from.thread_count; t++) {
        const struct thread *thread = &from.threads[t];
        size_t index = kept[t] ? copy_thread(&copy, thread) : join_pool(&copy, &pools, thread);
        for (size_t i = 0; i < thread->run_count; i++) {
            struct run run = thread->runs[i];
            run.activity = copy_activity(&copy, &run.activity);
            profile_add_run(copy.to, index, &run);
        }
    }
    copy_end(&copy);
    int_map_free(&pools);
    free(kept);
    free(weights);
    replace(profile, copy.to);
    tell_loss(copy.to, "the threads with the fewest samples were merged by name");
}

/* With an empty table, the copy gets only the processes that a thread or a frame refers to. */
static void drop_unused_processes(struct profile **profile)
{
    struct profile from = **profile;
    from.process_count = 1;
    from.title_count = 0;
    replace(profile, compact(&from, false));
    tell_loss(*profile, "the processes without a thread were left out");
}

static size_t text_length(const struct profile *profile, string_id text)
{
    return profile->strings.entries[text].length;
}

/* Only if they take a good part of a limit. A title that a process is called by stays. */
static void drop_command_lines(struct profile *profile)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < profile->title_count; i++)
        bytes += text_length(profile, profile->titles[i].text);
    for (size_t i = 1; i < profile->process_count; i++)
        bytes += text_length(profile, profile->processes[i].title);
    if (bytes < LIMIT_PROFILE_BYTES / 8 && profile->title_count <= LIMIT_TITLES / 2)
        return;
    profile->title_count = 0;
    for (size_t i = 1; i < profile->process_count; i++)
        if (!profile->processes[i].retitled)
            profile->processes[i].title = 0;
    tell_loss(profile, "the command lines of processes were left out");
}

/* The limits that one cut each is sure to meet. */
static struct profile *cut_outliers(const struct profile *original)
{
    bool has_bad_times = measure(original, false).end > LIMIT_INTEGER;
    struct profile *profile = compact(original, has_bad_times);
    if (profile->note_count > KEPT_NOTES) {
        profile->note_count = KEPT_NOTES;
        tell_loss(profile, "the later notes were left out");
    }
    if (has_bad_times)
        tell_loss(profile, TIMES_LOSS);
    drop_command_lines(profile);
    cut_texts(profile);
    cut_deep_stacks(profile);
    if (profile->thread_count > LIMIT_THREADS)
        merge_short_threads(&profile, LIMIT_THREADS - 2 * MAX_POOLS);
    if (profile->process_count - 1 > LIMIT_THREADS)
        drop_unused_processes(&profile);
    return profile;
}

/* Gives up times first, then peers and addresses, and only then the detail of threads or of stacks.
 */
static void shrink_once(struct profile **profile, bool lacks_memory, size_t *keep)
{
    size_t threads = (*profile)->thread_count;
    if (lacks_memory && (*profile)->traits & HAS_TIMES && drop_times(profile))
        return;
    if (lacks_memory && threads > 10 * (size_t)MAX_POOLS &&
        threads * NODES_PER_THREAD > (*profile)->stack_count)
        merge_short_threads(profile, threads * 3 / 4);
    else if (!drop_many_peers(*profile) && !drop_addresses(*profile))
        cut_rare_stacks(*profile, keep);
}

bool shrink_to_limits(const struct profile *profile, struct profile **shrunk, struct error *error)
{
    *shrunk = NULL;
    if (fits(profile, false, error) || fits(profile, true, error))
        return true;
    *shrunk = cut_outliers(profile);
    for (size_t keep = LIMIT_NODES;; shrink_once(shrunk, error->code == ENOMEM, &keep)) {
        replace(shrunk, compact(*shrunk, false));
        if (fits(*shrunk, true, error))
            return true;
        if (!keep || error->code == ERANGE)
            break;
    }
    replace(shrunk, NULL);
    return error_context(error, "wallprof could not open this profile again");
}
