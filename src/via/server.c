#include "via/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/outfile.h"
#include "via/packet.h"

enum {
    BLOCK_SIZE = 64 << 10
};

struct server {
    struct buffer input;
    bool started, client_is_gone;
    unsigned short columns; /* 0 if the user has no terminal */

    char *folder;
    char *artifacts[ARTIFACT_COUNT]; /* the paths of those that are wanted and not yet sent */
    char **arguments;
    size_t argument_count, argument_capacity;
    server_worker *work;
    pid_t worker;
    int terminal[2]; /* the master and slave of the worker's stderr, or -1 */
    int worker_errors;
};

static void interrupt_worker(const struct server *server)
{
    if (server->worker > 0)
        kill(server->worker, SIGINT);
}

static void lose_client(struct server *server)
{
    if (!server->client_is_gone)
        interrupt_worker(server);
    server->client_is_gone = true;
}

static void send_packet(struct server *server, enum packet_kind kind, const void *bytes,
                        size_t length)
{
    struct buffer out = {0};
    packet_append(&out, kind, bytes, length);
    if (!server->client_is_gone && !write_fully(STDOUT_FILENO, out.data, out.length))
        lose_client(server);
    buffer_free(&out);
}

static void send_number(struct server *server, enum packet_kind kind, long long number)
{
    char text[32];
    send_packet(server, kind, text, (size_t)snprintf(text, sizeof text, "%lld", number));
}

static void add_argument(struct server *server, char *argument)
{
    ARRAY_PUSH(server->arguments, server->argument_count, server->argument_capacity, argument);
}

static void request_artifact(struct server *server, enum artifact artifact, const char *option,
                             const char *ending)
{
    free(server->artifacts[artifact]);
    server->artifacts[artifact] = must_format("%s/%s%s", server->folder, option, path_leaf(ending));
    add_argument(server, must_format("--%s=%s", option, server->artifacts[artifact]));
}

static void handle_packet(struct server *server, const struct packet *packet)
{
    char *text = must_strndup(packet->bytes, packet->length);
    if (packet->kind == PACKET_ARGUMENT)
        add_argument(server, must_strdup(text));
    else if (packet->kind == PACKET_TERMINAL)
        server->columns = (unsigned short)strtoul(text, NULL, 10);
    else if (packet->kind == PACKET_WANT_CORE)
        request_artifact(server, ARTIFACT_CORE, "gcore", "");
    else if (packet->kind == PACKET_WANT_BUNDLE)
        request_artifact(server, ARTIFACT_BUNDLE, "bundle", text);
    else if (packet->kind == PACKET_START)
        server->started = true;
    else if (packet->kind == PACKET_INTERRUPT)
        interrupt_worker(server);
    else
        lose_client(server);
    free(text);
}

static void read_from_client(struct server *server)
{
    char block[4096];
    ssize_t count = read(STDIN_FILENO, block, sizeof block);
    if (count <= 0) {
        lose_client(server);
        return;
    }
    struct buffer *input = &server->input;
    buffer_append(input, block, (size_t)count);
    for (struct packet packet; packet_peek(input, &packet);) {
        handle_packet(server, &packet);
        buffer_drop(input, PACKET_HEADER + packet.length);
    }
}

/* Does nothing until the file is there. Each appears whole or not at all. */
static void send_artifact(struct server *server, enum artifact artifact)
{
    char *path = server->artifacts[artifact];
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    unlink(path);
    free(path);
    server->artifacts[artifact] = NULL;

    char block[BLOCK_SIZE];
    snprintf(block, sizeof block, "%d %lld", artifact, (long long)lseek(fd, 0, SEEK_END));
    send_packet(server, PACKET_FILE, block, strlen(block));
    lseek(fd, 0, SEEK_SET);
    for (ssize_t count; !server->client_is_gone && (count = read(fd, block, sizeof block)) > 0;) {
        if (all_zeros(block, (size_t)count))
            send_number(server, PACKET_HOLE, count);
        else
            send_packet(server, PACKET_DATA, block, (size_t)count);
    }
    close(fd);
}

/* On a terminal like the user's, the worker draws its progress as it would for the user. */
static bool open_terminal(unsigned short columns, int ends[2])
{
    struct termios modes;
    if ((ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK)) < 0)
        return false;
    if (unlockpt(ends[0]) != 0 ||
        (ends[1] = ioctl(ends[0], TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0) {
        close(ends[0]);
        ends[0] = -1;
        return false;
    }
    if (tcgetattr(ends[1], &modes) == 0) {
        cfmakeraw(&modes);
        tcsetattr(ends[1], TCSANOW, &modes);
    }
    ioctl(ends[1], TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = columns});
    return true;
}

static int run_worker(void *context)
{
    struct server *server = context;
    close(server->terminal[0]);
    close(server->terminal[1]);
    unsetenv("TERM");
    signal(SIGINT, SIG_DFL);
    add_argument(server, NULL);
    return server->work((int)server->argument_count - 1, server->arguments);
}

static bool start_worker(struct server *server, struct error *error)
{
    bool has_terminal = server->columns && open_terminal(server->columns, server->terminal);
    struct child_options options = {
        .function = run_worker,
        .context = server,
        .input = CHILD_NULL,
        .output = CHILD_NULL,
        .errors = has_terminal ? server->terminal[1] : CHILD_PIPE,
        .ends_with_us = true,
        .inherits_signals = true,
    };
    struct child worker;
    if (!child_spawn(&worker, &options, error))
        return error_errno(error, "cannot start the recording");
    close(server->terminal[1]);
    server->worker = worker.pid;
    server->worker_errors = has_terminal ? server->terminal[0] : worker.errors;
    return true;
}

/* Returns false once the worker has closed its stderr. */
static bool relay_errors(struct server *server)
{
    char block[4096];
    ssize_t count = 0;
    while ((count = read(server->worker_errors, block, sizeof block)) > 0)
        send_packet(server, PACKET_STDERR, block, (size_t)count);
    return count < 0 && errno == EAGAIN;
}

char *server_backup_path(const char *output)
{
    return must_format("%s.backup", output);
}

static void fall_back_on_backup(const struct server *server)
{
    const char *profile = server->artifacts[ARTIFACT_PROFILE];
    if (!profile || access(profile, F_OK) == 0)
        return;
    char *backup = server_backup_path(profile);
    rename(backup, profile);
    free(backup);
}

static int supervise_worker(struct server *server)
{
    int status = EXIT_FAILURE;
    bool stderr_open = true;
    for (int64_t next_heartbeat = 0; !child_wait(server->worker, 0, -1, &status);) {
        struct pollfd watched[] = {{server->client_is_gone ? -1 : STDIN_FILENO, POLLIN, 0},
                                   {stderr_open ? server->worker_errors : -1, POLLIN, 0}};
        poll(watched, COUNT_OF(watched), stderr_open ? 100 : 2);
        if (watched[0].revents)
            read_from_client(server);
        if (interrupt_wants_stop()) {
            interrupt_reset();
            interrupt_worker(server);
        }
        stderr_open = relay_errors(server);
        /* The samples go ahead, in case the transport does not last for the core. */
        send_artifact(server, ARTIFACT_PROFILE);
        if (clock_now() >= next_heartbeat) {
            send_packet(server, PACKET_HEARTBEAT, "", 0);
            next_heartbeat = clock_now() + SECOND;
        }
    }
    server->worker = 0;
    relay_errors(server);
    fall_back_on_backup(server);
    for (enum artifact artifact = 0; artifact < ARTIFACT_COUNT; artifact++)
        send_artifact(server, artifact);
    return status;
}

/* /tmp is often memory, which is no place for a core; and a container may have little else. */
static char *make_folder(struct error *error)
{
    const char *parents[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", "/dev/shm", "."};
    char *folder = NULL;
    for (size_t i = 0; i < COUNT_OF(parents) && !folder; i++)
        folder = parents[i] && *parents[i] ? scratch_create(parents[i], error) : NULL;
    if (!folder)
        error_cure(error, "name a writable folder over there: --via '... env TMPDIR=DIR'");
    return folder;
}

static int serve(struct server *server, struct error *error)
{
    static const char greeting[] = SERVER_GREETING SERVER_PROTOCOL "\n";
    write_fully(STDOUT_FILENO, greeting, strlen(greeting));
    add_argument(server, must_strdup("wallprof"));
    request_artifact(server, ARTIFACT_PROFILE, "output", ".data");
    while (!server->started && !server->client_is_gone)
        read_from_client(server);
    if (server->client_is_gone)
        return EXIT_FAILURE;
    if (start_worker(server, error)) {
        interrupt_catch(error);
        return supervise_worker(server);
    }
    error_report(error);
    return EXIT_FAILURE;
}

int server_run(server_worker *work)
{
    struct error error;
    /* A copy that is run by its descriptor would go by that number. */
    prctl(PR_SET_NAME, "wallprof", 0, 0, 0);
    struct server server = {.folder = make_folder(&error), .work = work, .terminal = {-1, -1}};
    if (!server.folder) {
        error_report(&error);
        return EXIT_FAILURE;
    }
    int status = serve(&server, &error);
    scratch_remove(server.folder);
    send_number(&server, PACKET_EXIT, status);

    for (size_t i = 0; i < server.argument_count; i++)
        free(server.arguments[i]);
    for (size_t i = 0; i < ARTIFACT_COUNT; i++)
        free(server.artifacts[i]);
    free(server.arguments);
    buffer_free(&server.input);
    /* The client has the status. Were this one not 0, kubectl would add a complaint of its own. */
    return server.client_is_gone ? EXIT_FAILURE : EXIT_SUCCESS;
}
