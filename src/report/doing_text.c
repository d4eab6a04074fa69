#include "report/doing_text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/outfile.h"
#include "base/text.h"
#include "profile/processes.h"
#include "profile/view/names.h"
#include "profile/view/runs.h"
#include "profile/wait_text.h"

enum {
    LONGEST_NAME = 120,
    MOST_CALLERS = 4,
    MOST_ROOTS = 4,
};

/* A peer with more of the time is told without a figure. */
static const double NEARLY_ALL = 0.8;

void append_name(struct buffer *out, const char *name)
{
    size_t length = strnlen(name, LONGEST_NAME);
    while (length && (name[length] & 0xc0) == 0x80)
        length--;
    text_append_printable(out, name, length);
    buffer_append_text(out, name[length] ? "..." : "");
}

static void append_and_free(struct buffer *out, char *name)
{
    append_name(out, name);
    free(name);
}

void append_function(struct buffer *out, const struct profile *profile, string_id name)
{
    struct buffer shortened = {0};
    short_name(&shortened, name ? profile_text(profile, name) : "an unknown place");
    append_and_free(out, buffer_take(&shortened));
}

/* The "3" of python3 is no number of a thread, as all its like have it. */
static size_t shared_name_length(const struct profile *profile, const struct thread *thread)
{
    const char *name = profile_text(profile, thread->name);
    uint64_t pool = pool_key(profile, thread);
    for (size_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].name != thread->name &&
            pool_key(profile, &profile->threads[i]) == pool)
            return pool_name_length(name);
    return strlen(name);
}

static void append_pool(struct buffer *out, const struct profile *profile,
                        const struct thread *thread)
{
    const struct process *process = &profile->processes[thread->process];
    const char *name = profile_text(profile, thread->name);
    bool is_process = thread->tid == process->pid && thread->name == process->name;
    size_t shared = shared_name_length(profile, thread);
    append_and_free(out,
                    must_format("%.*s%s", (int)shared, name, name[shared] ? pool_task(name) : ""));
    if (!is_process && process->name && has_several_processes(profile)) {
        buffer_append_text(out, " in ");
        append_name(out, profile_text(profile, process->name));
    }
}

static void append_thread(struct buffer *out, const struct profile *profile,
                          const struct thread *thread)
{
    if (!thread->name)
        buffer_printf(out, "thread %d", thread->tid ? thread->tid : (int)thread->number);
    else if (!thread->tid)
        append_name(out, profile_text(profile, thread->name));
    else
        append_and_free(out, thread_caption(profile, thread));
}

void append_who(struct buffer *out, const struct profile *profile, const struct doing *doing)
{
    size_t others = doing->thread_count - doing->like_count;
    if (!doing->thread->name && doing->thread_count > 1) {
        buffer_printf(out, "%zu threads", doing->thread_count);
        return;
    }
    if (doing->like_count > 1) {
        append_pool(out, profile, doing->thread);
        buffer_printf(out, " ×%zu", doing->like_count);
    } else {
        append_thread(out, profile, doing->thread);
    }
    if (others == 1) {
        buffer_append_text(out, " and ");
        append_thread(out, profile, doing->other);
    } else if (others) {
        buffer_printf(out, " and %zu other threads", others);
    }
}

void append_site(struct buffer *out, const struct profile *profile, stack_id site, bool line)
{
    const struct frame *frame = &profile->frames[profile->stacks[site].frame];
    if (frame->flags & FRAME_INTERPRETED) {
        struct buffer name = {0};
        buffer_append_text(&name, profile_text(profile, frame->name));
        append_frame_line(&name, profile, frame);
        append_and_free(out, buffer_take(&name));
        return;
    }
    append_function(out, profile, frame->name);
    if (line && frame->line) {
        buffer_append_text(out, " (");
        append_name(out, path_leaf(profile_text(profile, frame->file)));
        buffer_printf(out, ":%u)", frame->line);
    }
}

/* An address says nothing, and neither does a poll on nothing in particular. */
static bool is_worth_naming(const struct profile *profile, const struct wait *wait)
{
    if (wait->kind == WAIT_FUTEX)
        return wait->object && !(profile->frames[wait->object].flags & FRAME_UNNAMED);
    return wait->kind != WAIT_NONE && wait->kind != WAIT_POLL;
}

void append_object(struct buffer *out, const struct profile *profile, const struct doing *doing,
                   const char *before)
{
    const struct activity *activity = &doing->run->activity;
    const struct wait *wait = &activity->wait;
    if (doing->is_lock && !wait_is_for_lock(wait->kind)) {
        buffer_printf(out, "%sa lock with no known holder", before);
        if (wait->kind == WAIT_FUTEX && is_worth_naming(profile, wait)) {
            buffer_append_text(out, ": ");
            append_name(out, profile_text(profile, profile->frames[wait->object].name));
        }
    } else if (is_worth_naming(profile, wait)) {
        buffer_append_text(out, before);
        struct activity summed = *activity;
        summed.wait.connections = wait->connections ? MAX(doing->connections, 1) : 0;
        append_and_free(out, wait_text(profile, &summed, true));
        if (doing->objects > 1)
            buffer_printf(out, " and %zu more", doing->objects - 1);
    } else if (activity->state == STATE_DISK) {
        buffer_printf(out, "%sthe kernel, in an uninterruptible sleep", before);
    }
}

void append_callers(struct buffer *out, const struct profile *profile, const struct doing *doing)
{
    const struct wait *wait = &doing->run->activity.wait;
    bool has_object = wait->object && !(profile->frames[wait->object].flags & FRAME_UNNAMED) &&
                      wait->kind != WAIT_FUTEX && !doing->is_lock;
    if (!doing->one_path || has_object || (wait_is_for_lock(wait->kind) && wait->peer))
        return;
    struct call_sites sites;
    call_sites_open(&sites, profile);
    const char *last = stack_name(profile, doing->site);
    size_t count = 0;
    for (stack_id at = doing->site; at && count < MOST_CALLERS; at = profile->stacks[at].parent) {
        if (!frame_is_call_site(&sites, profile->stacks[at].frame) ||
            stack_name(profile, at) == last)
            continue;
        buffer_append_text(out, count++ ? " < " : "\ncalled from ");
        append_site(out, profile, at, false);
        last = stack_name(profile, at);
    }
    call_sites_close(&sites);
}

const char *relation_text(enum wait_kind kind)
{
    if (wait_is_for_lock(kind) || kind == WAIT_FILE_LOCK)
        return "held by";
    return kind == WAIT_CHILD  ? "the child is"
           : kind == WAIT_JOIN ? "the thread is"
                               : "at the other end is";
}

static bool is_recorded(const struct profile *profile, int32_t pid)
{
    for (size_t i = 1; i < profile->process_count; i++)
        if (profile->processes[i].pid == pid)
            return true;
    return false;
}

/* The processes that the user asked for are those whose parents were not recorded. */
char *including_command(const struct profile *profile, const struct thread *waiter,
                        const struct wait *wait)
{
    if (!wait->peer || wait->flags & WAIT_PEER_EXITED || wait_peer_is_thread(wait->kind) ||
        is_recorded(profile, wait->peer))
        return NULL;
    int32_t roots[MOST_ROOTS + 1] = {0};
    size_t count = 0;
    bool children = wait->kind == WAIT_CHILD;
    for (size_t i = 1; i < profile->process_count && count <= MOST_ROOTS; i++) {
        const struct process *process = &profile->processes[i];
        bool is_child = is_recorded(profile, process->parent);
        children |= is_child;
        if (!is_child && !process->end)
            roots[count++] = process->pid;
    }
    if (count > MOST_ROOTS || profile_input_count(profile) > 1) {
        roots[0] = thread_pid(profile, waiter);
        count = 1;
    }
    if (profile->traits & WHOLE_RUN)
        count = children = 0;
    if (wait->kind != WAIT_CHILD || !count)
        roots[count++] = wait->peer;
    struct buffer out = {0};
    buffer_append_text(&out, "wallprof -p ");
    for (size_t i = 0; i < count; i++)
        buffer_printf(&out, "%s%d", i ? "," : "", roots[i]);
    buffer_append_text(&out, children ? " --children" : "");
    return buffer_take(&out);
}

static void append_stranger(struct buffer *out, const struct profile *profile,
                            const struct cause *cause)
{
    const struct wait *wait = cause->wait;
    if (wait_peer_is_thread(wait->kind)) {
        buffer_printf(out, "thread %d", wait->peer);
    } else {
        append_name(out, wait->peer_name ? profile_text(profile, wait->peer_name) : "a process");
        buffer_printf(out, " (pid %d)", wait->peer);
    }
    bool has_times = profile->traits & HAS_TIMES;
    if (wait->flags & WAIT_PEER_EXITED)
        buffer_append_text(out, ", which has exited");
    else if (has_times)
        buffer_append_text(out, ", which was not recorded");
    if (cause->peer_count > 1)
        buffer_printf(out, ", and %zu more of that name", cause->peer_count - 1);
    char *command = has_times ? including_command(profile, cause->waiter, wait) : NULL;
    if (command)
        buffer_printf(out, "\nto include it: %s --why", command);
    free(command);
}

static const char *verb_of(const struct doing *doing)
{
    static const char *const verbs[USE_COUNT][2] = {
        [USE_UNKNOWN] = {"is", "are"},
        [USE_RUNNING] = {"runs", "run"},
        [USE_QUEUED] = {"waits for a CPU", "wait for a CPU"},
        [USE_BLOCKED] = {"waits", "wait"},
        [USE_IDLE] = {"sleeps", "sleep"},
        [USE_STOPPED] = {"is stopped", "are stopped"},
    };
    return verbs[doing->use][doing->thread_count > 1];
}

static void append_peer(struct buffer *out, const struct profile *profile,
                        const struct cause *cause)
{
    const struct doing *doing = &cause->doing;
    if (cause->all_idle) {
        append_and_free(out, process_caption(profile, doing->thread->process));
        buffer_append_text(out, ", whose threads all sleep; --waits shows where");
        return;
    }
    append_who(out, profile, doing);
    buffer_append_text(out, ", which ");
    if (cause->doing_share < NEARLY_ALL)
        buffer_printf(out, "for %.0f%% of that ", 100 * cause->doing_share);
    buffer_printf(out, "%s in ", verb_of(doing));
    append_site(out, profile, doing->site, false);
    if (doing->use == USE_BLOCKED || doing->use == USE_IDLE)
        append_object(out, profile, doing, ": ");
}

/* Whether the profile has another interpreted file of that one's name. */
static bool has_namesake(const struct profile *profile, const struct frame *frame)
{
    const char *leaf = path_leaf(profile_text(profile, frame->file));
    for (const struct frame *at = profile->frames; at < profile->frames + profile->frame_count;
         at++)
        if (at->flags & frame->flags & FRAME_INTERPRETED && at->file != frame->file &&
            strcmp(path_leaf(profile_text(profile, at->file)), leaf) == 0)
            return true;
    return false;
}

void append_lock_holder(struct buffer *out, const struct profile *profile,
                        const struct cause_list *causes)
{
    struct cause *holder = causes->items;
    if (!causes->count || !holder->doing.run) {
        append_causes(out, profile, causes);
        buffer_append_text(out, causes->count ? "" : "\n--locks lists those that held it");
        return;
    }
    const struct doing *doing = &holder->doing;
    buffer_append_text(out, ", held");
    if (holder->share * holder->doing_share < NEARLY_ALL)
        buffer_printf(out, " for %.0f%% of that", 100 * holder->share * holder->doing_share);
    buffer_append_text(out, " by ");
    append_site(out, profile, doing->site, false);
    buffer_printf(out, "\nthe holder%s ", doing->thread_count > 1 ? "s are" : " is");
    append_who(out, profile, doing);
    buffer_printf(out, ", which %s", verb_of(doing));
    const struct frame *site = &profile->frames[profile->stacks[doing->site].frame];
    if (has_namesake(profile, site)) {
        buffer_append_text(out, " in ");
        append_name(out, profile_text(profile, site->file));
    }
    if (doing->use == USE_BLOCKED || doing->use == USE_IDLE)
        append_object(out, profile, doing, " with it held: ");
    append_causes(out, profile, &(struct cause_list){holder + 1, causes->count - 1, 0});
}

void append_causes(struct buffer *out, const struct profile *profile,
                   const struct cause_list *causes)
{
    for (size_t i = 0; i < causes->count; i++) {
        const struct cause *cause = &causes->items[i];
        buffer_append_char(out, '\n');
        if (cause->share < NEARLY_ALL)
            buffer_printf(out, "for %.0f%% of that, ", 100 * cause->share);
        buffer_printf(out, "%s ", relation_text(cause->wait->kind));
        if (cause->doing.run)
            append_peer(out, profile, cause);
        else
            append_stranger(out, profile, cause);
    }
}
