#include "collect/peers/answers.h"

#include <stdlib.h>
#include <sys/syscall.h>

#include "collect/peers/far_end.h"
#include "target/poll_set.h"

enum {
    /* A larger process is not worth a look, and its epoll sets are not to be held up. */
    MOST_THREADS = 64,
    MOST_DESCRIPTORS = 1024,
};

enum watch {
    WATCH_UNKNOWN,
    WATCH_NONE,
    WATCH_IN_EPOLL, /* which also holds connections that are idle */
    WATCH_READS,
};

static bool add_polled(struct watch_list *list, pid_t tid, const struct thread_syscall *call)
{
    struct poll_set set = {0};
    bool found = open_files_limit(tid) <= MOST_DESCRIPTORS && poll_set_read(&set, tid, call);
    for (size_t i = 0; i < set.count; i++) {
        const struct poll_member *member = &set.members[i];
        if (member->file.type == OPEN_SOCKET)
            *int_map_slot(&list->sockets, member->file.key) =
                member->reads && poll_call_of(call) != POLL_CALL_EPOLL ? WATCH_READS
                                                                       : WATCH_IN_EPOLL;
        else if (member->file.type == OPEN_OTHER && !open_file_is_notifier(tid, member->file.fd))
            found = false;
    }
    free(set.members);
    return found;
}

/* False if what the thread watches cannot be told. */
static bool add_watched(struct watch_list *list, pid_t tid, bool is_alone)
{
    struct thread_syscall call;
    struct open_file file;
    if (!thread_read_syscall(list->pid, tid, &call))
        return false;
    switch (call.number) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_splice:
        if (open_file_read(tid, (int)call.arguments[0], &file) && file.type == OPEN_SOCKET)
            *int_map_slot(&list->sockets, file.key) = WATCH_READS;
        return true;
    case SYS_accept:
    case SYS_accept4:
        return !is_alone;
#ifdef SYS_pause
    case SYS_pause:
#endif
#ifdef SYS_io_uring_enter
    case SYS_io_uring_enter:
#endif
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
        return false;
    default:
        return poll_call_of(&call) == POLL_CALL_NONE || add_polled(list, tid, &call);
    }
}

/* How the process at the other end of a Unix socket watches it. */
static enum watch far_watch(struct look *look, struct connection *connection)
{
    pid_t pid = connection->entry.unix_peer ? far_end_holder(look, connection).pid : 0;
    struct watch_list *list = &look->watched;
    if (!pid || pid == look->pid)
        return WATCH_UNKNOWN;
    if (list->pid != pid) {
        struct tid_list threads = {0};
        int_map_free(&list->sockets);
        list->pid = pid;
        list->is_whole = process_list_threads(pid, &threads) && threads.count <= MOST_THREADS;
        for (size_t i = 0; i < threads.count && threads.count <= MOST_THREADS; i++)
            list->is_whole &= add_watched(list, threads.ids[i], threads.count == 1);
        free(threads.ids);
    }
    const uint64_t *watch = int_map_find(&list->sockets, connection->entry.unix_peer);
    return watch ? (enum watch)watch[0] : list->is_whole ? WATCH_NONE : WATCH_UNKNOWN;
}

static bool is_open(const struct connection *connection)
{
    return connection->entry.state == SOCKET_ESTABLISHED && !connection->shut;
}

/* A Unix socket keeps no times, so the evidence is in its queues and in what the peer does. */
bool answer_is_due(struct look *look, struct connection *connection, enum attention attention)
{
    if (connection->role != SOCKET_ROLE_CONNECTED || table_is_udp(connection->entry.table) ||
        !connection_read(look, connection) || connection->unread)
        return false;
    if (connection->entry.table == TABLE_UNIX)
        return is_open(connection) &&
               (connection->undelivered || far_watch(look, connection) == WATCH_NONE);
    const struct conversation *talk = &connection->talk;
    bool half_closed =
        connection->entry.state == SOCKET_FIN_WAIT1 || connection->entry.state == SOCKET_FIN_WAIT2;
    if (!(is_open(connection) || half_closed) || talk->self_one_way ||
        (attention == ATTENTION_SHARED && conversation_is_mostly_sent(talk)))
        return false;
    enum speaker last = far_end_last_speaker(look, connection);
    if (last != SPEAKER_UNCLEAR || attention != ATTENTION_TELLS)
        return last == SPEAKER_SELF;
    /* With an earlier reading, it is unclear only if the peer has had to send a bare ack. */
    return talk->earlier_speaker != SPEAKER_NONE ||
           talk->traffic.data_out == talk->traffic.data_in + 1;
}

bool answer_is_owed(struct look *look, struct connection *connection, enum attention attention)
{
    if (connection->role != SOCKET_ROLE_ACCEPTED || !connection_read(look, connection) ||
        !is_open(connection))
        return false;
    if (connection->entry.table == TABLE_UNIX)
        return attention == ATTENTION_TELLS && !connection->undelivered &&
               far_watch(look, connection) == WATCH_READS;
    const struct conversation *talk = &connection->talk;
    if (talk->peer_one_way)
        return false;
    enum speaker last = far_end_last_speaker(look, connection);
    return last == SPEAKER_PEER || (last == SPEAKER_UNCLEAR && attention == ATTENTION_TELLS &&
                                    talk->traffic.data_in == talk->traffic.data_out + 1);
}
