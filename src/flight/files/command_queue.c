#include "flight/files/command_queue.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/child.h"
#include "base/message_queue.h"
#include "base/text.h"

#define TIME_TO_EXIT (5 * SECOND) /* after each of SIGTERM and SIGKILL */

struct job {
    char *path;
    char **environment;
    bool routine;
};

struct command_queue {
    const char *command;
    struct job waiting[COMMAND_QUEUE_LENGTH];
    size_t count;

    struct job running; /* without a path if none runs */
    pid_t pid;
    int64_t deadline;
    int last_signal;  /* that it was sent, or 0 */
    pid_t unkillable; /* a command that outlasted SIGKILL, and is yet to be reaped; or 0 */

    size_t failed;  /* since the last success */
    size_t skipped; /* since the queue was last empty */
};

struct command_queue *command_queue_new(const char *command)
{
    struct command_queue *queue = must_calloc(1, sizeof *queue);
    queue->command = command;
    return queue;
}

static void job_free(struct job *job)
{
    for (char **variable = job->environment; variable && *variable; variable++)
        free(*variable);
    free(job->environment);
    free(job->path);
    *job = (struct job){0};
}

static struct job take(struct command_queue *queue, size_t index)
{
    struct job job = queue->waiting[index];
    memmove(&queue->waiting[index], &queue->waiting[index + 1],
            (--queue->count - index) * sizeof job);
    return job;
}

static void skip(struct command_queue *queue, size_t index)
{
    struct job job = take(queue, index);
    if (!queue->skipped++)
        message("--exec is too slow for the files, so it skips some, starting with %s", job.path);
    job_free(&job);
}

static size_t first_to_skip(const struct command_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        if (queue->waiting[i].routine)
            return i;
    return 0;
}

void command_queue_add(struct command_queue *queue, const char *path, char **environment,
                       bool routine)
{
    struct job job = {must_strdup(path), environment, routine};
    if (!queue->command) {
        job_free(&job);
        return;
    }
    if (queue->count == COMMAND_QUEUE_LENGTH)
        skip(queue, first_to_skip(queue));
    queue->waiting[queue->count++] = job;
}

/* `failure` is NULL for a success. */
static void end_job(struct command_queue *queue, const char *failure)
{
    if (failure && !queue->failed)
        message("--exec failed for %s: %s", queue->running.path, failure);
    if (!failure && queue->failed)
        message("--exec works again, after failing for %zu file%s", queue->failed,
                text_plural(queue->failed));
    queue->failed = failure ? queue->failed + 1 : 0;
    job_free(&queue->running);
}

static void start_next(struct command_queue *queue, int64_t now)
{
    queue->running = take(queue, 0);
    const char *path = queue->running.path;
    /* So that no program takes it for an option. */
    char *argument = must_format("%s%s", *path == '-' ? "./" : "", path);
    /* A command must not fail because its output has nowhere to go. */
    int output = standard_error_is_gone() ? CHILD_NULL : STDERR_FILENO;
    struct child_options options = {
        .argv = (const char *const[]){"/bin/sh", "-c", "--", queue->command, "wallprof", argument,
                                      NULL},
        .input = CHILD_NULL,
        .output = output,
        .errors = output,
        .group = CHILD_OWN_GROUP,
        .environment = (const char *const *)queue->running.environment,
        .closes_other_fds = true,
    };
    struct child child;
    struct error error;
    if (!child_spawn(&child, &options, &error))
        end_job(queue, error.cause);
    free(argument);
    queue->pid = child.pid;
    queue->deadline = now + COMMAND_TIME_LIMIT;
    queue->last_signal = 0;
}

static void end_overdue_job(struct command_queue *queue)
{
    char failure[80];
    snprintf(failure, sizeof failure, "it was ended after %d minutes",
             (int)(COMMAND_TIME_LIMIT / SECOND / 60));
    end_job(queue, failure);
}

/* The shell is reaped only after the SIGKILL, which is for what it has started: until then, its
 * pid cannot become that of another process group. */
static void stop_running(struct command_queue *queue, int64_t now)
{
    int status;
    if (queue->last_signal == SIGKILL) {
        bool ended = child_wait(queue->pid, 0, -1, &status);
        if (!ended && now >= queue->deadline) /* as on a dead NFS server */
            queue->unkillable = queue->pid;
        if (ended || now >= queue->deadline)
            end_overdue_job(queue);
    } else if (now >= queue->deadline) {
        queue->last_signal = queue->last_signal ? SIGKILL : SIGTERM;
        queue->deadline = now + TIME_TO_EXIT;
        kill(-queue->pid, queue->last_signal);
    }
}

static void watch_running(struct command_queue *queue, int64_t now)
{
    int status;
    if (!queue->last_signal && child_wait(queue->pid, 0, -1, &status)) {
        char failure[32];
        snprintf(failure, sizeof failure, "status %d", status);
        end_job(queue, status ? failure : NULL);
    } else if (queue->last_signal || queue->count) {
        stop_running(queue, now);
    }
}

bool command_queue_poll(struct command_queue *queue, int64_t now)
{
    if (queue->unkillable && child_wait(queue->unkillable, 0, -1, &(int){0}))
        queue->unkillable = 0;
    if (queue->running.path)
        watch_running(queue, now);
    if (!queue->running.path && queue->count)
        start_next(queue, now);
    if (queue->skipped && !queue->count && !queue->running.path) {
        message("--exec has caught up, after skipping %zu file%s", queue->skipped,
                text_plural(queue->skipped));
        queue->skipped = 0;
    }
    return queue->running.path || queue->count;
}

/* Its place in the queue, or `count`. */
static size_t find_waiting(const struct command_queue *queue, const char *path)
{
    size_t index = 0;
    while (index < queue->count && strcmp(queue->waiting[index].path, path) != 0)
        index++;
    return index;
}

bool command_queue_has(const struct command_queue *queue, const char *path)
{
    return (queue->running.path && strcmp(queue->running.path, path) == 0) ||
           find_waiting(queue, path) < queue->count;
}

void command_queue_skip(struct command_queue *queue, const char *path)
{
    size_t index = find_waiting(queue, path);
    if (index < queue->count)
        skip(queue, index);
}

void command_queue_close(struct command_queue *queue)
{
    if (queue->running.path)
        message("--exec is left running for %s, as process %d", queue->running.path, queue->pid);
    size_t missed = queue->count + queue->skipped;
    if (missed)
        message("--exec was never started for %zu file%s", missed, text_plural(missed));
    for (size_t i = 0; i < queue->count; i++)
        job_free(&queue->waiting[i]);
    job_free(&queue->running);
    free(queue);
}
