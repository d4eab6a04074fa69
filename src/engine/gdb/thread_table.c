#include "engine/gdb/thread_table.h"

#include <stdlib.h>
#include <string.h>

#include "collect/syscalls.h"

enum {
    TURNS_OF_A_PAUSE = 2,
    SLEEPS_OF_A_PAUSE = 2,
    /* For a thread that was preempted on its way. With many more, a thread that runs in short
     * bursts would be taken as asleep too often. */
    SPARE_TURNS = 2
};

static struct member *find(const struct roster *roster, pid_t tid)
{
    const uint64_t *place = int_map_find(&roster->places, (uint64_t)tid);
    return place ? &roster->members[*place - 1] : NULL;
}

/* A stop wakes a sleeper twice: to stop, and to go back to sleep. On a busy machine the next round
 * can find it still waiting for that second turn, which is our doing and not its own. */
static bool only_woken_by_us(const struct member *before, const struct member *now)
{
    return before->stat.state == 'S' && now->stat.state == 'R' && before->turns_before_pause &&
           now->counts.turns <= before->turns_before_pause + 1 && before->print.pc;
}

static enum motion motion_since(const struct member *before, const struct member *now)
{
    if (!before->sampled || !before->print.pc || now->stat.state == 'R')
        return MOTION_OWN;
    /* A stopped process runs none of its code, however often gdb has woken it. */
    if (now->stat.state == 'T')
        return MOTION_OURS;
    if (!now->counts.turns)
        return MOTION_UNKNOWN;
    if (!before->turns_before_pause)
        return now->counts.turns == before->counts.turns ? MOTION_NONE : MOTION_OWN;
    uint64_t turns = now->counts.turns - before->turns_before_pause;
    return turns <= TURNS_OF_A_PAUSE                 ? MOTION_OURS
           : turns <= TURNS_OF_A_PAUSE + SPARE_TURNS ? MOTION_UNSURE
                                                     : MOTION_OWN;
}

static void carry_over(struct member *before, struct member *now)
{
    if (before->sampled && only_woken_by_us(before, now)) {
        now->stat.state = 'S';
        now->motion = MOTION_NONE;
        now->turns_before_pause = before->turns_before_pause;
    } else {
        now->motion = motion_since(before, now);
    }
    now->cpu = before->cpu;
    if (now->motion == MOTION_OWN)
        cpu_share_update(&now->cpu, now->counts);
    else
        cpu_share_skip(&now->cpu, now->counts);
    now->most_sleeps = before->most_sleeps;
    now->stack = before->stack;
    now->call = before->call;
    now->print = before->print;
    before->print = (struct fingerprint){0};
}

static struct member *add(struct roster *roster, pid_t pid, pid_t tid,
                          const struct collector *collector)
{
    struct member member = {.tid = tid, .counts = thread_read_schedstat(pid, tid)};
    cpu_share_update(&member.cpu, member.counts);
    if (!thread_read_stat(pid, tid, &member.stat) || member.stat.exiting)
        return NULL;
    /* gdb is passing it a signal, or has just stopped a newborn: left alone, it would be running.
     */
    if (member.stat.state == 't')
        member.stat.state = 'R';
    if (member.stat.kernel_worker)
        roster->kernel_worker = tid;
    member.wanted = collector_wants(collector, member.stat.name);
    ARRAY_PUSH(roster->members, roster->count, roster->capacity, member);
    *int_map_slot(&roster->places, (uint64_t)tid) = roster->count;
    return &roster->members[roster->count - 1];
}

void roster_read(struct roster *roster, pid_t pid, struct collector *collector)
{
    struct roster former = *roster;
    *roster = (struct roster){.ids = former.ids};
    former.ids = (struct id_list){0};

    process_list_threads(pid, &roster->ids);
    for (size_t i = 0; i < roster->ids.count; i++)
        add(roster, pid, roster->ids.ids[i], collector);

    for (struct member *old = former.members; old < former.members + former.count; old++) {
        struct member *member = find(roster, old->tid);
        if (member && member->stat.birth == old->stat.birth) {
            carry_over(old, member);
        } else if (member || process_birth(old->tid) == 0) {
            /* A listing can skip a live thread while others exit, hence the second look. */
            collector_retire_thread(collector, old->tid);
        }
    }
    roster_free(&former);
}

struct member *roster_member(struct roster *roster, pid_t pid, pid_t tid,
                             struct collector *collector)
{
    struct member *member = find(roster, tid);
    return member ? member : add(roster, pid, tid, collector);
}

const struct member *roster_first_in_state(const struct roster *roster, char state)
{
    for (size_t i = 0; i < roster->count; i++)
        if (roster->members[i].stat.state == state && !roster->members[i].stat.kernel_worker)
            return &roster->members[i];
    return NULL;
}

/* Whether a thread that waits for a lock's holder may have woken by itself since the last round.
 * Its turns would not tell: being preempted on the way back from a pause adds to them. */
static bool may_have_woken(struct member *member, bool paused)
{
    struct task_status status;
    if (!task_read_status(member->tid, &status) || !status.sleeps)
        return true;
    uint64_t most = member->most_sleeps + (paused ? SLEEPS_OF_A_PAUSE : 0);
    bool was_waiting = member->most_sleeps > 0;
    /* It may still be on its way back to sleep. */
    member->most_sleeps = was_waiting && status.sleeps == most ? most : status.sleeps + 1;
    return was_waiting && status.sleeps > most;
}

/* System calls are told apart only where the native engine is built. */
static enum cpu_evidence evidence_of(const struct thread_syscall *call)
{
#ifdef HAVE_NATIVE
    if (syscall_is_wait(call))
        return EVIDENCE_WOKEN;
#endif
    (void)call;
    return EVIDENCE_NONE;
}

static void submit(struct member *member, bool paused, struct collector *collector)
{
    if (member_needs_stack(member) && !member->sampled)
        return;
    size_t thread = collector_thread(collector, member->tid, member->stat.name);
    struct activity activity = {.stack = member->stack,
                                .state = state_of_letter(member->stat.state)};
    if (!member->wanted)
        return;
    if (activity.state == STATE_RUNNING)
        activity.state = cpu_share_judge(&member->cpu, evidence_of(&member->call));
    if (member->stat.kernel_worker)
        activity.stack = collector_named_stack(collector, FRAME_NAME_NO_USER_STACK);
    else if (paused)
        collector_lock_wait(collector, &member->call, &member->lock, &activity);
    else
        collector_sleeper_wait(collector, member->tid, &member->call, &activity);
    if (!activity.wait.holder)
        member->most_sleeps = 0;
    else if (may_have_woken(member, paused))
        collector_note_waking(collector, thread);
    collector_sample(collector, thread, &activity);
}

void roster_submit(struct roster *roster, bool paused, struct collector *collector)
{
    for (struct member *member = roster->members; member < roster->members + roster->count;
         member++) {
        submit(member, paused, collector);
        if (paused)
            member->turns_before_pause = member->counts.turns;
    }
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < roster->count; i++)
        fingerprint_clear(&roster->members[i].print);
    free(roster->members);
    free(roster->ids.ids);
    int_map_free(&roster->places);
}
