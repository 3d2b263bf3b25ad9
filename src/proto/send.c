/* The sender's side of weft/wire.h. A send moves through the states of enum weft_send_state, and
 * its state says which list holds it. */
#include "proto/state.h"

/* A peer that drains as fast as we fill would otherwise keep one call going for a whole message. */
#define PACKETS_PER_TURN 64

static struct weft_send *first_send(const struct weft_list *list)
{
    return WEFT_CONTAINER(list->next, struct weft_send, operation.link);
}

static void count_sent(struct weft_engine *engine, enum weft_lane_kind kind, size_t length)
{
    engine->counters->sent[kind].messages++;
    engine->counters->sent[kind].bytes += length;
}

static void pay(struct weft_peer *peer, size_t pushed)
{
    peer->credit -= (int64_t)(pushed + WEFT_ENVELOPE_COST);
    weft_granted(peer);
}

static WEFT_FLAT WEFT_OUT_OF_LINE bool send_to_self(struct weft_engine *engine,
                                                    struct weft_peer *self,
                                                    struct weft_header header, const void *bytes,
                                                    size_t length)
{
    weft_receive_eager(engine, self, header, bytes, length);
    engine->self_has_completed |= weft_engine_has_completed(engine);
    count_sent(engine, WEFT_LANE_SELF, length);
    return !engine->failed;
}

bool weft_engine_try_send(struct weft_engine *engine, struct weft_peer *peer,
                          struct weft_envelope envelope, const void *bytes, size_t length,
                          bool blocking)
{
    if (WEFT_UNLIKELY(length >= peer->direct_limit || peer->credit <= 0 ||
                      !weft_list_is_empty(&peer->backlog))) {
        return false;
    }
    struct weft_header header = weft_envelope_header(peer, WEFT_PACKET_EAGER, envelope);
    struct weft_link *link = peer->link;
    if (WEFT_UNLIKELY(link == NULL)) {
        return send_to_self(engine, peer, header, bytes, length);
    }
    struct weft_lane *lane = link->lane;
    if (WEFT_UNLIKELY(
            !lane->operations.send(link, header, bytes, length, engine->urgency[blocking]))) {
        return false;
    }
    pay(peer, length);
    count_sent(engine, lane->kind, length);
    return true;
}

static void move_to(struct weft_send *send, enum weft_send_state state, struct weft_list *list)
{
    send->state = state;
    weft_list_remove(&send->operation.link);
    weft_list_append(list, &send->operation.link);
}

/* Finds the next state of a send that has pushed all that it may. */
static void advance(struct weft_engine *engine, struct weft_send *send)
{
    struct weft_peer *peer = send->peer;
    if (send->sent < send->accepted) {
        move_to(send, WEFT_SEND_SERVING, &peer->serving);
        weft_mark_busy(engine, peer);
    } else if (send->handle != 0 || send->loans != 0) {
        move_to(send, WEFT_SEND_WAITING, &engine->waiting_sends);
    } else if (peer->link->lane->is_network && !engine->has_helper) {
        move_to(send, WEFT_SEND_SETTLING, &peer->settling);
        weft_mark_busy(engine, peer);
    } else {
        move_to(send, WEFT_SEND_ENDED, &engine->completed);
    }
}

static bool push_envelope(struct weft_engine *engine, struct weft_send *send)
{
    if (!weft_piece_send_first(send, engine->urgency[send->blocking])) {
        return false;
    }
    pay(send->peer, send->pushed);
    send->state = WEFT_SEND_PUSHING;
    return true;
}

static bool can_push(const struct weft_peer *peer)
{
    return !weft_list_is_empty(&peer->backlog) &&
           (peer->credit > 0 || first_send(&peer->backlog)->state == WEFT_SEND_PUSHING);
}

static bool push_one(struct weft_engine *engine, struct weft_peer *peer)
{
    if (!can_push(peer)) {
        return false;
    }
    struct weft_send *send = first_send(&peer->backlog);
    bool sent = send->state == WEFT_SEND_QUEUED
                    ? push_envelope(engine, send)
                    : weft_piece_send_next(send, WEFT_PACKET_MORE, send->pushed);
    if (sent && send->sent == send->pushed) {
        advance(engine, send);
    }
    return sent;
}

static bool serve_one(struct weft_engine *engine, struct weft_peer *peer)
{
    if (weft_list_is_empty(&peer->serving)) {
        return false;
    }
    struct weft_send *send = first_send(&peer->serving);
    if (!weft_piece_send_next(send, WEFT_PACKET_DATA, send->accepted)) {
        return false;
    }
    if (send->sent == send->accepted) {
        advance(engine, send);
    }
    return true;
}

static bool settle(struct weft_engine *engine, struct weft_peer *peer)
{
    if (weft_list_is_empty(&peer->settling) ||
        !peer->link->lane->operations.is_settled(peer->link)) {
        return false;
    }
    while (!weft_list_is_empty(&peer->settling)) {
        move_to(first_send(&peer->settling), WEFT_SEND_ENDED, &engine->completed);
    }
    return true;
}

WEFT_FLAT bool weft_send_pump(struct weft_engine *engine, struct weft_peer *peer)
{
    bool replied = weft_reply_pump(engine, peer);
    int packets = 0;
    /* New messages and accepted data alternate, so that neither shuts the other out. */
    for (int before = -1; packets != before && packets < PACKETS_PER_TURN;) {
        before = packets;
        packets += push_one(engine, peer);
        packets += serve_one(engine, peer);
    }
    bool settled = settle(engine, peer);
    if (can_push(peer) || !weft_list_is_empty(&peer->serving) ||
        !weft_list_is_empty(&peer->settling) || !weft_list_is_empty(&peer->replies) ||
        weft_credit_grant_is_due(peer)) {
        weft_mark_busy(engine, peer);
    } else {
        weft_list_remove(&peer->busy_entry);
    }
    return replied || packets != 0 || settled;
}

/* The receiver may have to keep all that comes unasked, so a long trailer needs its credit. */
static size_t lone_head_start_for(const struct weft_send *send)
{
    const struct weft_lane *lane = send->peer->link->lane;
    size_t with_trailer =
        weft_min(lane->fragment_size - WEFT_START_ROOM + lane->trailer_limit, send->buffer.length);
    bool has_trailer = lane->trailer_limit != 0 && send->buffer.stream == NULL &&
                       (int64_t)with_trailer <= send->peer->credit;
    return has_trailer ? with_trailer : lane->lone_head_start;
}

/* The bytes of a large message that leave before its receive is known. Behind other sends the wait
 * for an answer costs nothing, and the receiver need not keep much of each. */
static size_t head_start_for(const struct weft_engine *engine, const struct weft_send *send)
{
    const struct weft_lane *lane = send->peer->link->lane;
    bool is_alone = weft_list_is_empty(&engine->waiting_sends) &&
                    weft_list_is_empty(&send->peer->backlog) &&
                    weft_list_is_empty(&send->peer->serving);
    if (lane->lone_head_start != 0) {
        return is_alone ? lone_head_start_for(send) : 0;
    }
    return weft_min(lane->head_start, send->buffer.length / 2);
}

/* Size and mode alone choose the protocol. */
static bool choose_protocol(struct weft_engine *engine, struct weft_send *send)
{
    struct weft_link *link = send->peer->link;
    size_t length = send->buffer.length;
    bool eager = length <= link->lane->eager_limit;
    send->pushed = length;
    if (eager && !send->synchronous) {
        return true;
    }
    send->handle = weft_handles_add(&engine->send_handles, send);
    if (send->handle == 0) {
        weft_fail_for_memory(engine);
        return false;
    }
    if (!eager) {
        send->pushed = head_start_for(engine, send);
    }
    if (send->pushed < length && send->buffer.stream == NULL) {
        send->transfer = (struct weft_transfer){send->buffer.base + send->pushed,
                                                length - send->pushed, send->handle, NULL};
        if (!link->lane->operations.offer(link, &send->transfer, &send->ticket)) {
            send->ticket.key = 0;
        }
    }
    return true;
}

bool weft_engine_send(struct weft_engine *engine, struct weft_peer *peer, struct weft_send *send)
{
    send->operation.outcome = WEFT_SUCCEEDED;
    send->state = WEFT_SEND_QUEUED;
    send->peer = peer;
    send->sent = 0;
    send->accepted = 0;
    send->loans = 0;
    send->handle = 0;
    send->receive_handle = 0;
    send->ticket = (struct weft_ticket){0};
    if (!engine->failed && peer->link == NULL) {
        count_sent(engine, WEFT_LANE_SELF, send->buffer.length);
        return weft_self_send(engine, send);
    }
    if (engine->failed || !choose_protocol(engine, send)) {
        send->operation.outcome = WEFT_FAILED;
        return true;
    }
    count_sent(engine, peer->link->lane->kind, send->buffer.length);
    engine->counters->credit_stalls += peer->credit <= 0;
    bool is_first = weft_list_is_empty(&peer->backlog);
    weft_list_append(&peer->backlog, &send->operation.link);
    /* Behind others it has no hope, and asking the lane again would only slow their reader. */
    if (is_first) {
        weft_send_pump(engine, peer);
    }
    if (send->state != WEFT_SEND_ENDED) {
        return false;
    }
    weft_list_remove(&send->operation.link);
    return true;
}

static void take_answer(struct weft_engine *engine, struct weft_send *send)
{
    weft_handles_remove(&engine->send_handles, send->handle);
    send->handle = 0;
    if (send->state == WEFT_SEND_WAITING) {
        advance(engine, send);
    }
}

void weft_send_answered(struct weft_engine *engine, uint64_t handle, struct weft_accept accept,
                        const struct weft_peer *peer)
{
    struct weft_send *send = weft_handles_find(&engine->send_handles, handle);
    if (send == NULL) {
        return; /* the lane saw the fetch end before the receiver said so */
    }
    if (send->peer != peer || send->state == WEFT_SEND_QUEUED ||
        accept.length > send->buffer.length) {
        weft_fail_for_packet(engine, peer);
        return;
    }
    if (send->ticket.key != 0) {
        peer->link->lane->operations.withdraw(peer->link, &send->transfer);
    }
    send->accepted = accept.length;
    send->receive_handle = accept.handle;
    take_answer(engine, send);
}

void weft_send_loan_returned(struct weft_engine *engine, struct weft_send *send)
{
    if (--send->loans == 0 && send->state == WEFT_SEND_WAITING) {
        advance(engine, send);
    }
}

void weft_send_offer_taken(struct weft_engine *engine, uint64_t handle)
{
    struct weft_send *send = weft_handles_find(&engine->send_handles, handle);
    if (send != NULL) {
        take_answer(engine, send);
    }
}
