#include "flight/file_queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

enum {
    /* To bound the memory. Further files keep their plain names, which -i can complete. */
    MOST_WAITING = 32
};

#define DETAIL_WAIT (100 * MILLISECOND)
#define COMMAND_POLL (20 * MILLISECOND)

struct waiting_file {
    struct series_file file;
    struct profile *profile;
    int64_t write_by; /* with plain names; INT64_MAX once that is done */
};

struct file_queue {
    const struct flight_options *options;
    struct slice_namer *namer;
    struct file_series *series;
    struct waiting_file waiting[MOST_WAITING]; /* the namer works on the first */
    size_t count;
    bool has_commands, has_warned;
};

struct file_queue *file_queue_new(const struct flight_options *options, struct slice_namer *namer)
{
    struct file_queue *queue = must_calloc(1, sizeof *queue);
    queue->options = options;
    queue->namer = namer;
    queue->series = file_series_new(&options->files);
    return queue;
}

/* A profile that lacks what a view needs is written without that view. Its plain names always lack
 * lines, so only the final version gives a warning. */
static void write_file(struct file_queue *queue, struct waiting_file *waiting, bool is_final)
{
    struct view view;
    struct error error;
    waiting->write_by = INT64_MAX;
    if (view_open(&view, waiting->profile, NULL, &queue->options->view, &error)) {
        file_series_write(queue->series, &waiting->file, &view);
        view_close(&view);
        return;
    }
    if (is_final && !queue->has_warned)
        message("%s; such files are written without the views", error.cause);
    queue->has_warned |= is_final;
    file_series_write(queue->series, &waiting->file,
                      &(struct view){.profile = waiting->profile, .source = waiting->profile});
}

static void finish_file(struct file_queue *queue, struct waiting_file *waiting)
{
    if (waiting->write_by != INT64_MAX)
        write_file(queue, waiting, true);
    file_series_finish(queue->series, &waiting->file, waiting->profile);
    profile_free(waiting->profile);
}

void file_queue_add(struct file_queue *queue, struct profile *profile, enum file_reason reason,
                    int64_t time)
{
    struct waiting_file waiting = {
        {.reason = reason, .time = time}, profile, clock_now() + DETAIL_WAIT};
    if (queue->count == MOST_WAITING) {
        finish_file(queue, &waiting);
        return;
    }
    queue->waiting[queue->count++] = waiting;
    if (queue->count == 1)
        slice_namer_request_detail(queue->namer, profile);
}

static void finish_first(struct file_queue *queue, struct profile *detailed)
{
    struct waiting_file *first = queue->waiting;
    profile_free(first->profile);
    first->profile = detailed;
    write_file(queue, first, true);
    finish_file(queue, first);
    memmove(first, first + 1, --queue->count * sizeof *first);
    if (queue->count)
        slice_namer_request_detail(queue->namer, first->profile);
}

int64_t file_queue_work(struct file_queue *queue)
{
    for (struct profile *detailed;
         queue->count && (detailed = slice_namer_take_detail(queue->namer));)
        finish_first(queue, detailed);
    int64_t due = INT64_MAX;
    for (size_t i = 0; i < queue->count; i++) {
        if (clock_now() >= queue->waiting[i].write_by)
            write_file(queue, &queue->waiting[i], false);
        due = clock_earlier(due, queue->waiting[i].write_by);
    }
    queue->has_commands = file_series_poll(queue->series);
    return queue->has_commands ? clock_earlier(due, clock_now() + COMMAND_POLL) : due;
}

bool file_queue_is_done(const struct file_queue *queue)
{
    return !queue->count && !queue->has_commands;
}

bool file_queue_close(struct file_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        finish_file(queue, &queue->waiting[i]);
    bool all_written = file_series_close(queue->series);
    free(queue);
    return all_written;
}
