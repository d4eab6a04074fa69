/* Who spoke last on a TCP connection, from its counters. */
#ifndef WALLPROF_COLLECT_PEERS_TURN_H
#define WALLPROF_COLLECT_PEERS_TURN_H

#include "target/net/socket.h"

/* What successive readings of a connection show. Starts as {0}. */
struct conversation {
    enum speaker last;
    int64_t sent_at, received_at; /* data, on the clock of base/clock.h */
    /* That side has been seen to speak again after a pause, with no answer in between: it sends
     * heartbeats, acknowledgements or reports. */
    bool self_one_way, peer_one_way;
    bool was_answered; /* the peer has been seen to owe an answer, and then to give it */

    struct tcp_traffic traffic;
    /* The last reading before the latest data; there is none if its speaker is SPEAKER_NONE. */
    struct tcp_traffic earlier;
    enum speaker earlier_speaker;
    bool was_delivered, is_certain;
};

void conversation_update(struct conversation *talk, const struct socket_facts *facts, int64_t now);

/* Whether all its life it has sent many more small messages than it has received. */
bool conversation_is_mostly_sent(const struct conversation *talk);

/* Whether the last word came after a silence, or first of all, and so is no acknowledgement. */
bool conversation_has_new_topic(const struct conversation *talk);

#endif
