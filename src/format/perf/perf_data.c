#include "format/perf/perf_data.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/outfile.h"
#include "base/text.h"
#include "format/text/text.h"

#define USUAL_PATIENCE (120 * SECOND)

enum {
    COMPLAINT_BYTES = 600
};

/* A descriptor that is not open is -1. */
struct perf_run {
    int recording;
    int output[2]; /* our end and perf's; sockets, because reads from those can time out */
    int complaints;
    int64_t patience;
};

bool perf_data_sniff(struct bytes head)
{
    return head.length >= 8 &&
           (memcmp(head.data, "PERFILE2", 8) == 0 || memcmp(head.data, "2ELIFREP", 8) == 0);
}

static bool copy_rest(struct byte_stream *input, int fd, struct error *error)
{
    for (struct bytes next; byte_stream_peek(input, 1, &next, error);) {
        if (!next.length)
            return lseek(fd, 0, SEEK_SET) == 0 || error_errno(error, "cannot rewind its copy");
        ssize_t written = write(fd, next.data, next.length);
        if (written < 0 && errno != EINTR) {
            error_errno(error, "cannot copy it to %s for perf", path_temporary_folder());
            return error_cure(error, "set TMPDIR to a folder with more room");
        }
        byte_stream_skip(input, written < 0 ? 0 : (size_t)written);
    }
    return false;
}

/* perf seeks in its input, so a pipe or a gzipped file is copied to a file without a name. */
static bool open_recording(struct perf_run *run, struct byte_stream *input, struct error *error)
{
    if (byte_stream_path(input)) {
        run->recording = open(byte_stream_path(input), O_RDONLY | O_CLOEXEC);
        return run->recording >= 0 || error_errno(error, "cannot open it for perf");
    }
    char *path = must_format("%s/wallprof-XXXXXX", path_temporary_folder());
    run->recording = mkostemp(path, O_CLOEXEC);
    if (run->recording < 0)
        error_errno(error, "cannot copy it to %s for perf", path_temporary_folder());
    else
        unlink(path);
    free(path);
    return run->recording >= 0 && copy_rest(input, run->recording, error);
}

static bool open_channels(struct perf_run *run, struct error *error)
{
    struct timeval timeout = {run->patience / SECOND, run->patience % SECOND / MICROSECOND};
    run->complaints = memfd_create("perf-errors", MFD_CLOEXEC);
    if (run->complaints < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, run->output) < 0 ||
        setsockopt(run->output[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) < 0)
        return error_errno(error, "cannot run perf");
    return true;
}

/* Without --force, perf refuses a file of another user. It asks a debuginfod server only if
 * DEBUGINFOD_URLS names one. */
static pid_t start_perf(struct perf_run *run, struct error *error)
{
    static const char *const argv[] = {
        "perf", "script", "--force", "--header", "--show-lost-events", "-i", "/dev/stdin", NULL,
    };
    struct child_setup setup = {argv, run->recording, run->output[1], run->complaints, false};
    pid_t perf = child_start(&setup, error);
    if (perf < 0)
        error_cure(error, "install perf, or read the output of 'perf script' from the machine "
                          "that recorded it");
    close(run->output[1]);
    run->output[1] = -1;
    return perf;
}

/* The start of what perf wrote to stderr, on one line. The caller frees it. */
static char *read_complaint(const struct perf_run *run)
{
    char text[COMPLAINT_BYTES];
    ssize_t length = pread(run->complaints, text, sizeof text, 0);
    for (ssize_t i = 0; i < length; i++)
        if ((unsigned char)text[i] < ' ')
            text[i] = ' ';
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return must_strndup(text, length > 0 ? (size_t)length : 0);
}

static bool has_ended(int fd)
{
    char byte;
    return recv(fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK) == 0;
}

/* A perf that failed may have shown only some of the samples, so they are not kept. */
static bool finish_perf(struct perf_run *run, pid_t perf, struct profile *profile,
                        struct error *error)
{
    int status;
    bool is_done = has_ended(run->output[0]);
    if (!is_done || !child_wait(perf, clock_now() + run->patience, -1, &status)) {
        child_stop(perf, SIGTERM, SECOND);
        if (is_done || error->code == EAGAIN) {
            error_set(error, "perf was silent for %s",
                      text_duration(clock_seconds(run->patience)).text);
            error_cure(error, "run 'perf script' yourself, and read its output");
        }
        return false;
    }
    char *complaint = read_complaint(run);
    if (status > 128 && status < 128 + NSIG) {
        error_set(error, "perf died while reading it (%s)", strsignal(status - 128));
        error_cure(error, "the file may be cut short or damaged");
    } else if (status != 0 || (!profile && *complaint)) {
        error_set(error, "perf could not read it (status %d): %s", status, complaint);
    } else if (!profile) {
        error_set(error, "perf shows no sample in it");
    } else if (*complaint) {
        message("perf says: %s", complaint);
        profile_note(profile, "perf said: %s", complaint);
    }
    free(complaint);
    return profile && status == 0;
}

static struct profile *run_perf(struct perf_run *run, const char *name, struct error *error)
{
    pid_t perf = start_perf(run, error);
    if (perf < 0)
        return NULL;
    struct byte_stream *text = byte_stream_from_fd(run->output[0], name, error);
    struct profile *profile = text ? text_read(text, error) : NULL;
    byte_stream_close(text);
    if (finish_perf(run, perf, profile, error))
        return profile;
    profile_free(profile);
    return NULL;
}

struct profile *perf_data_read_within(struct byte_stream *input, int64_t patience,
                                      struct error *error)
{
    struct perf_run run = {-1, {-1, -1}, -1, patience};
    struct profile *profile = NULL;
    if (open_recording(&run, input, error) && open_channels(&run, error))
        profile = run_perf(&run, byte_stream_name(input), error);
    int fds[] = {run.recording, run.output[0], run.output[1], run.complaints};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    return profile;
}

struct profile *perf_data_read(struct byte_stream *input, struct error *error)
{
    return perf_data_read_within(input, USUAL_PATIENCE, error);
}
