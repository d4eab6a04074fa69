#include "record/restarts/daemons.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"

/* A newcomer that lasts so long is no passing command. A group sees probes and shell scripts. */
#define LASTING_IN_GROUP (30 * SECOND)
#define LASTING_BY_NAME (2 * SECOND)

enum {
    STARTING_SECONDS = 30, /* within which a daemon may fork and let its parent exit */
    MOST_VACANCIES = 64,
    FLAGS_FIELD = 9, /* of /proc/PID/stat */
    PF_FORKNOEXEC = 0x40,
};

struct relative {
    pid_t pid, parent;
    uint64_t birth;
    char name[TASK_NAME_SIZE];
    enum daemon_claim claim;
    bool is_daemon;
    bool had_workers;  /* children of its name that have ended */
    bool is_orphan;    /* of a daemon that has died, so that it is no successor */
    int64_t top_since; /* when it came to have no target for a parent; 0 while it has one */
    int64_t ended_at;
    uint64_t ended_ticks;
};

/* A daemon has died, and no other has taken its place. */
struct vacancy {
    char name[TASK_NAME_SIZE];
    int64_t since;
    bool was_told;
};

/* The newest are asked for most. A `birth` of 0 matches any. */
static struct relative *find(const struct daemons *daemons, pid_t pid, uint64_t birth)
{
    for (size_t i = daemons->count; i--;)
        if (daemons->targets[i].pid == pid && (!birth || daemons->targets[i].birth == birth))
            return &daemons->targets[i];
    return NULL;
}

void daemons_add(struct daemons *daemons, pid_t pid, uint64_t birth, pid_t parent,
                 enum daemon_claim claim)
{
    bool is_top = !find(daemons, parent, 0);
    struct relative added = {
        .pid = pid,
        .parent = parent,
        .birth = birth,
        .claim = claim,
        .is_daemon = claim == CLAIM_PID || (claim && is_top && !daemons->has_begun),
        .top_since = is_top ? clock_now() : 0,
    };
    /* At the start, a child may have come before its parent. */
    for (size_t i = 0; !daemons->has_begun && i < daemons->count; i++) {
        struct relative *child = &daemons->targets[i];
        if (child->parent == pid) {
            child->is_daemon = child->claim == CLAIM_PID;
            child->top_since = 0;
        }
    }
    ARRAY_PUSH(daemons->targets, daemons->count, daemons->capacity, added);
}

void daemons_name(struct daemons *daemons, pid_t pid, uint64_t birth, const char *name,
                  enum daemon_claim claim)
{
    struct relative *target = find(daemons, pid, birth);
    if (!target)
        return;
    snprintf(target->name, sizeof target->name, "%s", name);
    target->claim = claim;
}

static bool has_lasted(const struct relative *target)
{
    int64_t least = target->claim == CLAIM_NAME ? LASTING_BY_NAME : LASTING_IN_GROUP;
    return target->top_since && clock_now() - target->top_since >= least;
}

/* One that has lasted may have another name, as after an upgrade. */
static struct vacancy *find_vacancy(const struct daemons *daemons, const struct relative *target)
{
    for (size_t i = daemons->vacancy_count; i--;)
        if (strcmp(daemons->vacancies[i].name, target->name) == 0)
            return &daemons->vacancies[i];
    return daemons->vacancy_count && has_lasted(target) ? daemons->vacancies : NULL;
}

static void drop_vacancy(struct daemons *daemons, struct vacancy *vacancy)
{
    size_t later = --daemons->vacancy_count - (size_t)(vacancy - daemons->vacancies);
    memmove(vacancy, vacancy + 1, later * sizeof *vacancy);
}

static void promote(struct daemons *daemons, struct relative *target)
{
    if (target->is_daemon || !target->top_since || !target->claim)
        return;
    struct vacancy *vacancy = target->is_orphan ? NULL : find_vacancy(daemons, target);
    target->is_daemon = vacancy || has_lasted(target);
    if (vacancy && vacancy->was_told)
        restart_log_successor(target->name, target->pid, vacancy->since);
    if (vacancy)
        drop_vacancy(daemons, vacancy);
}

/* The children of a daemon wait for the judgement of its end. */
static void pass_children_up(struct daemons *daemons, const struct relative *gone)
{
    for (size_t i = 0; i < daemons->count; i++) {
        struct relative *child = &daemons->targets[i];
        if (child->parent != gone->pid || child->top_since)
            continue;
        child->parent = gone->parent;
        child->is_orphan = gone->is_orphan;
        child->top_since = gone->top_since ? clock_now() : 0;
    }
}

void daemons_remove(struct daemons *daemons, pid_t pid, uint64_t birth, bool has_ended)
{
    struct relative *target = find(daemons, pid, birth);
    if (!target)
        return;
    /* In a crash loop a successor may end before any judgement. */
    if (has_ended)
        promote(daemons, target);
    struct relative gone = *target;
    *target = daemons->targets[--daemons->count];
    struct relative *parent = find(daemons, gone.parent, 0);
    if (parent && strcmp(parent->name, gone.name) == 0)
        parent->had_workers = true;
    gone.ended_at = clock_now();
    gone.ended_ticks = process_ticks_now();
    if (gone.is_daemon && has_ended)
        ARRAY_PUSH(daemons->ended, daemons->ended_count, daemons->ended_capacity, gone);
    else
        pass_children_up(daemons, &gone);
}

static bool has_made_exec(pid_t pid)
{
    char stat[1024];
    const char *field =
        thread_read_file(pid, pid, "stat", stat, sizeof stat) ? strrchr(stat, ')') : NULL;
    for (int number = 2; field && number < FLAGS_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field && !(strtoul(field, NULL, 10) & PF_FORKNOEXEC);
}

/* A child may be first seen after its parent's end. Unlike what a supervisor starts, it has then
 * made no exec. */
static bool may_be_child(const struct relative *target, const struct relative *gone)
{
    if (!target->top_since)
        return target->parent == gone->pid;
    return !target->is_daemon && target->birth >= gone->birth &&
           target->birth <= gone->ended_ticks && !has_made_exec(target->pid);
}

/* The only child of its name, if it has just started: it has forked to become a daemon. */
static struct relative *find_heir(const struct daemons *daemons, const struct relative *gone)
{
    if (gone->had_workers ||
        gone->ended_ticks - gone->birth > STARTING_SECONDS * (uint64_t)sysconf(_SC_CLK_TCK))
        return NULL;
    struct relative *heir = NULL;
    size_t count = 0;
    for (size_t i = 0; i < daemons->count; i++) {
        struct relative *target = &daemons->targets[i];
        if (strcmp(target->name, gone->name) == 0 && may_be_child(target, gone)) {
            heir = target;
            count++;
        }
    }
    return count == 1 ? heir : NULL;
}

static void add_vacancy(struct daemons *daemons, const struct relative *gone)
{
    struct vacancy vacancy = {.since = gone->ended_at,
                              .was_told =
                                  daemons->tells && restart_log_end(&daemons->log, gone->name,
                                                                    gone->pid, gone->ended_at)};
    memcpy(vacancy.name, gone->name, sizeof vacancy.name);
    if (daemons->vacancy_count == MOST_VACANCIES)
        drop_vacancy(daemons, daemons->vacancies);
    ARRAY_PUSH(daemons->vacancies, daemons->vacancy_count, daemons->vacancy_capacity, vacancy);
}

/* Returns whether it was a death. */
static bool judge_end(struct daemons *daemons, struct relative *gone)
{
    struct relative *heir = find_heir(daemons, gone);
    if (heir)
        heir->is_daemon = true;
    else
        add_vacancy(daemons, gone);
    for (size_t i = 0; !heir && i < daemons->count; i++)
        daemons->targets[i].is_orphan |= may_be_child(&daemons->targets[i], gone);
    gone->is_orphan = !heir;
    pass_children_up(daemons, gone);
    return !heir;
}

uint64_t daemons_judge(struct daemons *daemons, int64_t looked_at)
{
    uint64_t deaths = 0;
    size_t kept = 0;
    for (size_t i = 0; i < daemons->ended_count; i++) {
        if (daemons->ended[i].ended_at <= looked_at)
            deaths += judge_end(daemons, &daemons->ended[i]);
        else
            daemons->ended[kept++] = daemons->ended[i];
    }
    daemons->ended_count = kept;
    for (size_t i = 0; !kept && i < daemons->count; i++)
        promote(daemons, &daemons->targets[i]);
    return deaths;
}

void daemons_free(struct daemons *daemons)
{
    free(daemons->targets);
    free(daemons->ended);
    free(daemons->vacancies);
}
