/* The end of a process: what must still leave, and what nobody is waiting for any more. */
#include "proto/state.h"

static bool is_listening(const struct weft_peer *peer)
{
    return peer->link != NULL && !peer->link->lane->operations.has_left(peer->link);
}

static bool has_unsent_packets(const struct weft_peer *peer)
{
    return !weft_list_is_empty(&peer->backlog) || weft_is_serving(peer) ||
           !weft_list_is_empty(&peer->replies);
}

bool weft_engine_has_open_work(const struct weft_engine *engine)
{
    WEFT_LIST_FOR_EACH (entry, &engine->peers) {
        const struct weft_peer *peer = WEFT_CONTAINER(entry, struct weft_peer, entry);
        if (has_unsent_packets(peer) && is_listening(peer)) {
            return true;
        }
    }
    WEFT_LIST_FOR_EACH (entry, &engine->waiting_sends) {
        if (is_listening(WEFT_CONTAINER(entry, struct weft_send, operation.link)->peer)) {
            return true;
        }
    }
    WEFT_LIST_FOR_EACH (entry, &engine->open_receives) {
        if (is_listening(WEFT_CONTAINER(entry, struct weft_receive, operation.link)->peer)) {
            return true;
        }
    }
    return false;
}

static void decline(struct weft_match_message *match, void *engine)
{
    weft_message_decline(engine, WEFT_CONTAINER(match, struct weft_message, match));
}

static void set_ending(struct weft_engine *engine, bool is_ending)
{
    for (int index = 0; index < engine->lane_count; index++) {
        engine->lanes[index]->is_ending = is_ending || engine->is_draining;
    }
}

static void begin_draining(struct weft_engine *engine)
{
    engine->is_draining = true;
    engine->budget = SIZE_MAX;
    set_ending(engine, true);
    for (uint32_t id = 0; id < engine->context_capacity; id++) {
        if (engine->contexts[id] != NULL) {
            weft_match_visit_messages(&engine->contexts[id]->matcher, decline, engine);
        }
    }
}

bool weft_engine_drain(struct weft_engine *engine)
{
    if (!engine->is_draining) {
        begin_draining(engine);
    }
    if (engine->failed) {
        return true;
    }
    if (weft_engine_has_open_work(engine)) {
        return false;
    }
    bool drained = true;
    for (int index = 0; index < engine->lane_count; index++) {
        drained &= engine->lanes[index]->operations.drain(engine->lanes[index]);
    }
    return drained;
}

bool weft_engine_confirm(struct weft_engine *engine)
{
    bool is_confirmed = true;
    for (int index = 0; index < engine->lane_count && !engine->failed; index++) {
        struct weft_lane *lane = engine->lanes[index];
        is_confirmed &= !lane->is_network || lane->operations.confirm(lane);
    }
    set_ending(engine, !is_confirmed);
    return is_confirmed;
}
