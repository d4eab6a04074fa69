#include "base/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

/* On the wire a packet is its header, one byte for each descriptor, and its bytes. */
struct header {
    size_t length, fd_count;
};

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

void packet_put(struct packet *packet, const void *bytes, size_t length)
{
    if (length)
        buffer_append(&packet->bytes, bytes, length);
}

void packet_put_fd(struct packet *packet, int fd)
{
    ARRAY_PUSH(packet->fds, packet->fd_count, packet->fd_capacity, fd);
}

void packet_take(struct packet *packet, void *bytes, size_t length)
{
    if (length > packet->bytes.length - packet->bytes_taken)
        abort();
    if (length)
        memcpy(bytes, packet->bytes.data + packet->bytes_taken, length);
    packet->bytes_taken += length;
}

int packet_take_fd(struct packet *packet)
{
    return packet->fds_taken < packet->fd_count ? packet->fds[packet->fds_taken++] : -1;
}

void packet_free(struct packet *packet)
{
    while (packet->fds_taken < packet->fd_count)
        close(packet_take_fd(packet));
    free(packet->fds);
    buffer_free(&packet->bytes);
    *packet = (struct packet){0};
}

/* Returns how many bytes went. `fd` may be -1. */
static size_t send_part(struct channel *channel, const void *bytes, size_t length, int fd)
{
    union control control = {.header = {.cmsg_len = CMSG_LEN(sizeof fd),
                                        .cmsg_level = SOL_SOCKET,
                                        .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, length},
                             .msg_iovlen = 1,
                             .msg_control = fd < 0 ? NULL : &control,
                             .msg_controllen = fd < 0 ? 0 : sizeof control};
    ssize_t sent = sendmsg(channel->fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    channel->is_broken |= sent < 0 && (errno == EPIPE || errno == ECONNRESET);
    return sent < 0 ? 0 : (size_t)sent;
}

/* Returns whether all of it has gone. The kernel never splits a send as small as the header. */
static bool send_first(struct channel *channel)
{
    struct packet *packet = channel->queue;
    struct header header = {packet->bytes.length, packet->fd_count};
    if (!channel->has_sent_length && !send_part(channel, &header, sizeof header, -1))
        return false;
    channel->has_sent_length = true;
    while (packet->fds_taken < packet->fd_count) {
        if (!send_part(channel, "", 1, packet->fds[packet->fds_taken]))
            return false;
        close(packet_take_fd(packet));
    }
    size_t left = header.length - packet->bytes_taken;
    size_t sent = left ? send_part(channel, packet->bytes.data + packet->bytes_taken, left, -1) : 0;
    packet->bytes_taken += sent;
    channel->backlog -= sent;
    return sent == left;
}

void channel_flush(struct channel *channel, int64_t deadline)
{
    while (channel->count && !channel->is_broken) {
        if (send_first(channel)) {
            packet_free(channel->queue);
            memmove(channel->queue, channel->queue + 1, --channel->count * sizeof *channel->queue);
            channel->has_sent_length = false;
        } else if (clock_now() >= deadline ||
                   !clock_poll(deadline, &(struct pollfd){channel->fd, POLLOUT, 0}, 1)) {
            return;
        }
    }
}

void channel_send(struct channel *channel, struct packet *packet)
{
    channel->backlog += packet->bytes.length;
    ARRAY_PUSH(channel->queue, channel->count, channel->capacity, *packet);
    *packet = (struct packet){0};
    channel_flush(channel, 0);
}

static bool receive_bytes(int fd, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = read(fd, (char *)bytes + done, length - done);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static int receive_fd(int socket)
{
    union control control = {0};
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    int fd = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) == 1 &&
        control.header.cmsg_len == CMSG_LEN(sizeof fd))
        memcpy(&fd, CMSG_DATA(&control.header), sizeof fd);
    return fd;
}

bool channel_receive(struct channel *channel, struct packet *packet)
{
    struct header header;
    *packet = (struct packet){0};
    if (receive_bytes(channel->fd, &header, sizeof header)) {
        while (packet->fd_count < header.fd_count)
            packet_put_fd(packet, receive_fd(channel->fd));
        packet->bytes =
            (struct buffer){must_malloc(header.length + 1), header.length, header.length + 1};
        packet->bytes.data[header.length] = '\0';
        if (receive_bytes(channel->fd, packet->bytes.data, header.length))
            return true;
    }
    packet_free(packet);
    channel->is_broken = true;
    return false;
}

void channel_close(struct channel *channel)
{
    while (channel->count)
        packet_free(&channel->queue[--channel->count]);
    free(channel->queue);
    close(channel->fd);
    *channel = (struct channel){.fd = -1, .is_broken = true};
}
