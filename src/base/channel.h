/* Packets of bytes and descriptors between two of our own processes, over a stream socket. The
 * sender never waits for the receiver. */
#ifndef WALLPROF_BASE_CHANNEL_H
#define WALLPROF_BASE_CHANNEL_H

#include <stdint.h>

#include "base/buffer.h"

/* Starts as {0}. It is read in the order in which it was written. */
struct packet {
    struct buffer bytes;
    int *fds; /* owned, until they are taken */
    size_t fd_count, fd_capacity;
    size_t bytes_taken, fds_taken;
};

void packet_put(struct packet *packet, const void *bytes, size_t length);
/* Takes over `fd`, which must be open. */
void packet_put_fd(struct packet *packet, int fd);
/* The packet must have that many bytes left. */
void packet_take(struct packet *packet, void *bytes, size_t length);
/* The caller closes it. -1 if the receiver had no descriptor to spare. */
int packet_take_fd(struct packet *packet);
void packet_free(struct packet *packet);

/* Starts as {fd}. */
struct channel {
    int fd;
    bool is_broken; /* the other end has gone */
    size_t backlog; /* bytes that the socket has not yet taken */
    struct packet *queue;
    size_t count, capacity;
    bool has_sent_length; /* of the first in the queue */
};

/* Takes over the packet, and sends what the socket will take now. */
void channel_send(struct channel *channel, struct packet *packet);
/* Sends more of the backlog, until it is gone or the deadline has passed. */
void channel_flush(struct channel *channel, int64_t deadline);
/* Waits for a whole packet. False at the end. */
bool channel_receive(struct channel *channel, struct packet *packet);
/* Closes the socket, and drops the backlog. */
void channel_close(struct channel *channel);

#endif
