/* The objects of waits on pipes and sockets. */
#ifndef WALLPROF_COLLECT_PEERS_OBJECTS_H
#define WALLPROF_COLLECT_PEERS_OBJECTS_H

#include "collect/peers/connection.h"

/* Names with an inode or a client's port are given only a thousand times, since a server may go
 * through any number of them. After that a client goes by its address, and the rest has no object.
 */
frame_id object_of_pipe(struct look *look, int fd);
frame_id object_of_connection(struct look *look, const struct connection *connection);

/* "10.0.0.1:80", or the commonest few: "10.0.0.1:80, 10.0.0.2:80, 10.0.0.3:80 and others". */
frame_id object_of_connections(struct look *look, struct connection *const *connections,
                               size_t count);

/* The path that a thread in connect() has passed for a Unix socket; or 0. */
frame_id object_of_unix_connect(struct look *look);

/* Of those thousand, makes room in place of the ones that `profile` lacks. */
void objects_forget_unused(struct peer_finder *finder, const struct profile *profile);

#endif
