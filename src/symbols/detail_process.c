#include "symbols/detail_process.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "profile/copy.h"
#include "symbols/detail_server.h"
#include "symbols/reader_process.h"

enum {
    READ_SIZE = 64 * 1024
};

struct detail_process {
    pid_t pid; /* -1 once it has ended, or if it never started */
    struct channel channel;
    /* Readable when the socket is, and also when that will take more of a request. */
    int epoll;
    struct error failure; /* has a cause until that has been told */

    const struct profile *request; /* the open one, or NULL */
    struct packet answer;          /* as much of it as has come */
};

static void watch_socket(struct detail_process *process, int operation)
{
    struct epoll_event wanted = {.events = EPOLLIN | (process->channel.count ? EPOLLOUT : 0)};
    epoll_ctl(process->epoll, operation, process->channel.fd, &wanted);
}

struct detail_process *detail_process_start(const struct symbolizer_options *options)
{
    int fd = -1, epoll = epoll_create1(EPOLL_CLOEXEC);
    pid_t pid = epoll < 0 ? -1 : reader_process_start("debug-reader", true, &fd);
    if (pid == 0) {
        detail_server_run(fd, options);
        _exit(EXIT_SUCCESS);
    }
    struct detail_process *process = must_malloc(sizeof *process);
    *process = (struct detail_process){.pid = pid, .channel.fd = fd, .epoll = epoll};
    if (pid < 0)
        error_errno(&process->failure, "cannot start");
    else
        watch_socket(process, EPOLL_CTL_ADD);
    return process;
}

static void stop(struct detail_process *process)
{
    int status = child_stop(process->pid, SIGKILL, SECOND);
    if (status > 128)
        error_set(&process->failure, "died (%s)", strsignal(status - 128));
    else
        error_set(&process->failure, "ran out of memory");
    process->pid = -1;
    channel_close(&process->channel);
    packet_free(&process->answer);
}

void detail_process_end(struct detail_process *process)
{
    if (process->pid > 0)
        stop(process);
    if (process->epoll >= 0)
        close(process->epoll);
    free(process);
}

static void send_packet(struct detail_process *process, struct packet *packet)
{
    channel_send(&process->channel, packet);
    if (process->channel.is_broken)
        stop(process);
    else
        watch_socket(process, EPOLL_CTL_MOD);
}

void detail_process_request(struct detail_process *process, const struct profile *profile,
                            struct known_module *const *modules)
{
    process->request = profile;
    if (process->pid < 0)
        return;
    struct packet packet = {0};
    detail_pack_request(profile, modules, &packet);
    send_packet(process, &packet);
}

bool detail_process_is_busy(const struct detail_process *process)
{
    return process->request;
}

void detail_process_forget(struct detail_process *process, const struct known_module *module)
{
    if (process->pid < 0 || !module->has_gone_to_detail)
        return;
    struct packet packet = {0};
    detail_pack_forget(module, &packet);
    send_packet(process, &packet);
}

int detail_process_fd(const struct detail_process *process)
{
    return process->pid < 0 ? -1 : process->epoll;
}

/* Sends and receives what the socket allows now. */
static void exchange(struct detail_process *process)
{
    channel_flush(&process->channel, 0);
    watch_socket(process, EPOLL_CTL_MOD);
    char bytes[READ_SIZE];
    ssize_t count;
    while ((count = recv(process->channel.fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0)
        packet_put(&process->answer, bytes, (size_t)count);
    if (count == 0 || (errno != EAGAIN && errno != EINTR))
        stop(process);
}

static struct profile *answer_plainly(struct detail_process *process)
{
    if (*process->failure.cause)
        message("the reader of debug info %s, so files get no lines or inlined calls; -i adds them",
                process->failure.cause);
    *process->failure.cause = '\0';
    return profile_rewrite(process->request, NULL, NULL);
}

struct profile *detail_process_take(struct detail_process *process)
{
    if (process->pid > 0)
        exchange(process);
    if (!process->request)
        return NULL;
    struct profile *answer =
        process->pid > 0 ? detail_take_answer(&process->answer) : answer_plainly(process);
    if (answer)
        process->request = NULL;
    return answer;
}
