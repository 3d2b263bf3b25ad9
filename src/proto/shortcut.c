/* Two short cuts past the progress call, for an engine that only listens to shared memory: seeing
 * that nothing has come, and taking a message for a blocking receive. */
#include "proto/state.h"

/* Long enough for a neighbour to answer a small message. */
#define PROMPT_POLLS 8

/* Whether all that is left to happen must come from the one lane. */
static bool only_listens(const struct weft_engine *engine)
{
    return engine->lane_count == 1 && !engine->failed && weft_list_is_empty(&engine->busy_peers) &&
           weft_list_is_empty(&engine->completed);
}

bool weft_engine_is_quiet(struct weft_engine *engine)
{
    struct weft_lane *lane = engine->lanes[0];
    return only_listens(engine) && !weft_has_waiting_senders(engine) &&
           lane->operations.is_quiet != NULL && lane->operations.is_quiet(lane);
}

static bool await_event(struct weft_lane *lane, struct weft_event *event)
{
    bool worked = false;
    lane->caller = WEFT_CALLER_SPINNING;
    lane->may_linger = true;
    for (int polls = 0; polls < PROMPT_POLLS && !worked; polls++) {
        if (lane->operations.poll(lane, event, 1, &worked) != 0) {
            return true;
        }
    }
    return false;
}

static bool is_whole_message_for(const struct weft_event *event, const struct weft_context *context,
                                 const struct weft_receive *receive)
{
    const struct weft_header *header = &event->header;
    return event->kind == WEFT_EVENT_PACKET && header->kind == WEFT_PACKET_EAGER &&
           header->context == context->id &&
           weft_match_accepts(&receive->match, header->source, header->tag);
}

/* Returns whether that ended the receive. */
static WEFT_FLAT WEFT_OUT_OF_LINE bool post_and_handle(struct weft_engine *engine,
                                                       struct weft_context *context,
                                                       struct weft_receive *receive,
                                                       const struct weft_event *event)
{
    weft_engine_post(engine, context, receive);
    if (!engine->failed) {
        weft_handle_event(engine, event);
    }
    bool has_ended = engine->completed.next == &receive->operation.link;
    if (has_ended) {
        weft_list_remove(&receive->operation.link);
    }
    return has_ended;
}

bool weft_engine_receive_promptly(struct weft_engine *engine, struct weft_context *context,
                                  struct weft_receive *receive)
{
    const struct weft_counters *counters = engine->counters;
    struct weft_lane *lane = engine->lanes[0];
    struct weft_event event;
    if ((counters->posted_receives | counters->unexpected_messages) != 0 || engine->has_network ||
        !only_listens(engine) || !await_event(lane, &event)) {
        return weft_engine_receive(engine, context, receive);
    }
    bool has_ended = true;
    if (WEFT_LIKELY(is_whole_message_for(&event, context, receive))) {
        weft_handle_packet(engine, &event, receive);
    } else {
        has_ended = post_and_handle(engine, context, receive, &event);
    }
    lane->operations.release(lane);
    if (WEFT_UNLIKELY(!weft_list_is_empty(&engine->busy_peers)) && !engine->failed) {
        weft_pump_busy_peers(engine, WEFT_CALLER_SPINNING);
    }
    return has_ended;
}
