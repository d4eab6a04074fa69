#include "report/cpu_limits.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "profile/processes.h"
#include "profile/weight.h"

enum {
    QUOTAS_SHOWN = 10
};

/* The kernel counts in ticks, so a short profile may have a little more than all of its time. */
static double machine_percent(const struct metadata *meta, int64_t time)
{
    return fmin(100, weight_percent((double)time, (double)meta->duration * meta->load.cpus));
}

static void print_machine(struct printer *printer, const struct metadata *meta)
{
    const struct machine_load *load = &meta->load;
    if (load->cpus)
        print_line(printer, "CPUs:     %u online, %.0f%% busy, %.1f%% stolen; load average %.2f",
                   load->cpus, machine_percent(meta, load->busy),
                   machine_percent(meta, load->stolen), load->load / 100.0);
}

static void print_affinity(struct printer *printer, const struct profile *profile)
{
    uint32_t fewest = UINT32_MAX, most = 0;
    for (process_index i = 1; i < profile->process_count; i++) {
        uint32_t cpus = profile->processes[i].limits.cpus_allowed;
        fewest = cpus && cpus < fewest ? cpus : fewest;
        most = cpus > most ? cpus : most;
    }
    if (fewest == most)
        print_line(printer, "Allowed:  %u CPU%s", most, text_plural(most));
    else if (most)
        print_line(printer, "Allowed:  %u to %u CPUs, by process", fewest, most);
}

/* Processes with the same figures. */
struct quota_row {
    const struct process *first;
    size_t count;
};

static uint64_t hash_quota(const struct process *process)
{
    const struct cpu_limits *limits = &process->limits;
    const int64_t words[] = {process->host,  limits->cgroup,  limits->quota,
                             limits->period, limits->periods, limits->throttled_periods};
    return hash_bytes(words, sizeof words);
}

static int most_throttled_first(const void *left, const void *right)
{
    const struct process *one = ((const struct quota_row *)left)->first;
    const struct process *other = ((const struct quota_row *)right)->first;
    if (one->limits.throttled_periods != other->limits.throttled_periods)
        return one->limits.throttled_periods > other->limits.throttled_periods ? -1 : 1;
    return one < other ? -1 : one > other;
}

static void print_quota(struct printer *printer, const struct profile *profile,
                        const struct quota_row *row)
{
    const struct cpu_limits *limits = &row->first->limits;
    char whose[48] = "";
    if (row->count > 1)
        snprintf(whose, sizeof whose, " (%zu processes)", row->count);
    else if (has_several_processes(profile))
        snprintf(whose, sizeof whose, " (pid %d)", row->first->pid);
    double cpus = (double)limits->quota / (double)limits->period;
    print_line(printer,
               "Quota:    %.4g CPU%s for %s%s, throttled in %" PRId64 " of %" PRId64 " period%s",
               cpus, cpus > 1 ? "s" : "", profile_text(profile, limits->cgroup), whose,
               limits->throttled_periods, limits->periods, text_plural((uint64_t)limits->periods));
}

static void print_quotas(struct printer *printer, const struct profile *profile)
{
    struct quota_row *rows = must_calloc(profile->process_count, sizeof *rows);
    struct int_map places = {0};
    for (process_index i = 1; i < profile->process_count; i++) {
        const struct process *process = &profile->processes[i];
        if (process->limits.quota <= 0 || process->limits.period <= 0)
            continue;
        uint64_t *place = int_map_slot(&places, hash_quota(process));
        if (!*place) {
            *place = places.count;
            rows[*place - 1].first = process;
        }
        rows[*place - 1].count++;
    }
    qsort(rows, places.count, sizeof *rows, most_throttled_first);
    for (size_t i = 0; i < places.count && i < QUOTAS_SHOWN; i++)
        print_quota(printer, profile, &rows[i]);
    if (places.count > QUOTAS_SHOWN)
        print_line(printer, "          and %zu more", places.count - QUOTAS_SHOWN);
    int_map_free(&places);
    free(rows);
}

void print_cpu_limits(struct printer *printer, const struct profile *profile)
{
    print_machine(printer, &profile->meta);
    print_affinity(printer, profile);
    print_quotas(printer, profile);
}
