/* The receiver's packets, CTS and CREDIT. They need no credit and pass the backlog. */
#include <stdlib.h>

#include "proto/state.h"

/* A CTS that found no room. It may outlive its receive. */
struct reply {
    struct weft_list entry;
    uint64_t send_handle;
    struct weft_cts cts;
};

static bool send_packet(struct weft_engine *engine, struct weft_peer *peer,
                        struct weft_header header, const void *payload, size_t length)
{
    if (!peer->link->lane->operations.send(peer->link, header, payload, length,
                                           engine->urgency[false])) {
        return false;
    }
    weft_note_grant_sent(peer);
    return true;
}

static bool send_cts(struct weft_engine *engine, struct weft_peer *peer, uint64_t send_handle,
                     const struct weft_cts *cts)
{
    return send_packet(engine, peer, weft_header_for(peer, WEFT_PACKET_CTS, send_handle), cts,
                       sizeof(*cts));
}

void weft_reply_cts(struct weft_engine *engine, struct weft_peer *peer, uint64_t send_handle,
                    struct weft_cts cts)
{
    if (weft_list_is_empty(&peer->replies) && send_cts(engine, peer, send_handle, &cts)) {
        return;
    }
    struct reply *reply = malloc(sizeof(*reply));
    if (reply == NULL) {
        weft_fail_for_memory(engine);
        return;
    }
    reply->send_handle = send_handle;
    reply->cts = cts;
    weft_list_append(&peer->replies, &reply->entry);
    engine->unfinished_sends++;
    weft_mark_busy(engine, peer);
}

bool weft_reply_pump(struct weft_engine *engine, struct weft_peer *peer)
{
    bool sent = false;
    WEFT_LIST_FOR_EACH (entry, &peer->replies) {
        struct reply *reply = WEFT_CONTAINER(entry, struct reply, entry);
        if (!send_cts(engine, peer, reply->send_handle, &reply->cts)) {
            return sent;
        }
        weft_list_remove(entry);
        free(reply);
        engine->unfinished_sends--;
        sent = true;
    }
    if (weft_credit_grant_is_due(peer) &&
        send_packet(engine, peer, weft_header_for(peer, WEFT_PACKET_CREDIT, peer->unsent_rts_grant),
                    NULL, 0)) {
        peer->unsent_rts_grant = 0;
        sent = true;
    }
    return sent;
}

void weft_reply_discard(struct weft_peer *peer)
{
    WEFT_LIST_FOR_EACH (entry, &peer->replies) {
        free(WEFT_CONTAINER(entry, struct reply, entry));
    }
    weft_list_init(&peer->replies);
}
