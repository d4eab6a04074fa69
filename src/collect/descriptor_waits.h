/* Waits on a descriptor, a path or a mapped file. Pipes, sockets and polls go to peer_waits.h. */
#ifndef WALLPROF_COLLECT_DESCRIPTOR_WAITS_H
#define WALLPROF_COLLECT_DESCRIPTOR_WAITS_H

#include "collect/peer_waits.h"
#include "collect/sleeper.h"
#include "collect/wait_calls.h"

/* Each is for a sleeper in a call whose subject has that name, and fills `wait` as far as it can.
 * The result is PEER_NONE unless the peer finder has described the wait. */

enum peer_result wait_on_descriptor(const struct sleeper *sleeper, const struct wait_call *call,
                                    struct wait *wait);
enum peer_result wait_on_transfer(const struct sleeper *sleeper, const struct wait_call *call,
                                  struct wait *wait);
enum peer_result wait_on_socket(const struct sleeper *sleeper, const struct wait_call *call,
                                struct wait *wait);
/* `wait` must already have WAIT_TIMED if it has a timeout. */
enum peer_result wait_on_poll(const struct sleeper *sleeper, struct wait *wait);

void wait_on_file(const struct sleeper *sleeper, const struct wait_call *call, struct wait *wait);
/* For ON_PATH_AT too. */
void wait_on_path(const struct sleeper *sleeper, const struct wait_call *call, struct wait *wait);
void wait_on_mapping(const struct sleeper *sleeper, const struct wait_call *call,
                     struct wait *wait);

#endif
