#include "engine/remote/gdbserver_client.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gdb/launch.h"
#include "target/thread.h"

static const char *const settings[] = {
    "set remotetimeout 5",
    "set tcp connect-timeout 2",
    /* Each of these would be asked anew at each attach. gdb is given the modules instead. */
    "set remote symbol-lookup-packet off",
    "set remote library-info-packet off",
    "set remote library-info-svr4-packet off",
    "set remote pid-to-exec-file-packet off",
    /* A round trip costs more than the bytes do. */
    "set dcache line-size 1024",
};

static bool is_pipe(const struct stub *stub)
{
    return stub->config->server[0] == '|';
}

static pid_t held_process(struct stub *stub)
{
    int64_t pid = 0;
    struct mi_record *answer = NULL;
    if (mi_call(stub->gdb, clock_now() + STUB_LIMIT, &answer, "-list-thread-groups") == MI_OK)
        mi_int64(mi_find(mi_first(mi_find(answer->results, "groups")), "pid"), &pid);
    mi_record_free(answer);
    return (pid_t)pid;
}

static void end_gdb(struct stub *stub)
{
    mi_kill(stub->gdb);
    stub->gdb = NULL;
}

static bool connect_and_release(struct stub *stub, struct error *error)
{
    const struct engine_config *config = stub->config;
    events_reset(&stub->events);
    stub->gdb = launch_gdb(gdb_program(config->gdb_path), events_listen, &stub->events, error);
    if (!stub->gdb)
        return false;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        mi_console(stub->gdb, clock_now() + STUB_LIMIT, NULL, "%s", settings[i]);

    /* Only with "extended" does a server stay for the next attach. */
    enum mi_status status = mi_console(stub->gdb, clock_now() + STUB_LIMIT, NULL,
                                       "target extended-remote %s", config->server);
    pid_t held = status == MI_OK ? held_process(stub) : 0;
    if (held) {
        stub->ends_with_us = true;
        stub->pid = stub->pid ? stub->pid : held;
        status = stub_detach(stub);
    }
    if (status == MI_OK)
        return true;
    error_set(error, "cannot use the gdbserver %s%s: %s", is_pipe(stub) ? "over there" : "at ",
              is_pipe(stub) ? "" : config->server,
              status == MI_TIMEOUT ? "it does not answer" : mi_message(stub->gdb));
    error_cure(error, "%sfor another architecture, name a gdb that knows it: -g gdb-multiarch",
               is_pipe(stub) ? "" : "start it there with: gdbserver --multi :PORT; ");
    end_gdb(stub);
    return false;
}

bool stub_open(struct stub *stub, const struct engine_config *config, struct error *error)
{
    *stub = (struct stub){
        .config = config, .pid = config->pid, .scratch = memfd_create("wallprof", MFD_CLOEXEC)};
    stub->ends_with_us = is_pipe(stub);
    if (!connect_and_release(stub, error))
        return false;
    return stub->pid || error_set(error, "that gdbserver has no process: name one with -p PID");
}

void stub_close(struct stub *stub)
{
    if (stub->gdb && stub->ends_with_us)
        mi_console(stub->gdb, clock_now() + SECOND, NULL, "monitor exit");
    mi_close(stub->gdb, clock_now() + SECOND);
    events_reset(&stub->events);
    close(stub->scratch);
}

bool stub_fail(struct stub *stub, enum mi_status status, struct error *error)
{
    char cause[256];
    snprintf(cause, sizeof cause, "%s",
             status == MI_WOKEN     ? "interrupted"
             : status == MI_TIMEOUT ? "no answer came in time"
                                    : mi_message(stub->gdb));
    end_gdb(stub);
    /* On a pipe gdbserver detaches when its input ends. On a port it waits for the next gdb. */
    struct error ignored;
    bool is_free = !stub->attached || is_pipe(stub) || connect_and_release(stub, &ignored);
    if (stub->gdb && stub->ends_with_us)
        mi_console(stub->gdb, clock_now() + SECOND, NULL, "monitor exit");
    end_gdb(stub);
    stub->attached = false;

    error_set(error, "the link to gdbserver %s (%s); %s",
              status == MI_WOKEN ? "was ended" : "broke", cause,
              is_free ? "the target runs on" : "the target was paused, and may still be");
    if (!is_free)
        error_cure(error, "if that gdbserver is still there, end it: that sets the target free");
    return false;
}

/* gdb reports a lost link as it does a missing file. */
static enum mi_status checked(struct stub *stub, enum mi_status status)
{
    const char *text = status == MI_ERROR ? mi_message(stub->gdb) : "";
    bool lost = strstr(text, "Remote connection closed") ||
                strstr(text, "Remote communication error") ||
                strstr(text, "only be used with remote target");
    return lost ? MI_FAILED : status;
}

enum mi_status stub_fill(struct stub *stub, const char *command, int fd, int wake_fd)
{
    char *quoted = mi_quote(command);
    mi_token token = quoted ? mi_send(stub->gdb, "-interpreter-exec console %s", quoted) : 0;
    free(quoted);
    off_t size = -1;
    for (int64_t deadline = 0;;) {
        enum mi_status status = mi_wait(stub->gdb, token, clock_now() + 50 * MILLISECOND, NULL);
        struct stat file;
        if (status != MI_TIMEOUT)
            return checked(stub, status);
        if (clock_wait(0, wake_fd))
            return MI_WOKEN;
        if (fstat(fd, &file) == 0 && file.st_size + file.st_blocks != size) {
            size = file.st_size + file.st_blocks;
            deadline = clock_now() + STUB_LIMIT;
        }
        if (clock_now() > deadline)
            return MI_TIMEOUT;
    }
}

enum mi_status stub_fetch(struct stub *stub, const char *path, int fd, int wake_fd)
{
    struct buffer command = {0};
    buffer_append_text(&command, "remote get ");
    for (const char *at = path; *at; at++)
        buffer_printf(&command, "%s%c", strchr(" \t\n'\"\\", *at) ? "\\" : "", *at);
    buffer_printf(&command, " /proc/%d/fd/%d", getpid(), fd);
    enum mi_status status = stub_fill(stub, command.data, fd, wake_fd);
    buffer_free(&command);
    return status;
}

enum mi_status stub_read(struct stub *stub, struct buffer *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *path = must_vformat(format, args);
    va_end(args);
    enum mi_status status = stub_fetch(stub, path, stub->scratch, -1);
    free(path);
    buffer_truncate(text, 0);
    if (status == MI_OK && lseek(stub->scratch, 0, SEEK_SET) == 0)
        buffer_read_fd(text, stub->scratch);
    return status;
}

enum mi_status stub_thread_state(struct stub *stub, pid_t tid, char *state)
{
    struct buffer text = {0};
    struct thread_stat stat;
    enum mi_status status = stub_read(stub, &text, "/proc/%d/task/%d/stat", stub->pid, tid);
    *state = 0;
    if (thread_parse_stat(buffer_text(&text), &stat))
        *state = stat.state;
    buffer_free(&text);
    return status;
}

enum mi_status stub_attach(struct stub *stub)
{
    int64_t deadline = clock_now() + STUB_LIMIT;
    events_reset(&stub->events);
    stub->attached = true;
    enum mi_status status =
        checked(stub, mi_call(stub->gdb, deadline, NULL, "-target-attach %d", stub->pid));
    if (status == MI_ERROR && !stub->events.thread_count)
        stub->attached = false;
    else if (status == MI_ERROR)
        return MI_FAILED;
    while (status == MI_OK && !stub->events.stopped && !stub->events.ended)
        status = mi_pump(stub->gdb, deadline, -1);
    return status;
}

enum mi_status stub_detach(struct stub *stub)
{
    enum mi_status status = mi_call(stub->gdb, clock_now() + STUB_LIMIT, NULL, "-target-detach");
    if (status == MI_OK)
        stub->attached = false;
    return status == MI_ERROR ? MI_FAILED : status;
}

unsigned char *stub_memory(struct stub *stub, uint64_t address, size_t length)
{
    struct mi_record *answer = NULL;
    mi_call(stub->gdb, clock_now() + STUB_LIMIT, &answer,
            "-data-read-memory-bytes %#" PRIx64 " %zu", address, length);
    const struct mi_value *hex =
        answer ? mi_find(mi_first(mi_find(answer->results, "memory")), "contents") : NULL;
    unsigned char *bytes = length && mi_length(hex) == 2 * length ? must_malloc(length) : NULL;
    for (size_t i = 0; bytes && i < length; i++) {
        const char *digits = mi_string(hex) + 2 * i;
        bytes[i] = (unsigned char)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    }
    mi_record_free(answer);
    return bytes;
}
