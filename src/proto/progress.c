/* One bounded step of the engine: push what waits to be sent, then take one batch of events from
 * one lane. */
#include <string.h>

#include "proto/state.h"

/* While a spinning rank has local peers, a network that has been silent for this many polls is
 * polled only once in a stride, or its system call would set the latency of shared memory. */
#define QUIET_NETWORK_POLLS 256
#define QUIET_NETWORK_STRIDE 64
/* Long enough for a neighbour to answer a small message. */
#define PROMPT_POLLS 8

static void handle_accept(struct weft_engine *engine, const struct weft_event *event)
{
    struct weft_accept accept;
    memcpy(&accept, event->payload, sizeof(accept));
    weft_send_answered(engine, event->header.handle, accept, event->link->peer);
}

static WEFT_OUT_OF_LINE void handle_other_packet(struct weft_engine *engine,
                                                 const struct weft_event *event)
{
    enum weft_packet_kind kind = event->header.kind;
    if (kind == WEFT_PACKET_START) {
        weft_receive_start(engine, event);
    } else if (kind == WEFT_PACKET_MORE) {
        weft_receive_more(engine, event);
    } else if (kind == WEFT_PACKET_DATA) {
        weft_receive_data(engine, event);
    } else if (kind == WEFT_PACKET_ACCEPT && event->length == sizeof(struct weft_accept)) {
        handle_accept(engine, event);
    } else if (kind != WEFT_PACKET_CREDIT) {
        weft_fail_for_packet(engine, event->link->peer);
    }
}

/* `taker` is NULL, or an unposted receive that accepts this EAGER. */
static void handle_packet(struct weft_engine *engine, const struct weft_event *event,
                          struct weft_receive *taker)
{
    struct weft_peer *peer = event->link->peer;
    if (WEFT_UNLIKELY(event->header.credit != 0)) {
        peer->credit += event->header.credit;
        if (!weft_list_is_empty(&peer->backlog)) {
            weft_mark_busy(engine, peer);
        }
    }
    if (WEFT_UNLIKELY(event->header.kind != WEFT_PACKET_EAGER)) {
        handle_other_packet(engine, event);
        return;
    }
    if (taker != NULL) {
        weft_receive_whole(taker, event->header, event->payload, event->length);
    } else {
        weft_receive_eager(engine, peer, event->header, event->payload, event->length);
    }
    weft_credit_charge(engine, peer, event->length);
}

static WEFT_OUT_OF_LINE void handle_other_event(struct weft_engine *engine,
                                                const struct weft_event *event)
{
    if (event->kind == WEFT_EVENT_LOAN_RETURNED) {
        weft_send_loan_returned(engine, event->lender);
    } else if (event->kind == WEFT_EVENT_OFFER_TAKEN) {
        weft_send_offer_taken(engine, event->cookie);
    } else if (event->kind == WEFT_EVENT_BROKEN) {
        weft_fail(engine, "%s", (const char *)event->payload);
    } else {
        weft_receive_fetch_ended(engine, event->cookie, event->kind == WEFT_EVENT_FETCHED);
    }
}

static void handle_event(struct weft_engine *engine, const struct weft_event *event)
{
    if (WEFT_LIKELY(event->kind == WEFT_EVENT_PACKET)) {
        handle_packet(engine, event, NULL);
    } else {
        handle_other_event(engine, event);
    }
}

/* While messages keep finding their receives, the ones that have none yet are left in shared
 * memory: a loop of blocking receives then takes each from there, with one copy and no queueing. */
static int batch_size(const struct weft_engine *engine, const struct weft_lane *lane)
{
    const struct weft_counters *counters = engine->counters;
    bool is_in_step = counters->posted_receives != 0 && counters->unexpected_messages == 0 &&
                      weft_list_is_empty(&engine->open_receives);
    return is_in_step && !lane->is_network
               ? (int)weft_min(counters->posted_receives, (uint64_t)engine->event_count)
               : engine->event_count;
}

static bool poll_lane(struct weft_engine *engine, struct weft_lane *lane)
{
    bool worked = false;
    struct weft_event *events = engine->events;
    int count = lane->operations.poll(lane, events, batch_size(engine, lane), &worked);
    if (count == 0) {
        return worked;
    }
    for (const struct weft_event *event = events; event != events + count && !engine->failed;
         event++) {
        handle_event(engine, event);
    }
    lane->operations.release(lane);
    return true;
}

static bool may_skip(struct weft_engine *engine, const struct weft_lane *lane,
                     enum weft_caller caller)
{
    return lane->is_network && caller == WEFT_CALLER_SPINNING && engine->local_link_count != 0 &&
           ++engine->quiet_network_polls > QUIET_NETWORK_POLLS &&
           engine->quiet_network_polls % QUIET_NETWORK_STRIDE != 0;
}

/* Only while nothing else can need the engine: no other lane has a peer, and nothing is waiting. */
static bool may_linger(const struct weft_engine *engine, const struct weft_lane *lane,
                       enum weft_caller caller)
{
    return caller == WEFT_CALLER_SPINNING &&
           (lane->is_network ? engine->local_link_count == 0 : !engine->has_network) &&
           weft_list_is_empty(&engine->busy_peers) && weft_list_is_empty(&engine->completed);
}

/* Lanes take turns to go first, and the first that has anything ends the call. */
static bool poll_lanes(struct weft_engine *engine, enum weft_caller caller)
{
    for (int turn = 0; turn < engine->lane_count; turn++) {
        struct weft_lane *lane = engine->lanes[engine->next_lane];
        engine->next_lane = engine->next_lane + 1 == engine->lane_count ? 0 : engine->next_lane + 1;
        lane->may_linger = may_linger(engine, lane, caller);
        if (!may_skip(engine, lane, caller) && poll_lane(engine, lane)) {
            if (lane->is_network) {
                engine->quiet_network_polls = 0;
            }
            return true;
        }
    }
    return false;
}

static WEFT_OUT_OF_LINE bool pump_busy_peers(struct weft_engine *engine)
{
    bool worked = false;
    WEFT_LIST_FOR_EACH (entry, &engine->busy_peers) {
        worked |= weft_send_pump(engine, WEFT_CONTAINER(entry, struct weft_peer, busy_entry));
    }
    return worked;
}

/* Whether all that is left to happen must come from the one lane. */
static bool only_listens(const struct weft_engine *engine)
{
    return engine->lane_count == 1 && !engine->failed && weft_list_is_empty(&engine->busy_peers) &&
           weft_list_is_empty(&engine->starved_peers) && weft_list_is_empty(&engine->completed);
}

bool weft_engine_is_quiet(struct weft_engine *engine)
{
    struct weft_lane *lane = engine->lanes[0];
    return only_listens(engine) && lane->operations.is_quiet != NULL &&
           lane->operations.is_quiet(lane);
}

static bool await_event(struct weft_lane *lane, struct weft_event *event)
{
    bool worked = false;
    lane->may_linger = true;
    for (int polls = 0; polls < PROMPT_POLLS && !worked; polls++) {
        if (lane->operations.poll(lane, event, 1, &worked) != 0) {
            return true;
        }
    }
    return false;
}

static bool is_whole_message_for(const struct weft_event *event, const struct weft_context *context,
                                 const struct weft_receive *receive)
{
    const struct weft_header *header = &event->header;
    return event->kind == WEFT_EVENT_PACKET && header->kind == WEFT_PACKET_EAGER &&
           header->context == context->id &&
           weft_match_accepts(&receive->match, header->source, header->tag);
}

/* Returns whether that ended the receive. */
static WEFT_FLAT WEFT_OUT_OF_LINE bool post_and_handle(struct weft_engine *engine,
                                                       struct weft_context *context,
                                                       struct weft_receive *receive,
                                                       const struct weft_event *event)
{
    weft_engine_post(engine, context, receive);
    if (!engine->failed) {
        handle_event(engine, event);
    }
    bool has_ended = engine->completed.next == &receive->operation.link;
    if (has_ended) {
        weft_list_remove(&receive->operation.link);
    }
    return has_ended;
}

bool weft_engine_receive_promptly(struct weft_engine *engine, struct weft_context *context,
                                  struct weft_receive *receive)
{
    const struct weft_counters *counters = engine->counters;
    struct weft_lane *lane = engine->lanes[0];
    struct weft_event event;
    if ((counters->posted_receives | counters->unexpected_messages) != 0 || engine->has_network ||
        !only_listens(engine) || !await_event(lane, &event)) {
        return weft_engine_receive(engine, context, receive);
    }
    bool has_ended = true;
    if (WEFT_LIKELY(is_whole_message_for(&event, context, receive))) {
        handle_packet(engine, &event, receive);
    } else {
        has_ended = post_and_handle(engine, context, receive, &event);
    }
    lane->operations.release(lane);
    if (WEFT_UNLIKELY(!weft_list_is_empty(&engine->busy_peers)) && !engine->failed) {
        pump_busy_peers(engine);
    }
    return has_ended;
}

bool weft_engine_progress(struct weft_engine *engine, enum weft_caller caller)
{
    bool worked = false;
    if (WEFT_LIKELY(!engine->failed)) {
        weft_engine_flush(engine);
        worked = poll_lanes(engine, caller);
    }
    if (WEFT_UNLIKELY(engine->failed)) {
        weft_abandon_everything(engine);
        return weft_engine_has_completed(engine);
    }
    if (WEFT_UNLIKELY(!weft_list_is_empty(&engine->starved_peers))) {
        weft_credit_relieve_starved(engine, caller);
    }
    if (!weft_list_is_empty(&engine->busy_peers)) {
        worked |= pump_busy_peers(engine);
    }
    if (worked) {
        weft_engine_flush(engine);
    }
    return worked;
}

bool weft_engine_has_completed(const struct weft_engine *engine)
{
    return !weft_list_is_empty(&engine->completed);
}

bool weft_engine_self_has_completed(const struct weft_engine *engine)
{
    return engine->self_has_completed;
}

struct weft_operation *weft_engine_next_completed(struct weft_engine *engine)
{
    struct weft_list *first = engine->completed.next;
    if (first == &engine->completed) {
        return NULL;
    }
    weft_list_remove(first);
    engine->self_has_completed &= weft_engine_has_completed(engine);
    return WEFT_CONTAINER(first, struct weft_operation, link);
}

bool weft_engine_is_holding(const struct weft_engine *engine)
{
    bool holding = false;
    for (int index = 0; index < engine->lane_count; index++) {
        holding |= engine->lanes[index]->holding;
    }
    return holding;
}

static WEFT_OUT_OF_LINE void flush_lanes(struct weft_engine *engine)
{
    for (int index = 0; index < engine->lane_count; index++) {
        struct weft_lane *lane = engine->lanes[index];
        if (WEFT_UNLIKELY(lane->holding)) {
            lane->operations.flush(lane);
        }
    }
}

void weft_engine_flush(struct weft_engine *engine)
{
    if (engine->has_network) {
        flush_lanes(engine);
    }
}

enum weft_sleep_verdict weft_engine_prepare_sleep(struct weft_engine *engine,
                                                  enum weft_caller caller, struct weft_sleep *sleep)
{
    if (engine->failed && !engine->abandoned) {
        return WEFT_SLEEP_NOT_YET;
    }
    weft_engine_flush(engine);
    enum weft_sleep_verdict verdict = WEFT_SLEEP_READY;
    for (int index = 0; index < engine->lane_count; index++) {
        struct weft_lane *lane = engine->lanes[index];
        /* Shared memory needs no helper, and its doorbell would interrupt the computation. */
        if (lane->is_network || caller != WEFT_CALLER_HELPER) {
            verdict = weft_max(verdict, lane->operations.prepare_sleep(lane, sleep));
        }
    }
    if (!engine->failed) {
        sleep->timeout = weft_min(sleep->timeout, weft_credit_overdraft_interval(engine, caller));
    }
    return verdict;
}
