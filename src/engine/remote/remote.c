#include "engine/remote/remote.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "engine/gdb/gdb.h"
#include "engine/remote/file_cache.h"
#include "engine/remote/thread_table.h"
#include "target/thread.h"

#define UNSTOPPABLE_LIMIT (3 * SECOND)

struct remote {
    struct engine engine;
    struct collector *collector;
    struct gdbserver server;
    struct file_cache files;
    struct thread_table table;
    struct buffer text;
    uint64_t birth;
    int64_t pause_start;
};

static struct remote *self_of(struct engine *engine)
{
    return (struct remote *)engine;
}

bool remote_is_address(const char *text)
{
    const char *colon = strrchr(text, ':');
    char *end = NULL;
    long port = colon && colon[1] >= '0' ? strtol(colon + 1, &end, 10) : 0;
    return port > 0 && port <= UINT16_MAX && !*end && !strpbrk(text, "|/ \t\n");
}

static bool probe(const struct engine_config *config, struct error *error)
{
    if (config->wakers)
        return error_set(error, "--wakers needs the trace engine, which a gdbserver cannot run");
    return gdb_engine.probe(config, error) ||
           error_cure(error, "a gdbserver needs a gdb here: install one, or name one with -g");
}

/* One line, or a command line with NULs between its words. */
static string_id read_remote_text(struct remote *self, const char *path)
{
    struct buffer *text = &self->text;
    gdbserver_read(&self->server, text, "%s", path);
    while (text->length && strchr("\n", text->data[text->length - 1]))
        buffer_truncate(text, text->length - 1);
    for (size_t i = 0; i < text->length; i++)
        text->data[i] = text->data[i] ? text->data[i] : ' ';
    return profile_intern(self->collector->profile, buffer_text(text));
}

static void describe_host(struct remote *self)
{
    struct metadata *meta = &self->collector->profile->meta;
    meta->pid = self->server.pid;
    meta->host = read_remote_text(self, "/proc/sys/kernel/hostname");
    meta->kernel = read_remote_text(self, "/proc/sys/kernel/osrelease");
    meta->machine = read_remote_text(self, "/proc/sys/kernel/arch");
}

/* MI_ERROR if the process is gone, or its pid is now another's. */
static enum mi_status refresh_target(struct remote *self)
{
    struct thread_stat stat;
    enum mi_status status =
        gdbserver_read(&self->server, &self->text, "/proc/%d/stat", self->server.pid);
    if (status != MI_OK)
        return status;
    if (!thread_parse_stat(buffer_text(&self->text), &stat) || stat.exiting ||
        (self->birth && stat.birth != self->birth))
        return MI_ERROR;
    self->birth = stat.birth;
    if ((status = file_cache_update(&self->files)) == MI_OK && self->files.changed) {
        struct profile *profile = self->collector->profile;
        char *path = must_format("/proc/%d/cmdline", self->server.pid);
        profile->meta.process = profile_intern(profile, stat.name);
        profile->meta.command = read_remote_text(self, path);
        free(path);
    }
    return status;
}

static enum engine_status lose_link(struct remote *self, enum mi_status status, struct error *error)
{
    if (self->server.attached)
        collector_pause(self->collector, clock_now() - self->pause_start);
    gdbserver_fail(&self->server, status, error);
    return ENGINE_FAILED;
}

static enum engine_status pause_target(struct remote *self, struct error *error)
{
    self->pause_start = clock_now();
    enum mi_status status = gdbserver_attach(&self->server);
    if (status == MI_OK && self->server.events.ended) {
        self->server.attached = false;
        return ENGINE_TARGET_ENDED;
    }
    if (status != MI_ERROR)
        return status == MI_OK ? ENGINE_OK : lose_link(self, status, error);
    error_set(error, "gdbserver cannot attach to %d: %s", self->server.pid,
              mi_message(self->server.gdb));
    error_cure(error,
               "it must be allowed to trace the process, and nothing else may be tracing it");
    return refresh_target(self) == MI_ERROR ? ENGINE_TARGET_ENDED : ENGINE_FAILED;
}

/* `status` is that of the work within the pause. */
static enum engine_status resume_target(struct remote *self, enum mi_status status,
                                        struct error *error)
{
    if (status == MI_OK || status == MI_ERROR)
        status = gdbserver_detach(&self->server);
    if (status != MI_OK)
        return lose_link(self, status, error);
    collector_pause(self->collector, clock_now() - self->pause_start);
    return ENGINE_OK;
}

/* gdbserver would hold the other threads while it waits for one that cannot be stopped, and would
 * not be listening meanwhile. So that wait is done here. */
static enum mi_status await_stoppable(struct remote *self, pid_t *stuck)
{
    char state = 0;
    enum mi_status status = MI_OK;
    *stuck = self->table.unstoppable;
    for (int64_t deadline = clock_now() + UNSTOPPABLE_LIMIT; *stuck && clock_now() < deadline;) {
        status = gdbserver_thread_state(&self->server, *stuck, &state);
        if (state != 'D')
            *stuck = 0;
        else
            clock_sleep(5 * MILLISECOND);
    }
    return status == MI_ERROR ? MI_OK : status;
}

static enum engine_status get_ready(struct remote *self, struct error *error)
{
    if (!self->server.gdb) {
        error_set(error, "the link to gdbserver is lost");
        return ENGINE_FAILED;
    }
    pid_t stuck = 0;
    enum mi_status status = refresh_target(self);
    if (status == MI_ERROR)
        return ENGINE_TARGET_ENDED;
    if (status != MI_OK ||
        (status = remote_threads_read_states(&self->table, &self->server)) != MI_OK ||
        (status = await_stoppable(self, &stuck)) != MI_OK)
        return lose_link(self, status, error);
    if (!stuck)
        return ENGINE_OK;
    error_set(error, "thread %d stays in uninterruptible sleep, where gdbserver cannot stop it",
              stuck);
    error_cure(error, "put a wallprof there, and use --via with --engine native");
    return ENGINE_FAILED;
}

/* Returns ENGINE_SKIPPED if a file turned out to be the wrong one. */
static enum engine_status take_pause(struct remote *self, bool with_stacks, struct error *error)
{
    enum engine_status result = get_ready(self, error);
    if (result != ENGINE_OK || (result = pause_target(self, error)) != ENGINE_OK)
        return result;
    bool trusted = file_cache_verify(&self->files);
    enum mi_status status = remote_threads_list(&self->table, &self->server);
    if (status == MI_OK && trusted && with_stacks)
        status = remote_threads_read_stacks(&self->table, &self->server, self->collector);
    if ((result = resume_target(self, status, error)) != ENGINE_OK)
        return result;
    bool whole = trusted && status == MI_OK;
    if ((status = remote_threads_await_sleep(&self->table, &self->server)) != MI_OK)
        return lose_link(self, status, error);
    return whole ? ENGINE_OK : ENGINE_SKIPPED;
}

static enum engine_status collect(struct engine *engine, struct error *error)
{
    struct remote *self = self_of(engine);
    /* gdbserver cannot list a folder, so only an attach tells whose states to read. */
    enum engine_status status =
        self->table.thread_count ? ENGINE_OK : take_pause(self, false, error);
    if (status == ENGINE_OK && (status = take_pause(self, true, error)) == ENGINE_OK)
        remote_threads_submit(&self->table, &self->files.atlas, self->collector);
    return status;
}

static bool dump_core(struct engine *engine, const char *path, int wake_fd, struct error *error)
{
    struct remote *self = self_of(engine);
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return error_errno(error, "cannot open %s", path);
    error_set(error, "the target has ended");
    bool written = get_ready(self, error) == ENGINE_OK && pause_target(self, error) == ENGINE_OK;
    if (written) {
        char *command = must_format("gcore /proc/%d/fd/%d", getpid(), fd);
        enum mi_status status = gdbserver_fill(&self->server, command, fd, wake_fd);
        free(command);
        written = status == MI_OK && !self->server.events.core_is_damaged;
        if (!written)
            error_set(error, "gdb could not write it: %s",
                      status == MI_OK ? "the disk may be full" : mi_message(self->server.gdb));
        written &= resume_target(self, status, error) == ENGINE_OK;
    }
    close(fd);
    return written;
}

static const struct image *const *images(struct engine *engine, size_t *count)
{
    return atlas_images(&self_of(engine)->files.atlas, count);
}

static void destroy(struct engine *engine)
{
    struct remote *self = self_of(engine);
    gdbserver_close(&self->server);
    file_cache_free(&self->files);
    remote_threads_free(&self->table);
    buffer_free(&self->text);
    free(self);
}

static bool describe_target(struct remote *self, struct error *error)
{
    describe_host(self);
    enum mi_status status = refresh_target(self);
    if (status != MI_ERROR)
        return status == MI_OK || gdbserver_fail(&self->server, status, error);
    error_set(error, "cannot attach to %d: %s", self->server.pid,
              self->birth ? "gdbserver may not read its mappings" : "no such process over there");
    return error_cure(error, "gdbserver must run on Linux, with the right to trace the process");
}

static struct engine *attach(const struct engine_config *config, struct collector *collector,
                             struct error *error)
{
    struct remote *self = must_calloc(1, sizeof *self);
    self->engine.ops = &remote_engine;
    self->collector = collector;
    self->files = (struct file_cache){.server = &self->server, .notes = collector->profile};
    self->files.show_progress = !config->quiet;
    if (gdbserver_open(&self->server, config, error) && describe_target(self, error)) {
        self->files.show_progress = false;
        return &self->engine;
    }
    destroy(&self->engine);
    return NULL;
}

const struct engine_ops remote_engine = {
    .name = "gdbserver",
    .stops_whole_process = true,
    .probe = probe,
    .attach = attach,
    .collect = collect,
    .dump_core = dump_core,
    .images = images,
    .destroy = destroy,
};
