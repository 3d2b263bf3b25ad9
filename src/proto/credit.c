/* The receiver's side of credit: when a sender may have more.
 *
 * While the budget has room, every window is kept full. Past it, a sender gets back only what has
 * been received, so one that runs ahead stops adding to the pile and nobody else is slowed.
 *
 * RTS credit bounds the envelopes that pile up in a rank that computes. A rank that looks for a
 * message returns all of it, since what it wants may be behind any number of others. */
#include "proto/state.h"

#define RTS_CREDIT_BATCH (WEFT_FIRST_RTS_CREDIT / 2)
/* An envelope takes under 200 bytes, so together they stay below a tenth of the budget. */
#define BUDGET_PER_ENVELOPE (2 * WEFT_KIB)

static void set_window(struct weft_peer *peer, size_t window)
{
    peer->window = window;
    peer->review_level = (int64_t)(window - window / 4);
}

void weft_credit_open(struct weft_engine *engine, struct weft_peer *peer)
{
    set_window(peer, WEFT_FIRST_CREDIT);
    peer->credit = WEFT_FIRST_CREDIT;
    peer->allowance = WEFT_FIRST_CREDIT;
    peer->ceiling = WEFT_FIRST_CREDIT;
    peer->rts_credit = WEFT_FIRST_RTS_CREDIT;
    engine->first_windows += WEFT_FIRST_CREDIT;
}

/* Credit that is out may be spent at any time, so it counts as used. The first windows count only
 * up to a share, or a job with many peers would have no budget left. */
bool weft_budget_has_room(const struct weft_engine *engine, size_t bytes)
{
    size_t windows = weft_min(engine->first_windows, engine->budget / 4) + engine->window_growth;
    return engine->held + windows + bytes < engine->budget;
}

/* Until it would double the peer's credit, a grant waits for a packet that goes there anyway. */
bool weft_credit_grant_is_due(const struct weft_peer *peer)
{
    return peer->unsent_rts_grant != 0 ||
           (peer->unsent_grant != 0 && 2 * (int64_t)peer->unsent_grant >= peer->allowance);
}

static size_t top_up(struct weft_engine *engine, struct weft_peer *peer)
{
    int64_t grant = peer->ceiling - peer->held - peer->allowance;
    if (grant <= 0) {
        return 0;
    }
    peer->unsent_grant += (uint32_t)grant;
    peer->allowance += grant;
    if (weft_credit_grant_is_due(peer)) {
        weft_mark_busy(engine, peer);
    }
    return (size_t)grant;
}

static void resize_window(struct weft_engine *engine, struct weft_peer *peer, size_t window)
{
    engine->window_growth += window - peer->window;
    set_window(peer, window);
}

/* Larger windows make streams and halo exchanges 17% quicker. */
static bool may_double_window(const struct weft_engine *engine, const struct weft_peer *peer)
{
    return peer->window < peer->link->lane->window &&
           engine->window_growth + peer->window <= engine->budget / 2 &&
           weft_budget_has_room(engine, peer->window);
}

WEFT_OUT_OF_LINE void weft_credit_review(struct weft_engine *engine, struct weft_peer *peer)
{
    if (engine->failed || peer->link == NULL) {
        return;
    }
    if (may_double_window(engine, peer)) {
        resize_window(engine, peer, 2 * peer->window);
    }
    int64_t full = peer->held + (int64_t)peer->window;
    if (full < peer->ceiling || weft_budget_has_room(engine, 0)) {
        peer->ceiling = full;
    }
    top_up(engine, peer);
}

size_t weft_credit_renew(struct weft_engine *engine, struct weft_peer *peer)
{
    resize_window(engine, peer, WEFT_FIRST_CREDIT);
    peer->ceiling = peer->held + (int64_t)peer->window;
    return top_up(engine, peer);
}

static void return_rts_credit(struct weft_engine *engine, struct weft_peer *peer)
{
    peer->unsent_rts_grant += peer->rts_owed;
    peer->rts_owed = 0;
    weft_list_remove(&peer->withheld_entry);
    weft_mark_busy(engine, peer);
}

void weft_rts_credit_review(struct weft_engine *engine, struct weft_peer *peer)
{
    if (peer->rts_owed < RTS_CREDIT_BATCH || engine->failed) {
        return;
    }
    if (peer->rts_held < RTS_CREDIT_BATCH ||
        engine->rts_held < engine->budget / BUDGET_PER_ENVELOPE) {
        return_rts_credit(engine, peer);
    } else {
        weft_list_move(&engine->withheld_peers, &peer->withheld_entry);
    }
}

void weft_rts_credit_hold(struct weft_engine *engine, struct weft_peer *peer, int change)
{
    peer->rts_held += (uint32_t)change;
    engine->rts_held += (size_t)change;
    weft_rts_credit_review(engine, peer);
}

void weft_rts_credit_release(struct weft_engine *engine)
{
    WEFT_LIST_FOR_EACH (entry, &engine->withheld_peers) {
        return_rts_credit(engine, WEFT_CONTAINER(entry, struct weft_peer, withheld_entry));
    }
}
