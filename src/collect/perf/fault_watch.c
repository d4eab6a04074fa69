#include "collect/perf/fault_watch.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "collect/file_paths.h"

enum {
    /* Of the limit on descriptors, which the engines need too. */
    DESCRIPTORS_PER_WATCH = 64
};

struct fault_record {
    struct perf_event_header header;
    uint64_t pc, address;
};

static struct perf_event_attr fault_event(unsigned kind)
{
    struct perf_event_attr attr = perf_software_event(kind);
    attr.sample_period = 1;
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;
    attr.exclude_kernel = 1;
    return attr;
}

/* A fault that waits to write a page counts as minor. */
static bool open_events(struct fault_watch *watch, pid_t tid)
{
    struct perf_event_attr major = fault_event(PERF_COUNT_SW_PAGE_FAULTS_MAJ);
    struct perf_event_attr minor = fault_event(PERF_COUNT_SW_PAGE_FAULTS_MIN);
    int fd = perf_open(&major, tid, -1);
    if (fd < 0 || !ring_open(&watch->ring, fd, (size_t)sysconf(_SC_PAGESIZE)))
        return false;
    watch->minor_fd = perf_open(&minor, tid, -1);
    if (watch->minor_fd >= 0 && ioctl(watch->minor_fd, PERF_EVENT_IOC_SET_OUTPUT, fd) == 0)
        return true;
    if (watch->minor_fd >= 0)
        close(watch->minor_fd);
    ring_close(&watch->ring);
    return false;
}

static void set_enabled(const struct fault_watch *watch, bool enabled)
{
    unsigned long request = enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    ioctl(watch->ring.fd, request, 0);
    ioctl(watch->minor_fd, request, 0);
}

void fault_watch_arm(struct fault_watch *watch, const struct sleeper *sleeper, int64_t since)
{
    struct collector *collector = sleeper->collector;
    if (!watch->ring.control && !watch->refused &&
        collector->fault_watches < descriptors_raise_limit() / DESCRIPTORS_PER_WATCH) {
        watch->refused = !open_events(watch, sleeper->tid);
        collector->fault_watches += !watch->refused;
    }
    if (!watch->ring.control)
        return;
    set_enabled(watch, true);
    ring_skip(&watch->ring);
    watch->armed = true;
    watch->pc = sleeper->call->pc;
    watch->armed_at = clock_now();
    watch->since = since;
    /* A file is named only if it was mapped there before the fault's end, and is so afterwards. */
    lock_finder_maps(&sleeper->target->locks, SECOND);
}

/* The kernel reports the records that it lost before the first that it writes again. */
static bool take_record(struct ring *ring, struct fault_record *record)
{
    for (ring_refresh(ring); ring->tail != ring->head; ring->tail += record->header.size) {
        record->header = *(const struct perf_event_header *)ring_word(ring, ring->tail);
        if (record->header.type != PERF_RECORD_SAMPLE)
            continue;
        record->pc = *(const uint64_t *)ring_word(ring, ring->tail + sizeof(uint64_t));
        record->address = *(const uint64_t *)ring_word(ring, ring->tail + 2 * sizeof(uint64_t));
        return true;
    }
    return false;
}

frame_id fault_watch_take(struct fault_watch *watch, const struct sleeper *thread)
{
    struct fault_record record;
    if (watch->ring.control && !watch->armed && clock_now() - watch->armed_at > SECOND)
        fault_watch_close(watch, thread->collector);
    if (!watch->armed || !take_record(&watch->ring, &record))
        return 0;
    watch->armed = false;
    set_enabled(watch, false);
    if (record.pc != watch->pc)
        return 0;
    struct file_path path;
    file_path_of_mapping(thread, &thread->target->locks.maps, record.address, &path);
    return file_path_object(thread->collector, &path);
}

void fault_watch_close(struct fault_watch *watch, struct collector *collector)
{
    if (watch->ring.control) {
        close(watch->minor_fd);
        ring_close(&watch->ring);
        collector->fault_watches--;
    }
    *watch = (struct fault_watch){0};
}
