/* Memory past the budget, for the short sends that must end with no receive posted.
 *
 * A program may receive the last of those first, so no hard limit is legal. An overdraft prefetches
 * a batch of a starved peer's messages and renews its window. Overdrafts come at a fixed rate, and
 * only while the program looks for something and takes nothing of what that peer has sent. All
 * times here are on a clock that runs only while the program looks. */
#include "proto/state.h"

/* Bytes a second. All that an awaited peer sent before the awaited message must come anyway. Any
 * other peer matters only in a cycle of blocked ranks, and its rate is below that at which ob1
 * takes in the smallest messages over TCP. A rank that polls may never want what is being sent. */
#define AWAITED_RATE (512 * WEFT_MIB)
#define BLOCKED_RATE (64 * WEFT_MIB)
#define POLLING_RATE (16 * WEFT_MIB)

/* A stage of a pipeline is blocked in a send for as long as the next stage's overdrafts are apart.
 * It must not take that for a cycle, and pile up what the stage before it sends. */
#define SENDER_PAUSE (25 * WEFT_MILLISECOND)

/* Of the time since the last look, so much counts. A blocked thread sleeps between its looks. */
#define LONGEST_BLOCKED_LOOK WEFT_MILLISECOND
#define LONGEST_POLLING_LOOK (250 * WEFT_MICROSECOND)

/* Of posted receives and of starved peers, in one look. */
#define MOST_EXAMINED 64

static uint64_t time_for(size_t bytes, uint64_t rate)
{
    return bytes * WEFT_SECOND / rate;
}

static struct weft_peer *starved_at(const struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct weft_peer, starved_entry);
}

static struct weft_peer *starved_source_in(struct weft_engine *engine,
                                           const struct weft_context *context, bool is_blocked,
                                           int *left)
{
    int32_t sources[MOST_EXAMINED];
    int count = weft_match_list_sources(&context->matcher, !is_blocked, sources, *left);
    *left -= count;
    for (int index = 0; index < count; index++) {
        struct weft_peer *peer =
            sources[index] == WEFT_ANY_SOURCE
                ? NULL
                : weft_engine_find_peer(engine,
                                        engine->setup.name_of(context->owner, sources[index]));
        if (peer != NULL && !weft_list_is_empty(&peer->starved_entry)) {
            return peer;
        }
    }
    return NULL;
}

/* A starved peer that a posted receive names or, with none posted, one that starves our sends. For
 * a caller that polls only collectives count: Open MPI polls for its own, as in MPI_Comm_dup. */
static struct weft_peer *find_awaited(struct weft_engine *engine, bool is_blocked)
{
    struct weft_peer *peer = starved_at(engine->starved_peers.next);
    if (engine->posted_receives == 0) {
        return is_blocked && peer->denied_credit != 0 ? peer : NULL;
    }
    peer = NULL;
    int left = (int)weft_min(engine->posted_receives, MOST_EXAMINED);
    for (uint32_t id = 0; id < engine->context_capacity && left != 0 && peer == NULL; id++) {
        if (engine->contexts[id] != NULL) {
            peer = starved_source_in(engine, engine->contexts[id], is_blocked, &left);
        }
    }
    return peer;
}

static bool is_unconsumed(struct weft_peer *peer, uint64_t now, uint64_t pause)
{
    if (peer->has_been_consumed) {
        peer->has_been_consumed = false;
        peer->consumed_at = now;
    }
    return now - peer->consumed_at >= pause;
}

static struct weft_peer *find_unconsumed(struct weft_engine *engine, uint64_t now, uint64_t pause)
{
    const struct weft_list *last = engine->starved_peers.previous;
    struct weft_list *entry = NULL;
    for (int count = 0; count < MOST_EXAMINED && entry != last; count++) {
        entry = engine->starved_peers.next;
        weft_list_move(&engine->starved_peers, entry);
        if (is_unconsumed(starved_at(entry), now, pause)) {
            return starved_at(entry);
        }
    }
    return NULL;
}

static size_t grant(struct weft_engine *engine, struct weft_peer *peer)
{
    engine->counters->overdrafts++;
    size_t prefetched = weft_prefetch_past_budget(engine, peer);
    return prefetched + weft_credit_renew(engine, peer);
}

static bool grant_slowly(struct weft_engine *engine, uint64_t now, uint64_t rate)
{
    if (now - engine->last_overdraft < time_for(engine->last_overdraft_size, rate)) {
        return false;
    }
    uint64_t pause =
        engine->posted_receives == 0 ? SENDER_PAUSE : time_for(WEFT_FIRST_CREDIT, rate);
    struct weft_peer *peer = find_unconsumed(engine, now, pause);
    if (peer != NULL) {
        engine->last_overdraft = now;
        engine->last_overdraft_size = grant(engine, peer);
    }
    return peer != NULL;
}

static uint64_t advance_clock(struct weft_engine *engine, bool is_blocked)
{
    uint64_t before = engine->last_look;
    engine->last_look = weft_clock_now();
    engine->time_looked += weft_min(engine->last_look - before,
                                    is_blocked ? LONGEST_BLOCKED_LOOK : LONGEST_POLLING_LOOK);
    return engine->time_looked;
}

bool weft_overdraft_grant(struct weft_engine *engine, enum weft_caller caller)
{
    bool is_blocked = weft_is_blocked(caller);
    uint64_t now = advance_clock(engine, is_blocked);
    if (now < engine->next_overdraft_look) {
        return false;
    }
    struct weft_peer *awaited = find_awaited(engine, is_blocked);
    bool grants =
        awaited != NULL && is_unconsumed(awaited, now, time_for(WEFT_FIRST_CREDIT, AWAITED_RATE));
    size_t size = grants ? grant(engine, awaited) : WEFT_FIRST_CREDIT;
    engine->next_overdraft_look = now + time_for(size, AWAITED_RATE);
    return (!weft_list_is_empty(&engine->starved_peers) &&
            grant_slowly(engine, now, is_blocked ? BLOCKED_RATE : POLLING_RATE)) ||
           grants;
}

uint64_t weft_overdraft_delay(const struct weft_engine *engine)
{
    return engine->next_overdraft_look - weft_min(engine->next_overdraft_look, engine->time_looked);
}
