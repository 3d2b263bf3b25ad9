/* One bounded step of the engine: push what waits to be sent, then take one batch of events from
 * one lane. */
#include "proto/state.h"

/* While a spinning rank has local peers, a network that has been silent for this many polls is
 * polled only once in a stride, or its system call would set the latency of shared memory. */
#define QUIET_NETWORK_POLLS 256
#define QUIET_NETWORK_STRIDE 64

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
        weft_handle_event(engine, event);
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

WEFT_OUT_OF_LINE bool weft_pump_busy_peers(struct weft_engine *engine)
{
    bool worked = false;
    WEFT_LIST_FOR_EACH (entry, &engine->busy_peers) {
        worked |= weft_send_pump(engine, WEFT_CONTAINER(entry, struct weft_peer, busy_entry));
    }
    return worked;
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
        worked |= weft_pump_busy_peers(engine);
    }
    if (worked) {
        weft_engine_flush(engine);
    }
    return worked;
}

void weft_engine_defer(struct weft_engine *engine, struct weft_operation *operation)
{
    weft_complete(engine, operation);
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
