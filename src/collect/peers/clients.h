/* The evidence for WAIT_CLIENT_WAITS. Each function returns the client's connection, or NULL. */
#ifndef WALLPROF_COLLECT_PEERS_CLIENTS_H
#define WALLPROF_COLLECT_PEERS_CLIENTS_H

#include "collect/peers/connection.h"
#include "target/poll_set.h"

/* For `client_lists` of the finder. */
struct recent_map client_lists_make(void);

/* One that awaits the answer of a process of one thread, and is not among the `watched`. */
struct connection *client_unwatched(struct look *look, const struct poll_member *watched,
                                    size_t count);

/* One among `members` that asked shortly before the process did on `request`, whose answer is due.
 */
struct connection *client_behind_among(struct look *look, const struct connection *request,
                                       const struct poll_member *members, size_t count);
/* The same among the first of the process's descriptors. */
struct connection *client_behind(struct look *look, const struct connection *request);

#endif
