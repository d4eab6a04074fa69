#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"

enum {
    PACKETS = 40
};

static void open_pair(struct channel *sender, struct channel *receiver)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *sender = (struct channel){.fd = ends[0]};
    *receiver = (struct channel){.fd = ends[1]};
}

/* From none to several times what the socket holds. */
static size_t words_in(size_t number)
{
    return number % 4 ? number * number * 100 : 0;
}

static void send_numbered(struct channel *channel, size_t number)
{
    struct packet packet = {0};
    for (size_t i = 0; i < words_in(number); i++)
        packet_put(&packet, &(size_t){number + i}, sizeof(size_t));
    for (size_t i = 0; i < number % 3; i++)
        packet_put_fd(&packet, eventfd((unsigned)(number + i + 1), 0));
    channel_send(channel, &packet);
}

static bool is_numbered(struct packet *packet, size_t number)
{
    bool same = packet->bytes.length == words_in(number) * sizeof(size_t);
    for (size_t i = 0, word = 0; same && i < words_in(number); i++) {
        packet_take(packet, &word, sizeof word);
        same = word == number + i;
    }
    for (size_t i = 0; i < number % 3; i++) {
        eventfd_t value = 0;
        int fd = packet_take_fd(packet);
        same &= eventfd_read(fd, &value) == 0 && value == number + i + 1;
        close(fd);
    }
    return same && packet_take_fd(packet) == -1;
}

static int count_numbered(struct channel *channel)
{
    int count = 0;
    for (struct packet packet; channel_receive(channel, &packet); packet_free(&packet))
        count += is_numbered(&packet, (size_t)count);
    return count;
}

static void packets_wait_for_a_late_receiver_and_arrive_in_order(void **state)
{
    (void)state;
    struct channel sender, receiver;
    open_pair(&sender, &receiver);
    for (size_t number = 0; number < PACKETS; number++)
        send_numbered(&sender, number);
    assert_true(sender.backlog > 0);
    pid_t child = fork();
    if (child == 0) {
        close(sender.fd);
        _exit(count_numbered(&receiver));
    }
    channel_close(&receiver);
    channel_flush(&sender, INT64_MAX);
    assert_int_equal(sender.backlog, 0);
    channel_close(&sender);
    int status = 0;
    waitpid(child, &status, 0);
    assert_int_equal(WEXITSTATUS(status), PACKETS);
}

static void half_a_packet_is_the_end(void **state)
{
    (void)state;
    struct channel sender, receiver;
    open_pair(&sender, &receiver);
    send_numbered(&sender, 0);
    send_numbered(&sender, PACKETS + 1);
    assert_true(sender.backlog > 0);
    channel_close(&sender);
    assert_int_equal(count_numbered(&receiver), 1);
    assert_true(receiver.is_broken);
    channel_close(&receiver);
}

static void a_receiver_that_has_gone_breaks_the_channel(void **state)
{
    (void)state;
    struct channel sender, receiver;
    open_pair(&sender, &receiver);
    channel_close(&receiver);
    int fd = eventfd(0, 0);
    struct packet packet = {0};
    packet_put_fd(&packet, fd);
    channel_send(&sender, &packet);
    channel_flush(&sender, INT64_MAX);
    assert_true(sender.is_broken);
    channel_close(&sender);
    assert_int_equal(fcntl(fd, F_GETFD), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_wait_for_a_late_receiver_and_arrive_in_order),
        cmocka_unit_test(half_a_packet_is_the_end),
        cmocka_unit_test(a_receiver_that_has_gone_breaks_the_channel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
