#include "engine/native/native.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/native/method.h"
#include "engine/native/sampler.h"
#include "target/access.h"

#define LAST_STACKS_TIMEOUT SECOND

static bool native_probe(const struct engine_config *config, struct error *error)
{
    unsigned char head[EI_NIDENT];
    FILE *program = fopen(task_path(process_live_thread(config->pid), "exe").text, "re");
    bool is_elf =
        program && fread(head, sizeof head, 1, program) == 1 && memcmp(head, ELFMAG, SELFMAG) == 0;
    if (program)
        fclose(program);
    if (!is_elf || head[EI_CLASS] == ELFCLASS64)
        return true;
    error_set(error, "the native engine cannot sample %d: it is a 32-bit program", config->pid);
    return error_cure(error, "use --engine gdb");
}

/* Finds out, on one live thread, which interfaces this kernel or sandbox offers. */
static void detect_proc_files(struct sampler *sampler, pid_t tid)
{
    struct collector *collector = sampler->collector;
    struct task_dir *dir = &sampler->dir;
    struct task_files files;
    task_files_init(&files, tid);
    char text[256];

    if (!thread_has_schedstat(sampler->target->pid, tid)) {
        dir->stamp_file = TASK_STATUS;
        collector_note(collector, NO_SCHEDSTAT_NOTE ", and each thread's status was read instead, "
                                                    "which is slower");
    }
    sampler->has_syscall_file = task_read(dir, &files, TASK_SYSCALL, text, sizeof text) && *text;
    if (!sampler->has_syscall_file)
        collector_note(collector,
                       "/proc has no syscall file here, so sleeping threads were stopped "
                       "too, once for each wait; that can make it fail with EINTR");
    bool has_stack = task_read(dir, &files, TASK_STACK, text, sizeof text);
    sampler->kernel_file = has_stack ? TASK_STACK : TASK_WCHAN;
    task_files_close(&files);

    if (process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0)
        collector_note(collector, "process_vm_readv is not allowed here, so stacks were read from "
                                  "/proc/PID/mem, which is slower");
}

/* Reading memory takes the same right as ptrace, and does not disturb the target. */
static bool can_read_memory(const struct address_space *space, pid_t tid)
{
    size_t count = 0;
    const struct region *regions = address_space_regions(space, &count);
    char byte;
    for (size_t i = 0; i < count; i++)
        if (process_read_memory(tid, regions[i].start, &byte, 1))
            return true;
    return false;
}

static struct engine *native_attach(const struct engine_config *config, struct collector *collector,
                                    struct target *target, struct error *error)
{
    (void)config;
    pid_t pid = target->pid, tid = process_live_thread(pid);
    if (tid && !can_read_memory(target->space, tid)) {
        /* It may have called exec since its mappings were read. */
        live_space_refresh(target->space);
        if (!can_read_memory(target->space, tid) && process_live_thread(pid) == tid) {
            access_explain(pid, "its memory cannot be read", error);
            return NULL;
        }
    }
    struct sampler *sampler = must_malloc(sizeof *sampler);
    *sampler =
        (struct sampler){.engine.ops = &native_engine, .collector = collector, .target = target};
    if (!task_dir_open(&sampler->dir, pid)) {
        error_errno(error, "cannot list the threads of %d", pid);
        free(sampler);
        return NULL;
    }
    detect_proc_files(sampler, tid ? tid : pid);
    clock_request_short_slice();
    /* Without the `syscall` file, only a stop shows a thread that never wakes. */
    bool has_perf = sampler->has_syscall_file && perf_method_open(sampler, tid ? tid : pid);
    if (!has_perf && !stop_method_open(sampler, error)) {
        close(sampler->dir.fd);
        free(sampler);
        return NULL;
    }
    collector_describe_engine(collector, UNIT_SAMPLES, HAS_KERNEL, sampler->method->name);
    stack_reader_init(&sampler->reader, collector, target, NULL);
    return &sampler->engine;
}

static void drop_ended_threads(struct sampler *sampler)
{
    size_t kept = 0;
    for (size_t i = 0; i < sampler->thread_count; i++) {
        struct sampled_thread *thread = &sampler->threads[i];
        if (thread->gone) {
            collector_retire_thread(sampler->collector, sampler->target, thread->files.tid);
            sampler_close_thread(sampler, thread);
        } else if (kept++ != i) {
            sampler->threads[kept - 1] = *thread;
        }
    }
    sampler->thread_count = kept;
}

static void add_new_threads(struct sampler *sampler)
{
    if (task_dir_count(&sampler->dir) == sampler->thread_count)
        return;
    /* The names of threads that predate the recording are checked at the slowest rate. */
    int64_t since = sampler->now - (sampler->thread_count ? 0 : 2 * SECOND);
    struct int_map known = {0};
    for (size_t i = 0; i < sampler->thread_count; i++)
        int_map_slot(&known, (uint64_t)sampler->threads[i].files.tid);
    process_list_threads(sampler->target->pid, &sampler->listed);
    for (size_t i = 0; i < sampler->listed.count; i++) {
        if (int_map_find(&known, (uint64_t)sampler->listed.ids[i]))
            continue;
        struct sampled_thread thread = {.index = SIZE_MAX,
                                        .first_seen = since,
                                        .plan.size = FIRST_COPY_SIZE,
                                        .call.number = SYSCALL_NONE};
        task_files_init(&thread.files, sampler->listed.ids[i]);
        sampler_sample(sampler, &thread);
        ARRAY_PUSH(sampler->threads, sampler->thread_count, sampler->thread_capacity, thread);
    }
    int_map_free(&known);
}

/* Returns whether any samples are still pending. */
static bool receive_all(struct sampler *sampler)
{
    bool any_pending = false;
    for (size_t i = 0; i < sampler->thread_count; i++) {
        sampler_receive(sampler, &sampler->threads[i]);
        any_pending |= sampler_has_pending(&sampler->threads[i]);
    }
    return any_pending;
}

static bool has_ended(const struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->thread_count; i++)
        if (!sampler->threads[i].gone && !sampler->threads[i].exiting)
            return false;
    return process_birth(sampler->target->pid) != sampler->target->birth ||
           !process_live_thread(sampler->target->pid);
}

static enum engine_status native_collect(struct engine *engine, struct error *error)
{
    struct sampler *sampler = (struct sampler *)engine;
    sampler->now = clock_now();
    for (size_t i = 0; i < sampler->thread_count; i++)
        sampler_sample(sampler, &sampler->threads[i]);
    drop_ended_threads(sampler);
    add_new_threads(sampler);

    receive_all(sampler);
    if (sampler->method->end_round && !sampler->method->end_round(sampler, error))
        return ENGINE_FAILED;
    return has_ended(sampler) ? ENGINE_TARGET_ENDED : ENGINE_OK;
}

/* Registers that arrive late are unwound at once, while their libraries are still mapped. */
static enum engine_status native_idle(struct engine *engine, int64_t deadline, int wake_fd,
                                      struct error *error)
{
    (void)error;
    struct sampler *sampler = (struct sampler *)engine;
    while (sampler->method->wait(sampler, deadline, wake_fd)) {
        receive_all(sampler);
        if (clock_now() >= deadline)
            break;
    }
    return ENGINE_OK;
}

/* Resolves the pending samples, which no further round will do. */
static void take_last_stacks(struct sampler *sampler)
{
    int64_t deadline = clock_now() + LAST_STACKS_TIMEOUT;
    while (receive_all(sampler) && clock_now() < deadline) {
        sampler->method->wait(sampler, clock_now() + MILLISECOND, -1);
        for (size_t i = 0; i < sampler->thread_count; i++)
            sampler_retry(sampler, &sampler->threads[i]);
    }
}

static void native_detach(struct engine *engine)
{
    struct sampler *sampler = (struct sampler *)engine;
    take_last_stacks(sampler);
    for (size_t i = 0; i < sampler->thread_count; i++) {
        sampler_check_name(sampler, &sampler->threads[i]);
        sampler_close_thread(sampler, &sampler->threads[i]);
    }
    sampler->thread_count = 0;
}

static void native_add_notes(struct engine *engine)
{
    struct sampler *sampler = (struct sampler *)engine;
    sampler->method->add_notes(sampler);
    if (sampler->missed > 0)
        collector_note(sampler->collector,
                       "%.0f samples show as " FRAME_NAME_UNSAMPLED
                       ": their threads ran too briefly "
                       "for a stack to be taken; --engine trace sees such runs",
                       sampler->missed);
    if (sampler->cut_sleepers > 0)
        collector_note(
            sampler->collector,
            "the stacks of some waits are cut: the rest needs registers that only a stop "
            "would give, and the target would have noticed one");
}

static void native_destroy(struct engine *engine)
{
    struct sampler *sampler = (struct sampler *)engine;
    sampler->method->destroy(sampler);
    close(sampler->dir.fd);
    stack_reader_free(&sampler->reader);
    free(sampler->threads);
    free(sampler->listed.ids);
    free(sampler);
}

const struct engine_ops native_engine = {
    .name = "native",
    .probe = native_probe,
    .attach = native_attach,
    .idle = native_idle,
    .collect = native_collect,
    .detach = native_detach,
    .add_notes = native_add_notes,
    .destroy = native_destroy,
};
