/* The sender's side of weft/wire.h. A send moves through the states of enum weft_send_state, and
 * its state says which list holds it. To push is to send bytes that the receiver has not asked for,
 * and to serve is to send those that its CTS asked for. */
#include "proto/state.h"

/* A peer that drains as fast as we fill would otherwise keep one call going for a whole message. */
#define PACKETS_PER_TURN 64
#define BYTES_PER_TURN (512 * WEFT_KIB)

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
    weft_note_grant_sent(peer);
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
    if (WEFT_UNLIKELY(length >= peer->direct_limit ||
                      peer->credit < weft_credit_needed(peer, length, length) ||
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
    weft_list_move(list, &send->operation.link);
}

static void end(struct weft_engine *engine, struct weft_send *send)
{
    engine->unfinished_sends -= !send->blocking;
    move_to(send, WEFT_SEND_ENDED, &engine->completed);
}

/* Finds the next state of a send that has pushed all that it may. */
static void advance(struct weft_engine *engine, struct weft_send *send)
{
    struct weft_peer *peer = send->peer;
    if (send->sent < send->accepted) {
        bool is_short = send->accepted <= peer->buffered_limit;
        move_to(send, WEFT_SEND_SERVING, is_short ? &peer->serving_short : &peer->serving);
        weft_mark_busy(engine, peer);
    } else if (send->handle != 0 || send->zero_copies != 0) {
        move_to(send, WEFT_SEND_WAITING, &engine->waiting_sends);
    } else if (peer->link->lane->is_network && !engine->has_helper) {
        move_to(send, WEFT_SEND_SETTLING, &peer->settling);
        weft_mark_busy(engine, peer);
    } else {
        end(engine, send);
    }
}

/* What one turn has sent. */
struct turn {
    int packets;
    size_t bytes;
};

static bool has_room_in(const struct turn *turn)
{
    return turn->packets < PACKETS_PER_TURN && turn->bytes < BYTES_PER_TURN;
}

/* Hands the lane the buffer's next bytes, for one packet. */
static enum weft_write_result write_packet(struct weft_send *send, struct weft_header header,
                                           struct weft_payload payload, enum weft_urgency urgency)
{
    struct weft_link *link = send->peer->link;
    payload.buffer = &send->buffer;
    payload.offset = send->sent;
    payload.owner = send;
    enum weft_write_result result = link->lane->operations.write(link, header, &payload, urgency);
    if (result >= WEFT_WRITE_COPIED) {
        send->sent += payload.length;
        send->zero_copies += result == WEFT_WRITE_ZERO_COPY;
        weft_note_grant_sent(send->peer);
    }
    return result;
}

/* Sends MORE or DATA with bytes before `end`. False means no room. */
static bool write_next(struct weft_send *send, enum weft_packet_kind kind, size_t end,
                       enum weft_urgency urgency)
{
    struct weft_payload payload = {.length = end - send->sent, .may_be_cut = true};
    return write_packet(send, weft_header_for(send->peer, kind, send->receive_handle), payload,
                        urgency) != WEFT_WRITE_NO_ROOM;
}

/* Sends an eager message as EAGER if one packet holds it and it needs no answer, or else begins it
 * with FIRST. False means no room. */
static bool write_first(struct weft_send *send, enum weft_urgency urgency)
{
    struct weft_header header = weft_envelope_header(send->peer, WEFT_PACKET_EAGER, send->envelope);
    size_t length = send->buffer.length;
    enum weft_write_result result = WEFT_WRITE_TOO_LONG;
    if (send->handle == 0) {
        result = write_packet(send, header, (struct weft_payload){.length = length}, urgency);
    }
    if (result == WEFT_WRITE_TOO_LONG) {
        struct weft_rts rts = {.length = length, .handle = send->handle, .pushed = length};
        struct weft_payload payload = {
            .prefix = &rts, .prefix_length = sizeof(rts), .length = length, .may_be_cut = true};
        header.kind = WEFT_PACKET_FIRST;
        result = write_packet(send, header, payload, urgency);
    }
    return result != WEFT_WRITE_NO_ROOM;
}

static bool push_first(struct weft_engine *engine, struct weft_send *send)
{
    if (weft_protocol_lacks_credit(send) || !write_first(send, engine->urgency[send->blocking])) {
        return false;
    }
    pay(send->peer, send->pushed);
    send->state = WEFT_SEND_PUSHING;
    return true;
}

static bool lacks_rts_credit(const struct weft_send *send)
{
    return (send->first_packet == WEFT_PACKET_RTS || send->first_packet == WEFT_PACKET_DEFERRED) &&
           send->peer->rts_credit == 0;
}

/* Sends RTS, DEFERRED or CUT, which share one payload. */
static bool push_rts(struct weft_engine *engine, struct weft_send *send)
{
    struct weft_peer *peer = send->peer;
    struct weft_rts rts = {send->buffer.length, send->handle, send->remote_key, 0};
    if (lacks_rts_credit(send) ||
        !peer->link->lane->operations.send(
            peer->link, weft_envelope_header(peer, send->first_packet, send->envelope), &rts,
            WEFT_RTS_LENGTH, engine->urgency[send->blocking])) {
        return false;
    }
    peer->rts_credit -= send->first_packet != WEFT_PACKET_CUT;
    weft_note_grant_sent(peer);
    return true;
}

static bool push_packet(struct weft_engine *engine, struct weft_send *send)
{
    if (send->first_packet != WEFT_PACKET_FIRST) {
        return push_rts(engine, send);
    }
    return send->state == WEFT_SEND_QUEUED
               ? push_first(engine, send)
               : write_next(send, WEFT_PACKET_MORE, send->pushed, engine->urgency[send->blocking]);
}

/* Once a send has waited for credit in vain, those behind it do not wait again. */
static bool should_defer(const struct weft_send *send, bool is_overdue)
{
    return is_overdue ? weft_protocol_may_defer(send)
                      : send->peer->denied_credit != 0 && weft_protocol_lacks_credit(send);
}

static bool push_one(struct weft_engine *engine, struct weft_peer *peer, bool is_overdue,
                     struct turn *turn)
{
    if (weft_list_is_empty(&peer->backlog)) {
        return false;
    }
    struct weft_send *send = first_send(&peer->backlog);
    size_t before = send->sent;
    if ((send->first_packet == 0 && !weft_protocol_choose(engine, send)) ||
        (WEFT_UNLIKELY(should_defer(send, is_overdue)) && !weft_protocol_defer(engine, send)) ||
        !push_packet(engine, send)) {
        return false;
    }
    turn->packets++;
    turn->bytes += send->sent - before;
    if (send->sent == send->pushed) {
        advance(engine, send);
    }
    return true;
}

static bool serve_one(struct weft_engine *engine, struct weft_peer *peer, struct turn *turn)
{
    if (!weft_is_serving(peer)) {
        return false;
    }
    struct weft_send *send = first_send(
        weft_list_is_empty(&peer->serving_short) ? &peer->serving : &peer->serving_short);
    size_t before = send->sent;
    if (!write_next(send, WEFT_PACKET_DATA, send->accepted, WEFT_SEND_NOW)) {
        return false;
    }
    turn->packets++;
    turn->bytes += send->sent - before;
    if (send->sent == send->accepted) {
        advance(engine, send);
    }
    return true;
}

/* Sends on the envelopes of a backlog that has stood still for too long. */
static WEFT_OUT_OF_LINE bool defer_if_overdue(struct weft_engine *engine, struct weft_peer *peer)
{
    uint64_t now = weft_clock_now();
    if (peer->stalled_since == 0) {
        peer->stalled_since = now;
    }
    bool is_overdue = now - peer->stalled_since >= WEFT_DEFER_AFTER;
    struct turn turn = {0};
    while (is_overdue && turn.packets < WEFT_FIRST_RTS_CREDIT && turn.bytes < BYTES_PER_TURN &&
           push_one(engine, peer, true, &turn)) {
    }
    engine->awaits_deferral |=
        !weft_list_is_empty(&peer->backlog) && weft_protocol_may_defer(first_send(&peer->backlog));
    return turn.packets != 0;
}

static bool settle(struct weft_engine *engine, struct weft_peer *peer)
{
    if (weft_list_is_empty(&peer->settling) ||
        !peer->link->lane->operations.is_settled(peer->link)) {
        return false;
    }
    while (!weft_list_is_empty(&peer->settling)) {
        end(engine, first_send(&peer->settling));
    }
    return true;
}

static bool has_packets_to_send(const struct weft_peer *peer)
{
    return (!weft_list_is_empty(&peer->backlog) && !lacks_rts_credit(first_send(&peer->backlog))) ||
           weft_is_serving(peer) || !weft_list_is_empty(&peer->replies) ||
           weft_credit_grant_is_due(peer);
}

WEFT_FLAT bool weft_send_pump(struct weft_engine *engine, struct weft_peer *peer,
                              enum weft_caller caller)
{
    bool worked = weft_reply_pump(engine, peer);
    /* A program that polls now and then finds room every time, so its backlog never looks stalled
     * below, though it moves only one queue's worth a call. Judge it before sending. */
    if (peer->stalled_since != 0 && !weft_is_blocked(caller)) {
        worked |= defer_if_overdue(engine, peer);
    }
    struct turn turn = {0};
    /* New messages and accepted data alternate, so that neither shuts the other out. */
    for (int before = -1; turn.packets != before && has_room_in(&turn);) {
        before = turn.packets;
        if (push_one(engine, peer, false, &turn)) {
            peer->stalled_since = 0;
        }
        serve_one(engine, peer, &turn);
    }
    if (!weft_list_is_empty(&peer->backlog)) {
        worked |= defer_if_overdue(engine, peer);
    }
    if (weft_list_is_empty(&peer->backlog)) {
        peer->stalled_since = 0;
    }
    worked |= settle(engine, peer);
    if (has_packets_to_send(peer) || !weft_list_is_empty(&peer->settling)) {
        weft_mark_busy(engine, peer);
    } else {
        weft_list_remove(&peer->busy_entry);
    }
    return worked || turn.packets != 0;
}

bool weft_engine_send(struct weft_engine *engine, struct weft_peer *peer, struct weft_send *send)
{
    send->operation.outcome = WEFT_SUCCEEDED;
    send->state = WEFT_SEND_QUEUED;
    send->first_packet = 0;
    send->peer = peer;
    send->sent = 0;
    send->accepted = 0;
    send->zero_copies = 0;
    send->handle = 0;
    send->receive_handle = 0;
    send->remote_key = (struct weft_remote_key){0};
    if (!engine->failed && peer->link == NULL) {
        count_sent(engine, WEFT_LANE_SELF, send->buffer.length);
        return weft_self_send(engine, send);
    }
    if (engine->failed) {
        send->operation.outcome = WEFT_FAILED;
        return true;
    }
    size_t length = send->buffer.length;
    count_sent(engine, peer->link->lane->kind, length);
    engine->counters->credit_stalls += length <= peer->link->lane->eager_limit &&
                                       peer->credit < weft_credit_needed(peer, length, length);
    engine->unfinished_sends += !send->blocking;
    bool is_first = weft_list_is_empty(&peer->backlog);
    weft_list_append(&peer->backlog, &send->operation.link);
    /* If earlier sends are blocked, trying the lane again now would only slow its reader. */
    if (is_first) {
        weft_send_pump(engine, peer, WEFT_CALLER_PASSING);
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

void weft_send_take_cts(struct weft_engine *engine, uint64_t handle, struct weft_cts cts,
                        const struct weft_peer *peer)
{
    struct weft_send *send = weft_handles_find(&engine->send_handles, handle);
    if (send == NULL) {
        return; /* the lane saw the get end before the receiver said so */
    }
    if (send->peer != peer || send->state == WEFT_SEND_QUEUED || cts.length > send->buffer.length) {
        weft_fail_for_packet(engine, peer);
        return;
    }
    if (send->remote_key.key != 0) {
        peer->link->lane->operations.withdraw(peer->link, &send->transfer);
    }
    send->accepted = cts.length;
    send->receive_handle = cts.handle;
    take_answer(engine, send);
}

void weft_send_zero_copy_done(struct weft_engine *engine, struct weft_send *send)
{
    if (--send->zero_copies == 0 && send->state == WEFT_SEND_WAITING) {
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
