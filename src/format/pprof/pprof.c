/* A profile as pprof's samples, with labels for each thread. */
#include "format/common/codecs.h"
#include "format/io/gzip.h"
#include "format/pprof/encoder.h"
#include "profile/processes.h"
#include "profile/view/runs.h"

/* `index` is that of the thread's process, or 0 for no such labels. */
static void put_run(struct pprof_encoder *encoder, const struct profile *profile,
                    process_index index, const struct thread *thread, const struct run *run)
{
    const struct process *process = &profile->processes[index];
    bool is_one_process = index && process->members <= 1;
    enum thread_state state = run_state(profile, run);
    char pid[16], tid[16];
    snprintf(pid, sizeof pid, "%d", process->pid);
    snprintf(tid, sizeof tid, "%d", thread->tid);
    const struct pprof_label labels[] = {
        {"process", index ? profile_text(profile, process_name(profile, index)) : ""},
        {"pid", is_one_process ? pid : ""},
        {"host", is_one_process ? profile_text(profile, process->host) : ""},
        {"thread", profile_text(profile, thread->name)},
        {"tid", thread->tid ? tid : ""},
        {"state", state == STATE_UNKNOWN ? "" : thread_state_name(state)},
        {"syscall", profile_text(profile, run->activity.syscall)},
    };
    pprof_add_sample(encoder, run->activity.stack, run->weight, labels, COUNT_OF(labels));
}

/* pprof has no times, so runs that differ in nothing else become one sample. */
static void put_thread(struct pprof_encoder *encoder, const struct profile *profile,
                       process_index process, const struct thread *thread)
{
    struct profile *merger = profile_new(0);
    profile_add_thread(merger, NULL, 0, 0);
    for (size_t i = 0; i < thread->run_count; i++) {
        const struct activity *activity = &thread->runs[i].activity;
        struct run run = {
            .activity = {.stack = activity->stack,
                         .state = activity->state,
                         .syscall = activity->syscall},
            .weight = thread->runs[i].weight,
        };
        profile_add_run(merger, 0, &run);
    }
    for (size_t i = 0; i < merger->threads->run_count; i++)
        put_run(encoder, profile, process, thread, &merger->threads->runs[i]);
    profile_free(merger);
}

void pprof_write(FILE *out, const struct view *view)
{
    const struct profile *profile = view->profile;
    bool has_processes = has_several_processes(profile);
    struct pprof_settings settings = pprof_settings_for(profile);
    FILE *gzipped = gzip_open(out);
    struct pprof_encoder *encoder = pprof_begin(gzipped, profile, &settings);
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread *thread = &profile->threads[i];
        put_thread(encoder, profile, has_processes ? thread->process : 0, thread);
    }
    pprof_end(encoder);
    fclose(gzipped);
}
