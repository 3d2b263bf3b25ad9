/* The receiver's side of credit: when a sender may have more.
 *
 * While unexpected messages take less than the budget, every window is kept full. Past it, a sender
 * is topped up only if it has not added to the pile, so a flooder starves and nobody else does. A
 * program may legally receive its last message first, so starving must not be for ever: overdrafts
 * follow at a fixed rate, which bounds the growth of memory in time. */
#include "proto/state.h"

/* Bytes a second. A blocked receiver can only be waiting for more; one that polls has other work,
 * and may never want what is being sent. */
#define BLOCKED_OVERDRAFT_RATE (512 * WEFT_MIB)
#define POLLING_OVERDRAFT_RATE (16 * WEFT_MIB)

static void set_window(struct weft_peer *peer, size_t window)
{
    peer->window = window;
    peer->review_level = (int64_t)(window - window / 4);
}

void weft_credit_open(struct weft_peer *peer)
{
    set_window(peer, WEFT_FIRST_CREDIT);
    peer->credit = WEFT_FIRST_CREDIT;
    peer->allowance = WEFT_FIRST_CREDIT;
    peer->ceiling = WEFT_FIRST_CREDIT / 4;
}

/* Until then the grant waits for a packet that goes to the peer anyway. */
bool weft_credit_grant_is_due(const struct weft_peer *peer)
{
    return peer->unsent_grant != 0 &&
           peer->allowance - peer->unsent_grant <= (int64_t)(peer->window / 2);
}

static void top_up(struct weft_peer *peer, size_t ceiling)
{
    if (peer->allowance < (int64_t)peer->window) {
        peer->unsent_grant += (uint32_t)((int64_t)peer->window - peer->allowance);
        peer->allowance = (int64_t)peer->window;
    }
    peer->ceiling = weft_min(ceiling, peer->held + peer->window / 4);
    weft_list_remove(&peer->starved_entry);
}

static void resize_window(struct weft_engine *engine, struct weft_peer *peer, size_t window)
{
    engine->window_growth += window - peer->window;
    set_window(peer, window);
}

static bool is_within_budget(const struct weft_engine *engine)
{
    return engine->counters->unexpected_bytes < engine->budget;
}

WEFT_OUT_OF_LINE void weft_credit_review(struct weft_engine *engine, struct weft_peer *peer)
{
    if (engine->failed || peer->link == NULL) {
        return;
    }
    if (is_within_budget(engine)) {
        if (peer->window < peer->link->lane->window &&
            engine->window_growth + peer->window <= engine->budget) {
            resize_window(engine, peer, 2 * peer->window);
        }
        top_up(peer, SIZE_MAX);
    } else if (peer->held <= peer->ceiling) {
        top_up(peer, peer->ceiling);
    } else if (peer->allowance <= 0 && weft_list_is_empty(&peer->starved_entry)) {
        resize_window(engine, peer, WEFT_FIRST_CREDIT);
        weft_list_append(&engine->starved_peers, &peer->starved_entry);
    }
    if (weft_credit_grant_is_due(peer)) {
        weft_mark_busy(engine, peer);
    }
}

static struct weft_peer *longest_starved(const struct weft_engine *engine)
{
    return WEFT_CONTAINER(engine->starved_peers.next, struct weft_peer, starved_entry);
}

/* The time that the next overdraft must keep from the last one. */
uint64_t weft_credit_overdraft_interval(const struct weft_engine *engine, enum weft_caller caller)
{
    if (weft_list_is_empty(&engine->starved_peers)) {
        return UINT64_MAX;
    }
    if (is_within_budget(engine)) {
        return 0;
    }
    if (caller == WEFT_CALLER_HELPER) {
        return UINT64_MAX;
    }
    const struct weft_peer *peer = longest_starved(engine);
    uint64_t rate = caller == WEFT_CALLER_POLLING ? POLLING_OVERDRAFT_RATE : BLOCKED_OVERDRAFT_RATE;
    return (uint64_t)((int64_t)peer->window - peer->allowance) * WEFT_SECOND / rate;
}

WEFT_OUT_OF_LINE void weft_credit_relieve_starved(struct weft_engine *engine,
                                                  enum weft_caller caller)
{
    uint64_t interval = weft_credit_overdraft_interval(engine, caller);
    if (interval != 0) {
        uint64_t now = weft_clock_now();
        if (now - engine->last_overdraft < interval) {
            return;
        }
        engine->last_overdraft = now;
        engine->counters->overdrafts++;
    }
    struct weft_peer *peer = longest_starved(engine);
    top_up(peer, SIZE_MAX);
    weft_mark_busy(engine, peer);
}
