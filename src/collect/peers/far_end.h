/* The other end of a socket, where that is on this machine. */
#ifndef WALLPROF_COLLECT_PEERS_FAR_END_H
#define WALLPROF_COLLECT_PEERS_FAR_END_H

#include "collect/peers/connection.h"

/* For `addresses` of the finder. */
struct recent_map far_addresses_make(void);

/* Both take a connection that has been read in this look. */

/* The process that has the other end, or that has yet to accept the connection. */
struct holder far_end_holder(struct look *look, struct connection *connection);
/* Who spoke last on a TCP connection. Where this end cannot tell, it asks the other. */
enum speaker far_end_last_speaker(struct look *look, struct connection *connection);

#endif
