/* Tells the user when daemons end and come back, in few lines if they keep doing so. */
#ifndef WALLPROF_RECORD_RESTARTS_RESTART_LOG_H
#define WALLPROF_RECORD_RESTARTS_RESTART_LOG_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Starts as {0}. */
struct restart_log {
    int64_t paid_until; /* a token bucket: when it will be full again */
    uint64_t untold;    /* ends since the last line */
};

/* Returns whether it printed a line. Times are as clock_now() gives them. */
bool restart_log_end(struct restart_log *log, const char *name, pid_t pid, int64_t time);
/* For the successor of one whose end was printed. */
void restart_log_successor(const char *name, pid_t pid, int64_t ended_at);
/* At the end of the recording: how many ends have had no line. */
void restart_log_finish(struct restart_log *log);

#endif
