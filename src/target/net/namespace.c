#include "target/net/namespace.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/task.h"

uint64_t net_namespace_id(pid_t tid)
{
    struct stat file;
    return stat(task_path(tid, "ns/net").text, &file) == 0 ? file.st_ino : 0;
}

static void open_here(struct net_access *access)
{
    access->queries = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    access->listings = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (access->queries < 0 || access->listings < 0)
        net_access_close(access);
    struct buffer range = {0};
    if (buffer_read_file(&range, "/proc/sys/net/ipv4/ip_local_port_range")) {
        char *rest = NULL;
        access->first_port = (uint16_t)strtoul(buffer_text(&range), &rest, 10);
        access->last_port = (uint16_t)strtoul(rest, NULL, 10);
    }
    buffer_free(&range);
}

struct visit {
    int namespace_fd;
    struct net_access *access;
};

static void *enter_and_open(void *context)
{
    const struct visit *visit = context;
    if (setns(visit->namespace_fd, CLONE_NEWNET) == 0)
        open_here(visit->access);
    return NULL;
}

/* In a thread of its own, so that the caller never has to find its way back. */
static void open_in(int namespace_fd, struct net_access *access)
{
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    pthread_t thread;
    struct visit visit = {namespace_fd, access};
    bool started = pthread_create(&thread, NULL, enter_and_open, &visit) == 0;
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if (started)
        pthread_join(thread, NULL);
}

struct net_access net_access_open(pid_t tid, uint64_t id)
{
    struct net_access access = {
        .queries = -1, .listings = -1, .first_port = 32768, .last_port = 60999};
    if (id == net_namespace_id(getpid())) {
        open_here(&access);
        return access;
    }
    int fd = open(task_path(tid, "ns/net").text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return access;
    struct stat file;
    if (fstat(fd, &file) == 0 && file.st_ino == id)
        open_in(fd, &access);
    close(fd);
    return access;
}

void net_access_close(struct net_access *access)
{
    if (access->queries >= 0)
        close(access->queries);
    if (access->listings >= 0)
        close(access->listings);
    access->queries = access->listings = -1;
}
