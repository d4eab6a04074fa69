#include "report/pressure.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

/* Less throttling, or less steal time, is not the reason. */
static const double NOTABLE = 0.1;
/* CPUs that are used so much are full. */
static const double FULL = 0.85;

static const char *separator(const struct buffer *out, size_t start)
{
    return out->length == start ? ": " : "; ";
}

/* How many CPUs the recorded threads were on, and were on or queued for, on average. */
static void count_demand(const struct profile *profile, double *used, double *wanted)
{
    *used = *wanted = 0;
    for (size_t t = 0; t < profile->thread_count; t++) {
        for (size_t i = 0; i < profile->threads[t].run_count; i++) {
            const struct run *run = &profile->threads[t].runs[i];
            double share = (double)run->duration / (double)profile->meta.duration;
            *used += run->activity.state == STATE_RUNNING ? share : 0;
            *wanted += state_is_ready(run->activity.state) ? share : 0;
        }
    }
}

static void append_competition(struct buffer *out, size_t start, const struct profile *profile,
                               const struct cpu_limits *limits)
{
    const struct machine_load *load = &profile->meta.load;
    uint32_t allowed = limits->cpus_allowed ? limits->cpus_allowed : load->cpus;
    double used, wanted;
    count_demand(profile, &used, &wanted);
    double others = fmax(0, (double)load->busy / (double)profile->meta.duration - used);
    buffer_append_text(out, separator(out, start));
    if (used >= FULL * allowed) {
        buffer_printf(out, "its threads want %.1f CPUs, and it may use %" PRIu32, wanted, allowed);
        return;
    }
    if (used >= others / 2)
        buffer_printf(out, "its own threads used %.1f and ", used);
    buffer_printf(out,
                  "other processes used %.1f of the machine's %" PRIu32 " CPU%s, at a load of %.1f",
                  others, load->cpus, text_plural(load->cpus), load->load / 100.0);
    if (allowed < load->cpus)
        buffer_printf(out, ", and it may use only %" PRIu32, allowed);
}

void append_pressure(struct buffer *out, const struct profile *profile, process_index process)
{
    const struct cpu_limits *limits = &profile->processes[process].limits;
    const struct machine_load *load = &profile->meta.load;
    size_t start = out->length;
    double throttled =
        limits->periods ? (double)limits->throttled_periods / (double)limits->periods : 0;
    if (limits->period && throttled >= NOTABLE)
        buffer_printf(
            out, ": a quota of %.3g CPU%s, throttled in %" PRId64 " of %" PRId64 " periods",
            (double)limits->quota / (double)limits->period,
            limits->quota > limits->period ? "s" : "", limits->throttled_periods, limits->periods);
    if (!load->cpus || !profile->meta.duration || !(profile->traits & HAS_TIMES))
        return;
    double stolen = (double)load->stolen / (double)profile->meta.duration / load->cpus;
    if (stolen >= NOTABLE)
        buffer_printf(out, "%sthe hypervisor took %.0f%% of the CPUs' time", separator(out, start),
                      100 * stolen);
    if (throttled < 0.5)
        append_competition(out, start, profile, limits);
}
