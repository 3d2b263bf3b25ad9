/* Hands each event of a lane to the part of the engine that it concerns. */
#include <string.h>

#include "proto/state.h"

static void handle_cts(struct weft_engine *engine, const struct weft_event *event)
{
    struct weft_cts cts;
    memcpy(&cts, event->payload, sizeof(cts));
    weft_send_take_cts(engine, event->header.handle, cts, event->link->peer);
}

static void resume_backlog(struct weft_engine *engine, struct weft_peer *peer)
{
    if (!weft_list_is_empty(&peer->backlog)) {
        weft_mark_busy(engine, peer);
    }
}

static WEFT_OUT_OF_LINE void handle_other_packet(struct weft_engine *engine,
                                                 const struct weft_event *event)
{
    enum weft_packet_kind kind = event->header.kind;
    if (kind == WEFT_PACKET_FIRST || kind == WEFT_PACKET_RTS || kind == WEFT_PACKET_DEFERRED) {
        weft_receive_rts(engine, event);
    } else if (kind == WEFT_PACKET_MORE) {
        weft_receive_more(engine, event);
    } else if (kind == WEFT_PACKET_DATA) {
        weft_receive_data(engine, event);
    } else if (kind == WEFT_PACKET_CTS && event->length == sizeof(struct weft_cts)) {
        handle_cts(engine, event);
    } else if (kind == WEFT_PACKET_CUT) {
        weft_receive_cut(engine, event);
    } else if (kind == WEFT_PACKET_CREDIT) {
        event->link->peer->rts_credit += (uint32_t)event->header.rts_credit;
        resume_backlog(engine, event->link->peer);
    } else {
        weft_fail_for_packet(engine, event->link->peer);
    }
}

static void handle_packet(struct weft_engine *engine, const struct weft_event *event)
{
    struct weft_peer *peer = event->link->peer;
    if (WEFT_UNLIKELY(event->header.credit != 0)) {
        peer->credit += event->header.credit;
        peer->denied_credit = peer->credit < peer->denied_credit ? peer->denied_credit : 0;
        resume_backlog(engine, peer);
    }
    if (WEFT_UNLIKELY(event->header.kind != WEFT_PACKET_EAGER)) {
        handle_other_packet(engine, event);
        return;
    }
    weft_receive_eager(engine, peer, event->header, event->payload, event->length);
    weft_credit_charge(engine, peer, event->length);
}

static WEFT_OUT_OF_LINE void handle_other_event(struct weft_engine *engine,
                                                const struct weft_event *event)
{
    if (event->kind == WEFT_EVENT_ZERO_COPY_DONE) {
        weft_send_zero_copy_done(engine, event->owner);
    } else if (event->kind == WEFT_EVENT_OFFER_TAKEN) {
        weft_send_offer_taken(engine, event->cookie);
    } else if (event->kind == WEFT_EVENT_BROKEN) {
        weft_fail(engine, "%s", (const char *)event->payload);
    } else {
        weft_receive_get_ended(engine, event->cookie, event->kind == WEFT_EVENT_GET_DONE);
    }
}

void weft_handle_event(struct weft_engine *engine, const struct weft_event *event)
{
    if (WEFT_LIKELY(event->kind == WEFT_EVENT_PACKET)) {
        handle_packet(engine, event);
    } else {
        handle_other_event(engine, event);
    }
}
