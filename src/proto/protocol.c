/* Chooses how a send leaves, when its turn has come. Size and mode say whether it is eager. An
 * eager send that credit or room holds up is deferred: its envelope goes on without the payload. */
#include "proto/state.h"

static bool is_eager(const struct weft_send *send)
{
    return send->buffer.length <= send->peer->link->lane->eager_limit;
}

static bool is_alone_in_backlog(const struct weft_send *send)
{
    return send->operation.link.next == &send->peer->backlog;
}

static bool expect_answer(struct weft_engine *engine, struct weft_send *send)
{
    if (send->handle == 0 && (send->handle = weft_handles_add(&engine->send_handles, send)) == 0) {
        weft_fail_for_memory(engine);
    }
    return send->handle != 0;
}

static void offer_the_rest(struct weft_send *send)
{
    struct weft_link *link = send->peer->link;
    size_t rest = send->buffer.length - send->pushed;
    if (rest == 0 || send->buffer.stream != NULL) {
        return;
    }
    send->transfer =
        (struct weft_transfer){send->buffer.base + send->pushed, rest, send->handle, NULL};
    if (!link->lane->operations.offer(link, &send->transfer, &send->remote_key)) {
        send->remote_key.key = 0;
    }
}

bool weft_protocol_choose(struct weft_engine *engine, struct weft_send *send)
{
    if ((send->synchronous || !is_eager(send)) && !expect_answer(engine, send)) {
        return false;
    }
    send->first_packet = is_eager(send) ? WEFT_PACKET_FIRST : WEFT_PACKET_RTS;
    send->pushed = is_eager(send) ? send->buffer.length : 0;
    offer_the_rest(send);
    return true;
}

bool weft_protocol_lacks_credit(const struct weft_send *send)
{
    return send->state == WEFT_SEND_QUEUED && send->first_packet == WEFT_PACKET_FIRST &&
           send->peer->credit < weft_credit_needed(send->peer, send->buffer.length, send->pushed);
}

/* Lack of room is a reason only in shared memory, where an envelope passes a full queue and the
 * receiver can copy the payload by itself. A lone blocking send would gain nothing from that. */
bool weft_protocol_may_defer(const struct weft_send *send)
{
    if (weft_protocol_lacks_credit(send)) {
        return true;
    }
    return send->first_packet == WEFT_PACKET_FIRST && !send->peer->link->lane->is_network &&
           send->buffer.length - send->sent > send->peer->buffered_limit &&
           !(send->blocking && is_alone_in_backlog(send)) &&
           !(send->synchronous && send->state == WEFT_SEND_PUSHING);
}

bool weft_protocol_defer(struct weft_engine *engine, struct weft_send *send)
{
    struct weft_peer *peer = send->peer;
    if (weft_protocol_lacks_credit(send)) {
        peer->denied_credit = weft_credit_needed(peer, send->buffer.length, send->pushed);
    }
    if (!expect_answer(engine, send)) {
        return false;
    }
    send->pushed = send->sent;
    if (send->state == WEFT_SEND_PUSHING) {
        send->first_packet = WEFT_PACKET_CUT;
    } else {
        send->first_packet = send->synchronous ? WEFT_PACKET_RTS : WEFT_PACKET_DEFERRED;
    }
    /* A packet carries a short payload for less than a get costs. */
    if (send->buffer.length > peer->buffered_limit) {
        offer_the_rest(send);
    }
    return true;
}
