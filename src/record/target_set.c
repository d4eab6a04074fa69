#include "record/target_set.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "target/access.h"

#define LONGEST_TITLE_INTERVAL (250 * MILLISECOND)

struct member {
    struct target *target;
    enum selected_by reason;
    uint64_t program; /* a hash of its path, for one that is selected by name */

    bool has_clock;
    clockid_t clock;
    int64_t cpu_time, cpu_time_before; /* now, and when the recording began */

    bool has_run; /* since its title was read */
    int64_t title_changed_at, title_due;
    uint64_t described; /* its space's generation at that time, plus 1 */
};

static uint64_t hash_program(pid_t pid)
{
    char path[PATH_MAX];
    ssize_t length = readlink(task_path(process_live_thread(pid), "exe").text, path, sizeof path);
    return length > 0 ? hash_bytes(path, (size_t)length) : 0;
}

static void read_cpu_time(struct target_set *set, struct member *member)
{
    struct timespec used;
    if (!member->has_clock || clock_gettime(member->clock, &used) != 0)
        return;
    int64_t time = used.tv_sec * SECOND + used.tv_nsec;
    member->has_run |= time != member->cpu_time;
    if (time <= member->cpu_time)
        return;
    member->cpu_time = time;
    collector_set_cpu_time(set->collector, member->target,
                           (time - member->cpu_time_before) / MICROSECOND);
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
    read_title(set, &member);
    if (*process->name && !title_list_present(&member.target->titles))
        collector_describe_target(collector, member.target,
                                  &(struct shown_title){process->name, process->name, false});
    ARRAY_PUSH(set->members, set->count, set->capacity, member);
    return member.target;
}

static void refuse(struct target_set *set, const struct found_process *process,
                   const struct error *why)
{
    if (process->reason == SELECTED_BY_PID || process_live_thread(process->pid))
        collector_refuse(set->collector, why);
}

static void admit(struct target_set *set, const struct found_process *process)
{
    struct engine *engine = set->engine;
    struct error why;
    if (!access_check(process->pid, &why)) {
        refuse(set, process, &why);
        return;
    }
    int64_t start = set->collector->round_end;
    struct target *target = add_member(set, process, start);
    if (!engine->ops->add_target(engine, target, &why)) {
        refuse(set, process, &why);
        collector_end_target(set->collector, target, start);
    }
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
}

void target_set_free(struct target_set *set)
{
    discovery_free(&set->discovery);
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

static void update_member(struct target_set *set, struct member *member, bool group_is_fresh)
{
    if (member->target->ended)
        return;
    read_cpu_time(set, member);
    bool stays = !(group_is_fresh && has_left_group(set, member)) &&
                 (!is_title_due(set, member) || read_title(set, member));
    if (stays)
        return;
    set->discovery.left_out += member->reason == SELECTED_BY_NAME && member->target->start > 0;
    set->engine->ops->remove_target(set->engine, member->target);
    discovery_forget(&set->discovery, member->target->pid, member->target->birth);
}

void target_set_look(struct target_set *set, bool forced)
{
    set->looked_at = clock_now();
    set->found.count = 0;
    bool looked = discovery_look(&set->discovery, forced, &set->found);
    for (size_t i = 0; i < set->count; i++)
        update_member(set, &set->members[i], looked);
    for (size_t i = 0; i < set->found.count && !interrupt_wants_stop(); i++)
        admit(set, &set->found.items[i]);
    target_set_drop_ended(set);
    child_reap_adopted();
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
        /* One that lives on was refused, and must not be found again. */
        if (process_birth(target->pid) != target->birth)
            discovery_forget(&set->discovery, target->pid, target->birth);
        else
            read_cpu_time(set, &set->members[i]);
        collector_release_target(set->collector, target);
    }
    set->count = kept;
}

void target_set_finish(struct target_set *set)
{
    target_set_drop_ended(set);
    for (size_t i = 0; i < set->count; i++) {
        read_cpu_time(set, &set->members[i]);
        if (set->members[i].described !=
            address_space_generation(set->members[i].target->space) + 1)
            read_title(set, &set->members[i]);
    }
    /* A daemon may have been started in the last moment. */
    discovery_look(&set->discovery, true, &set->found);
}
