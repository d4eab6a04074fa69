#include "engine/gdb/roster.h"

#include <stdlib.h>
#include <string.h>

static struct member *find(const struct roster *roster, pid_t tid)
{
    const uint64_t *place = int_map_find(&roster->places, (uint64_t)tid);
    return place ? &roster->members[*place - 1] : NULL;
}

static uint64_t read_turns(pid_t pid, pid_t tid)
{
    char text[96];
    const char *last =
        thread_read_file(pid, tid, "schedstat", text, sizeof text) ? strrchr(text, ' ') : NULL;
    return last ? strtoull(last, NULL, 10) : 0;
}

/* A stop wakes a sleeper twice: to stop, and to go back to sleep. On a busy machine the next round
 * can find it still waiting for that second turn, which is our doing and not its own. */
static bool only_woken_by_us(const struct member *before, const struct member *now)
{
    return before->stat.state == 'S' && now->stat.state == 'R' && before->turns &&
           now->turns <= before->turns + 1;
}

static struct member *add(struct roster *roster, pid_t pid, pid_t tid,
                          const struct collector *collector)
{
    struct member member = {.tid = tid, .turns = read_turns(pid, tid)};
    if (!thread_read_stat(pid, tid, &member.stat) || member.stat.exiting)
        return NULL;
    /* gdb is passing it a signal, or has just stopped a newborn: left alone, it would be running.
     */
    if (member.stat.state == 't')
        member.stat.state = 'R';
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

    for (const struct member *old = former.members; old < former.members + former.count; old++) {
        struct member *member = find(roster, old->tid);
        if (member && member->stat.birth == old->stat.birth) {
            if (only_woken_by_us(old, member) && old->print.length)
                member->stat.state = 'S';
            member->stack = old->stack;
            member->print = old->print;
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
        if (roster->members[i].stat.state == state)
            return &roster->members[i];
    return NULL;
}

void roster_submit(const struct roster *roster, struct collector *collector)
{
    for (size_t i = 0; i < roster->count; i++) {
        const struct member *member = &roster->members[i];
        if (member->wanted && !member->sampled)
            continue;
        size_t thread = collector_thread(collector, member->tid, member->stat.name);
        struct activity activity = {.stack = member->stack,
                                    .state = state_of_letter(member->stat.state)};
        if (!member->wanted)
            continue;
        collector_lock_wait(collector, &member->call, &member->lock, &activity);
        collector_sample(collector, thread, &activity);
    }
}

void roster_free(struct roster *roster)
{
    free(roster->members);
    free(roster->ids.ids);
    int_map_free(&roster->places);
}
