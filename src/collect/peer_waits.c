#include "collect/peer_waits.h"

#include <stdlib.h>

#include "base/clock.h"
#include "collect/peers/clients.h"
#include "collect/peers/far_end.h"
#include "collect/peers/objects.h"
#include "collect/peers/polls.h"
#include "collect/peers/single.h"

/* What was found of a wait serves for as long as it lasts, if the budget allows no other look. But
 * who awaits an answer can change while the thread sleeps, and so serves only this long. */
static const int64_t CLAIM_LIFE = 6 * SECOND;

/* The last one about a thread. */
struct answer {
    struct wait wait;
    int64_t given_at;
    bool was_refused; /* the budget allowed nothing */
};

struct peer_finder *peer_finder_new(void)
{
    struct peer_finder *finder = must_malloc(sizeof *finder);
    *finder = (struct peer_finder){
        .holders = holders_make(),
        .networks = networks_make(),
        .connections = connections_make(),
        .addresses = far_addresses_make(),
        .client_lists = client_lists_make(),
        .polls = polls_make(),
        .answers = {.item_size = sizeof(struct answer), .lifetime = CLAIM_LIFE},
    };
    return finder;
}

void peer_finder_free(struct peer_finder *finder)
{
    if (!finder)
        return;
    holders_free(&finder->holders);
    recent_map_free(&finder->networks);
    recent_map_free(&finder->connections);
    recent_map_free(&finder->addresses);
    recent_map_free(&finder->client_lists);
    recent_map_free(&finder->polls);
    recent_map_free(&finder->answers);
    int_map_free(&finder->namespaces);
    int_map_free(&finder->passing_names);
    free(finder);
}

void peer_finder_set_wait_age(struct peer_finder *finder, int64_t nanoseconds)
{
    finder->wait_age = nanoseconds;
}

static void expire(struct peer_finder *finder, int64_t now)
{
    if (now - finder->expired_at < SECOND)
        return;
    finder->expired_at = now;
    holders_expire(&finder->holders, now);
    networks_expire(&finder->networks, now);
    recent_map_expire(&finder->connections, now);
    recent_map_expire(&finder->addresses, now);
    recent_map_expire(&finder->client_lists, now);
    recent_map_expire(&finder->polls, now);
    recent_map_expire(&finder->answers, now);
}

void peer_finder_renumber(struct peer_finder *finder, struct renumbering *renumbering)
{
    expire(finder, clock_now());
    objects_forget_unused(finder, renumbering->copy.to);
    for (size_t i = 0; i < finder->answers.items.count; i++) {
        struct answer *answer = recent_map_at(&finder->answers, i);
        renumber_wait(renumbering, &answer->wait);
    }
    polls_renumber(&finder->polls, renumbering);
}

static bool is_older(const struct look *look, const struct answer *answer, int64_t age)
{
    const struct wait *wait = &answer->wait;
    return (wait->connections || wait->flags & (WAIT_ANSWER_DUE | WAIT_CLIENT_WAITS)) &&
           look->now - answer->given_at >= age;
}

/* What an earlier look found of the same wait; or NULL. */
static const struct answer *earlier_answer(const struct look *look)
{
    const struct answer *answer = recent_map_find(&look->finder->answers, (uint64_t)look->tid);
    return answer && !answer->was_refused && !is_older(look, answer, CLAIM_LIFE) &&
                   look->now - answer->given_at < look->finder->wait_age
               ? answer
               : NULL;
}

static struct look begin(struct peer_finder *finder, struct profile *profile, pid_t pid, pid_t tid)
{
    struct look look = {
        .finder = finder, .profile = profile, .pid = pid, .tid = tid, .now = clock_now()};
    budget_begin(&finder->budget, look.now);
    expire(finder, look.now);
    if (!recent_map_find(&finder->answers, (uint64_t)tid))
        budget_add_thread(&finder->budget);
    const struct answer *earlier = earlier_answer(&look);
    bool is_named = earlier && !is_older(&look, earlier, CLAIM_LIFE / 2);
    look.need = finder->wait_age && !is_named ? BUDGET_NEEDED : BUDGET_OPTIONAL;
    return look;
}

static int count_facts(const struct wait *wait)
{
    return (wait->kind != WAIT_POLL) + !!wait->object + !!wait->peer +
           __builtin_popcount(wait->flags);
}

/* A look that was cut short does not replace what an earlier one found of the same wait. */
static enum peer_result end(struct look *look, struct wait *wait)
{
    const struct answer *earlier = look->partial ? earlier_answer(look) : NULL;
    bool was_refused = look->partial && !look->has_started;
    if (earlier && count_facts(&earlier->wait) >= count_facts(wait)) {
        *wait = earlier->wait;
    } else {
        struct answer *answer = recent_map_get(&look->finder->answers, (uint64_t)look->tid);
        *answer = (struct answer){*wait, look->now, was_refused};
    }
    int_map_free(&look->watched.sockets);
    budget_end(&look->finder->budget);
    /* To repeat often a look that got part of the way would use up the budget. */
    return was_refused && !earlier ? PEER_PARTIAL : PEER_DONE;
}

static enum wait_kind kind_of(enum peer_call call)
{
    return call == PEER_CONNECT ? WAIT_CONNECT : call == PEER_ACCEPT ? WAIT_ACCEPT : WAIT_SOCKET;
}

/* All that can be said at no cost. */
static struct wait outline(struct look *look, const struct open_file *file, enum peer_call call)
{
    const struct connection *known = connection_recall(look, file->key);
    if (known)
        return single_socket_outline(look, known, kind_of(call), call == PEER_WRITE);
    return (struct wait){.kind = (uint16_t)(file->type == OPEN_PIPE ? WAIT_PIPE : kind_of(call)),
                         .flags = call == PEER_WRITE ? WAIT_FULL : 0};
}

static struct wait describe(struct look *look, const struct open_file *file, enum peer_call call)
{
    bool writes = call == PEER_WRITE;
    struct connection *connection = file->type == OPEN_SOCKET ? connection_find(look, file) : NULL;
    struct wait wait =
        connection ? single_socket_wait(look, connection, kind_of(call), writes, ATTENTION_TELLS)
                   : single_pipe_wait(look, file, writes);
    bool is_ready = call == PEER_ACCEPT || wait.flags & WAIT_ACCEPTED;
    if ((!is_ready && client_unwatched(look, &(struct poll_member){.file = *file}, 1)) ||
        (connection && wait.flags & WAIT_ANSWER_DUE && client_behind(look, connection)))
        wait.flags |= WAIT_CLIENT_WAITS;
    look_forgive_listing(look, &wait);
    return wait;
}

enum peer_result peer_wait_on_descriptor(struct peer_finder *finder, struct profile *profile,
                                         pid_t pid, pid_t tid, int fd, enum peer_call call,
                                         struct wait *wait)
{
    struct open_file file;
    if (!open_file_read(tid, fd, &file) || file.type == OPEN_OTHER)
        return PEER_NONE;
    struct look look = begin(finder, profile, pid, tid);
    *wait = look_may_start(&look, BUDGET_QUERIES) ? describe(&look, &file, call)
                                                  : outline(&look, &file, call);
    return end(&look, wait);
}

enum peer_result peer_wait_in_poll(struct peer_finder *finder, struct profile *profile, pid_t pid,
                                   pid_t tid, const struct thread_syscall *call, struct wait *wait)
{
    if (poll_call_of(call) == POLL_CALL_NONE)
        return PEER_NONE;
    struct look look = begin(finder, profile, pid, tid);
    *wait = poll_wait(&look, call);
    return end(&look, wait);
}

enum peer_result peer_wait_add_client(struct peer_finder *finder, pid_t pid, struct wait *wait)
{
    struct look look = begin(finder, NULL, pid, pid);
    struct wait found = {0};
    if (look_may_start(&look, BUDGET_QUERIES) && client_unwatched(&look, NULL, 0))
        found.flags = WAIT_CLIENT_WAITS;
    enum peer_result result = end(&look, &found);
    wait->flags |= found.flags & WAIT_CLIENT_WAITS;
    return result;
}
