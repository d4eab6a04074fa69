#include "target/cpu_supply.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "target/process.h"

static bool read_group_file(const char *folder, const char *name, struct buffer *text)
{
    char *path = must_format("%s/%s", folder, name);
    bool whole = buffer_read_file(text, path) && text->length;
    free(path);
    return whole;
}

/* No quota is "max" in version 2, and -1 in version 1. */
static bool read_limit(const char *folder, bool unified, struct buffer *text,
                       struct cpu_quota *quota)
{
    if (!read_group_file(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", text))
        return false;
    char *rest = NULL;
    int64_t time = strtoll(text->data, &rest, 10);
    if (time <= 0)
        return true;
    if (!unified && !read_group_file(folder, "cpu.cfs_period_us", text))
        return false;
    quota->quota = time;
    quota->period = strtoll(unified ? rest : text->data, NULL, 10);
    return quota->period > 0;
}

static int64_t count_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return at ? strtoll(at + strlen(label), NULL, 10) : 0;
}

bool cpu_quota_read(const char *folder, bool unified, struct cpu_quota *quota)
{
    struct buffer text = {0};
    *quota = (struct cpu_quota){0};
    bool whole =
        read_limit(folder, unified, &text, quota) && read_group_file(folder, "cpu.stat", &text);
    if (whole) {
        quota->periods = count_after(text.data, "nr_periods ");
        quota->throttled_periods = count_after(text.data, "nr_throttled ");
    }
    buffer_free(&text);
    return whole;
}

/* The kernel refuses a set that is smaller than its own, which has at most 8,192 CPUs. */
struct cpu_mask {
    cpu_set_t sets[8192 / CPU_SETSIZE];
};

/* Returns how many CPUs the mask then has. */
static uint32_t add_affinity(struct cpu_mask *mask, pid_t tid)
{
    struct cpu_mask own;
    if (sched_getaffinity(tid, sizeof own, own.sets) == 0)
        CPU_OR_S(sizeof own, mask->sets, mask->sets, own.sets);
    return (uint32_t)CPU_COUNT_S(sizeof *mask, mask->sets);
}

uint32_t cpus_allowed_to_thread(pid_t tid)
{
    struct cpu_mask mask = {0};
    return add_affinity(&mask, tid);
}

uint32_t cpus_allowed_to_process(pid_t pid)
{
    struct cpu_mask mask = {0};
    struct tid_list threads = {0};
    uint32_t count = 0;
    process_list_threads(pid, &threads);
    for (size_t i = 0; i < threads.count; i++)
        count = add_affinity(&mask, threads.ids[i]);
    free(threads.ids);
    return count;
}

struct machine_times machine_times_parse(const char *text)
{
    /* A guest's time is part of USER and NICE. */
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IOWAIT,
        IRQ,
        SOFTIRQ,
        STEAL,
        COLUMNS
    };
    struct machine_times times = {0};
    if (!text_starts_with(text, "cpu "))
        return times;
    int64_t ticks[COLUMNS], tick = 1000000 / sysconf(_SC_CLK_TCK);
    const char *at = text + strlen("cpu ");
    for (int i = 0; i < COLUMNS; i++) {
        char *end = NULL;
        ticks[i] = strtoll(at, &end, 10);
        at = end;
    }
    times.busy = (ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[IRQ] + ticks[SOFTIRQ]) * tick;
    times.stolen = ticks[STEAL] * tick;
    while ((at = strstr(at, "\ncpu"))) {
        times.cpus++;
        at++;
    }
    return times;
}

struct machine_times machine_times_read(void)
{
    struct buffer text = {0};
    buffer_read_file(&text, "/proc/stat");
    struct machine_times times = machine_times_parse(buffer_text(&text));
    buffer_free(&text);
    return times;
}
