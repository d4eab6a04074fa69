/* Keeps the search for peers to a small part of wallprof's own CPU time: token buckets. */
#ifndef WALLPROF_COLLECT_PEERS_BUDGET_H
#define WALLPROF_COLLECT_PEERS_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

/* Each has its own credit, so that a costly job does not hold up the others. */
enum budget_account {
    BUDGET_QUERIES,  /* single sockets, and small poll sets */
    BUDGET_LISTINGS, /* tables of sockets, and large poll sets */
    BUDGET_HOLDERS,  /* the processes at the other end */
    BUDGET_ACCOUNTS,
};

/* Starts as {0}. For one thread. */
struct budget {
    int64_t credit[BUDGET_ACCOUNTS]; /* nanoseconds; below 0 after a job that took more */
    int64_t credit_before[BUDGET_ACCOUNTS];
    int64_t saved, forgivable, forgives_until;
    int64_t grant; /* what is left for listings at the start */
    enum budget_account account;
    int64_t cpu_time, began, paid_at;
};

/* The time between these two is charged, at first to BUDGET_QUERIES. */
void budget_begin(struct budget *budget, int64_t now);
void budget_end(struct budget *budget);
/* Charges the time from here on to this account, and returns the former one. */
enum budget_account budget_use(struct budget *budget, enum budget_account account);

/* At the start of a recording, grants enough for the first look at one more thread. */
void budget_add_thread(struct budget *budget);
/* Takes back the charges for queries and listings since budget_begin(), up to a hundredth of the
 * time; what is left of a listing's is taken back later. For a job without which the profile would
 * mislead. */
void budget_forgive(struct budget *budget);

enum budget_need {
    BUDGET_OPTIONAL, /* to start a job for a wait that may be over in a moment, or is named already
                      */
    BUDGET_NEEDED,   /* for one that lasts */
    BUDGET_FINISH,   /* to go on with a job */
};

/* As of the last budget_begin() or budget_use(). */
bool budget_allows(const struct budget *budget, enum budget_account account, enum budget_need need);

#endif
