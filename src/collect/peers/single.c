#include "collect/peers/single.h"

#include "collect/peers/far_end.h"
#include "collect/peers/objects.h"

void wait_set_holder(struct look *look, struct wait *wait, const struct holder *holder)
{
    wait->peer = holder->pid;
    wait->peer_name = holder->pid ? profile_intern(look->profile, holder->name) : 0;
}

struct wait single_pipe_wait(struct look *look, const struct open_file *pipe, bool writes)
{
    struct wait wait = {.kind = WAIT_PIPE,
                        .flags = writes ? WAIT_FULL : 0,
                        .object = object_of_pipe(look, pipe->fd)};
    struct holder holder = look_find_holder(look, pipe->key, writes ? OPEN_READS : OPEN_WRITES);
    wait_set_holder(look, &wait, &holder);
    return wait;
}

struct wait single_socket_outline(struct look *look, const struct connection *connection,
                                  enum wait_kind kind, bool writes)
{
    struct wait wait = {.kind = (uint16_t)kind, .object = object_of_connection(look, connection)};
    if (kind == WAIT_CONNECT || connection->role == SOCKET_ROLE_CONNECTED)
        wait.flags |= WAIT_CONNECTED;
    if (connection->role == SOCKET_ROLE_ACCEPTED)
        wait.flags |= WAIT_ACCEPTED;
    if (writes && kind == WAIT_SOCKET)
        wait.flags |= WAIT_FULL;
    return wait;
}

struct wait single_socket_wait(struct look *look, struct connection *connection,
                               enum wait_kind kind, bool writes, enum attention attention)
{
    bool is_read = connection_read(look, connection);
    struct wait wait = single_socket_outline(look, connection, kind, writes);
    if (!is_read || kind == WAIT_ACCEPT)
        return wait;
    if (kind == WAIT_CONNECT && connection->entry.table == TABLE_UNIX) {
        wait.object = object_of_unix_connect(look);
        return wait;
    }
    if (kind == WAIT_SOCKET && !writes && answer_is_due(look, connection, attention))
        wait.flags |= WAIT_ANSWER_DUE;
    struct holder holder = far_end_holder(look, connection);
    wait_set_holder(look, &wait, &holder);
    return wait;
}
