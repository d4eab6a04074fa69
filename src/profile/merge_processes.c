#include "profile/merge_processes.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "profile/processes.h"

/* Two recordings may see one birth this many microseconds apart. */
enum {
    BIRTH_SLACK = 1000000
};

/* A process as one input has it. */
struct sighting {
    const struct profile *profile;
    const struct process *process;
    process_index earlier; /* the process before it in the merge that has the same pid, or 0 */
    uint32_t taken_by;     /* the last input that had it */
    bool is_repeated;      /* a later input had it too */
    int64_t from, until;   /* by the clock: the span of the inputs that its limits count */
};

static const char *host_of(struct sighting seen)
{
    return profile_text(seen.profile,
                        seen.process->host ? seen.process->host : seen.profile->meta.host);
}

static bool is_target(struct sighting seen)
{
    return seen.process->pid == seen.profile->meta.pid;
}

static const char *name_of(struct sighting seen)
{
    string_id name = seen.process->name;
    return profile_text(seen.profile, !name && is_target(seen) ? seen.profile->meta.process : name);
}

/* "" if it may have changed. */
static const char *command_of(struct sighting seen)
{
    string_id title = seen.process->title;
    if (!title && is_target(seen))
        title = seen.profile->meta.command;
    const char *text = profile_text(seen.profile, title), *name = name_of(seen);
    /* Older files do not mark a title, which mostly begins with the name and a colon. */
    bool is_own = seen.process->retitled ||
                  (*name && text_starts_with(text, name) && text[strlen(name)] == ':');
    return is_own ? "" : text;
}

/* What is not known agrees with anything. */
static bool texts_agree(const char *a, const char *b)
{
    return !*a || !*b || strcmp(a, b) == 0;
}

/* Whether `other` was seen before `seen` was born, or only after it had died. */
static bool is_outside_life(struct sighting seen, struct sighting other)
{
    const struct metadata *meta = &seen.profile->meta;
    bool is_whole = seen.profile->traits & WHOLE_RUN && is_target(seen);
    int64_t end = seen.process->end ? seen.process->end : is_whole ? meta->duration : 0;
    int64_t when = other.profile->meta.started + other.process->start - meta->started;
    return ((seen.process->start || is_whole) && when < seen.process->start - BIRTH_SLACK) ||
           (end && when > end);
}

static bool lives_agree(struct sighting a, struct sighting b)
{
    if (!a.profile->meta.started || !b.profile->meta.started)
        return a.process->start == b.process->start;
    return !is_outside_life(a, b) && !is_outside_life(b, a);
}

/* A program that was started again, as pid 1 of a container, has all its modules in new places.
 * Only a profile of one process tells whose places they are. */
static bool modules_agree(const struct profile *a, const struct profile *b)
{
    if (a->process_count > 2 || b->process_count > 2 ||
        strcmp(profile_text(a, a->meta.engine), profile_text(b, b->meta.engine)) != 0)
        return true;
    bool any_moved = false;
    for (const struct module *x = a->modules + 1; x < a->modules + a->module_count; x++) {
        for (const struct module *y = b->modules + 1; y < b->modules + b->module_count; y++) {
            if (!x->start || !y->start ||
                strcmp(profile_text(a, x->path), profile_text(b, y->path)) != 0)
                continue;
            if (x->start == y->start)
                return true;
            any_moved = true;
        }
    }
    return !any_moved;
}

static bool says_it_waits(struct sighting seen)
{
    return process_says_it_waits(seen.profile,
                                 (process_index)(seen.process - seen.profile->processes));
}

/* After --group, a process may stand for others too. */
static bool groups_agree(struct sighting a, struct sighting b)
{
    return a.process->members == b.process->members &&
           strcmp(profile_text(a.profile, a.process->group),
                  profile_text(b.profile, b.process->group)) == 0;
}

/* Only its title shows that a session waits, so it must keep that as its name. */
static bool is_same_process(struct sighting a, struct sighting b)
{
    return texts_agree(host_of(a), host_of(b)) && texts_agree(name_of(a), name_of(b)) &&
           texts_agree(command_of(a), command_of(b)) && lives_agree(a, b) &&
           modules_agree(a.profile, b.profile) && groups_agree(a, b) &&
           says_it_waits(a) == says_it_waits(b);
}

/* Looks only at the latest few, or a file that repeats one pid would take quadratic time. */
static process_index find_same(const struct process_merger *merger, struct sighting seen)
{
    process_index at = seen.earlier;
    for (int left = 1000; at && left; left--, at = merger->sightings[at - 1].earlier)
        if (merger->sightings[at - 1].taken_by != seen.taken_by &&
            is_same_process(merger->sightings[at - 1], seen))
            return at;
    return 0;
}

/* A process that showed one title has no list of them, but may show another in another input. */
static void list_sole_titles(struct profile_copy *copy)
{
    const struct profile *from = copy->from;
    bool *has_list = must_calloc(from->process_count, sizeof *has_list);
    for (size_t i = 0; i < from->title_count; i++)
        has_list[from->titles[i].process] = true;
    for (process_index i = 1; i < from->process_count; i++) {
        const struct process *process = &from->processes[i];
        if (has_list[i] || !process->retitled)
            continue;
        int64_t end = process->end ? process->end : from->meta.duration;
        struct process_title title = {copy_process(copy, i), copy_string(copy, process->title),
                                      true, end > process->start ? end - process->start : 0};
        ARRAY_PUSH(copy->to->titles, copy->to->title_count, copy->to->title_capacity, title);
    }
    free(has_list);
}

static void add_time(int64_t *sum, int64_t time)
{
    if (__builtin_add_overflow(*sum, time, sum))
        *sum = INT64_MAX;
}

static int64_t end_of(const struct profile *profile)
{
    int64_t end = profile->meta.started;
    add_time(&end, profile->meta.duration);
    return end;
}

/* Keeps the limits that both inputs have. Inputs that overlap have counted the same periods. */
static void merge_limits(struct profile_copy *copy, struct sighting *first, struct cpu_limits *kept,
                         struct sighting seen)
{
    const struct cpu_limits *other = &seen.process->limits;
    if (kept->cpus_allowed != other->cpus_allowed)
        kept->cpus_allowed = 0;
    if (kept->quota != other->quota || kept->period != other->period ||
        kept->cgroup != copy_string(copy, other->cgroup)) {
        *kept = (struct cpu_limits){.cpus_allowed = kept->cpus_allowed};
    } else if (seen.from >= first->until || seen.until <= first->from) {
        add_time(&kept->periods, other->periods);
        add_time(&kept->throttled_periods, other->throttled_periods);
        first->from = seen.from < first->from ? seen.from : first->from;
        first->until = seen.until > first->until ? seen.until : first->until;
    }
}

void process_merger_add(struct process_merger *merger, struct profile_copy *copy)
{
    const struct profile *from = copy->from;
    copy->first_input = merger->inputs;
    merger->inputs += profile_input_count(from);
    for (process_index i = 1; i < from->process_count; i++) {
        uint64_t *latest = int_map_slot(&merger->latest, (uint32_t)from->processes[i].pid);
        struct sighting seen = {from,
                                &from->processes[i],
                                (process_index)*latest,
                                copy->first_input,
                                false,
                                from->meta.started,
                                end_of(from)};
        process_index same = find_same(merger, seen);
        if (same) {
            *int_map_slot(&copy->known, i) = same;
            merger->sightings[same - 1].taken_by = seen.taken_by;
            merger->sightings[same - 1].is_repeated = true;
            add_time(&copy->to->processes[same].cpu_time, seen.process->cpu_time);
            merge_limits(copy, &merger->sightings[same - 1], &copy->to->processes[same].limits,
                         seen);
        } else if (copy_process(copy, i) > merger->count) {
            ARRAY_PUSH(merger->sightings, merger->count, merger->capacity, seen);
            *latest = merger->count;
        }
    }
    list_sole_titles(copy);
}

/* Leaves one entry for each title of a process, with the time that it has in all inputs. */
static void add_up_titles(struct profile *merged)
{
    struct int_map places = {0};
    size_t kept = 0;
    for (size_t i = 0; i < merged->title_count; i++) {
        struct process_title title = merged->titles[i];
        uint64_t *place = int_map_slot(&places, (uint64_t)title.process << 32 | title.text);
        if (*place && title.text) {
            add_time(&merged->titles[*place - 1].time, title.time);
        } else {
            merged->titles[kept++] = title;
            *place = kept;
        }
    }
    merged->title_count = kept;
    int_map_free(&places);
}

/* Calls each process by the title that it showed longest, and drops the lists of only that one. */
static void choose_titles(const struct process_merger *merger, struct profile *merged)
{
    struct process_title *titles = profile_sorted_titles(merged);
    size_t count = merged->title_count;
    merged->title_count = 0;
    for (size_t i = 0; i < count; i++) {
        process_index index = titles[i].process;
        struct process *process = &merged->processes[index];
        bool is_first = i == 0 || titles[i - 1].process != index;
        bool is_last = i + 1 == count || titles[i + 1].process != index;
        if (is_first && index && merger->sightings[index - 1].is_repeated &&
            titles[i].text != process->title) {
            process->title = titles[i].text;
            process->retitled = titles[i].retitled;
        }
        if (!is_first || !is_last || titles[i].text != process->title)
            merged->titles[merged->title_count++] = titles[i];
    }
    free(titles);
}

static void describe_processes(const struct process_merger *merger, struct profile *merged)
{
    bool hosts_differ = false;
    for (size_t i = 1; i < merger->count; i++)
        hosts_differ |= strcmp(host_of(merger->sightings[i]), host_of(merger->sightings[0])) != 0;
    for (size_t i = 0; i < merger->count; i++) {
        struct process *process = &merged->processes[i + 1];
        process->name = profile_intern(merged, name_of(merger->sightings[i]));
        if (!process->title)
            process->title = profile_intern(merged, command_of(merger->sightings[i]));
        if (hosts_differ)
            process->host = profile_intern(merged, host_of(merger->sightings[i]));
    }
    /* An import may name only its threads. */
    for (size_t i = 0; i < merged->thread_count; i++) {
        struct process *process = &merged->processes[merged->threads[i].process];
        if (process->pid && !process->name)
            process->name = merged->threads[i].name;
    }
}

void process_merger_finish(struct process_merger *merger, struct profile *merged)
{
    add_up_titles(merged);
    choose_titles(merger, merged);
    if (has_several_processes(merged))
        describe_processes(merger, merged);
    free(merger->sightings);
    int_map_free(&merger->latest);
}
