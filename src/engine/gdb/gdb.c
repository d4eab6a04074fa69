#include "engine/gdb/gdb.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "engine/gdb/stack_sampler.h"
#include "gdb/gcore.h"

struct gdb_engine {
    struct engine engine;
    const struct engine_config *config;
    struct session session;
    struct thread_table table;
    struct stack_sampler sampler;
    int64_t next_freezer_check;
};

static struct gdb_engine *self_of(struct engine *engine)
{
    return (struct gdb_engine *)engine;
}

static enum engine_status engine_status_of(enum gdb_status status)
{
    return status == GDB_OK             ? ENGINE_OK
           : status == GDB_RETRY        ? ENGINE_SKIPPED
           : status == GDB_TARGET_ENDED ? ENGINE_TARGET_ENDED
                                        : ENGINE_FAILED;
}

static bool probe(const struct engine_config *config, struct error *error)
{
    return gdb_check_installed(config->gdb_path, error) ||
           error_cure(
               error,
               "install gdb, name one with -g, or record with --engine native, which needs none");
}

static void destroy(struct engine *engine)
{
    struct gdb_engine *self = self_of(engine);
    session_close(&self->session);
    gdb_threads_free(&self->table);
    stack_sampler_free(&self->sampler);
    free(self);
}

/* The attach itself is left to the first round, so that the two make one pause. */
static struct engine *attach(const struct engine_config *config, struct collector *collector,
                             struct target *target, struct error *error)
{
    struct gdb_engine *self = must_calloc(1, sizeof *self);
    self->engine.ops = &gdb_engine;
    self->config = config;
    self->table = (struct thread_table){.collector = collector, .target = target};
    self->sampler = (struct stack_sampler){.session = &self->session,
                                           .table = &self->table,
                                           .space = target->space,
                                           .stack_words = must_malloc(MAX_HASHED_BYTES)};
    struct gdb_config gdb = {config->gdb_path, target->pid, collector_on_pause, collector_on_note,
                             collector};
    if (!session_open(&self->session, &gdb, target->space, error)) {
        destroy(&self->engine);
        return NULL;
    }
    session_warn_of_workers(&self->session);
    pid_t tid = process_live_thread(target->pid);
    if (tid && !thread_has_schedstat(target->pid, tid))
        collector_note(collector, NO_SCHEDSTAT_NOTE);
    return &self->engine;
}

static enum engine_status idle(struct engine *engine, int64_t deadline, int wake_fd,
                               struct error *error)
{
    return engine_status_of(session_serve(&self_of(engine)->session, deadline, wake_fd, error));
}

/* The thread that gets our signal stops first. A running one is preferred, so that its stack still
 * matches the state that was read. */
static pid_t first_to_stop(const struct gdb_engine *self)
{
    pid_t sleeper = 0;
    for (size_t i = 0; i < self->table.count; i++) {
        const struct sampled_thread *thread = &self->table.threads[i];
        if (thread->stat.state == 'R' && !thread->stat.kernel_worker)
            return thread->tid;
        if (thread->stat.state == 'S' && !thread->stat.kernel_worker && !sleeper)
            sleeper = thread->tid;
    }
    return sleeper ? sleeper : self->table.target->pid;
}

static enum gdb_status sample_while_paused(struct gdb_engine *self, struct error *error)
{
    enum gdb_status status = session_pause(&self->session, first_to_stop(self), error);
    if (status == GDB_OK)
        status = stack_sampler_ask(&self->sampler, error);
    if (status != GDB_OK)
        return status;
    status = session_resume(&self->session, self->config->detach_between_samples, error);
    stack_sampler_finish(&self->sampler);
    return status;
}

/* A frozen process looks idle, and the user should know the difference. */
static bool check_not_frozen(struct gdb_engine *self, struct error *error)
{
    if (clock_now() < self->next_freezer_check)
        return true;
    self->next_freezer_check = clock_now() + 2 * POLL_INTERVAL;
    return session_check_not_frozen(&self->session, error);
}

static enum engine_status collect(struct engine *engine, struct error *error)
{
    struct gdb_engine *self = self_of(engine);
    struct session *session = &self->session;
    live_space_refresh(self->table.target->space);
    enum gdb_status status = session_update_modules(session, error);
    if (status != GDB_OK)
        return engine_status_of(status);
    if (interrupt_wants_stop() && !session->modules.up_to_date)
        return ENGINE_SKIPPED;

    gdb_threads_read(&self->table);
    if (self->table.kernel_worker && engine->can_be_replaced)
        return ENGINE_UNSUITED;
    bool paused = !stack_sampler_reuse(&self->sampler);
    if (paused)
        status = sample_while_paused(self, error);
    else if (!check_not_frozen(self, error))
        status = GDB_FAILED;
    if (status == GDB_OK)
        gdb_threads_submit(&self->table, paused);
    return engine_status_of(status);
}

static void detach(struct engine *engine)
{
    /* If this fails, gdb was killed and the target continued, or release_confirm() reports it. */
    struct error ignored;
    gdb_ignore(session_detach(&self_of(engine)->session, &ignored));
}

static bool dump_core(struct engine *engine, const char *path, int wake_fd, struct error *error)
{
    return gcore_of_session(&self_of(engine)->session, path, wake_fd, error);
}

const struct engine_ops gdb_engine = {
    .name = "gdb",
    .stops_whole_process = true,
    .probe = probe,
    .attach = attach,
    .idle = idle,
    .collect = collect,
    .detach = detach,
    .dump_core = dump_core,
    .destroy = destroy,
};
