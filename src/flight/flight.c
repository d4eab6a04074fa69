#include "flight/flight.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/message_queue.h"
#include "flight/writer.h"
#include "profile/packed.h"
#include "symbols/slice_namer.h"

/* Times here are microseconds since the recording began. */
#define NEVER INT64_MAX

enum {
    LONGEST_SLICE = 1000000,
    /* Slices end so long ago that the engine has, as a rule, the stacks of all their samples. */
    LONGEST_LAG = 500000,
    LARGEST_BACKLOG = 64 << 20,
    WRITER_NICENESS = 5,
};

/* A hang-up or timeout(1) sends several signals, which count as one request to stop. */
#define SIGNAL_BURST SECOND
/* How long each process waits at its end for room on standard error. */
#define LAST_MESSAGES_WAIT (500 * MILLISECOND)

struct flight {
    const struct flight_options *options;
    struct recorder *recorder;
    pid_t writer;
    struct channel channel;
    struct source_sender *sender;
    int64_t slice_length, lag;
    int64_t slice_due, window_due, signal_at, death_at;
    uint64_t deaths;
    int64_t released_at;
    struct flight_totals totals;
    bool is_dropping, has_dropped;
};

static volatile sig_atomic_t was_signalled;

static void on_signal(int number)
{
    (void)number;
    was_signalled = 1;
}

void flight_catch_signal(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART}, NULL);
}

static void unblock_signal(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
}

static _Noreturn void become_writer(const struct flight_options *options, int fd)
{
    /* Files of ours must not take the numbers of the standard streams, which are closed. */
    struct channel channel = {.fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
    close(fd);
    open("/dev/null", O_RDONLY);
    open("/dev/null", O_WRONLY);
    interrupt_release();
    /* safe_mmap() must catch it when a mapped file is truncated. */
    unblock_signal(SIGBUS);
    /* Its work can wait, and the target's cannot. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + WRITER_NICENESS);
    int status = writer_run(options, &channel);
    channel_close(&channel);
    message_queue_flush(clock_now() + LAST_MESSAGES_WAIT);
    exit(status);
}

struct flight *flight_start(const struct flight_options *options, struct error *error)
{
    int fd = -1;
    message_queue_start();
    pid_t writer = child_start_helper("file-writer", &fd);
    if (writer == 0)
        become_writer(options, fd);
    if (writer < 0) {
        error_errno(error, "cannot start the process that writes the files");
        return NULL;
    }
    /* Only now, since a recorded command is to inherit the mask as it was. */
    unblock_signal(SIGUSR1);

    /* With both, less than a window is still with this process at any time. */
    int64_t length = clock_earlier(options->keep ? options->keep / 4 : NEVER,
                                   options->every ? options->every / 2 : NEVER);
    length = clock_earlier(length, LONGEST_SLICE);
    struct flight *flight = must_malloc(sizeof *flight);
    *flight = (struct flight){
        .options = options,
        .writer = writer,
        .channel.fd = fd,
        .sender = source_sender_new(),
        .slice_length = length,
        .lag = options->every ? clock_earlier(options->every / 4, LONGEST_LAG) : LONGEST_LAG,
        .slice_due = length,
        .window_due = options->every ? options->every : NEVER,
        .signal_at = NEVER,
        .death_at = NEVER,
    };
    return flight;
}

/* A writer that hangs on its disk must not make this process grow without end. */
static bool must_drop(struct flight *flight)
{
    bool is_behind = flight->channel.backlog > (flight->is_dropping ? 0 : LARGEST_BACKLOG);
    if (is_behind && !flight->is_dropping)
        message("the files are written too slowly, so samples are dropped until that catches up");
    flight->has_dropped |= is_behind;
    return flight->is_dropping = is_behind;
}

static void send_slice(struct flight *flight, int64_t until, struct slice_events events)
{
    struct symbol_sources *sources = NULL;
    struct profile *slice = recorder_take_slice(flight->recorder, until, &sources);
    struct packet packet = {0};
    events.has_slice = slice && (events.is_last || !must_drop(flight));
    packet_put(&packet, &events, sizeof events);
    if (events.has_slice) {
        flight->totals.rounds += slice->meta.rounds;
        flight->totals.has_samples = flight->totals.has_samples || profile_weight(slice) > 0;
        profile_pack(slice, &packet);
        source_sender_pack(flight->sender, slice, sources, &packet);
    } else if (slice) {
        symbol_sources_free(sources);
    }
    profile_free(slice);
    if (events.has_slice || events.ends_window || events.was_signalled || events.has_death)
        channel_send(&flight->channel, &packet);
    packet_free(&packet);
}

static bool take_if_due(int64_t *time, int64_t until)
{
    bool is_due = *time <= until;
    if (is_due)
        *time = NEVER;
    return is_due;
}

static int64_t next_event(const struct flight *flight)
{
    return clock_earlier(flight->window_due, clock_earlier(flight->signal_at, flight->death_at));
}

/* A slice ends at each event up to `horizon`. */
static void send_due_slices(struct flight *flight, int64_t horizon)
{
    while (clock_earlier(next_event(flight), flight->slice_due) <= horizon) {
        int64_t until = clock_earlier(next_event(flight), horizon);
        struct slice_events events = {.ends_window = flight->window_due <= until,
                                      .was_signalled = take_if_due(&flight->signal_at, until),
                                      .has_death = take_if_due(&flight->death_at, until)};
        if (events.ends_window)
            flight->window_due += flight->options->every;
        flight->slice_due = until + flight->slice_length;
        send_slice(flight, until, events);
    }
}

static int64_t note_events(struct flight *flight)
{
    int64_t now = recorder_time(flight->recorder);
    if (was_signalled && flight->signal_at == NEVER) {
        was_signalled = 0;
        flight->signal_at = now;
    }
    if (flight->deaths != recorder_deaths(flight->recorder) && flight->death_at == NEVER) {
        flight->deaths = recorder_deaths(flight->recorder);
        flight->death_at = now;
    }
    return now;
}

static void round_done(void *context)
{
    struct flight *flight = context;
    send_due_slices(flight, note_events(flight) - flight->lag);
    channel_flush(&flight->channel, 0);
    release_free_memory(clock_now(), &flight->released_at);
    message_queue_flush(0);
    if (flight->channel.is_broken)
        interrupt_request_stop();
}

bool flight_record(struct flight *flight, struct recorder *recorder, struct error *error)
{
    flight->recorder = recorder;
    struct record_observer observer = {.round_done = round_done, .context = flight};
    bool recorded = recorder_run(recorder, &observer, error);
    if (!recorded)
        recorder_note_failure(recorder, error);
    /* A window that has only just begun joins the one before. */
    send_due_slices(flight, note_events(flight) - flight->lag);
    send_slice(flight, INT64_MAX,
               (struct slice_events){.was_signalled = flight->signal_at != NEVER,
                                     .has_death = flight->death_at != NEVER,
                                     .is_last = true});
    return recorded;
}

struct flight_totals flight_totals(const struct flight *flight)
{
    return flight->totals;
}

/* False if the user has interrupted again. */
static bool await_writer(struct flight *flight, int *status)
{
    int64_t patient_until = clock_now() + SIGNAL_BURST;
    channel_flush(&flight->channel, patient_until);
    if (child_wait(flight->writer, patient_until, -1, status))
        return true;
    interrupt_reset();
    if (!flight->options->files.quiet)
        message("finishing the last files%s; Ctrl-C does not wait for that",
                flight->options->files.command ? " and their commands" : "");
    while (!interrupt_wants_stop()) {
        if (interrupt_wants_suspension())
            interrupt_suspend();
        int64_t deadline = clock_now() + 100 * MILLISECOND;
        channel_flush(&flight->channel, deadline);
        message_queue_flush(0);
        if (child_wait(flight->writer, deadline, interrupt_fd(), status))
            return true;
    }
    return false;
}

bool flight_finish(struct flight *flight)
{
    if (!flight)
        return true;
    int status = 0;
    bool has_ended = flight->recorder && await_writer(flight, &status);
    bool was_all_sent = !flight->channel.count;
    channel_close(&flight->channel);
    interrupt_reset();
    if (!has_ended && !child_wait(flight->writer, INT64_MAX, interrupt_fd(), &status))
        status = child_stop(flight->writer, SIGKILL, 0);
    if (status > 128)
        message(
            "the process that writes the files was ended by a signal (%s); what it held is lost",
            strsignal(status - 128));
    else if (!was_all_sent)
        message("the last samples were not written");
    message_queue_flush(clock_now() + LAST_MESSAGES_WAIT);
    bool is_whole = status == EXIT_SUCCESS && was_all_sent && !flight->has_dropped;
    source_sender_free(flight->sender);
    free(flight);
    return is_whole;
}
