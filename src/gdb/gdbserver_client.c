#include "gdb/gdbserver_client.h"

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

static bool is_pipe(const struct gdbserver *server)
{
    return server->config->server[0] == '|';
}

static pid_t held_process(struct gdbserver *server)
{
    int64_t pid = 0;
    struct mi_record *answer = NULL;
    if (mi_call(server->gdb, clock_now() + GDBSERVER_LIMIT, &answer, "-list-thread-groups") ==
        MI_OK)
        mi_int64(mi_find(mi_first(mi_find(answer->results, "groups")), "pid"), &pid);
    mi_record_free(answer);
    return (pid_t)pid;
}

static void end_gdb(struct gdbserver *server)
{
    mi_kill(server->gdb);
    server->gdb = NULL;
}

static bool connect_and_release(struct gdbserver *server, struct error *error)
{
    const struct engine_config *config = server->config;
    events_reset(&server->events);
    server->gdb = gdb_launch(gdb_program(config->gdb_path), events_listen, &server->events, error);
    if (!server->gdb)
        return false;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        mi_console(server->gdb, clock_now() + GDBSERVER_LIMIT, NULL, "%s", settings[i]);

    /* Only with "extended" does a server stay for the next attach. */
    enum mi_status status = mi_console(server->gdb, clock_now() + GDBSERVER_LIMIT, NULL,
                                       "target extended-remote %s", config->server);
    pid_t held = status == MI_OK ? held_process(server) : 0;
    if (held) {
        server->exit_on_close = true;
        server->pid = server->pid ? server->pid : held;
        status = gdbserver_detach(server);
    }
    if (status == MI_OK)
        return true;
    error_set(error, "cannot use the gdbserver %s%s: %s", is_pipe(server) ? "over there" : "at ",
              is_pipe(server) ? "" : config->server,
              status == MI_TIMEOUT ? "it does not answer" : mi_message(server->gdb));
    error_cure(error, "%sfor another architecture, name a gdb that knows it: -g gdb-multiarch",
               is_pipe(server) ? "" : "start it there with: gdbserver --multi :PORT; ");
    end_gdb(server);
    return false;
}

bool gdbserver_open(struct gdbserver *server, const struct engine_config *config,
                    struct error *error)
{
    *server = (struct gdbserver){
        .config = config, .pid = config->pid, .scratch = memfd_create("wallprof", MFD_CLOEXEC)};
    server->exit_on_close = is_pipe(server);
    if (!connect_and_release(server, error))
        return false;
    return server->pid || error_set(error, "that gdbserver has no process: name one with -p PID");
}

void gdbserver_close(struct gdbserver *server)
{
    if (server->gdb && server->exit_on_close)
        mi_console(server->gdb, clock_now() + SECOND, NULL, "monitor exit");
    mi_close(server->gdb, clock_now() + SECOND);
    events_reset(&server->events);
    close(server->scratch);
}

bool gdbserver_fail(struct gdbserver *server, enum mi_status status, struct error *error)
{
    char cause[256];
    snprintf(cause, sizeof cause, "%s",
             status == MI_WOKEN     ? "interrupted"
             : status == MI_TIMEOUT ? "no answer came in time"
                                    : mi_message(server->gdb));
    end_gdb(server);
    /* On a pipe gdbserver detaches when its input ends. On a port it waits for the next gdb. */
    struct error ignored;
    bool is_free = !server->attached || is_pipe(server) || connect_and_release(server, &ignored);
    if (server->gdb && server->exit_on_close)
        mi_console(server->gdb, clock_now() + SECOND, NULL, "monitor exit");
    end_gdb(server);
    server->attached = false;

    error_set(error, "the link to gdbserver %s (%s); %s",
              status == MI_WOKEN ? "was ended" : "broke", cause,
              is_free ? "the target runs on" : "the target was paused, and may still be");
    if (!is_free)
        error_cure(error, "if that gdbserver is still there, end it: that sets the target free");
    return false;
}

/* gdb reports a lost link as it does a missing file. */
static enum mi_status checked(struct gdbserver *server, enum mi_status status)
{
    const char *text = status == MI_ERROR ? mi_message(server->gdb) : "";
    bool lost = strstr(text, "Remote connection closed") ||
                strstr(text, "Remote communication error") ||
                strstr(text, "only be used with remote target");
    return lost ? MI_FAILED : status;
}

enum mi_status gdbserver_fill(struct gdbserver *server, const char *command, int fd, int wake_fd)
{
    char *quoted = mi_quote(command);
    mi_token token = quoted ? mi_send(server->gdb, "-interpreter-exec console %s", quoted) : 0;
    free(quoted);
    off_t size = -1;
    for (int64_t deadline = 0;;) {
        enum mi_status status = mi_wait(server->gdb, token, clock_now() + 50 * MILLISECOND, NULL);
        struct stat file;
        if (status != MI_TIMEOUT)
            return checked(server, status);
        if (clock_wait(0, wake_fd))
            return MI_WOKEN;
        if (fstat(fd, &file) == 0 && file.st_size + file.st_blocks != size) {
            size = file.st_size + file.st_blocks;
            deadline = clock_now() + GDBSERVER_LIMIT;
        }
        if (clock_now() > deadline)
            return MI_TIMEOUT;
    }
}

enum mi_status gdbserver_fetch(struct gdbserver *server, const char *path, int fd, int wake_fd)
{
    struct buffer command = {0};
    buffer_append_text(&command, "remote get ");
    for (const char *at = path; *at; at++)
        buffer_printf(&command, "%s%c", strchr(" \t\n'\"\\", *at) ? "\\" : "", *at);
    buffer_printf(&command, " /proc/%d/fd/%d", getpid(), fd);
    enum mi_status status = gdbserver_fill(server, command.data, fd, wake_fd);
    buffer_free(&command);
    return status;
}

enum mi_status gdbserver_read(struct gdbserver *server, struct buffer *text, const char *format,
                              ...)
{
    va_list args;
    va_start(args, format);
    char *path = must_vformat(format, args);
    va_end(args);
    enum mi_status status = gdbserver_fetch(server, path, server->scratch, -1);
    free(path);
    buffer_truncate(text, 0);
    if (status == MI_OK && lseek(server->scratch, 0, SEEK_SET) == 0)
        buffer_read_fd(text, server->scratch);
    return status;
}

enum mi_status gdbserver_thread_state(struct gdbserver *server, pid_t tid, char *state)
{
    struct buffer text = {0};
    struct thread_stat stat;
    enum mi_status status =
        gdbserver_read(server, &text, "/proc/%d/task/%d/stat", server->pid, tid);
    *state = 0;
    if (thread_parse_stat(buffer_text(&text), &stat))
        *state = stat.state;
    buffer_free(&text);
    return status;
}

enum mi_status gdbserver_attach(struct gdbserver *server)
{
    int64_t deadline = clock_now() + GDBSERVER_LIMIT;
    events_reset(&server->events);
    server->attached = true;
    enum mi_status status =
        checked(server, mi_call(server->gdb, deadline, NULL, "-target-attach %d", server->pid));
    if (status == MI_ERROR && !server->events.thread_count)
        server->attached = false;
    else if (status == MI_ERROR)
        return MI_FAILED;
    while (status == MI_OK && !server->events.stopped && !server->events.ended)
        status = mi_pump(server->gdb, deadline, -1);
    return status;
}

enum mi_status gdbserver_detach(struct gdbserver *server)
{
    enum mi_status status =
        mi_call(server->gdb, clock_now() + GDBSERVER_LIMIT, NULL, "-target-detach");
    if (status == MI_OK)
        server->attached = false;
    return status == MI_ERROR ? MI_FAILED : status;
}

unsigned char *gdbserver_read_memory(struct gdbserver *server, uint64_t address, size_t length)
{
    struct mi_record *answer = NULL;
    mi_call(server->gdb, clock_now() + GDBSERVER_LIMIT, &answer,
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
