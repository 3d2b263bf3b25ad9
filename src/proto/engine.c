/* The life of the engine and of its lanes and contexts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/state.h"

struct weft_engine *weft_engine_create(const struct weft_engine_setup *setup)
{
    struct weft_engine *engine = malloc(sizeof(*engine));
    struct weft_event *events = calloc(setup->settings->progress_event_count, sizeof(*events));
    if (engine == NULL || events == NULL) {
        free(engine);
        free(events);
        return NULL;
    }
    *engine = (struct weft_engine){
        .event_count = (int)setup->settings->progress_event_count,
        .urgency = {WEFT_SEND_NOW, WEFT_SEND_NOW},
        .events = events,
        .counters = setup->counters,
        .budget = setup->settings->unexpected_budget,
        .setup = *setup,
    };
    snprintf(engine->label, sizeof(engine->label), "%s", setup->label);
    weft_list_init(&engine->completed);
    weft_list_init(&engine->busy_peers);
    weft_list_init(&engine->withheld_peers);
    weft_list_init(&engine->starved_peers);
    weft_list_init(&engine->long_deferred);
    weft_list_init(&engine->orphans);
    weft_list_init(&engine->waiting_sends);
    weft_list_init(&engine->open_receives);
    weft_list_init(&engine->peers);
    return engine;
}

void weft_engine_add_lane(struct weft_engine *engine, struct weft_lane *lane)
{
    int index = engine->lane_count++;
    for (; index > 0 && engine->lanes[index - 1]->kind > lane->kind; index--) {
        engine->lanes[index] = engine->lanes[index - 1];
    }
    engine->lanes[index] = lane;
    engine->has_network |= lane->is_network;
}

void weft_engine_rely_on_helper(struct weft_engine *engine)
{
    engine->has_helper = true;
    if (engine->setup.settings->coalesce_deadline != 0) {
        engine->urgency[false] = WEFT_SEND_BY_FLUSH;
        engine->urgency[true] = WEFT_SEND_BLOCKING;
    }
}

void weft_engine_describe(const struct weft_engine *engine, struct weft_address *address)
{
    *address = (struct weft_address){0};
    memcpy(address->label, engine->label, sizeof(address->label));
    for (int index = 0; index < engine->lane_count; index++) {
        const struct weft_lane *lane = engine->lanes[index];
        address->lanes[lane->kind].bytes = lane->address;
        address->lanes[lane->kind].length = lane->address_length;
    }
}

static bool grow_contexts(struct weft_engine *engine, uint32_t id)
{
    uint32_t capacity = 2 * id + 8;
    struct weft_context **contexts = realloc(engine->contexts, capacity * sizeof(void *));
    if (contexts == NULL) {
        return false;
    }
    memset(contexts + engine->context_capacity, 0,
           (capacity - engine->context_capacity) * sizeof(void *));
    engine->contexts = contexts;
    engine->context_capacity = capacity;
    return true;
}

WEFT_OUT_OF_LINE struct weft_context *weft_context_create(struct weft_engine *engine, uint32_t id)
{
    if (id >= WEFT_CONTEXT_LIMIT) {
        weft_fail(engine, "communicator number %u is past the limit of %d.", id,
                  WEFT_CONTEXT_LIMIT);
        return NULL;
    }
    struct weft_context *context = malloc(sizeof(*context));
    if (context == NULL || (id >= engine->context_capacity && !grow_contexts(engine, id))) {
        free(context);
        weft_fail_for_memory(engine);
        return NULL;
    }
    weft_match_init(&context->matcher);
    context->id = id;
    context->owner = NULL;
    engine->contexts[id] = context;
    return context;
}

struct weft_context *weft_engine_open_context(struct weft_engine *engine, uint32_t id, void *owner)
{
    struct weft_context *context = weft_context_for(engine, id);
    if (context != NULL) {
        context->owner = owner;
    }
    return context;
}

static void drop_message(struct weft_match_message *match, void *engine)
{
    struct weft_message *message = WEFT_CONTAINER(match, struct weft_message, match);
    weft_message_decline(engine, message);
    weft_message_destroy(engine, message);
}

void weft_engine_close_context(struct weft_engine *engine, struct weft_context *context)
{
    weft_match_visit_messages(&context->matcher, drop_message, engine);
    weft_match_destroy(&context->matcher);
    engine->contexts[context->id] = NULL;
    free(context);
}

void weft_close_lanes(struct weft_engine *engine)
{
    for (int index = 0; index < engine->lane_count; index++) {
        engine->lanes[index]->operations.destroy(engine->lanes[index]);
    }
    engine->lane_count = 0;
}

void weft_engine_destroy(struct weft_engine *engine)
{
    engine->failed = true; /* so that dropping messages grants no credit */
    weft_close_lanes(engine);
    for (uint32_t id = 0; id < engine->context_capacity; id++) {
        if (engine->contexts[id] != NULL) {
            weft_engine_close_context(engine, engine->contexts[id]);
        }
    }
    WEFT_LIST_FOR_EACH (entry, &engine->peers) {
        struct weft_peer *peer = WEFT_CONTAINER(entry, struct weft_peer, entry);
        weft_reply_discard(peer);
        free(peer);
    }
    weft_prefetch_free_orphans(engine);
    weft_message_free_spares(engine);
    weft_map_destroy(&engine->peer_names);
    weft_handles_destroy(&engine->send_handles);
    weft_handles_destroy(&engine->receive_handles);
    free(engine->contexts);
    free(engine->events);
    free(engine);
}
