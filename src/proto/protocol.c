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

/* The receiver may have to keep all that comes unasked, so a long trailer needs its credit. */
static size_t lone_head_start_for(const struct weft_send *send, size_t affordable)
{
    const struct weft_lane *lane = send->peer->link->lane;
    size_t with_trailer =
        weft_min(lane->fragment_size - WEFT_START_ROOM + lane->trailer_limit, send->buffer.length);
    bool has_trailer =
        lane->trailer_limit != 0 && send->buffer.stream == NULL && with_trailer <= affordable;
    return has_trailer ? with_trailer : lane->lone_head_start;
}

/* The bytes of a large message that leave before its receive is known. Behind other sends the wait
 * for an answer costs nothing, and the receiver need not keep much of each. */
static size_t head_start_for(const struct weft_engine *engine, const struct weft_send *send)
{
    const struct weft_peer *peer = send->peer;
    const struct weft_lane *lane = peer->link->lane;
    int64_t spare_credit = peer->credit - weft_credit_needed(peer, send->buffer.length, 0);
    size_t affordable = spare_credit > 0 ? (size_t)spare_credit : 0;
    if (lane->lone_head_start == 0) {
        return weft_min(weft_min(lane->head_start, send->buffer.length / 2), affordable);
    }
    bool is_alone = weft_list_is_empty(&engine->waiting_sends) && is_alone_in_backlog(send) &&
                    !weft_is_serving(peer);
    return is_alone ? weft_min(lone_head_start_for(send, affordable), affordable) : 0;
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
    if (!link->lane->operations.offer(link, &send->transfer, &send->ticket)) {
        send->ticket.key = 0;
    }
}

bool weft_protocol_choose(struct weft_engine *engine, struct weft_send *send)
{
    if ((send->synchronous || !is_eager(send)) && !expect_answer(engine, send)) {
        return false;
    }
    send->opening = WEFT_PACKET_START;
    send->pushed = send->buffer.length;
    if (!is_eager(send)) {
        send->pushed = head_start_for(engine, send);
        send->opening = send->pushed != 0 ? WEFT_PACKET_START : WEFT_PACKET_RTS;
        offer_the_rest(send);
    }
    return true;
}

bool weft_protocol_lacks_credit(const struct weft_send *send)
{
    return send->state == WEFT_SEND_QUEUED && send->opening == WEFT_PACKET_START &&
           send->peer->credit < weft_credit_needed(send->peer, send->buffer.length, send->pushed);
}

/* Lack of room is a reason only in shared memory, where an envelope passes a full queue and the
 * receiver can copy the payload by itself. A lone blocking send would gain nothing from that. */
bool weft_protocol_may_defer(const struct weft_send *send)
{
    if (weft_protocol_lacks_credit(send)) {
        return true;
    }
    return send->opening == WEFT_PACKET_START && is_eager(send) &&
           !send->peer->link->lane->is_network &&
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
        send->opening = WEFT_PACKET_CUT;
    } else {
        send->opening = send->synchronous ? WEFT_PACKET_RTS : WEFT_PACKET_DEFERRED;
    }
    /* A packet carries a short payload for less than a fetch costs. */
    if (send->buffer.length > peer->buffered_limit) {
        offer_the_rest(send);
    }
    return true;
}
