/* Memory past the budget, for the short sends that must end with no receive posted.
 *
 * A program may receive the last of those first, so no hard limit is legal. An overdraft prefetches
 * a batch of a starved peer's messages and renews its window. Overdrafts come at a fixed rate, and
 * only while the program looks for something and takes nothing of what that peer has sent. */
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
                                           const struct weft_context *context, int *left)
{
    int32_t sources[MOST_EXAMINED];
    int count = weft_match_list_sources(&context->matcher, sources, *left);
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

/* A starved peer that a posted receive names or, with none posted, one that starves our sends. */
static struct weft_peer *find_awaited(struct weft_engine *engine)
{
    struct weft_peer *peer = starved_at(engine->starved_peers.next);
    if (engine->counters->posted_receives == 0) {
        return peer->denied_credit != 0 ? peer : NULL;
    }
    peer = NULL;
    int left = (int)weft_min(engine->counters->posted_receives, MOST_EXAMINED);
    for (uint32_t id = 0; id < engine->context_capacity && left != 0 && peer == NULL; id++) {
        if (engine->contexts[id] != NULL) {
            peer = starved_source_in(engine, engine->contexts[id], &left);
        }
    }
    return peer;
}

/* Consumption is dated when it is noticed, so time spent computing since then does not count. */
static struct weft_peer *find_unconsumed(struct weft_engine *engine, uint64_t now, uint64_t pause)
{
    const struct weft_list *last = engine->starved_peers.previous;
    struct weft_list *entry = NULL;
    for (int count = 0; count < MOST_EXAMINED && entry != last; count++) {
        entry = engine->starved_peers.next;
        struct weft_peer *peer = starved_at(entry);
        weft_list_move(&engine->starved_peers, entry);
        if (peer->has_been_consumed) {
            peer->has_been_consumed = false;
            peer->consumed_at = now;
        } else if (now - peer->consumed_at >= pause) {
            return peer;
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
        engine->counters->posted_receives == 0 ? SENDER_PAUSE : time_for(WEFT_FIRST_CREDIT, rate);
    struct weft_peer *peer = find_unconsumed(engine, now, pause);
    if (peer != NULL) {
        engine->last_overdraft = now;
        engine->last_overdraft_size = grant(engine, peer);
    }
    return peer != NULL;
}

bool weft_overdraft_grant(struct weft_engine *engine, enum weft_caller caller)
{
    uint64_t now = weft_clock_now();
    if (now < engine->next_overdraft_look) {
        return false;
    }
    bool is_blocked = weft_is_blocked(caller);
    struct weft_peer *awaited = is_blocked ? find_awaited(engine) : NULL;
    size_t size = awaited != NULL ? grant(engine, awaited) : WEFT_FIRST_CREDIT;
    engine->next_overdraft_look = now + time_for(size, AWAITED_RATE);
    return (!weft_list_is_empty(&engine->starved_peers) &&
            grant_slowly(engine, now, is_blocked ? BLOCKED_RATE : POLLING_RATE)) ||
           awaited != NULL;
}

uint64_t weft_overdraft_delay(const struct weft_engine *engine)
{
    uint64_t now = weft_clock_now();
    return engine->next_overdraft_look - weft_min(engine->next_overdraft_look, now);
}
