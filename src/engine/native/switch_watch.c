#include "engine/native/switch_watch.h"

#include <sys/mman.h>
#include <unistd.h>

/* A control page, and one of records. */
size_t switch_watch_size(void)
{
    return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

bool switch_watch_open(struct switch_watch *watch, pid_t tid)
{
    struct perf_event_attr attr = perf_software_event(PERF_COUNT_SW_DUMMY);
    attr.disabled = 0;
    attr.context_switch = 1;
    int fd = perf_open(&attr, tid, -1);
    if (fd < 0)
        return false;
    /* A read-only ring is overwritten, so it never fills up and stops. */
    void *pages = mmap(NULL, switch_watch_size(), PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    *watch = (struct switch_watch){.control = pages == MAP_FAILED ? NULL : pages};
    return watch->control != NULL;
}

void switch_watch_close(struct switch_watch *watch)
{
    if (watch->control)
        munmap((void *)watch->control, switch_watch_size());
    *watch = (struct switch_watch){0};
}

/* An event that the kernel ends, as at the exec of a setuid program, ends while its thread runs.
 * Its last record is then never one of leaving a CPU, so it is never quiet again. */
void switch_watch_mark(struct switch_watch *watch)
{
    if (!watch->control)
        return;
    const struct perf_event_mmap_page *control = watch->control;
    uint64_t position = switch_watch_position(watch);
    const struct perf_event_header *last =
        (const void *)((const uint8_t *)control + control->data_offset +
                       (position - sizeof *last) % control->data_size);
    if (last->type == PERF_RECORD_SWITCH && (last->misc & PERF_RECORD_MISC_SWITCH_OUT))
        watch->mark = position;
}
