#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/clock.h"
#include "collect/peers/turn.h"

static enum speaker read_at(struct conversation *talk, int seconds, struct tcp_traffic traffic)
{
    struct socket_facts facts = {.traffic = traffic};
    facts.entry.speaker = (uint8_t)socket_last_speaker(&facts);
    conversation_update(talk, &facts, seconds * SECOND);
    return talk->last;
}

/* Both sides spoke, and the last ack came, in one tick. */
static struct tcp_traffic tie(uint32_t data_in, uint32_t data_out, uint32_t bare_in,
                              uint32_t bare_out)
{
    return (struct tcp_traffic){.data_in = data_in,
                                .data_out = data_out,
                                .bare_in = bare_in,
                                .bare_out = bare_out,
                                .sent_ago = 100,
                                .received_ago = 100,
                                .acked_ago = 100};
}

static enum speaker after(struct tcp_traffic first, struct tcp_traffic second)
{
    struct conversation talk = {0};
    read_at(&talk, 10, first);
    return read_at(&talk, 11, second);
}

static void a_delayed_ack_breaks_a_tie_and_a_keep_alive_probe_does_not(void **state)
{
    (void)state;
    struct conversation delayed = {0}, probed = {0};
    struct tcp_traffic traffic = tie(5, 5, 1, 2);
    traffic.acked_ago = 60;
    assert_int_equal(read_at(&delayed, 10, traffic), SPEAKER_SELF);
    traffic.sent_ago = traffic.received_ago = 9000;
    assert_int_equal(read_at(&probed, 19, traffic), SPEAKER_UNCLEAR);
    assert_int_equal(read_at(&delayed, 19, traffic), SPEAKER_SELF);
}

static void the_side_that_sent_no_bare_ack_spoke_last(void **state)
{
    (void)state;
    assert_int_equal(after(tie(5, 5, 1, 2), tie(9, 7, 1, 3)), SPEAKER_PEER);
    assert_int_equal(after(tie(5, 5, 1, 2), tie(9, 7, 2, 2)), SPEAKER_SELF);
}

static void exchanges_of_one_shape_are_counted(void **state)
{
    (void)state;
    assert_int_equal(after(tie(10, 6, 6, 7), tie(12, 7, 7, 8)), SPEAKER_SELF);
    assert_int_equal(after(tie(11, 6, 6, 7), tie(13, 7, 7, 8)), SPEAKER_UNCLEAR);
    assert_int_equal(after(tie(12, 6, 6, 7), tie(14, 7, 7, 8)), SPEAKER_UNCLEAR);
}

static void speaking_again_after_a_pause_is_one_way(void **state)
{
    (void)state;
    struct conversation paused = {0}, continued = {0};
    read_at(&paused, 10, (struct tcp_traffic){.data_out = 1});
    read_at(&paused, 11, (struct tcp_traffic){.data_out = 2});
    assert_true(paused.self_one_way);
    read_at(&continued, 10, (struct tcp_traffic){.data_out = 1});
    read_at(&continued, 11, (struct tcp_traffic){.data_out = 2, .sent_ago = 990});
    assert_false(continued.self_one_way);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_delayed_ack_breaks_a_tie_and_a_keep_alive_probe_does_not),
        cmocka_unit_test(the_side_that_sent_no_bare_ack_spoke_last),
        cmocka_unit_test(exchanges_of_one_shape_are_counted),
        cmocka_unit_test(speaking_again_after_a_pause_is_one_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
