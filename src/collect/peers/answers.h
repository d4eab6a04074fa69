/* Whether one end of a connection awaits the other's answer. Both bring it up to date. */
#ifndef WALLPROF_COLLECT_PEERS_ANSWERS_H
#define WALLPROF_COLLECT_PEERS_ANSWERS_H

#include "collect/peers/connection.h"

/* What the thread's own behaviour adds to the evidence. */
enum attention {
    ATTENTION_SHARED, /* the connection is one of those in its event loop */
    ATTENTION_TELLS,  /* it waits for this answer alone; or it does not watch this client */
};

/* Whether the process made the connection, and spoke last. */
bool answer_is_due(struct look *look, struct connection *connection, enum attention attention);

/* Whether it accepted the connection, and the client spoke last. */
bool answer_is_owed(struct look *look, struct connection *connection, enum attention attention);

#endif
