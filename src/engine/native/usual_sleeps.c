#include "engine/native/usual_sleeps.h"

#include <string.h>
#include <sys/syscall.h>

#include "collect/wait_calls.h"

enum {
    MAX_USUAL_SLEEPS = 1024
};

/* Other calls reach one function by many paths, which depend on a descriptor. */
static bool has_one_path(const struct wait_call *row)
{
    return row && (row->subject == ON_FUTEX || row->kind == WAIT_POLL || row->kind == WAIT_TIMER);
}

struct usual_sleep usual_sleep_find(struct sampler *sampler, struct sampled_thread *thread,
                                    const struct thread_syscall *call)
{
    const struct wait_call *row = wait_call_find(call->number);
    char channel[128];
    if (!sampler->native->perf || !has_one_path(row) ||
        !task_read(&sampler->dir, &thread->files, TASK_WCHAN, channel, sizeof channel) ||
        !*channel || *channel == '0')
        return (struct usual_sleep){0};
    uint64_t key = hash_mix(hash_bytes(channel, strlen(channel)), (uint64_t)call->number);
    /* A futex's operation, or a timer's clock, selects the path. */
    if (row->subject == ON_FUTEX)
        key = hash_mix(key, (uint32_t)call->arguments[1]);
    else if (call->number == SYS_clock_nanosleep)
        key = hash_mix(key, (uint32_t)call->arguments[0]);
    const uint64_t *text = int_map_find(&sampler->native->usual_sleeps, key);
    return (struct usual_sleep){key, text ? stack_reader_find_kernel(&sampler->reader, *text) : 0};
}

void usual_sleep_learn(struct sampler *sampler, struct usual_sleep sleep, const char *text)
{
    struct int_map *known = &sampler->native->usual_sleeps;
    if (sleep.key && known->count < MAX_USUAL_SLEEPS)
        *int_map_slot(known, sleep.key) = hash_bytes(text, strlen(text));
}
