#include "report/why.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "profile/gaps.h"
#include "profile/processes.h"
#include "profile/view/runs.h"
#include "profile/weight.h"
#include "report/doing_text.h"
#include "report/paragraph.h"
#include "report/pressure.h"
#include "report/stalls.h"

enum {
    MOST_LINES = 40,
    MOST_FINDINGS = 9,
    MOST_LINKS = 12,
    MOST_NOTES = 3,
};

/* `verb` is in its plural form. */
static void append_share(struct buffer *out, const struct profile *profile,
                         const struct finding *finding, const char *verb)
{
    bool many = finding->doing.thread_count > 1;
    if (has_thread_times(profile)) {
        append_who(out, profile, &finding->doing);
        buffer_printf(out, " %s%s %.0f%% of %s time", verb, many ? "" : "s", 100 * finding->share,
                      many ? "their" : "its");
    } else {
        buffer_printf(out, "%.0f%% of the %s", 100 * finding->share,
                      profile->traits & ON_CPU_ONLY ? "CPU time is"
                      : strcmp(verb, "wait") == 0   ? "samples wait"
                                                    : "samples are");
    }
    bool is_whole = finding->kind != FINDING_BUSY || !has_thread_times(profile);
    buffer_append_text(out, is_whole ? " in " : ", mostly in ");
    append_site(out, profile, finding->doing.site, finding->kind == FINDING_WAIT);
}

/* Its waiters are wherever they last gave it up, so the holder comes first. */
static void append_global_lock(struct buffer *out, const struct profile *profile,
                               const struct finding *finding)
{
    const struct doing *doing = &finding->doing;
    bool many = doing->thread_count > 1;
    buffer_printf(out, "%zu thread%s %.0f%%", doing->thread_count, many ? "s wait" : " waits",
                  100 * finding->share);
    append_object(out, profile, doing, " for ");
    append_lock_holder(out, profile, &finding->causes);
    buffer_printf(out, "\nthe waiter%s ", many ? "s are" : " is");
    append_who(out, profile, doing);
    if (doing->one_path) {
        buffer_append_text(out, ", mostly in ");
        append_site(out, profile, doing->site, true);
    }
}

static void append_wait(struct buffer *out, const struct profile *profile,
                        const struct finding *finding)
{
    const struct doing *doing = &finding->doing;
    /* Without a state, a thread in a write may as well be running. */
    bool is_certain = doing->is_lock || doing->run->activity.state != STATE_UNKNOWN;
    append_share(out, profile, finding, is_certain ? "wait" : "spend");
    if (!is_certain && doing->site != doing->run->activity.stack) {
        buffer_append_text(out, ", within ");
        append_site(out, profile, doing->run->activity.stack, false);
    }
    append_object(out, profile, doing, ", for ");
    if (doing->run->activity.wait.flags & WAIT_CLIENT_WAITS)
        buffer_append_text(out, ", while a client awaits an answer");
    append_callers(out, profile, doing);
    append_causes(out, profile, &finding->causes);
}

static void append_busy(struct buffer *out, const struct profile *profile,
                        const struct finding *finding)
{
    append_share(out, profile, finding, finding->kind == FINDING_BUSY ? "run" : "spend");
    append_callers(out, profile, &finding->doing);
    frame_id site = profile->stacks[finding->doing.site].frame;
    if (finding->hot[0].name == profile->frames[site].name && !finding->hot[1].name)
        return;
    for (size_t i = 0; i < MOST_HOT_FUNCTIONS && finding->hot[i].name; i++) {
        buffer_printf(out, "%s%.0f%% in ", i ? ", " : "\nof that, ", 100 * finding->hot[i].share);
        append_function(out, profile, finding->hot[i].name);
    }
}

static void append_queued(struct buffer *out, const struct profile *profile,
                          const struct finding *finding)
{
    append_who(out, profile, &finding->doing);
    buffer_printf(out, " ran %.0f%% of the time and queued %.0f%%", 100 * finding->running_share,
                  100 * finding->share);
    size_t length = out->length;
    append_pressure(out, profile, finding->doing.thread->process);
    buffer_append_text(out, out->length == length ? " for a CPU" : "");
    buffer_append_char(out, '\n');
    append_who(out, profile, &finding->work);
    buffer_printf(out, " need%s the CPU mostly in ", finding->work.thread_count > 1 ? "" : "s");
    append_site(out, profile, finding->work.site, false);
}

static void append_deadlock(struct buffer *out, const struct findings *findings,
                            const struct deadlock *deadlock)
{
    const struct profile *profile = findings->profile;
    buffer_printf(out, "DEADLOCK of %zu thread%s", deadlock->count, text_plural(deadlock->count));
    if (deadlock->since)
        buffer_printf(out, ", since %s%s", moment_text(profile, deadlock->since).text,
                      deadlock->follows_gap ? " or earlier" : "");
    else
        buffer_append_text(out, ", throughout the recording");
    for (size_t i = 0; i < deadlock->count && i < MOST_LINKS; i++) {
        const struct deadlock_link *link = &deadlock->links[i];
        struct doing doing = {
            .thread = link->thread, .run = link->run, .thread_count = 1, .like_count = 1};
        buffer_append_char(out, '\n');
        append_who(out, profile, &doing);
        buffer_append_text(out, " waits in ");
        append_site(out, profile,
                    call_site(time_judge_sites(findings->judge), link->run->activity.stack), true);
        append_object(out, profile, &doing, ", for ");
        buffer_printf(out, "; %s ", relation_text(link->run->activity.wait.kind));
        doing.thread = deadlock->links[(i + 1) % deadlock->count].thread;
        append_who(out, profile, &doing);
    }
    if (deadlock->count > MOST_LINKS)
        buffer_append_text(out, "\n--locks shows the others");
}

static void append_stalls(struct buffer *out, const struct profile *profile,
                          const struct finding *finding)
{
    const struct stall *stall = finding->stall;
    if (finding->kind == FINDING_STALL && finding->stall_count > 1)
        buffer_printf(out, "\n--stalls lists %zu more like it", finding->stall_count - 1);
    else if (finding->kind != FINDING_STALL && stall)
        buffer_printf(out, "\n%zu stall%s, %s %s at %s", finding->stall_count,
                      text_plural(finding->stall_count),
                      finding->stall_count > 1 ? "the worst of" : "of",
                      microseconds_text((double)(stall->end - stall->start)).text,
                      moment_text(profile, stall->start).text);
}

char *finding_text(const struct findings *findings, const struct finding *finding)
{
    const struct profile *profile = findings->profile;
    struct buffer out = {0};
    char *stall = NULL;
    switch (finding->kind) {
    case FINDING_DEADLOCK:
        append_deadlock(&out, findings, finding->deadlock);
        break;
    case FINDING_WAIT:
        if (wait_is_for_global_lock(&finding->doing.run->activity.wait) &&
            has_thread_times(profile))
            append_global_lock(&out, profile, finding);
        else
            append_wait(&out, profile, finding);
        break;
    case FINDING_STALL:
        buffer_append_text(&out, stall = stall_text(profile, finding->stall));
        break;
    case FINDING_QUEUED:
        append_queued(&out, profile, finding);
        break;
    case FINDING_STOPPED:
        append_who(&out, profile, &finding->doing);
        buffer_printf(&out, " %s stopped %.0f%% of the time, by a signal or a debugger",
                      finding->doing.thread_count > 1 ? "were" : "was", 100 * finding->share);
        break;
    case FINDING_BUSY:
    case FINDING_PLACE:
        append_busy(&out, profile, finding);
        break;
    }
    append_stalls(&out, profile, finding);
    free(stall);
    return buffer_take(&out);
}

static void begin_line(struct buffer *out)
{
    buffer_append_text(out, out->length ? "\n" : "");
}

static void append_idle(struct buffer *out, const struct findings *findings)
{
    size_t idle = findings->idle_threads, resting = findings->resting_threads;
    if (!has_thread_times(findings->profile) || !(idle + resting))
        return;
    size_t first = idle ? idle : resting;
    begin_line(out);
    buffer_printf(out, "%zu thread%s %s %sidle", first, text_plural(first),
                  first == 1 ? "was" : "were", idle ? "" : "nearly ");
    if (idle && resting)
        buffer_printf(out, ", and %zu nearly so", resting);
    buffer_append_char(out, '.');
}

/* With no finding, a process that waits for input may yet be what the user calls slow. */
static void append_idle_peers(struct buffer *out, const struct findings *findings)
{
    const struct profile *profile = findings->profile;
    for (size_t i = 0; i < findings->idle_peer_count; i++) {
        const struct doing *doing = &findings->idle_peers[i];
        const struct wait *wait = &doing->run->activity.wait;
        begin_line(out);
        append_who(out, profile, doing);
        buffer_append_text(out, " waited for input");
        append_object(out, profile, doing, " on ");
        if (wait->peer_name) {
            buffer_append_text(out, ", from ");
            append_name(out, profile_text(profile, wait->peer_name));
            buffer_printf(out, " (pid %d)", wait->peer);
        }
        buffer_append_char(out, '.');
        char *command = including_command(profile, doing->thread, wait);
        if (command)
            buffer_printf(out, "\nTo include it: %s --why", command);
        free(command);
    }
}

static stack_id named_site(const struct finding *finding)
{
    return finding->kind == FINDING_QUEUED ? finding->work.site : finding->doing.site;
}

/* An address is no answer, so the first finding that has one says how to get a name. */
static void append_missing_name(struct buffer *out, const struct findings *findings)
{
    const struct profile *profile = findings->profile;
    for (size_t i = 0; i < findings->count && i < MOST_FINDINGS; i++) {
        stack_id site = named_site(&findings->items[i]);
        frame_id id = profile->stacks[site].frame;
        const struct frame *frame = &profile->frames[id];
        if (!(frame->flags & FRAME_UNNAMED) || !frame->module ||
            !frame_is_own(time_judge_sites(findings->judge), id))
            continue;
        begin_line(out);
        append_site(out, profile, site, false);
        buffer_append_text(out, " has no symbol: install the debug info of ");
        append_name(out, profile_text(profile, profile->modules[frame->module].path));
        buffer_append_text(out, ", or give --debug-dir.");
        return;
    }
}

static void append_limits(struct buffer *out, const struct findings *findings)
{
    const struct profile *profile = findings->profile;
    const char *lack = profile->traits & ON_CPU_ONLY ? "has only CPU time, so it shows no waits"
                       : !(profile->traits & HAS_STATES)
                           ? "has no thread states, so this goes by the names of functions"
                       : !(profile->traits & HAS_WAITS) ? "does not say what each wait was on"
                                                        : NULL;
    if (findings->unknown_threads) {
        begin_line(out);
        buffer_printf(out, "%zu slept with stacks that are too short to tell why.",
                      findings->unknown_threads);
    }
    if (lack) {
        begin_line(out);
        buffer_printf(out, "This profile %s.", lack);
    }
    char *caution = weight_caution(profile);
    if (caution) {
        begin_line(out);
        buffer_printf(out, "It has %s.", caution);
    }
    free(caution);
}

/* A profile has this only as the text that left_out_note_children() wrote. */
static bool tells_of_children(const char *note)
{
    return strstr(note, " left out; --children") != NULL;
}

/* A master is idle however slow its workers are, so the verdict says that they are missing. */
static void append_no_finding(struct buffer *out, const struct findings *findings)
{
    const struct profile *profile = findings->profile;
    buffer_append_text(out, findings->thread_count ? "Nothing stands out."
                                                   : "The filters leave no samples.");
    for (size_t i = 0; findings->thread_count && i < profile->note_count; i++) {
        const char *note = profile_text(profile, profile->notes[i].text);
        if (!tells_of_children(note))
            continue;
        buffer_append_text(out, " But ");
        text_append_printable(out, note, strlen(note));
        buffer_append_char(out, '.');
        return;
    }
}

static bool has_finding_without_stack(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count && i < MOST_FINDINGS; i++) {
        stack_id site = named_site(&findings->items[i]);
        if (strcmp(stack_name(findings->profile, site), FRAME_NAME_UNSAMPLED) == 0)
            return true;
    }
    return false;
}

char *findings_remarks_text(const struct findings *findings)
{
    struct buffer out = {0};
    if (!findings->count)
        append_no_finding(&out, findings);
    append_idle(&out, findings);
    if (!findings->count)
        append_idle_peers(&out, findings);
    append_missing_name(&out, findings);
    append_limits(&out, findings);
    return buffer_take(&out);
}

char *findings_closing_text(const struct findings *findings)
{
    struct buffer out = {0};
    char *remarks = findings_remarks_text(findings);
    buffer_append_text(&out, remarks);
    free(remarks);
    const struct profile *profile = findings->profile;
    /* What was lost or left out may be why nothing was found, or why a finding has no function. */
    bool needs_notes = !findings->count || has_finding_without_stack(findings);
    for (size_t i = 0; needs_notes && i < profile->note_count && i < MOST_NOTES; i++) {
        const char *note = profile_text(profile, profile->notes[i].text);
        if (!findings->count && tells_of_children(note))
            continue;
        begin_line(&out);
        buffer_append_text(&out, "Note: ");
        text_append_printable(&out, note, strlen(note));
    }
    return buffer_take(&out);
}

static char *heading_text(const struct findings *findings)
{
    const struct profile *profile = findings->profile;
    struct buffer out = {0};
    append_name(&out, profile->meta.process ? profile_text(profile, profile->meta.process)
                                            : "The profile");
    if (profile->meta.pid)
        buffer_printf(&out, " (pid %d)", profile->meta.pid);
    if (profile->traits & HAS_THREADS)
        buffer_printf(&out, ": %zu thread%s", findings->thread_count,
                      text_plural(findings->thread_count));
    if (has_several_processes(profile))
        buffer_printf(&out, " in %s", process_count_text(findings->process_count).text);
    if (findings->end > findings->start)
        buffer_printf(&out, ", %s",
                      microseconds_text((double)(findings->end - findings->start)).text);
    int64_t recorded = recorded_between(profile, findings->start, findings->end);
    if (recorded < findings->end - findings->start)
        buffer_printf(&out, " (%s of it recorded)", microseconds_text((double)recorded).text);
    time_t seconds = (time_t)((profile->meta.started + findings->start) / 1000000);
    struct tm parts;
    char date[64];
    if (profile->meta.started && localtime_r(&seconds, &parts) &&
        strftime(date, sizeof date, "%F %T %Z", &parts))
        buffer_printf(&out, " from %s", date);
    return buffer_take(&out);
}

/* Frees the text. The caller frees the result. */
static char *lay_out(const char *label, char *text, const struct report_options *options)
{
    char *lines = *text ? paragraph_text(label, text, options) : must_strdup("");
    free(text);
    return lines;
}

/* Prints `most` lines at most, frees them all, and returns how many it printed. */
static size_t print_lines(FILE *out, char *lines, size_t most)
{
    size_t count = 0;
    const char *end = lines;
    for (; *end && count < most; count++)
        end = strchr(end, '\n') + 1;
    fwrite(lines, 1, (size_t)(end - lines), out);
    free(lines);
    return count;
}

void report_why(FILE *out, const struct findings *findings, const struct report_options *options)
{
    char *closing = lay_out("", findings_closing_text(findings), options);
    size_t left = MOST_LINES - print_lines(out, lay_out("", heading_text(findings), options), 4);
    size_t reserved = 1 + (count_lines(closing) < 10 ? count_lines(closing) : 10), shown = 0;
    for (; shown < findings->count && shown < MOST_FINDINGS; shown++) {
        char label[32];
        snprintf(label, sizeof label, "%zu. ", shown + 1);
        char *lines = lay_out(label, finding_text(findings, &findings->items[shown]), options);
        if (shown && count_lines(lines) > left - reserved) {
            free(lines);
            break;
        }
        left -= print_lines(out, lines, left - reserved);
    }
    if (shown < findings->count) {
        fprintf(out, "%zu lesser finding%s left out.\n", findings->count - shown,
                findings->count - shown == 1 ? " is" : "s are");
        left--;
    }
    print_lines(out, closing, left);
}
