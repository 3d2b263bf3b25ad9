/* Asks for the payload of a deferred message before it has a receive, which ends its send.
 *
 * A receive of the engine's own takes the DATA. If the program's receive comes meanwhile, it takes
 * over the bytes so far and the handle. */
#include <stdlib.h>

#include "proto/state.h"

/* In one go, so that a progress call stays short. */
#define BATCH_BYTES WEFT_FIRST_CREDIT

struct weft_prefetch {
    struct weft_receive receive;
    size_t size; /* with the bytes */
    char bytes[];
};

static struct weft_message *message_at(const struct weft_list *entry)
{
    return WEFT_CONTAINER(WEFT_CONTAINER(entry, struct weft_stored_rts, deferred_entry),
                          struct weft_message, bytes);
}

static struct weft_peer *first_starved(const struct weft_engine *engine)
{
    return WEFT_CONTAINER(engine->starved_peers.next, struct weft_peer, starved_entry);
}

void weft_deferred_add(struct weft_engine *engine, struct weft_message *message)
{
    struct weft_peer *peer = message->peer;
    struct weft_stored_rts *stored = weft_stored_rts_of(message);
    if (stored->rts.length > peer->buffered_limit) {
        weft_list_append(&engine->long_deferred, &stored->deferred_entry);
        return;
    }
    weft_list_append(&peer->deferred, &stored->deferred_entry);
    if (weft_list_is_empty(&peer->starved_entry)) {
        weft_list_append(&engine->starved_peers, &peer->starved_entry);
    }
}

void weft_deferred_remove(struct weft_message *message)
{
    weft_list_remove(&weft_stored_rts_of(message)->deferred_entry);
    if (weft_list_is_empty(&message->peer->deferred)) {
        weft_list_remove(&message->peer->starved_entry);
    }
}

static size_t size_for(const struct weft_message *message)
{
    const struct weft_rts *rts = &weft_stored_rts_of(message)->rts;
    return sizeof(struct weft_prefetch) + rts->length - rts->pushed;
}

static void account(struct weft_engine *engine, struct weft_peer *peer, int64_t bytes)
{
    engine->held += (size_t)bytes;
    engine->counters->unexpected_bytes += (size_t)bytes;
    peer->held += bytes;
}

static struct weft_prefetch *create(struct weft_engine *engine, const struct weft_message *message)
{
    size_t size = size_for(message);
    size_t length = size - sizeof(struct weft_prefetch);
    struct weft_prefetch *prefetch = malloc(size);
    uint64_t handle = 0;
    if (prefetch == NULL || (length != 0 && (handle = weft_handles_add(&engine->receive_handles,
                                                                       &prefetch->receive)) == 0)) {
        free(prefetch);
        weft_fail_for_memory(engine);
        return NULL;
    }
    prefetch->size = size;
    prefetch->receive = (struct weft_receive){.buffer = {prefetch->bytes, length, NULL},
                                              .peer = message->peer,
                                              .expected = length,
                                              .is_prefetch = true,
                                              .handle = handle};
    weft_list_init(&prefetch->receive.operation.link);
    return prefetch;
}

static size_t start_prefetch(struct weft_engine *engine, struct weft_message *message)
{
    struct weft_peer *peer = message->peer;
    struct weft_stored_rts *stored = weft_stored_rts_of(message);
    weft_deferred_remove(message);
    struct weft_prefetch *prefetch = create(engine, message);
    if (prefetch == NULL) {
        return BATCH_BYTES;
    }
    stored->prefetch = prefetch;
    account(engine, peer, (int64_t)prefetch->size);
    peer->ceiling += (int64_t)prefetch->size;
    weft_reply_cts(engine, peer, stored->rts.handle,
                   (struct weft_cts){stored->rts.length, prefetch->receive.handle});
    stored->rts.handle = 0;
    if (message->cost == 0) {
        weft_rts_credit_hold(engine, peer, -1);
    }
    return prefetch->size;
}

/* A long message is moved faster by its own receive, so it is left alone while the program is
 * busy receiving. A short one would cost that receive a round trip. */
static struct weft_message *next_within_budget(const struct weft_engine *engine, bool is_looking)
{
    struct weft_message *message = NULL;
    if (!weft_list_is_empty(&engine->starved_peers)) {
        message = message_at(first_starved(engine)->deferred.next);
    } else if (is_looking && !weft_list_is_empty(&engine->long_deferred)) {
        message = message_at(engine->long_deferred.next);
    }
    return message != NULL && weft_budget_has_room(engine, size_for(message)) ? message : NULL;
}

bool weft_prefetch_is_due(const struct weft_engine *engine, bool is_looking)
{
    return next_within_budget(engine, is_looking) != NULL;
}

size_t weft_prefetch_within_budget(struct weft_engine *engine, bool is_looking)
{
    size_t taken = 0;
    struct weft_message *message = NULL;
    while (taken < BATCH_BYTES && (message = next_within_budget(engine, is_looking)) != NULL) {
        struct weft_peer *peer = message->peer;
        taken += start_prefetch(engine, message);
        if (!weft_list_is_empty(&peer->starved_entry)) {
            weft_list_move(&engine->starved_peers, &peer->starved_entry);
        }
        weft_credit_review(engine, peer);
    }
    return taken;
}

/* The newest goes first: a sender with many open is most likely blocked on its last. */
size_t weft_prefetch_past_budget(struct weft_engine *engine, struct weft_peer *peer)
{
    size_t taken = start_prefetch(engine, message_at(peer->deferred.previous));
    while (taken < BATCH_BYTES && !weft_list_is_empty(&peer->deferred)) {
        taken += start_prefetch(engine, message_at(peer->deferred.next));
    }
    return taken;
}

void weft_prefetch_hand_over(struct weft_engine *engine, struct weft_prefetch *prefetch,
                             struct weft_receive *receive)
{
    struct weft_receive *own = &prefetch->receive;
    receive->expected += own->expected;
    weft_receive_fill(receive, prefetch->bytes, own->arrived);
    if (own->arrived != own->expected) {
        receive->handle = own->handle;
        weft_handles_replace(&engine->receive_handles, own->handle, receive);
        own->expected = own->arrived;
    }
}

void weft_prefetch_drop(struct weft_engine *engine, struct weft_prefetch *prefetch)
{
    struct weft_receive *own = &prefetch->receive;
    account(engine, own->peer, -(int64_t)prefetch->size);
    if (own->arrived == own->expected) {
        free(prefetch);
    } else {
        own->operation.outcome = WEFT_CANCELLED;
        weft_list_append(&engine->orphans, &own->operation.link);
    }
}

void weft_prefetch_filled(struct weft_receive *receive)
{
    if (receive->operation.outcome == WEFT_CANCELLED) {
        free(WEFT_CONTAINER(receive, struct weft_prefetch, receive));
    }
}

void weft_prefetch_free_orphans(struct weft_engine *engine)
{
    WEFT_LIST_FOR_EACH (entry, &engine->orphans) {
        free(WEFT_CONTAINER(entry, struct weft_prefetch, receive.operation.link));
    }
}
