/* Memory for unexpected messages. Freed ones are kept by size, up to a limit: malloc would hand
 * the pages of each burst back to the kernel and fault them in again for the next. */
#include <stdlib.h>
#include <string.h>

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

struct weft_message *weft_message_create(struct weft_engine *engine, struct weft_peer *peer,
                                         enum weft_message_form form, size_t capacity)
{
    unsigned size_class = class_for(capacity);
    struct weft_message *message = engine->spare_messages[size_class];
    if (WEFT_LIKELY(message != NULL)) {
        engine->spare_messages[size_class] = message->next_spare;
        engine->spare_bytes -= size_of_class(size_class);
        __builtin_prefetch(message->next_spare);
    } else if ((message = malloc(size_of_class(size_class))) == NULL) {
        weft_fail_for_memory(engine);
        return NULL;
    }
    size_t cost = capacity + WEFT_ENVELOPE_COST;
    message->peer = peer;
    message->stored = 0;
    message->cost = (uint32_t)cost;
    message->form = form;
    message->size_class = size_class;
    peer->held += cost;
    engine->counters->unexpected_bytes += cost;
    engine->counters->unexpected_messages++;
    return message;
}

void weft_message_queue(struct weft_context *context, struct weft_message *message, int32_t source,
                        int32_t tag)
{
    message->match.source = source;
    message->match.tag = tag;
    weft_match_add_message(&context->matcher, &message->match);
}

void weft_message_destroy(struct weft_engine *engine, struct weft_message *message)
{
    struct weft_peer *peer = message->peer;
    if (peer->incoming_message == message) {
        peer->incoming_message = NULL;
    }
    peer->held -= message->cost;
    engine->counters->unexpected_bytes -= message->cost;
    engine->counters->unexpected_messages--;
    size_t size = size_of_class(message->size_class);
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
    struct weft_start start;
    switch (message->form) {
    case WEFT_MESSAGE_START:
        memcpy(&start, message->bytes, sizeof(start));
        return start.length;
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
}
