/* A wait on one pipe or socket: a call on it, or a poll that amounts to one. */
#ifndef WALLPROF_COLLECT_PEERS_SINGLE_H
#define WALLPROF_COLLECT_PEERS_SINGLE_H

#include "collect/peers/answers.h"

/* None of these sets WAIT_CLIENT_WAITS. */
struct wait single_pipe_wait(struct look *look, const struct open_file *pipe, bool writes);
/* `kind` is WAIT_SOCKET, WAIT_CONNECT or WAIT_ACCEPT. */
struct wait single_socket_wait(struct look *look, struct connection *connection,
                               enum wait_kind kind, bool writes, enum attention attention);
/* The part of that which never changes. It asks the kernel nothing. */
struct wait single_socket_outline(struct look *look, const struct connection *connection,
                                  enum wait_kind kind, bool writes);

void wait_set_holder(struct look *look, struct wait *wait, const struct holder *holder);

#endif
