#include "collect/peers/turn.h"

#include <stdlib.h>

#include "base/clock.h"

enum {
    SMALL_SEGMENT = 1000,
};

static const int64_t PAUSE = 100 * MILLISECOND, SILENCE = 500 * MILLISECOND;

/* If every exchange so far had as many segments each way as the last, they can be counted. */
static enum speaker count_exchanges(const struct tcp_traffic *all, uint32_t last_in,
                                    uint32_t last_out)
{
    uint32_t in = all->data_in / last_in, out = all->data_out / last_out;
    if (all->data_in % last_in || all->data_out % last_out || in < 2 || out < 2)
        return SPEAKER_UNCLEAR;
    return out == in + 1 ? SPEAKER_SELF : in == out + 1 ? SPEAKER_PEER : SPEAKER_UNCLEAR;
}

/* All data is acknowledged, either by a bare ack or by later data from the other side. */
static enum speaker break_tie(const struct conversation *talk)
{
    const struct tcp_traffic *now = &talk->traffic, *then = &talk->earlier;
    uint32_t data_in = now->data_in - then->data_in, data_out = now->data_out - then->data_out;
    if (talk->earlier_speaker == SPEAKER_NONE)
        return SPEAKER_UNCLEAR;
    if (!data_in || !data_out)
        return data_in ? SPEAKER_PEER : SPEAKER_SELF;
    if (now->bare_in == then->bare_in)
        return SPEAKER_PEER;
    if (now->bare_out == then->bare_out)
        return SPEAKER_SELF;
    /* One segment from the side whose turn it was, and then the other's reply. */
    if ((talk->earlier_speaker == SPEAKER_SELF && data_in == 1) ||
        (talk->earlier_speaker == SPEAKER_PEER && data_out == 1))
        return talk->earlier_speaker;
    return count_exchanges(now, data_in, data_out);
}

/* Takes note of the data that has passed since the last reading. */
static void note_news(struct conversation *talk, const struct socket_facts *facts, int64_t now)
{
    const struct tcp_traffic *traffic = &facts->traffic;
    bool sent = traffic->data_out != talk->traffic.data_out;
    bool received = traffic->data_in != talk->traffic.data_in;
    int64_t sent_at = now - traffic->sent_ago * MILLISECOND;
    int64_t received_at = now - traffic->received_ago * MILLISECOND;
    if (talk->last == SPEAKER_SELF && received)
        talk->was_answered = true;
    if (talk->last == SPEAKER_SELF && !received && talk->was_delivered)
        talk->self_one_way |= sent_at - talk->sent_at >= PAUSE;
    if (talk->last == SPEAKER_PEER && !sent)
        talk->peer_one_way |= received_at - talk->received_at >= PAUSE;
    talk->earlier = talk->traffic;
    talk->earlier_speaker = talk->last;
    talk->sent_at = sent_at;
    talk->received_at = received_at;
    talk->is_certain = false;
}

void conversation_update(struct conversation *talk, const struct socket_facts *facts, int64_t now)
{
    if (facts->traffic.data_out != talk->traffic.data_out ||
        facts->traffic.data_in != talk->traffic.data_in)
        note_news(talk, facts, now);
    talk->traffic = facts->traffic;
    talk->was_delivered = !facts->undelivered;
    enum speaker speaker = facts->entry.speaker;
    if (speaker != SPEAKER_UNCLEAR) {
        talk->last = speaker;
        talk->is_certain = true;
    } else if (!talk->is_certain) {
        talk->last = break_tie(talk);
    }
}

bool conversation_is_mostly_sent(const struct conversation *talk)
{
    /* A request may take two segments, and so may a greeting or two. */
    const struct tcp_traffic *traffic = &talk->traffic;
    return traffic->data_out > 2 * (uint64_t)traffic->data_in + 4 &&
           traffic->bytes_out / traffic->data_out < SMALL_SEGMENT;
}

bool conversation_has_new_topic(const struct conversation *talk)
{
    return !talk->traffic.data_in || !talk->traffic.data_out ||
           llabs(talk->sent_at - talk->received_at) >= SILENCE;
}
