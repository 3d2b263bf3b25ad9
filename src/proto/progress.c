/* A progress call. Each of its steps takes one batch of events from one lane, and pushes what waits
 * to be sent. */
#include "proto/state.h"

/* While a spinning rank has local peers, a network that has been silent for this many polls is
 * polled only once in a stride, or its system call would make shared memory 1.3 to 2.3 times
 * slower. */
#define QUIET_NETWORK_POLLS 256
#define QUIET_NETWORK_STRIDE 64

/* Some tens of microseconds, or a round trip on TCP. */
#define MOST_IDLE_STEPS 256

/* While messages keep finding their receives, the ones that have none yet are left in shared
 * memory: a loop of blocking receives then takes each from there, with one copy and no queueing.
 * That is worth 7% between distant cores. */
static int batch_size(const struct weft_engine *engine, const struct weft_lane *lane)
{
    bool is_in_step = engine->posted_receives != 0 && engine->unexpected_messages == 0 &&
                      weft_list_is_empty(&engine->open_receives);
    return is_in_step && !lane->is_network
               ? (int)weft_min(engine->posted_receives, (uint64_t)engine->events_left)
               : engine->events_left;
}

static bool poll_lane(struct weft_engine *engine, struct weft_lane *lane)
{
    bool worked = false;
    struct weft_event *events = engine->events;
    int count = lane->operations.poll(lane, events, batch_size(engine, lane), &worked);
    if (count == 0 && !worked) {
        return false;
    }
    engine->events_left -= (int)weft_max(weft_max(count, lane->completions_taken), 1);
    if (count == 0) {
        return true;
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

/* Only while nothing else can need the engine: there is no network, and nothing is waiting. */
static bool may_linger(const struct weft_engine *engine, enum weft_caller caller)
{
    return caller == WEFT_CALLER_SPINNING && !engine->has_network &&
           weft_list_is_empty(&engine->busy_peers) && weft_list_is_empty(&engine->completed);
}

/* Lanes take turns to go first, and the first that has anything ends the step. */
static bool poll_lanes(struct weft_engine *engine, enum weft_caller caller)
{
    for (int turn = 0; turn < engine->lane_count; turn++) {
        struct weft_lane *lane = engine->lanes[engine->next_lane];
        engine->next_lane = engine->next_lane + 1 == engine->lane_count ? 0 : engine->next_lane + 1;
        lane->caller = caller;
        lane->may_linger = may_linger(engine, caller);
        if (!may_skip(engine, lane, caller) && poll_lane(engine, lane)) {
            if (lane->is_network) {
                engine->quiet_network_polls = 0;
            }
            return true;
        }
    }
    return false;
}

static WEFT_OUT_OF_LINE bool pump_busy_peers(struct weft_engine *engine, enum weft_caller caller)
{
    bool worked = false;
    engine->awaits_deferral = false;
    WEFT_LIST_FOR_EACH (entry, &engine->busy_peers) {
        worked |=
            weft_send_pump(engine, WEFT_CONTAINER(entry, struct weft_peer, busy_entry), caller);
    }
    return worked;
}

/* False while the caller only waits for the rest of a message that has been matched. */
static bool may_want_more(const struct weft_engine *engine)
{
    return engine->posted_receives != 0 || engine->has_probed ||
           weft_list_is_empty(&engine->open_receives);
}

static bool is_looking(const struct weft_engine *engine, enum weft_caller caller)
{
    return caller <= WEFT_CALLER_POLLING && may_want_more(engine);
}

static WEFT_OUT_OF_LINE bool relieve_senders(struct weft_engine *engine, enum weft_caller caller)
{
    if (caller == WEFT_CALLER_PASSING) {
        return false;
    }
    bool worked = weft_prefetch_within_budget(engine, may_want_more(engine)) != 0;
    if (is_looking(engine, caller)) {
        weft_rts_credit_release(engine);
        worked = worked || (!weft_list_is_empty(&engine->starved_peers) &&
                            weft_overdraft_grant(engine, caller));
    }
    return worked;
}

static uint64_t time_until_relief(const struct weft_engine *engine, enum weft_caller caller)
{
    bool looks = is_looking(engine, caller);
    if (weft_prefetch_is_due(engine, may_want_more(engine)) ||
        (looks && !weft_list_is_empty(&engine->withheld_peers))) {
        return 0;
    }
    return looks && !weft_list_is_empty(&engine->starved_peers) ? weft_overdraft_delay(engine)
                                                                : UINT64_MAX;
}

static bool step(struct weft_engine *engine, enum weft_caller caller)
{
    bool worked = poll_lanes(engine, caller);
    if (WEFT_LIKELY(!engine->failed) && !weft_list_is_empty(&engine->busy_peers)) {
        worked |= pump_busy_peers(engine, caller);
    }
    if (worked) {
        weft_engine_flush(engine);
    }
    return worked;
}

static bool may_step_again(const struct weft_engine *engine)
{
    return engine->events_left > 0 && !engine->failed &&
           (engine->posted_receives != 0 || engine->unfinished_sends != 0 ||
            !weft_list_is_empty(&engine->open_receives));
}

/* In the middle of a message, a short gap is no reason to stop. */
static WEFT_FLAT WEFT_OUT_OF_LINE void keep_stepping(struct weft_engine *engine)
{
    uint64_t deadline = 0;
    int idle_steps = 0;
    while (may_step_again(engine)) {
        bool worked = step(engine, WEFT_CALLER_POLLING);
        idle_steps = worked ? 0 : idle_steps + 1;
        if (idle_steps > (weft_list_is_empty(&engine->open_receives) ? 0 : MOST_IDLE_STEPS)) {
            return;
        }
        uint64_t now = weft_clock_now();
        deadline = deadline != 0 ? deadline : now + WEFT_LONGEST_POLL;
        if (now >= deadline) {
            return;
        }
    }
}

bool weft_engine_progress(struct weft_engine *engine, enum weft_caller caller)
{
    bool worked = false;
    if (WEFT_UNLIKELY(weft_has_waiting_senders(engine)) && !engine->failed) {
        worked = relieve_senders(engine, caller);
    }
    if (WEFT_LIKELY(!engine->failed)) {
        engine->has_probed = false;
        engine->events_left = engine->event_count;
        weft_engine_flush(engine);
        worked |= step(engine, caller);
        if (worked && caller == WEFT_CALLER_POLLING && may_step_again(engine)) {
            keep_stepping(engine);
        }
    }
    if (WEFT_UNLIKELY(engine->failed)) {
        weft_abandon_everything(engine);
        return weft_engine_has_completed(engine);
    }
    return worked;
}

bool weft_engine_has_unfinished_sends(const struct weft_engine *engine)
{
    return engine->unfinished_sends != 0;
}

void weft_engine_complete_later(struct weft_engine *engine, struct weft_operation *operation)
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
    sleep->is_under_way =
        engine->unfinished_sends != 0 || !weft_list_is_empty(&engine->open_receives);
    enum weft_sleep_verdict verdict = WEFT_SLEEP_READY;
    for (int index = 0; index < engine->lane_count; index++) {
        struct weft_lane *lane = engine->lanes[index];
        /* The doorbell of shared memory interrupts the computation, so only unfinished sends earn
         * that.
         */
        if (lane->is_network || caller != WEFT_CALLER_HELPER || engine->unfinished_sends != 0) {
            verdict = weft_max(verdict, lane->operations.prepare_sleep(lane, sleep));
        }
    }
    if (!engine->failed) {
        sleep->timeout = weft_min(sleep->timeout, time_until_relief(engine, caller));
    }
    if (engine->awaits_deferral && !weft_list_is_empty(&engine->busy_peers)) {
        sleep->timeout = weft_min(sleep->timeout, WEFT_DEFER_AFTER);
    }
    return verdict;
}
