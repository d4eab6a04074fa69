#include "collect/peers/poll_sum.h"

#include <stdlib.h>

#include "collect/peers/clients.h"
#include "collect/peers/far_end.h"
#include "collect/peers/objects.h"
#include "collect/peers/single.h"

enum {
    MOST_BESIDE_ONE = 8, /* members that are not listeners, in a poll that amounts to one call */
};

struct group {
    struct connection **connections;
    size_t count, capacity;
};

struct survey {
    struct look *look;
    const struct poll_set *set;
    enum poll_extent extent;
    struct group listeners, connecting, full, due;
    const struct poll_member *full_pipe;
};

static void push(struct group *group, struct connection *connection)
{
    ARRAY_PUSH(group->connections, group->count, group->capacity, connection);
}

static bool is_connecting(struct look *look, struct connection *connection)
{
    return connection->entry.state == SOCKET_SYN_SENT && connection_read(look, connection) &&
           connection->entry.state == SOCKET_SYN_SENT;
}

/* A thread that sleeps has no room in what it watches for room, unless only changes wake it. */
static bool is_full(const struct survey *survey, const struct poll_member *member,
                    struct connection *connection)
{
    if (!member->writes)
        return false;
    if (!member->edge_triggered && survey->extent < POLL_PART)
        return connection->entry.table;
    return connection_read(survey->look, connection) && connection->full;
}

/* A peer that does not watch a Unix socket is weak evidence, where that is one among many. */
static bool is_due(const struct survey *survey, struct connection *connection, bool serves)
{
    if (connection->entry.table == TABLE_UNIX && !serves &&
        !(connection_read(survey->look, connection) && connection->undelivered))
        return false;
    return answer_is_due(survey->look, connection, ATTENTION_SHARED);
}

static struct connection *connection_of(const struct survey *survey,
                                        const struct poll_member *member)
{
    if (member->file.type != OPEN_SOCKET)
        return NULL;
    return connection_find(survey->look, &member->file);
}

/* Whether a client may await an answer. Of one on a Unix socket that cannot be told. */
static bool serves_a_client(const struct survey *survey)
{
    for (size_t i = 0; i < survey->set->count; i++) {
        struct connection *client = connection_of(survey, &survey->set->members[i]);
        if (client && client->role == SOCKET_ROLE_ACCEPTED &&
            (client->entry.table == TABLE_UNIX ||
             answer_is_owed(survey->look, client, ATTENTION_SHARED)))
            return true;
    }
    return false;
}

static void sort_members(struct survey *survey)
{
    bool asked = false, serves = false;
    for (size_t i = 0; i < survey->set->count; i++) {
        const struct poll_member *member = &survey->set->members[i];
        struct connection *connection = connection_of(survey, member);
        if (member->file.type == OPEN_PIPE && member->writes && !member->edge_triggered &&
            survey->extent < POLL_PART)
            survey->full_pipe = member;
        if (!connection)
            continue;
        bool is_outgoing = connection->role == SOCKET_ROLE_CONNECTED;
        if (is_outgoing && connection->entry.table == TABLE_UNIX && !asked) {
            serves = serves_a_client(survey);
            asked = true;
        }
        if (connection->role == SOCKET_ROLE_LISTENER)
            push(&survey->listeners, connection);
        else if (is_connecting(survey->look, connection))
            push(&survey->connecting, connection);
        else if (is_full(survey, member, connection))
            push(&survey->full, connection);
        else if (is_outgoing && member->reads && is_due(survey, connection, serves))
            push(&survey->due, connection);
    }
}

static bool is_listener(const struct survey *survey, const struct poll_member *member)
{
    const struct connection *known = connection_recall(survey->look, member->file.key);
    return member->file.type == OPEN_SOCKET && known && known->role == SOCKET_ROLE_LISTENER;
}

/* Whether that process has the other end of a pipe or socketpair that the thread reads. */
static bool is_fed_by(const struct survey *survey, const struct poll_member *member, pid_t pid)
{
    if (member->file.type == OPEN_PIPE)
        return !member->writes && look_is_held_by(survey->look, member->file.key, OPEN_WRITES, pid);
    const struct connection *pair = connection_recall(survey->look, member->file.key);
    return pair && pair->entry.unix_peer && !pair->path &&
           look_is_held_by(survey->look, pair->entry.unix_peer, OPEN_READS, pid);
}

struct remainder {
    const struct poll_member *members[MOST_BESIDE_ONE];
    size_t count;
};

static void remove_at(struct remainder *rest, size_t index)
{
    rest->members[index] = rest->members[--rest->count];
}

static bool may_be_own(const struct survey *survey, const struct poll_member *member)
{
    const struct connection *known = connection_recall(survey->look, member->file.key);
    return member->file.type != OPEN_SOCKET || (known && known->entry.unix_peer && !known->path);
}

/* The members that are neither listeners nor eventfds and the like. False if they are too
 * many for the poll to amount to one call. */
static bool find_remainder(const struct survey *survey, struct remainder *rest)
{
    size_t foreign = 0, room = survey->listeners.count ? 0 : 1;
    for (size_t i = 0; i < survey->set->count; i++) {
        const struct poll_member *member = &survey->set->members[i];
        if (is_listener(survey, member))
            continue;
        foreign += !may_be_own(survey, member);
        if (foreign > room || rest->count == MOST_BESIDE_ONE)
            return false;
        rest->members[rest->count++] = member;
    }
    for (size_t i = rest->count; i-- > 0;) {
        if (rest->members[i]->file.type != OPEN_OTHER)
            continue;
        if (!open_file_is_notifier(survey->look->tid, rest->members[i]->file.fd))
            return false;
        remove_at(rest, i);
    }
    return true;
}

static void drop_own(const struct survey *survey, struct remainder *rest)
{
    size_t room = survey->listeners.count ? 0 : 1;
    for (size_t i = rest->count; i-- > 0 && rest->count > room;)
        if (is_fed_by(survey, rest->members[i], survey->look->pid))
            remove_at(rest, i);
}

/* Beside a socket, a pipe from the parent is there to tell of the parent's end. */
static void drop_pipe_from_parent(const struct survey *survey, struct remainder *rest)
{
    if (rest->count + (survey->listeners.count > 0) != 2)
        return;
    size_t last = rest->count - 1, pipe = rest->members[last]->file.type == OPEN_PIPE ? last : 0;
    bool has_socket = !last || rest->members[last - pipe]->file.type == OPEN_SOCKET;
    if (has_socket && rest->members[pipe]->file.type == OPEN_PIPE &&
        is_fed_by(survey, rest->members[pipe], HOLDER_PARENT))
        remove_at(rest, pipe);
}

static bool has(const struct group *group, const struct connection *connection)
{
    for (size_t i = 0; i < group->count; i++)
        if (group->connections[i] == connection)
            return true;
    return false;
}

static struct wait wait_on_member(struct survey *survey, const struct poll_member *member)
{
    struct look *look = survey->look;
    struct connection *connection = connection_of(survey, member);
    struct wait wait;
    if (!connection) {
        wait = single_pipe_wait(look, &member->file, member == survey->full_pipe);
    } else if (!connection->entry.table && connection->sought_since) {
        return (struct wait){.kind = WAIT_POLL};
    } else {
        wait = single_socket_wait(
            look, connection, has(&survey->connecting, connection) ? WAIT_CONNECT : WAIT_SOCKET,
            has(&survey->full, connection) || (member->writes && !member->edge_triggered),
            survey->extent == POLL_WHOLE ? ATTENTION_TELLS : ATTENTION_SHARED);
        survey->due.count = 0;
        if (wait.flags & WAIT_ANSWER_DUE)
            push(&survey->due, connection);
    }
    bool wakes_itself = !(wait.flags & WAIT_FULL) && (!wait.peer || wait.peer == look->pid) &&
                        is_fed_by(survey, member, look->pid);
    return wakes_itself ? (struct wait){.kind = WAIT_POLL} : wait;
}

/* False if the poll does not amount to one call. */
static bool find_single_wait(struct survey *survey, struct wait *wait)
{
    struct remainder rest = {0};
    if (survey->extent >= POLL_PART || !find_remainder(survey, &rest))
        return false;
    drop_pipe_from_parent(survey, &rest);
    drop_own(survey, &rest);
    drop_pipe_from_parent(survey, &rest);
    const struct group *listeners = &survey->listeners;
    if (rest.count + (listeners->count > 0) != 1)
        return false;
    /* Beside a signalfd or the like, too, the parent's pipe is not what it waits for. */
    if (rest.count && survey->set->count > 1 && rest.members[0]->file.type == OPEN_PIPE &&
        is_fed_by(survey, rest.members[0], HOLDER_PARENT))
        *wait = (struct wait){.kind = WAIT_POLL};
    else if (rest.count)
        *wait = wait_on_member(survey, rest.members[0]);
    else
        *wait = (struct wait){
            .kind = WAIT_ACCEPT,
            .object = object_of_connections(survey->look, listeners->connections, listeners->count),
        };
    return true;
}

static struct wait wait_on_group(const struct survey *survey, const struct group *group,
                                 enum wait_kind kind, uint16_t flags)
{
    struct look *look = survey->look;
    struct wait wait = {.kind = (uint16_t)kind,
                        .flags = flags | WAIT_CONNECTED | WAIT_ACCEPTED,
                        .connections = (uint32_t)group->count,
                        .object = object_of_connections(look, group->connections, group->count)};
    struct holder holder = {0};
    for (size_t i = 0; i < group->count; i++) {
        struct connection *connection = group->connections[i];
        if (connection->role != SOCKET_ROLE_CONNECTED)
            wait.flags &= (uint16_t)~WAIT_CONNECTED;
        if (connection->role != SOCKET_ROLE_ACCEPTED)
            wait.flags &= (uint16_t)~WAIT_ACCEPTED;
        if ((i && !holder.pid) || survey->extent == POLL_SAMPLE)
            continue;
        struct holder next = {0};
        if (connection_read(look, connection))
            next = far_end_holder(look, connection);
        holder = !i || next.pid == holder.pid ? next : (struct holder){0};
    }
    wait_set_holder(look, &wait, &holder);
    return wait;
}

/* Stands for the largest group. */
static struct wait summed_wait(const struct survey *survey)
{
    const struct group *due = &survey->due, *connecting = &survey->connecting;
    if (due->count && due->count >= connecting->count && due->count >= survey->full.count)
        return wait_on_group(survey, due, WAIT_SOCKET, WAIT_ANSWER_DUE);
    if (connecting->count && connecting->count >= survey->full.count)
        return wait_on_group(survey, connecting, WAIT_CONNECT, 0);
    if (survey->full.count)
        return wait_on_group(survey, &survey->full, WAIT_SOCKET, WAIT_FULL);
    if (survey->full_pipe)
        return single_pipe_wait(survey->look, &survey->full_pipe->file, true);
    return (struct wait){.kind = WAIT_POLL};
}

static int latest_first(const void *a, const void *b)
{
    int64_t first = (*(struct connection *const *)a)->talk.sent_at;
    int64_t second = (*(struct connection *const *)b)->talk.sent_at;
    return first > second ? -1 : first < second;
}

static bool client_waits(const struct survey *survey, const struct poll_sum *sum)
{
    struct look *look = survey->look;
    const struct poll_set *set = survey->set;
    for (size_t i = 0; i < sum->witness_count; i++) {
        const struct connection *request = survey->due.connections[i];
        if (sum->wait.connections ? client_behind_among(look, request, set->members, set->count)
                                  : client_behind(look, request))
            return true;
    }
    /* While it waits for a client's next request or for a new client, it is not within a request.
     */
    bool is_ready = survey->listeners.count || sum->wait.flags & WAIT_ACCEPTED;
    return !is_ready && survey->extent < POLL_PART &&
           client_unwatched(look, set->members, set->count);
}

struct poll_sum poll_sum_up(struct look *look, const struct poll_set *set, enum poll_extent extent)
{
    struct survey survey = {.look = look, .set = set, .extent = extent};
    struct poll_sum sum = {0};
    sort_members(&survey);
    if (!find_single_wait(&survey, &sum.wait))
        sum.wait = summed_wait(&survey);
    if (sum.wait.flags & WAIT_ANSWER_DUE && survey.due.count) {
        struct group *due = &survey.due;
        qsort(due->connections, due->count, sizeof(struct connection *), latest_first);
        for (; sum.witness_count < due->count && sum.witness_count < POLL_WITNESSES;
             sum.witness_count++)
            sum.witnesses[sum.witness_count] = due->connections[sum.witness_count]->entry.inode;
    }
    if (client_waits(&survey, &sum))
        sum.wait.flags |= WAIT_CLIENT_WAITS;
    free(survey.listeners.connections);
    free(survey.connecting.connections);
    free(survey.full.connections);
    free(survey.due.connections);
    return sum;
}
