#include "record/target_set.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "collect/stacks.h"
#include "target/access.h"

#define LONGEST_TITLE_INTERVAL (250 * MILLISECOND)
/* A pid that a clock is read by may have changed hands, if the last look is as old as this. */
#define PID_REUSE_SPAN (50 * MILLISECOND)
/* A daemon that a supervisor starts as another user cannot be traced until its exec. */
#define RETRY_SPAN (2 * SECOND)
enum {
    MOST_RETRIED = 16
};

struct refused_process {
    struct found_process process;
    int64_t since;
    struct error why;
};

struct member {
    struct target *target;
    enum selected_by reason;
    uint64_t program; /* a hash of its path, for one that is selected by name */
    uint64_t name;    /* a hash of the one that `daemons` knows */

    bool has_clock;
    clockid_t clock;
    int64_t cpu_time, cpu_time_before; /* now, and when the recording began */
    int64_t clock_read_at;
    /* For one that the last look has found: its state then. STATE_UNKNOWN for the others. */
    enum thread_state found_in;

    bool has_run; /* since its title was read */
    int64_t title_changed_at, title_due;
    uint64_t described; /* its space's generation at that time, plus 1 */
};

static bool takes_samples(const struct target_set *set)
{
    return set->collector->profile->unit == UNIT_SAMPLES;
}

static uint64_t hash_program(pid_t pid)
{
    char *path = process_program_path(process_live_thread(pid));
    uint64_t hash = *path ? hash_bytes(path, strlen(path)) : 0;
    free(path);
    return hash;
}

static void read_cpu_time(struct target_set *set, struct member *member)
{
    struct timespec used;
    int64_t now = clock_now();
    member->has_clock = member->has_clock && clock_gettime(member->clock, &used) == 0;
    if (!member->has_clock)
        return;
    int64_t time = used.tv_sec * SECOND + used.tv_nsec;
    /* A lone target's recording ends with the first round that does not find it. */
    int64_t seen = set->has_several || member->target->ended || !set->collector->rounds_begun
                       ? member->clock_read_at
                       : set->collector->origin + set->collector->round_end * MICROSECOND;
    if (time != member->cpu_time && seen && now - seen > PID_REUSE_SPAN &&
        !(member->has_clock = process_birth(member->target->pid) == member->target->birth))
        return;
    member->clock_read_at = now;
    member->has_run |= time != member->cpu_time;
    if (time <= member->cpu_time)
        return;
    member->cpu_time = time;
    collector_set_cpu_time(set->collector, member->target,
                           (time - member->cpu_time_before) / MICROSECOND);
}

static enum daemon_claim claim_of(const struct target_set *set, const struct member *member,
                                  const char *name)
{
    const struct selection *selection = &set->discovery.selection;
    if (member->reason == SELECTED_BY_PID)
        return CLAIM_PID;
    if (member->reason == SELECTED_BY_NAME ||
        selection_has_name(selection, member->target->pid, name))
        return CLAIM_NAME;
    return selection->cgroup ? CLAIM_GROUP : CLAIM_NONE;
}

static void note_name(struct target_set *set, struct member *member, const char *name)
{
    uint64_t hash = hash_bytes(name, strlen(name));
    if (hash != member->name)
        daemons_name(&set->daemons, member->target->pid, member->target->birth, name,
                     claim_of(set, member, name));
    member->name = hash;
}

/* Returns false if it was selected by a name, and has since become another program. */
static bool read_title(struct target_set *set, struct member *member)
{
    struct target *target = member->target;
    struct thread_stat stat;
    if (!thread_read_stat(target->pid, target->pid, &stat) || stat.birth + 1 != target->birth)
        return true;
    if (member->reason == SELECTED_BY_NAME &&
        !selection_has_name(&set->discovery.selection, target->pid, stat.name)) {
        uint64_t program = hash_program(target->pid);
        if (program && program != member->program)
            return false;
    }
    note_name(set, member, stat.name);
    struct shown_title title = {.name = stat.name};
    char *text = process_title(target->pid, stat.name, &title.retitled);
    /* There is none in the middle of an exec or an exit. */
    title.text = text;
    if (*text) {
        int64_t now = clock_now();
        if (collector_describe_target(set->collector, target, &title))
            member->title_changed_at = now;
        /* One that keeps its title is asked ever more seldom. */
        member->title_due =
            now + clock_earlier(now - member->title_changed_at, LONGEST_TITLE_INTERVAL);
        member->has_run = false;
        member->described = address_space_generation(target->space) + 1;
    }
    free(text);
    return true;
}

/* After an exec it is another program. Engines also meet new mappings between rounds. */
static bool is_title_due(const struct target_set *set, const struct member *member)
{
    return member->described != address_space_generation(member->target->space) + 1 ||
           (set->has_several && member->has_run &&
            (member->reason == SELECTED_BY_NAME || set->looked_at >= member->title_due));
}

static struct target *add_member(struct target_set *set, const struct found_process *process,
                                 int64_t start)
{
    struct collector *collector = set->collector;
    struct member member = {
        .target = collector_add_target(collector, process->pid, process->birth,
                                       live_space_open(&collector->images, process->pid), start),
        .reason = process->reason,
        .program = process->reason == SELECTED_BY_NAME ? hash_program(process->pid) : 0,
    };
    member.has_clock = process->birth && clock_getcpuclockid(process->pid, &member.clock) == 0;
    read_cpu_time(set, &member);
    if (process->birth < set->began) {
        member.cpu_time_before = member.cpu_time;
        collector_set_cpu_time(collector, member.target, 0);
    }
    collector_set_parent(collector, member.target, process->parent);
    daemons_add(&set->daemons, process->pid, process->birth, process->parent,
                claim_of(set, &member, process->name));
    note_name(set, &member, process->name);
    read_title(set, &member);
    if (*process->name && !title_list_present(&member.target->titles))
        collector_describe_target(collector, member.target,
                                  &(struct shown_title){process->name, process->name, false});
    ARRAY_PUSH(set->members, set->count, set->capacity, member);
    return member.target;
}

/* Returns whether that was for any reason but its end. */
static bool refuse(struct target_set *set, const struct found_process *process,
                   const struct error *why)
{
    bool is_refused = process->reason == SELECTED_BY_PID || process_live_thread(process->pid);
    if (is_refused)
        collector_refuse(set->collector, why);
    return is_refused;
}

/* Its first sample stands for the time since the last round, but it may be known to be younger. */
static int64_t start_of(const struct target_set *set, const struct found_process *process)
{
    const struct collector *collector = set->collector;
    if (process->birth < set->began || !collector->rounds_begun)
        return collector->round_end;
    int64_t age =
        (int64_t)(process_ticks_now() - process->birth + 1) * SECOND / sysconf(_SC_CLK_TCK);
    int64_t born = (clock_now() - age - collector->origin) / MICROSECOND;
    return born > collector->round_end ? born : collector->round_end;
}

static bool retry_later(struct target_set *set, const struct found_process *process,
                        const struct error *why)
{
    bool retries = set->awaits_restarts && set->daemons.has_begun && process->birth >= set->began &&
                   set->refused_count < MOST_RETRIED && process_live_thread(process->pid);
    if (retries)
        ARRAY_PUSH(set->refused, set->refused_count, set->refused_capacity,
                   ((struct refused_process){*process, set->looked_at, *why}));
    return retries;
}

/* Adds those that can now be traced to `found`. The others are noted once, when it gives up. */
static void retry_refused(struct target_set *set, bool is_last)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->refused_count; i++) {
        const struct refused_process *refused = &set->refused[i];
        bool lives = !is_last && process_lives(refused->process.pid, refused->process.birth);
        struct error why;
        if (lives && access_check(refused->process.pid, &why))
            ARRAY_PUSH(set->found.items, set->found.count, set->found.capacity, refused->process);
        else if (!lives || set->looked_at - refused->since > RETRY_SPAN)
            collector_refuse(set->collector, &refused->why);
        else
            set->refused[kept++] = *refused;
    }
    set->refused_count = kept;
}

static void admit(struct target_set *set, const struct found_process *process)
{
    struct engine *engine = set->engine;
    struct error why;
    bool can_trace = access_check(process->pid, &why);
    if (!can_trace && retry_later(set, process, &why))
        return;
    /* One that has just ended still gets a sample, unless the engine has its own record of it. */
    if (!can_trace && (refuse(set, process, &why) || !takes_samples(set)))
        return;
    struct target *target = add_member(set, process, start_of(set, process));
    bool is_added = can_trace && engine->ops->add_target(engine, target, &why);
    if (!is_added)
        collector_end_target(set->collector, target, target->start);
    if (is_added || !can_trace || !refuse(set, process, &why))
        set->members[set->count - 1].found_in = state_of_letter(process->state);
}

static struct target *on_fork(void *context, const struct target *parent, pid_t child, int64_t time)
{
    struct target_set *set = context;
    bool parent_in_group = false;
    for (const struct member *member = set->members; member < set->members + set->count; member++) {
        if (member->target->pid == child && !member->target->ended)
            return member->target;
        parent_in_group |= member->target == parent && member->reason == SELECTED_BY_GROUP;
    }
    bool children = set->discovery.selection.children;
    struct found_process process = {.pid = child,
                                    .parent = parent->pid,
                                    .reason = children ? SELECTED_BY_DESCENT : SELECTED_BY_GROUP};
    if ((!children && !parent_in_group) || selection_is_wallprof(child))
        return NULL;
    discovery_add(&set->discovery, &process);
    return add_member(set, &process, time > 0 ? time : 1);
}

void target_set_init(struct target_set *set, struct collector *collector,
                     const struct selection *selection, bool is_command,
                     const struct engine_ops *ops, struct engine_config *config)
{
    struct selection followed =
        ops->add_target ? *selection : (struct selection){.pids = {&config->pid, 1, 1}};
    config->has_several = !selection_is_one_pid(&followed);
    config->on_fork = followed.children || followed.cgroup ? on_fork : NULL;
    config->context = set;
    *set = (struct target_set){
        .collector = collector, .has_several = config->has_several, .began = process_ticks_now()};
    discovery_init(&set->discovery, &followed, followed.children || is_command);
    if (is_command && followed.children)
        descendants_mark(&set->discovery.family, config->pid);
}

void target_set_free(struct target_set *set)
{
    discovery_free(&set->discovery);
    daemons_free(&set->daemons);
    free(set->refused);
    free(set->members);
    free(set->found.items);
}

struct target *target_set_add_first(struct target_set *set, pid_t pid)
{
    struct found_process process = {.pid = pid};
    discovery_add(&set->discovery, &process);
    return add_member(set, &process, 0);
}

void target_set_add_rest(struct target_set *set, const struct tid_list *pids)
{
    pid_t first = set->members[0].target->pid;
    for (size_t i = 0; i < pids->count && !interrupt_wants_stop(); i++) {
        struct found_process process = {.pid = pids->ids[i]};
        if (process.pid == first)
            continue;
        if (!selection_is_wallprof(process.pid))
            discovery_add(&set->discovery, &process);
        else
            process.reason = SELECTED_BY_PID;
        admit(set, &process);
    }
    target_set_look(set, true);
}

void target_set_start(struct target_set *set)
{
    set->daemons.has_begun = true;
    set->daemons.tells = set->awaits_restarts && !set->quiet;
    for (struct member *member = set->members; member < set->members + set->count; member++) {
        read_cpu_time(set, member);
        member->cpu_time_before = member->cpu_time;
        collector_set_cpu_time(set->collector, member->target, 0);
    }
}

static bool has_left_group(const struct target_set *set, const struct member *member)
{
    pid_t pid = member->target->pid;
    return member->reason == SELECTED_BY_GROUP && !discovery_is_in_group(&set->discovery, pid) &&
           process_live_thread(pid);
}

/* The next round, in which the engine would find out, may be far off. Returns true if it has. */
static bool end_if_gone(struct target_set *set, struct member *member)
{
    bool had_clock = member->has_clock;
    read_cpu_time(set, member);
    if (!had_clock || member->has_clock || !set->has_several || !takes_samples(set))
        return false;
    set->engine->ops->remove_target(set->engine, member->target);
    return true;
}

static void update_member(struct target_set *set, struct member *member, bool group_is_fresh)
{
    member->found_in = STATE_UNKNOWN;
    if (member->target->ended || end_if_gone(set, member))
        return;
    bool stays = !(group_is_fresh && has_left_group(set, member)) &&
                 (!is_title_due(set, member) || read_title(set, member));
    if (stays)
        return;
    set->discovery.left_out += member->reason == SELECTED_BY_NAME && member->target->start > 0;
    daemons_remove(&set->daemons, member->target->pid, member->target->birth, false);
    set->engine->ops->remove_target(set->engine, member->target);
    discovery_forget(&set->discovery, member->target->pid, member->target->birth);
}

bool target_set_needs_look(const struct target_set *set)
{
    return set->has_several || set->collector->round_end < SECOND / MICROSECOND ||
           (set->count && is_title_due(set, &set->members[0]));
}

void target_set_look(struct target_set *set, bool forced)
{
    set->looked_at = clock_now();
    set->found.count = 0;
    bool looked = discovery_look(&set->discovery, forced, &set->found);
    for (size_t i = 0; i < set->count; i++)
        update_member(set, &set->members[i], looked);
    if (looked)
        retry_refused(set, false);
    for (size_t i = 0; i < set->found.count && !interrupt_wants_stop(); i++)
        admit(set, &set->found.items[i]);
    if (looked)
        set->deaths += daemons_judge(&set->daemons, set->looked_at);
}

/* Leaving it out would hide most of the time of processes that live under a millisecond. */
static void add_missed_sample(struct target_set *set, const struct member *member)
{
    struct collector *collector = set->collector;
    struct target *target = member->target;
    const char *name =
        profile_text(collector->profile,
                     collector->profile->processes[collector_process(collector, target)].name);
    if (!collector_wants(collector, target, name))
        return;
    struct activity activity = {.stack = collector_named_stack(collector, FRAME_NAME_UNSAMPLED),
                                .state = member->found_in};
    size_t thread = collector_thread(collector, target, target->pid, name);
    collector_add(collector, collector_round_sample(collector, thread, &activity));
    collector_retire_thread(collector, target, target->pid);
    collector_end_target(collector, target, collector->round_end);
    collector->brief_samples += collector->round_weight;
}

void target_set_end_round(struct target_set *set, size_t first_thread)
{
    const struct profile *profile = set->collector->profile;
    for (size_t i = 0; i < set->count && takes_samples(set); i++) {
        const struct member *member = &set->members[i];
        if (!member->found_in || !member->target->ended)
            continue;
        process_index process = collector_process(set->collector, member->target);
        bool has_sample = false;
        for (size_t t = first_thread; t < profile->thread_count; t++)
            has_sample |= profile->threads[t].process == process && profile->threads[t].run_count;
        if (!has_sample)
            add_missed_sample(set, member);
    }
}

/* Where rounds are far apart, the looks between them know better how long it has lived. */
static void correct_end(struct target_set *set, const struct member *member)
{
    struct collector *collector = set->collector;
    process_index process = collector_process(collector, member->target);
    int64_t seen = (member->clock_read_at - collector->origin) / MICROSECOND;
    if (takes_samples(set) && seen > collector->profile->processes[process].end)
        collector_end_target(collector, member->target, seen);
}

void target_set_drop_ended(struct target_set *set)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        struct target *target = set->members[i].target;
        if (!target->ended) {
            if (kept++ != i)
                set->members[kept - 1] = set->members[i];
            continue;
        }
        correct_end(set, &set->members[i]);
        struct thread_stat stat;
        bool is_there =
            thread_read_stat(target->pid, target->pid, &stat) && stat.birth + 1 == target->birth;
        daemons_remove(&set->daemons, target->pid, target->birth, !is_there || stat.exiting);
        /* One that lives on was refused, and must not be found again. */
        if (is_there)
            read_cpu_time(set, &set->members[i]);
        else
            discovery_forget(&set->discovery, target->pid, target->birth);
        collector_release_target(set->collector, target);
    }
    set->count = kept;
}

void target_set_finish(struct target_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (!set->members[i].target->ended)
            end_if_gone(set, &set->members[i]);
    target_set_drop_ended(set);
    for (size_t i = 0; i < set->count; i++) {
        if (set->members[i].described !=
            address_space_generation(set->members[i].target->space) + 1)
            read_title(set, &set->members[i]);
    }
    retry_refused(set, true);
    set->deaths += daemons_judge(&set->daemons, INT64_MAX);
    restart_log_finish(&set->daemons.log);
    /* A daemon may have been started in the last moment. */
    discovery_look(&set->discovery, true, &set->found);
}
