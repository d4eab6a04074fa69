#include "symbols/location_reader.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/child.h"

/* Both ends are the same program, so values go through the pipe as they lie in memory. */

static void put_text(FILE *out, const char *text)
{
    fputc(text != NULL, out);
    if (text)
        fwrite(text, 1, strlen(text) + 1, out);
}

static char *take_text(const char **at)
{
    if (!*(*at)++)
        return NULL;
    char *text = must_strdup(*at);
    *at += strlen(text) + 1;
    return text;
}

static void take_bytes(const char **at, void *into, size_t size)
{
    memcpy(into, *at, size);
    *at += size;
}

static void put_place(FILE *out, const struct place *place)
{
    fwrite(place, sizeof *place, 1, out);
    for (size_t i = 0; i < place->call_count; i++) {
        fwrite(&place->calls[i], sizeof *place->calls, 1, out);
        put_text(out, place->calls[i].name);
        put_text(out, place->calls[i].file);
    }
}

static void take_place(const char **at, struct place *place)
{
    take_bytes(at, place, sizeof *place);
    place->call_capacity = place->call_count;
    place->calls = place->call_count ? must_calloc(place->call_count, sizeof *place->calls) : NULL;
    for (size_t i = 0; i < place->call_count; i++) {
        take_bytes(at, &place->calls[i], sizeof *place->calls);
        place->calls[i].name = take_text(at);
        place->calls[i].file = take_text(at);
    }
}

/* If memory runs out, the kernel is to kill this process, and not the target. */
static void volunteer_for_oom_kill(void)
{
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

static void prepare_child(pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    volunteer_for_oom_kill();
    /* A mapped file that is cut short raises it, and its handler mends that. */
    sigset_t bus_error;
    sigemptyset(&bus_error);
    sigaddset(&bus_error, SIGBUS);
    sigprocmask(SIG_UNBLOCK, &bus_error, NULL);
}

static _Noreturn void answer(int fd, int status, const struct place *places, size_t count)
{
    FILE *out = fdopen(fd, "w");
    if (!out)
        exit_out_of_memory();
    fwrite(&status, sizeof status, 1, out);
    for (size_t i = 0; i < count; i++)
        put_place(out, &places[i]);
    _exit(ferror(out) || fclose(out) != 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* Closes `fd`. */
static bool await_answer(pid_t child, int fd, struct buffer *bytes, struct error *error)
{
    int status = 0;
    bool received = buffer_read_fd(bytes, fd) || error_errno(error, "its reader cannot be heard");
    close(fd);
    child_wait(child, INT64_MAX, -1, &status);
    if (status > 128)
        return error_set(error, "its reader died (%s)", strsignal(status - 128));
    /* Neither libdw nor our own code exits for any other reason. */
    if (status != 0)
        return error_set(error, "its reader ran out of memory");
    return received;
}

bool place_reader_run(place_reader *reader, void *context, struct place *places, size_t count,
                      int *status, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(error, "its reader cannot start");
    pid_t parent = getpid();
    pid_t child = child_fork_helper("dwarf-reader", ends[1]);
    if (child == 0) {
        prepare_child(parent);
        answer(ends[1], reader(context, places, count), places, count);
    }
    if (child < 0) {
        error_errno(error, "its reader cannot start");
        close(ends[0]);
    }
    close(ends[1]);

    struct buffer bytes = {0};
    bool answered = child > 0 && await_answer(child, ends[0], &bytes, error);
    if (answered) {
        const char *at = buffer_text(&bytes);
        take_bytes(&at, status, sizeof *status);
        for (size_t i = 0; i < count; i++)
            take_place(&at, &places[i]);
    }
    buffer_free(&bytes);
    return answered;
}
