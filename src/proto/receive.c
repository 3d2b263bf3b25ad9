/* The receiver's side of weft/wire.h. An unexpected message keeps its packets' bytes as they came,
 * so a late receive takes it through the same steps as an early one. */
#include <string.h>

#include "proto/state.h"
#include "weft/buffer.h"

struct weft_receive *weft_receive_take_posted(struct weft_engine *engine,
                                              struct weft_context *context, int32_t source,
                                              int32_t tag)
{
    struct weft_match_receive *match = weft_match_take_receive(&context->matcher, source, tag);
    if (match == NULL) {
        return NULL;
    }
    struct weft_receive *receive = WEFT_CONTAINER(match, struct weft_receive, match);
    match->source = source;
    match->tag = tag;
    receive->posted_in = NULL;
    engine->counters->posted_receives = --engine->posted_receives;
    return receive;
}

void weft_receive_set_length(struct weft_receive *receive, size_t message_length)
{
    bool truncated = message_length > receive->buffer.length;
    receive->length = truncated ? receive->buffer.length : message_length;
    receive->operation.outcome = truncated ? WEFT_TRUNCATED : WEFT_SUCCEEDED;
}

static WEFT_OUT_OF_LINE void fill_truncated_or_scattered(struct weft_receive *receive,
                                                         const void *bytes, size_t length)
{
    weft_receive_set_length(receive, length);
    weft_buffer_write(&receive->buffer, 0, bytes, length);
}

static void fill_whole(struct weft_receive *receive, const void *bytes, size_t length)
{
    if (WEFT_UNLIKELY(length > receive->buffer.length || receive->buffer.stream != NULL)) {
        fill_truncated_or_scattered(receive, bytes, length);
        return;
    }
    weft_receive_set_length(receive, length);
    weft_copy(receive->buffer.base, bytes, length);
}

void weft_receive_fill(struct weft_receive *receive, const void *bytes, size_t length)
{
    weft_buffer_write(&receive->buffer, receive->arrived, bytes, length);
    receive->arrived += length;
}

/* Takes a full receive out of the open ones. */
static bool close_if_full(struct weft_engine *engine, struct weft_receive *receive)
{
    if (receive->getting || receive->arrived < receive->expected) {
        return false;
    }
    if (receive->handle != 0) {
        weft_handles_remove(&engine->receive_handles, receive->handle);
    }
    weft_list_remove(&receive->operation.link);
    return true;
}

static void complete_if_full(struct weft_engine *engine, struct weft_receive *receive)
{
    if (!close_if_full(engine, receive)) {
        return;
    }
    if (receive->is_prefetch) {
        weft_prefetch_filled(receive);
    } else {
        weft_complete(engine, &receive->operation);
    }
}

static void send_cts_for_packets(struct weft_engine *engine, struct weft_receive *receive)
{
    receive->expected = weft_max(receive->expected, receive->length);
    weft_reply_cts(engine, receive->peer, receive->send_handle,
                   (struct weft_cts){receive->length, receive->handle});
}

/* Answers a matched RTS: with a get if both buffers are contiguous, or else with a CTS. */
static void answer(struct weft_engine *engine, struct weft_receive *receive,
                   const struct weft_rts *rts)
{
    struct weft_link *link = receive->peer->link;
    receive->send_handle = rts->handle;
    if (receive->length > rts->pushed) {
        receive->handle = weft_handles_add(&engine->receive_handles, receive);
        if (receive->handle == 0) {
            receive->expected = receive->length; /* stays open, to fail with the engine */
            weft_fail_for_memory(engine);
            return;
        }
        if (rts->remote_key.key != 0 && receive->buffer.stream == NULL) {
            receive->transfer =
                (struct weft_transfer){receive->buffer.base + rts->pushed,
                                       receive->length - rts->pushed, receive->handle, NULL};
            receive->getting =
                link->lane->operations.get(link, &receive->transfer, rts->remote_key);
        }
    }
    if (!receive->getting) {
        send_cts_for_packets(engine, receive);
    }
}

/* Begins a matched receive with the bytes that have been pushed so far. */
static void begin(struct weft_engine *engine, struct weft_receive *receive, struct weft_peer *peer,
                  const struct weft_rts *rts, const char *bytes, size_t length)
{
    weft_receive_set_length(receive, rts->length);
    receive->peer = peer;
    receive->arrived = 0;
    receive->expected = rts->pushed;
    receive->getting = false;
    receive->is_prefetch = false;
    receive->handle = 0;
    weft_list_append(&engine->open_receives, &receive->operation.link);
    if (rts->handle != 0) {
        answer(engine, receive, rts);
    }
    weft_receive_fill(receive, bytes, length);
    if (receive->arrived < rts->pushed) {
        peer->incoming_receive = receive;
    }
}

/* Returns whether the receive has ended. */
static WEFT_OUT_OF_LINE bool begin_late(struct weft_engine *engine, struct weft_receive *receive,
                                        const struct weft_message *message)
{
    const struct weft_stored_rts *stored = weft_stored_rts_of(message);
    begin(engine, receive, message->peer, &stored->rts, message->bytes + sizeof(*stored),
          message->stored - sizeof(*stored));
    if (stored->prefetch != NULL) {
        weft_prefetch_hand_over(engine, stored->prefetch, receive);
    }
    return close_if_full(engine, receive);
}

static bool may_be_kept(const struct weft_peer *peer, struct weft_header header)
{
    return peer->incoming_left == 0 && header.source >= 0 && header.tag != WEFT_ANY_TAG;
}

static void append_to_message(struct weft_message *message, const void *bytes, size_t length)
{
    weft_copy(message->bytes + message->stored, bytes, length);
    message->stored += (uint32_t)length;
}

static WEFT_FLAT WEFT_OUT_OF_LINE void keep_eager(struct weft_engine *engine,
                                                  struct weft_context *context,
                                                  struct weft_peer *peer, struct weft_header header,
                                                  const void *bytes, size_t length)
{
    if (!may_be_kept(peer, header) || length > WEFT_MAX_EAGER_LIMIT) {
        weft_fail_for_packet(engine, peer);
        return;
    }
    struct weft_message *message =
        weft_message_create(engine, peer, WEFT_MESSAGE_EAGER, length, length + WEFT_ENVELOPE_COST);
    if (message != NULL) {
        append_to_message(message, bytes, length);
        weft_message_queue(context, message, header.source, header.tag);
    }
}

void weft_receive_eager(struct weft_engine *engine, struct weft_peer *peer,
                        struct weft_header header, const void *bytes, size_t length)
{
    struct weft_context *context = weft_context_for(engine, header.context);
    if (WEFT_UNLIKELY(context == NULL)) {
        return;
    }
    struct weft_receive *receive =
        weft_receive_take_posted(engine, context, header.source, header.tag);
    if (receive == NULL) {
        keep_eager(engine, context, peer, header, bytes, length);
        return;
    }
    fill_whole(receive, bytes, length);
    weft_complete(engine, &receive->operation);
}

static size_t length_of_rts(const struct weft_event *event)
{
    return event->header.kind == WEFT_PACKET_FIRST ? sizeof(struct weft_rts) : WEFT_RTS_LENGTH;
}

static bool read_rts(const struct weft_event *event, struct weft_rts *rts)
{
    size_t length = length_of_rts(event);
    if (event->length < length) {
        return false;
    }
    rts->pushed = 0;
    memcpy(rts, event->payload, length);
    bool is_eager =
        event->header.kind == WEFT_PACKET_DEFERRED || event->header.kind == WEFT_PACKET_CUT;
    return rts->pushed <= weft_min(rts->length, WEFT_MAX_EAGER_LIMIT) &&
           event->length - length <= rts->pushed &&
           (!is_eager || rts->length <= WEFT_MAX_EAGER_LIMIT) &&
           (rts->handle != 0 ||
            (event->header.kind == WEFT_PACKET_FIRST && rts->pushed == rts->length));
}

static void await_receive(struct weft_engine *engine, struct weft_message *message,
                          bool is_deferred)
{
    if (engine->is_draining) {
        weft_message_decline(engine, message);
    } else if (is_deferred) {
        weft_deferred_add(engine, message);
    }
}

static void keep_rts(struct weft_engine *engine, struct weft_context *context,
                     const struct weft_event *event, const struct weft_rts *rts)
{
    struct weft_peer *peer = event->link->peer;
    bool is_envelope = event->header.kind != WEFT_PACKET_FIRST;
    struct weft_message *message = weft_message_create(
        engine, peer, WEFT_MESSAGE_RTS, sizeof(struct weft_stored_rts) + rts->pushed,
        is_envelope ? 0 : rts->pushed + WEFT_ENVELOPE_COST);
    if (message == NULL) {
        return;
    }
    struct weft_stored_rts *stored = weft_stored_rts_of(message);
    *stored = (struct weft_stored_rts){.rts = *rts};
    weft_list_init(&stored->deferred_entry);
    message->stored = sizeof(*stored);
    size_t skipped = length_of_rts(event);
    append_to_message(message, (const char *)event->payload + skipped, event->length - skipped);
    weft_message_queue(context, message, event->header.source, event->header.tag);
    peer->incoming_message = peer->incoming_left != 0 ? message : NULL;
    weft_rts_credit_hold(engine, peer, is_envelope);
    await_receive(engine, message, event->header.kind == WEFT_PACKET_DEFERRED);
}

static void charge_rts(struct weft_engine *engine, const struct weft_event *event, size_t pushed)
{
    struct weft_peer *peer = event->link->peer;
    if (event->header.kind == WEFT_PACKET_FIRST) {
        weft_credit_charge(engine, peer, pushed);
    } else {
        peer->rts_owed++;
        weft_rts_credit_review(engine, peer);
    }
}

void weft_receive_rts(struct weft_engine *engine, const struct weft_event *event)
{
    struct weft_peer *peer = event->link->peer;
    struct weft_rts rts;
    if (!may_be_kept(peer, event->header) || !read_rts(event, &rts)) {
        weft_fail_for_packet(engine, peer);
        return;
    }
    struct weft_context *context = weft_context_for(engine, event->header.context);
    if (context == NULL) {
        return;
    }
    /* The window may be too small for it. The answer carries the grant. */
    if (event->header.kind == WEFT_PACKET_DEFERRED) {
        weft_credit_review(engine, peer);
    }
    size_t skipped = length_of_rts(event);
    peer->incoming_left = rts.pushed - (event->length - skipped);
    struct weft_receive *receive =
        weft_receive_take_posted(engine, context, event->header.source, event->header.tag);
    if (receive == NULL) {
        keep_rts(engine, context, event, &rts);
    } else {
        begin(engine, receive, peer, &rts, (const char *)event->payload + skipped,
              event->length - skipped);
        complete_if_full(engine, receive);
    }
    charge_rts(engine, event, rts.pushed);
}

/* Only a message that was to come whole, and unanswered, can be cut. */
static bool may_be_cut(const struct weft_peer *peer, size_t length)
{
    const struct weft_receive *receive = peer->incoming_receive;
    if (receive != NULL) {
        return receive->handle == 0 && receive->expected == length && receive->length <= length;
    }
    if (peer->incoming_message != NULL) {
        const struct weft_rts *rts = &weft_stored_rts_of(peer->incoming_message)->rts;
        return rts->handle == 0 && rts->pushed == length && rts->length == length;
    }
    return peer->incoming_left != 0;
}

void weft_receive_cut(struct weft_engine *engine, const struct weft_event *event)
{
    struct weft_peer *peer = event->link->peer;
    struct weft_receive *receive = peer->incoming_receive;
    struct weft_message *message = peer->incoming_message;
    struct weft_rts rts;
    if (!read_rts(event, &rts) || !may_be_cut(peer, rts.length)) {
        weft_fail_for_packet(engine, peer);
        return;
    }
    rts.pushed = rts.length - peer->incoming_left;
    peer->incoming_left = 0;
    peer->incoming_receive = NULL;
    peer->incoming_message = NULL;
    if (receive != NULL) {
        receive->expected = rts.pushed;
        answer(engine, receive, &rts);
        complete_if_full(engine, receive);
    } else if (message != NULL) {
        weft_stored_rts_of(message)->rts = rts;
        await_receive(engine, message, true);
    } else {
        weft_reply_cts(engine, peer, rts.handle, (struct weft_cts){0});
    }
}

void weft_receive_more(struct weft_engine *engine, const struct weft_event *event)
{
    struct weft_peer *peer = event->link->peer;
    if (event->length == 0 || event->length > peer->incoming_left) {
        weft_fail_for_packet(engine, peer);
        return;
    }
    if (peer->incoming_receive != NULL) {
        weft_receive_fill(peer->incoming_receive, event->payload, event->length);
        complete_if_full(engine, peer->incoming_receive);
    } else if (peer->incoming_message != NULL) {
        append_to_message(peer->incoming_message, event->payload, event->length);
    }
    peer->incoming_left -= event->length;
    if (peer->incoming_left == 0) {
        peer->incoming_receive = NULL;
        peer->incoming_message = NULL;
    }
}

void weft_receive_data(struct weft_engine *engine, const struct weft_event *event)
{
    struct weft_peer *peer = event->link->peer;
    struct weft_receive *receive =
        weft_handles_find(&engine->receive_handles, event->header.handle);
    if (receive == NULL || receive->peer != peer || receive == peer->incoming_receive ||
        event->length > receive->expected - receive->arrived) {
        weft_fail_for_packet(engine, peer);
        return;
    }
    weft_receive_fill(receive, event->payload, event->length);
    complete_if_full(engine, receive);
}

void weft_receive_get_ended(struct weft_engine *engine, uint64_t handle, bool succeeded)
{
    struct weft_receive *receive = weft_handles_find(&engine->receive_handles, handle);
    receive->getting = false;
    if (!succeeded) {
        send_cts_for_packets(engine, receive);
    } else if (!receive->peer->link->lane->reports_offer_taken) {
        weft_reply_cts(engine, receive->peer, receive->send_handle, (struct weft_cts){0});
    }
    complete_if_full(engine, receive);
}

static bool refuse(struct weft_receive *receive)
{
    receive->operation.outcome = WEFT_FAILED;
    return true;
}

static bool take_message(struct weft_engine *engine, struct weft_message *message,
                         struct weft_receive *receive)
{
    bool ended = true;
    receive->match.source = message->match.source;
    receive->match.tag = message->match.tag;
    if (WEFT_UNLIKELY(engine->failed)) {
        refuse(receive);
    } else if (WEFT_LIKELY(message->form == WEFT_MESSAGE_EAGER)) {
        fill_whole(receive, message->bytes, message->stored);
    } else if (message->form == WEFT_MESSAGE_RTS) {
        ended = begin_late(engine, receive, message);
    } else {
        weft_self_receive(engine, message, receive);
    }
    weft_message_destroy(engine, message);
    return ended;
}

WEFT_FLAT WEFT_OUT_OF_LINE bool weft_engine_receive_claimed(struct weft_engine *engine,
                                                            struct weft_message *message,
                                                            struct weft_receive *receive)
{
    receive->posted_in = NULL;
    receive->length = 0;
    return take_message(engine, message, receive);
}

bool weft_engine_can_post(const struct weft_engine *engine)
{
    return engine->unexpected_messages == 0 && !engine->failed;
}

void weft_engine_post(struct weft_engine *engine, struct weft_context *context,
                      struct weft_receive *receive)
{
    receive->length = 0;
    receive->posted_in = context;
    engine->counters->posted_receives = ++engine->posted_receives;
    weft_match_add_receive(&context->matcher, &receive->match);
}

bool weft_engine_receive(struct weft_engine *engine, struct weft_context *context,
                         struct weft_receive *receive)
{
    struct weft_match_message *match =
        weft_match_take_message(&context->matcher, receive->match.source, receive->match.tag);
    if (match != NULL) {
        return weft_engine_receive_claimed(
            engine, WEFT_CONTAINER(match, struct weft_message, match), receive);
    }
    if (WEFT_UNLIKELY(engine->failed)) {
        receive->length = 0;
        receive->posted_in = NULL;
        return refuse(receive);
    }
    weft_engine_post(engine, context, receive);
    return false;
}

bool weft_engine_cancel(struct weft_engine *engine, struct weft_receive *receive)
{
    if (receive->posted_in == NULL) {
        return false;
    }
    weft_match_remove_receive(&receive->posted_in->matcher, &receive->match);
    engine->counters->posted_receives = --engine->posted_receives;
    receive->posted_in = NULL;
    receive->operation.outcome = WEFT_CANCELLED;
    return true;
}

bool weft_engine_probe(struct weft_engine *engine, struct weft_context *context, int32_t source,
                       int32_t tag, struct weft_probe_result *result, struct weft_message **claimed)
{
    if (engine->failed) {
        return false;
    }
    struct weft_match_message *match =
        claimed != NULL ? weft_match_take_message(&context->matcher, source, tag)
                        : weft_match_find_message(&context->matcher, source, tag);
    if (match == NULL) {
        engine->has_probed = true;
        return false;
    }
    struct weft_message *message = WEFT_CONTAINER(match, struct weft_message, match);
    *result = (struct weft_probe_result){match->source, match->tag, weft_message_length(message)};
    if (claimed != NULL) {
        *claimed = message;
    }
    return true;
}
