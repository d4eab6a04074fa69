#include "record/metadata.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "profile/weight.h"

/* At 23% paused, a thread that is 30% busy reads as 20%; at 7%, as 28%. */
static const double DISTORTING_PERCENT = 10;
/* With fewer rounds the attach is most of the time, and there are no shares to distort. */
enum {
    FEW_ROUNDS = 10
};

void metadata_describe_host(struct collector *collector, const char *engine)
{
    struct profile *profile = collector->profile;
    profile->meta.engine = profile_intern(profile, engine);
    profile->meta.recorder = profile_intern(profile, PACKAGE_STRING);
    struct utsname host;
    if (uname(&host) == 0)
        collector_describe_host(collector, host.nodename, host.release, host.machine);
}

void metadata_mark_start(struct profile *profile)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    profile->meta.started = (int64_t)now.tv_sec * 1000000 + now.tv_usec;
}

void metadata_note_cut_stacks(struct profile *profile, size_t max_depth)
{
    /* For each stack under the mark, the number of its frames with the mark; else 0. */
    size_t *depths = must_calloc(profile->stack_count, sizeof *depths);
    for (stack_id id = 1; id < profile->stack_count; id++) {
        const struct stack *stack = &profile->stacks[id];
        const char *name = profile_text(profile, profile->frames[stack->frame].name);
        if (depths[stack->parent] || (!stack->parent && strcmp(name, FRAME_NAME_CUT) == 0))
            depths[id] = depths[stack->parent] + 1;
    }
    double too_deep = 0;
    double broken = 0;
    for (size_t t = 0; t < profile->thread_count; t++) {
        for (size_t i = 0; i < profile->threads[t].run_count; i++) {
            const struct run *run = &profile->threads[t].runs[i];
            size_t depth = depths[run->activity.stack];
            if (depth)
                *(depth > max_depth ? &too_deep : &broken) += run->weight;
        }
    }
    free(depths);

    double total = profile_weight(profile);
    if (too_deep > 0)
        profile_note(profile, "%s of the stacks are deeper than --max-depth %zu, and start with %s",
                     text_percent(100 * too_deep / total).text, max_depth, FRAME_NAME_CUT);
    if (broken > 0)
        profile_note(profile,
                     "%s of the stacks could not be followed to their start, and start with %s",
                     text_percent(100 * broken / total).text, FRAME_NAME_CUT);
}

static double paused_percent(const struct metadata *meta)
{
    return meta->duration ? 100 * (double)meta->pauses.total / (double)meta->duration : 0;
}

void metadata_note_distortion(struct profile *profile)
{
    double percent = paused_percent(&profile->meta);
    if (profile->meta.rounds < FEW_ROUNDS || percent < DISTORTING_PERCENT)
        return;
#ifdef HAVE_NATIVE
    const char *other_way = ", or --engine native, which barely pauses it";
#else
    const char *other_way = "";
#endif
    profile_note(
        profile,
        "pauses took %.0f%% of the time, enough to distort the profile, as timers and other "
        "processes run on meanwhile; use a lower --max-pause%s",
        percent, other_way);
}

static struct quantity span(int64_t microseconds)
{
    return text_duration((double)microseconds / 1e6);
}

char *metadata_summary(const struct profile *profile, bool stops_whole_process)
{
    const struct metadata *meta = &profile->meta;
    size_t sampled = 0;
    struct int_map processes = {0};
    for (size_t t = 0; t < profile->thread_count; t++) {
        if (profile->threads[t].run_count > 0) {
            sampled++;
            int_map_slot(&processes, profile->threads[t].process);
        }
    }

    struct buffer line = {0};
    if (profile->unit == UNIT_SAMPLES)
        buffer_printf(&line, "%s of", weight_text(UNIT_SAMPLES, profile_weight(profile)).text);
    else
        buffer_append_text(&line, "followed");
    buffer_printf(&line, " %zu thread%s", sampled, text_plural(sampled));
    if (processes.count > 1)
        buffer_printf(&line, " of %zu processes", processes.count);
    int_map_free(&processes);
    buffer_printf(&line, " %s %s", profile->unit == UNIT_SAMPLES ? "in" : "for",
                  span(meta->duration).text);
    if (profile->unit == UNIT_SAMPLES && sampled > 1)
        buffer_printf(&line, " (%" PRIu64 " round%s)", meta->rounds, text_plural(meta->rounds));
    buffer_append_text(&line, "; ");

    if (meta->pauses.count == 0)
        buffer_append_text(&line, "the target was never paused");
    else if (stops_whole_process)
        buffer_printf(&line, "the target was paused %s in all (%.0f%%), %s at most",
                      span(meta->pauses.total).text, paused_percent(meta),
                      span(meta->pauses.longest).text);
    else
        buffer_printf(&line, "single threads were paused %s in all, %s at most",
                      span(meta->pauses.total).text, span(meta->pauses.longest).text);
    if (meta->preemptions.count)
        buffer_printf(&line, "; threads were preempted %s in all, %s at most",
                      span(meta->preemptions.total).text, span(meta->preemptions.longest).text);
    char *caution = weight_caution(profile);
    if (caution)
        buffer_printf(&line, "; %s", caution);
    free(caution);
    return buffer_take(&line);
}
