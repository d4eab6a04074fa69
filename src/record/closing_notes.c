#include "record/closing_notes.h"

#include <inttypes.h>

#include "base/text.h"
#include "record/left_out.h"

void closing_note_children(const struct record_options *options, const struct target_set *targets,
                           struct profile *profile)
{
    const char *option = options->asks_for_gdb      ? "--children, without gdb and its options,"
                         : options->shares_terminal ? "--children, with native or trace,"
                                                    : "--children";
    left_out_note_children(profile, &targets->discovery, option);
}

void closing_note_left_out(const struct record_options *options, const struct target_set *targets)
{
    struct collector *collector = targets->collector;
    const struct target *first = collector->targets[0];
    closing_note_children(options, targets, collector->profile);
    if (!first->ended)
        left_out_note_container(collector, &targets->discovery, first->pid);
    left_out_note_refusals(collector);
}

static void note_weighted_rounds(struct collector *collector)
{
    struct profile *profile = collector->profile;
    if (profile->unit == UNIT_SAMPLES && profile->meta.rounds > collector->rounds_begun * 3 / 2)
        profile_note(profile,
                     "looking at every thread took longer than the interval, so %" PRIu64
                     " looks stand for the %" PRIu64 " rounds; a longer -s avoids that",
                     collector->rounds_begun, profile->meta.rounds);
}

static void note_brief_processes(struct collector *collector)
{
    if (collector->brief_samples * 20 > collector->profile->meta.rounds)
        collector_note(collector,
                       "%" PRIu64 " sample%s show%s as " FRAME_NAME_UNSAMPLED
                       ": the process ended before its stack could be taken",
                       collector->brief_samples, text_plural(collector->brief_samples),
                       collector->brief_samples == 1 ? "s" : "");
}

void closing_note_samples(struct collector *collector)
{
    note_weighted_rounds(collector);
    note_brief_processes(collector);
}

const char *closing_note_end(const struct record_options *options, struct collector *collector,
                             const struct target_set *targets, const struct seccomp_watch *seccomp)
{
    struct profile *profile = collector->profile;
    struct target *first = collector->targets[0];
    bool is_command = options->shares_terminal;
    if (targets->has_several && process_lives(first->pid, first->birth))
        return "no process was left to record";
    if (collector->target_count == 1 || !first->ended)
        collector_end_target(collector, first, profile->meta.duration);
    if (is_command) {
        profile->traits |= WHOLE_RUN;
        left_out_note_daemons(collector, &targets->discovery);
    }
    if (!options->config.server)
        seccomp_watch_note_end(seccomp, first, profile);
    return collector->target_count > 1 && !is_command ? "all processes ended" : "the target ended";
}
