#include "format/json/reports.h"

#include <stdlib.h>
#include <string.h>

#include "format/json/nested.h"
#include "profile/processes.h"
#include "profile/view/runs.h"
#include "profile/wait_text.h"
#include "profile/weight.h"
#include "report/stalls.h"
#include "report/waits.h"
#include "report/why.h"

/* Frees the text. */
static void put_owned(struct nested_writer *json, const char *key, char *text)
{
    nested_known_text(json, key, text);
    free(text);
}

/* Likewise. */
static void put_lines(struct nested_writer *json, const char *key, char *text)
{
    nested_open(json, key, '[');
    for (char *rest = *text ? text : NULL; rest;)
        nested_text(json, NULL, strsep(&rest, "\n"));
    nested_close(json, ']');
    free(text);
}

static void put_thread_members(struct nested_writer *json, const struct profile *profile,
                               const struct thread *thread)
{
    nested_known_text(json, "name", profile_text(profile, thread->name));
    nested_known_number(json, "tid", thread->tid);
    nested_known_number(json, "pid", thread_pid(profile, thread));
    nested_known_text(json, "process",
                      profile_text(profile, process_name(profile, thread->process)));
}

static void put_thread(struct nested_writer *json, const char *key, const struct profile *profile,
                       const struct thread *thread)
{
    nested_open(json, key, '{');
    put_thread_members(json, profile, thread);
    nested_close(json, '}');
}

static void put_site(struct nested_writer *json, const struct profile *profile, frame_id id)
{
    const struct frame *frame = &profile->frames[id];
    nested_open(json, "site", '{');
    nested_known_text(json, "function", profile_text(profile, frame->name));
    nested_known_text(json, "file", profile_text(profile, frame->file));
    nested_known_number(json, "line", frame->line);
    nested_close(json, '}');
}

static void put_peer_members(struct nested_writer *json, const struct profile *profile,
                             const struct wait *wait)
{
    nested_known_number(json, wait_peer_is_thread(wait->kind) ? "tid" : "pid", wait->peer);
    nested_known_text(json, "process", profile_text(profile, wait->peer_name));
    if (wait->flags & WAIT_PEER_EXITED)
        nested_bool(json, "exited", true);
}

static void put_wait_members(struct nested_writer *json, const struct profile *profile,
                             const struct activity *activity)
{
    const struct wait *wait = &activity->wait;
    nested_known_text(json, "kind", wait->kind ? wait_kind_name(wait->kind) : "");
    nested_known_text(json, "object", profile_text(profile, profile->frames[wait->object].name));
    nested_known_text(json, "syscall", profile_text(profile, activity->syscall));
    nested_known_number(json, "connections", wait->connections);
}

static void put_activity(struct nested_writer *json, const struct profile *profile,
                         const struct activity *activity)
{
    if (activity->wait.kind) {
        nested_open(json, "wait", '{');
        put_wait_members(json, profile, activity);
        put_owned(json, "text", wait_text(profile, activity, true));
        nested_close(json, '}');
    }
    nested_open(json, "stack", '[');
    for (stack_id at = activity->stack; at; at = profile->stacks[at].parent)
        nested_text(json, NULL, stack_name(profile, at));
    nested_close(json, ']');
}

static void put_doing_members(struct nested_writer *json, const struct profile *profile,
                              const struct doing *doing)
{
    put_thread(json, "thread", profile, doing->thread);
    nested_number(json, "thread_count", (double)doing->thread_count);
    nested_text(json, "use", time_use_name(doing->use));
    put_site(json, profile, profile->stacks[doing->site].frame);
    put_activity(json, profile, &doing->run->activity);
}

static void put_causes(struct nested_writer *json, const struct profile *profile,
                       const struct cause_list *causes)
{
    nested_open(json, "causes", '[');
    for (size_t i = 0; i < causes->count; i++) {
        const struct cause *cause = &causes->items[i];
        nested_open(json, NULL, '{');
        nested_number(json, "share", cause->share);
        nested_open(json, "peer", '{');
        put_peer_members(json, profile, cause->wait);
        nested_close(json, '}');
        nested_bool(json, "recorded", cause->doing.run != NULL);
        if (cause->doing.run)
            put_doing_members(json, profile, &cause->doing);
        nested_close(json, '}');
    }
    nested_close(json, ']');
}

static void put_stall(struct nested_writer *json, const char *key, const struct profile *profile,
                      const struct stall *stall)
{
    nested_open(json, key, '{');
    put_lines(json, "text", stall_text(profile, stall));
    nested_number(json, "start", (double)stall->start);
    nested_number(json, "end", (double)stall->end);
    nested_known_text(json, "clock",
                      profile->meta.started ? moment_text(profile, stall->start).text : "");
    nested_bool(json, "from_start", stall->from_start);
    nested_bool(json, "to_end", stall->to_end);
    nested_number(json, "cost", stall->cost);
    nested_known_text(json, "work", stack_name(profile, stall->work));
    put_doing_members(json, profile, &stall->stalled);
    nested_open(json, "threads", '[');
    for (size_t i = 0; i < stall->stalled.thread_count; i++)
        put_thread(json, NULL, profile, stall->threads[i]);
    nested_close(json, ']');
    put_causes(json, profile, &stall->causes);
    nested_open(json, "meanwhile", '[');
    for (size_t i = 0; i < stall->meanwhile_count; i++) {
        nested_open(json, NULL, '{');
        put_doing_members(json, profile, &stall->meanwhile[i]);
        nested_close(json, '}');
    }
    nested_close(json, ']');
    nested_close(json, '}');
}

static void put_deadlock(struct nested_writer *json, const char *key, const struct profile *profile,
                         const struct deadlock *deadlock)
{
    nested_open(json, key, '{');
    nested_number(json, "start", (double)deadlock->since);
    nested_open(json, "links", '[');
    for (size_t i = 0; i < deadlock->count; i++) {
        nested_open(json, NULL, '{');
        put_thread(json, "thread", profile, deadlock->links[i].thread);
        put_activity(json, profile, &deadlock->links[i].run->activity);
        nested_close(json, '}');
    }
    nested_close(json, ']');
    nested_close(json, '}');
}

static void put_hot_functions(struct nested_writer *json, const struct profile *profile,
                              const struct hot_function *hot)
{
    nested_open(json, "hot", '[');
    for (size_t i = 0; i < MOST_HOT_FUNCTIONS && hot[i].name; i++) {
        nested_open(json, NULL, '{');
        nested_text(json, "function", profile_text(profile, hot[i].name));
        nested_number(json, "share", hot[i].share);
        nested_close(json, '}');
    }
    nested_close(json, ']');
}

static void put_finding(struct nested_writer *json, const struct findings *findings,
                        const struct finding *finding)
{
    static const char *const kinds[] = {
        [FINDING_DEADLOCK] = "deadlock", [FINDING_WAIT] = "wait", [FINDING_STALL] = "stall",
        [FINDING_QUEUED] = "queued",     [FINDING_BUSY] = "busy", [FINDING_STOPPED] = "stopped",
        [FINDING_PLACE] = "place",
    };
    const struct profile *profile = findings->profile;
    nested_open(json, NULL, '{');
    nested_text(json, "kind", kinds[finding->kind]);
    put_lines(json, "text", finding_text(findings, finding));
    nested_number(json, "cost", finding->cost);
    nested_known_number(json, "share", finding->share);
    nested_known_number(json, "running_share", finding->running_share);
    put_doing_members(json, profile, &finding->doing);
    put_causes(json, profile,
               finding->kind == FINDING_STALL ? &finding->stall->causes : &finding->causes);
    if (finding->hot[0].name)
        put_hot_functions(json, profile, finding->hot);
    if (finding->deadlock)
        put_deadlock(json, "deadlock", profile, finding->deadlock);
    nested_known_number(json, "stall_count", (double)finding->stall_count);
    if (finding->stall)
        put_stall(json, "stall", profile, finding->stall);
    nested_close(json, '}');
}

static void put_findings(struct nested_writer *json, const struct findings *findings)
{
    nested_open(json, "why", '{');
    nested_text(json, "unit", weight_unit_name(findings->profile->unit));
    nested_number(json, "thread_count", (double)findings->thread_count);
    nested_number(json, "idle_threads", (double)findings->idle_threads);
    put_lines(json, "remarks", findings_closing_text(findings));
    nested_open(json, "findings", '[');
    for (size_t i = 0; i < findings->count; i++)
        put_finding(json, findings, &findings->items[i]);
    nested_close(json, ']');
    nested_close(json, '}');
}

static void put_users(struct nested_writer *json, const char *key, const struct wait_table *table,
                      const struct wait_users *users)
{
    nested_open(json, key, '[');
    for (size_t i = 0; i < users->count; i++) {
        const struct wait_user *user = &users->items[i];
        nested_open(json, NULL, '{');
        nested_number(json, "time", user->time);
        if (!user->waiter)
            put_thread_members(json, table->filtered.profile, user->thread);
        else if (user->thread && wait_peer_is_thread(user->wait.kind))
            put_thread_members(json, table->unfiltered.profile, user->thread);
        else
            put_peer_members(json, table->source, &user->wait);
        if (user->waiter)
            nested_bool(json, "recorded", user->thread != NULL);
        nested_close(json, '}');
    }
    nested_close(json, ']');
}

/* The tree must not be inverted. */
static void put_stacks(struct nested_writer *json, const char *key, const struct calltree *tree)
{
    nested_open(json, key, '[');
    size_t depth = 0;
    node_id node = 0;
    do {
        if (!(tree->nodes[node].self > 0))
            continue;
        nested_open(json, NULL, '{');
        nested_number(json, "time", tree->nodes[node].self);
        nested_open(json, "stack", '[');
        for (node_id at = node; at; at = tree->nodes[at].parent)
            nested_text(json, NULL, profile_text(tree->profile, tree->nodes[at].name));
        nested_close(json, ']');
        nested_close(json, '}');
    } while ((node = calltree_next(tree, node, true, &depth)));
    nested_close(json, ']');
}

static void put_group(struct nested_writer *json, const struct wait_table *table,
                      const struct wait_group *group)
{
    nested_open(json, NULL, '{');
    put_owned(json, "text", wait_group_text(table, group));
    nested_text(json, "use", time_use_name(group->use));
    nested_number(json, "time", group->time);
    put_wait_members(json, table->source, &group->activity);
    nested_number(json, "object_count", (double)group->objects);
    nested_bool(json, "lock", group->is_lock);
    put_site(json, table->source, group->site);
    put_users(json, "waiters", table, &group->waiters);
    put_users(json, "peers", table, &group->peers);
    put_stacks(json, "stacks", &group->waiting);
    put_stacks(json, "peer_stacks", &group->meanwhile);
    nested_close(json, '}');
}

static void put_waits(struct nested_writer *json, const struct wait_table *table)
{
    nested_open(json, "waits", '{');
    nested_text(json, "unit", weight_unit_name(table->unit));
    nested_open(json, "deadlocks", '[');
    for (size_t i = 0; i < table->deadlocks.count; i++)
        put_deadlock(json, NULL, table->unfiltered.profile, &table->deadlocks.deadlocks[i]);
    nested_close(json, ']');
    nested_open(json, "groups", '[');
    for (size_t i = 0; i < table->count; i++)
        put_group(json, table, &table->groups[i]);
    nested_close(json, ']');
    nested_close(json, '}');
}

void json_write_reports(FILE *out, const struct json_reports *reports)
{
    const struct profile *profile = reports->profile;
    struct nested_writer json = {.out = out};
    nested_open(&json, NULL, '{');
    nested_text(&json, "format", "wallprof-report");
    nested_number(&json, "version", 1);
    nested_known_text(&json, "process", profile_text(profile, profile->meta.process));
    nested_known_number(&json, "pid", profile->meta.pid);
    nested_known_number(&json, "started", (double)profile->meta.started);
    nested_known_number(&json, "duration", (double)profile->meta.duration);
    if (reports->findings)
        put_findings(&json, reports->findings);
    if (reports->stalls) {
        nested_open(&json, "stalls", '[');
        for (size_t i = 0; i < reports->stalls->count; i++)
            put_stall(&json, NULL, profile, &reports->stalls->stalls[i]);
        nested_close(&json, ']');
    }
    if (reports->waits)
        put_waits(&json, reports->waits);
    nested_close(&json, '}');
    fputc('\n', out);
}
