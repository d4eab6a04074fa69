/* The state that the files of this folder share. */
#ifndef WALLPROF_COLLECT_PEERS_LOOK_H
#define WALLPROF_COLLECT_PEERS_LOOK_H

#include "collect/peers/budget.h"
#include "profile/profile.h"
#include "target/holders.h"
#include "target/net/network.h"

struct peer_finder {
    struct budget budget;
    int64_t wait_age;
    struct holders holders;
    struct recent_map networks;
    struct recent_map connections;  /* by inode */
    struct recent_map addresses;    /* in which other network each is */
    struct recent_map client_lists; /* by pid */
    struct recent_map polls;        /* by set */
    struct recent_map answers;      /* by thread */
    struct int_map namespaces;      /* a process in each network namespace */
    int64_t namespaces_listed_at;
    struct int_map passing_names; /* hashes of the objects that have a client's port or an inode */
    bool has_listed[TABLE_COUNT];
    int64_t expired_at;
};

/* What the threads of a process sleep on. */
struct watch_list {
    pid_t pid;
    bool is_whole;
    struct int_map sockets;
};

/* One question about one wait. */
struct look {
    struct peer_finder *finder;
    struct profile *profile;
    pid_t pid, tid;
    int64_t now;
    enum budget_need need;
    bool has_started, has_listed;
    bool partial;            /* the budget has put something off */
    struct network *network; /* the thread's, once it has been needed */
    struct watch_list watched;
};

/* Whether a job may start. If not, the look is partial. */
bool look_may_start(struct look *look, enum budget_account account);
/* The same for the next step of one that is charged to the current account. */
bool look_may_go_on(struct look *look);

/* May be NULL. */
struct network *look_network(struct look *look);

/* Whether a listing is under way, which is always finished, or a job may go on to another. */
bool look_may_list(struct look *look);
/* Lists a table of the thread's network, unless its last listing began at `since` or later. False
 * if that has been put off, or is not finished. */
bool look_list_table(struct look *look, enum socket_table table, int64_t since);
/* A listing that found the wait to be for an answer is not charged. Otherwise a client or a proxy
 * that connects anew for each request would seem idle most of the time. */
void look_forgive_listing(struct look *look, const struct wait *wait);
/* The same as a step of a job that has begun, and with a filter that may be NULL. */
bool look_list_now(struct look *look, enum socket_table table, const struct port_filter *filter,
                   int64_t since);

/* See holders_find(); the pid is 0 also if the search has been put off. */
struct holder look_find_holder(struct look *look, uint64_t key, unsigned access);
/* See holders_check(). */
bool look_is_held_by(struct look *look, uint64_t key, unsigned access, pid_t pid);

#endif
