#include "record/cpu_pressure.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "record/quota_groups.h"
#include "target/process.h"

#define CHECK_INTERVAL (250 * MILLISECOND)
/* Each slice reads the groups too. */
#define SLICED_CHECK_INTERVAL (2 * SECOND)
enum {
    CHECKS_AT_ONCE = 16
};

/* A target that has not ended. */
struct watched {
    const struct target *target;
    process_index process;
    struct quota_group *group;
    uint32_t thread_cpus; /* allowed to the thread that was last asked */
};

/* A process was in a group, or in none that is known. */
struct membership {
    const struct target *target;
    process_index process;
    struct quota_group *group;
    bool is_over; /* it has been moved since */
};

struct cpu_pressure {
    struct collector *collector;
    struct machine_times at_start; /* of the recording, or of the next slice */
    int64_t check_interval;
    struct quota_groups groups;
    struct buffer text;

    size_t targets_seen;
    struct watched *watched;
    size_t count, capacity;
    size_t next_check;
    int64_t checked_at;
    struct membership *memberships; /* in order of time */
    size_t membership_count, membership_capacity;
};

/* Threads may be pinned one by one, so all are asked unless the first may run anywhere. */
static void read_affinity(struct cpu_pressure *pressure, struct watched *watched, pid_t tid,
                          bool final)
{
    uint32_t cpus = cpus_allowed_to_thread(tid);
    if (!cpus || (cpus == watched->thread_cpus && !final))
        return;
    watched->thread_cpus = cpus;
    if (cpus < pressure->at_start.cpus)
        cpus = cpus_allowed_to_process(watched->target->pid);
    if (cpus)
        pressure->collector->profile->processes[watched->process].limits.cpus_allowed = cpus;
}

static void move(struct cpu_pressure *pressure, struct watched *watched, struct quota_group *group)
{
    /* In this order, common ancestors count on. */
    quota_group_enter(group);
    quota_group_leave(watched->group);
    for (size_t i = 0; watched->group && i < pressure->membership_count; i++)
        pressure->memberships[i].is_over |= pressure->memberships[i].target == watched->target;
    watched->group = group;
    ARRAY_PUSH(pressure->memberships, pressure->membership_count, pressure->membership_capacity,
               ((struct membership){watched->target, watched->process, group, false}));
}

/* Version 1 shows an exiting thread in the top group, and a pid may have changed hands. */
static bool is_still_there(const struct target *target, pid_t tid)
{
    struct thread_stat stat;
    return thread_read_stat(target->pid, tid, &stat) && !stat.exiting &&
           (!target->birth || process_birth(target->pid) == target->birth);
}

static void read_process(struct cpu_pressure *pressure, struct watched *watched, bool final)
{
    pid_t tid = process_live_thread(watched->target->pid);
    if (!tid || !task_read_file(tid, "cgroup", &pressure->text))
        return;
    struct quota_group *group = quota_groups_find(&pressure->groups, buffer_text(&pressure->text));
    if (group != watched->group) {
        if (watched->group && !is_still_there(watched->target, tid))
            return;
        move(pressure, watched, group);
    }
    read_affinity(pressure, watched, tid, final);
}

static void add_new_targets(struct cpu_pressure *pressure)
{
    struct collector *collector = pressure->collector;
    while (pressure->targets_seen < collector->target_count) {
        const struct target *target = collector->targets[pressure->targets_seen++];
        if (target->ended)
            continue;
        struct watched watched = {target, .process = collector_process(collector, target)};
        read_process(pressure, &watched, false);
        ARRAY_PUSH(pressure->watched, pressure->count, pressure->capacity, watched);
    }
}

static void drop_ended_targets(struct cpu_pressure *pressure)
{
    size_t kept = 0;
    for (size_t i = 0; i < pressure->count; i++) {
        if (pressure->watched[i].target->ended)
            quota_group_leave(pressure->watched[i].group);
        else
            pressure->watched[kept++] = pressure->watched[i];
    }
    pressure->count = kept;
}

static void check_in_turn(struct cpu_pressure *pressure)
{
    pressure->checked_at = clock_now();
    for (size_t i = 0; i < pressure->count && i < CHECKS_AT_ONCE; i++) {
        struct watched *watched = &pressure->watched[pressure->next_check++ % pressure->count];
        read_process(pressure, watched, false);
        quota_group_update(watched->group, pressure->checked_at);
    }
}

struct cpu_pressure *cpu_pressure_start(struct collector *collector)
{
    struct cpu_pressure *pressure = must_calloc(1, sizeof *pressure);
    pressure->collector = collector;
    buffer_read_file(&pressure->groups.mounts, "/proc/self/mountinfo");
    pressure->at_start = machine_times_read();
    pressure->check_interval = CHECK_INTERVAL;
    add_new_targets(pressure);
    pressure->checked_at = clock_now();
    return pressure;
}

void cpu_pressure_look(struct cpu_pressure *pressure)
{
    if (!pressure)
        return;
    add_new_targets(pressure);
    drop_ended_targets(pressure);
    /* Sooner at the start, when a command's launcher may yet move it or pin it. */
    int64_t interval =
        clock_earlier(pressure->checked_at - pressure->collector->origin, pressure->check_interval);
    if (clock_now() - pressure->checked_at >= interval)
        check_in_turn(pressure);
}

/* A process that was moved gets the group that was throttled longest, or else its last. */
static void store_quotas(const struct cpu_pressure *pressure)
{
    struct profile *profile = pressure->collector->profile;
    int64_t *longest = must_calloc(profile->process_count, sizeof *longest);
    for (size_t i = 0; i < pressure->membership_count; i++) {
        process_index process = pressure->memberships[i].process;
        const struct quota_group *group = quota_group_tightest(pressure->memberships[i].group);
        if (quota_group_throttled_time(group) < longest[process])
            continue;
        longest[process] = quota_group_throttled_time(group);
        struct cpu_limits *limits = &profile->processes[process].limits;
        *limits = (struct cpu_limits){.cpus_allowed = limits->cpus_allowed};
        if (!group)
            continue;
        limits->cgroup = profile_intern(profile, group->path);
        limits->quota = group->total.quota;
        limits->period = group->total.period;
        limits->periods = group->total.periods;
        limits->throttled_periods = group->total.throttled_periods;
    }
    free(longest);
}

static void store_load(const struct cpu_pressure *pressure)
{
    const struct machine_times *before = &pressure->at_start;
    struct machine_times now = machine_times_read();
    double average = 0;
    getloadavg(&average, 1);
    bool is_known = before->cpus && now.busy >= before->busy && now.stolen >= before->stolen;
    pressure->collector->profile->meta.load =
        is_known ? (struct machine_load){now.cpus, (uint32_t)lround(average * 100),
                                         now.busy - before->busy, now.stolen - before->stolen}
                 : (struct machine_load){0};
}

static void read_all(struct cpu_pressure *pressure, bool final)
{
    add_new_targets(pressure);
    drop_ended_targets(pressure);
    store_load(pressure);
    int64_t now = clock_now();
    for (size_t i = 0; i < pressure->count; i++) {
        if (final)
            read_process(pressure, &pressure->watched[i], true);
        quota_group_update(pressure->watched[i].group, now);
    }
}

void cpu_pressure_store(struct cpu_pressure *pressure, bool final)
{
    if (!pressure)
        return;
    read_all(pressure, final);
    store_quotas(pressure);
}

static int64_t share_of(int64_t count, double share)
{
    return llround((double)count * share);
}

static void take_load(struct cpu_pressure *pressure, double share)
{
    struct machine_load *load = &pressure->collector->profile->meta.load;
    pressure->at_start.busy += load->busy = share_of(load->busy, share);
    pressure->at_start.stolen += load->stolen = share_of(load->stolen, share);
    if (!load->cpus)
        pressure->at_start = machine_times_read();
}

static void take_quotas(struct cpu_pressure *pressure, double share)
{
    const struct quota_groups *groups = &pressure->groups;
    struct cpu_quota *rests = must_calloc(groups->count + 1, sizeof *rests);
    for (size_t i = 0; i < groups->count; i++) {
        struct cpu_quota *total = &groups->groups[i]->total;
        rests[i] = *total;
        rests[i].periods -= total->periods = share_of(total->periods, share);
        total->throttled_periods =
            clock_earlier(share_of(total->throttled_periods, share), total->periods);
        rests[i].throttled_periods -= total->throttled_periods;
    }
    store_quotas(pressure);
    for (size_t i = 0; i < groups->count; i++)
        groups->groups[i]->total = rests[i];
    free(rests);
}

static void forget_past(struct cpu_pressure *pressure, int64_t end)
{
    const struct process *processes = pressure->collector->profile->processes;
    size_t kept = 0;
    for (size_t i = 0; i < pressure->membership_count; i++) {
        struct membership membership = pressure->memberships[i];
        if (membership.is_over ||
            (membership.target->ended && processes[membership.process].end <= end))
            continue;
        pressure->memberships[kept++] = membership;
        quota_group_keep(membership.group);
    }
    pressure->membership_count = kept;
    quota_groups_sweep(&pressure->groups);
}

void cpu_pressure_store_part(struct cpu_pressure *pressure, int64_t start, int64_t end, int64_t now)
{
    if (!pressure)
        return;
    double share = now > end ? (double)(end - start) / (double)(now - start) : 1;
    pressure->check_interval = SLICED_CHECK_INTERVAL;
    read_all(pressure, false);
    take_load(pressure, share);
    take_quotas(pressure, share);
    forget_past(pressure, end);
}

void cpu_pressure_renumber(struct cpu_pressure *pressure)
{
    if (!pressure)
        return;
    struct collector *collector = pressure->collector;
    pressure->targets_seen = collector->target_count;
    for (size_t i = 0; i < pressure->count; i++)
        pressure->watched[i].process = collector_process(collector, pressure->watched[i].target);
    for (size_t i = 0; i < pressure->membership_count; i++)
        pressure->memberships[i].process =
            collector_process(collector, pressure->memberships[i].target);
}

void cpu_pressure_free(struct cpu_pressure *pressure)
{
    if (!pressure)
        return;
    quota_groups_free(&pressure->groups);
    buffer_free(&pressure->text);
    free(pressure->watched);
    free(pressure->memberships);
    free(pressure);
}
