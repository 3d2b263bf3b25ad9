/* Memory for unexpected messages. Freed ones are kept by size, up to a limit: malloc would hand
 * the pages of each burst back to the kernel and fault them in again for the next. */
#include <stdlib.h>

#include "proto/state.h"

#define SPARE_LIMIT (16 * WEFT_MIB)

enum {
    SMALLEST_SHIFT = 5,
    STEP_BITS = 2 /* four classes to each doubling, so at most a quarter is wasted */
};

_Static_assert(WEFT_MAX_EAGER_LIMIT + WEFT_ENVELOPE_COST < 1 << 23, "a cost fits its bit-field");

static unsigned class_for(size_t capacity)
{
    if (capacity <= 1 << SMALLEST_SHIFT) {
        return 0;
    }
    unsigned shift = 63 - (unsigned)__builtin_clzll(capacity - 1);
    unsigned step = (capacity - 1) >> (shift - STEP_BITS) & ((1 << STEP_BITS) - 1);
    return ((shift - SMALLEST_SHIFT) << STEP_BITS) + step + 1;
}

static size_t size_of_class(unsigned size_class)
{
    size_t steps = (1 << STEP_BITS) + (size_class & ((1 << STEP_BITS) - 1));
    return sizeof(struct weft_message) +
           (steps << ((size_class >> STEP_BITS) + SMALLEST_SHIFT - STEP_BITS));
}

static WEFT_OUT_OF_LINE struct weft_message *allocate(struct weft_engine *engine, size_t size)
{
    /* Spares of other sizes count against the budget too. */
    if (engine->spare_bytes != 0 && !weft_budget_has_room(engine, engine->spare_bytes)) {
        weft_message_free_spares(engine);
    }
    struct weft_message *message = malloc(size);
    if (message == NULL) {
        weft_fail_for_memory(engine);
    }
    return message;
}

struct weft_message *weft_message_create(struct weft_engine *engine, struct weft_peer *peer,
                                         enum weft_message_form form, size_t capacity, size_t cost)
{
    unsigned size_class = class_for(capacity);
    size_t size = size_of_class(size_class);
    struct weft_message *message = engine->spare_messages[size_class];
    if (WEFT_LIKELY(message != NULL)) {
        engine->spare_messages[size_class] = message->next_spare;
        engine->spare_bytes -= size;
        __builtin_prefetch(message->next_spare);
    } else if ((message = allocate(engine, size)) == NULL) {
        return NULL;
    }
    message->peer = peer;
    message->stored = 0;
    message->cost = (uint32_t)cost;
    message->form = form;
    message->size_class = size_class;
    peer->held += (int64_t)cost;
    engine->held += cost != 0 ? size : 0;
    engine->counters->unexpected_bytes += size;
    engine->counters->unexpected_messages = ++engine->unexpected_messages;
    return message;
}

void weft_message_queue(struct weft_context *context, struct weft_message *message, int32_t source,
                        int32_t tag)
{
    message->match.source = source;
    message->match.tag = tag;
    weft_match_add_message(&context->matcher, &message->match);
}

void weft_message_decline(struct weft_engine *engine, struct weft_message *message)
{
    struct weft_stored_rts *stored = weft_stored_rts_of(message);
    if (message->form == WEFT_MESSAGE_RTS && stored->rts.handle != 0 && !engine->failed) {
        weft_deferred_remove(message);
        weft_reply_cts(engine, message->peer, stored->rts.handle, (struct weft_cts){0});
        stored->rts.handle = 0;
    }
}

static WEFT_OUT_OF_LINE void release_rts(struct weft_engine *engine, struct weft_message *message)
{
    struct weft_peer *peer = message->peer;
    struct weft_prefetch *prefetch = weft_stored_rts_of(message)->prefetch;
    if (peer->incoming_message == message) {
        peer->incoming_message = NULL;
    }
    weft_deferred_remove(message);
    if (prefetch != NULL) {
        weft_prefetch_drop(engine, prefetch);
    } else if (message->cost == 0) {
        weft_rts_credit_hold(engine, peer, -1);
    }
}

void weft_message_destroy(struct weft_engine *engine, struct weft_message *message)
{
    struct weft_peer *peer = message->peer;
    size_t size = size_of_class(message->size_class);
    if (WEFT_UNLIKELY(message->form == WEFT_MESSAGE_RTS)) {
        release_rts(engine, message);
    }
    peer->held -= message->cost;
    peer->has_been_consumed = true;
    engine->held -= message->cost != 0 ? size : 0;
    engine->counters->unexpected_bytes -= size;
    engine->counters->unexpected_messages = --engine->unexpected_messages;
    if (engine->spare_bytes + size <= SPARE_LIMIT) {
        engine->spare_bytes += size;
        message->next_spare = engine->spare_messages[message->size_class];
        engine->spare_messages[message->size_class] = message;
    } else {
        free(message);
    }
    if (WEFT_UNLIKELY(peer->allowance < peer->review_level)) {
        weft_credit_review(engine, peer);
    }
}

size_t weft_message_length(const struct weft_message *message)
{
    switch (message->form) {
    case WEFT_MESSAGE_RTS:
        return weft_stored_rts_of(message)->rts.length;
    case WEFT_MESSAGE_LOCAL:
        return weft_self_waiting_send(message)->buffer.length;
    default:
        return message->stored;
    }
}

void weft_message_free_spares(struct weft_engine *engine)
{
    for (int size_class = 0; size_class < WEFT_SIZE_CLASSES; size_class++) {
        while (engine->spare_messages[size_class] != NULL) {
            struct weft_message *message = engine->spare_messages[size_class];
            engine->spare_messages[size_class] = message->next_spare;
            free(message);
        }
    }
    engine->spare_bytes = 0;
}
