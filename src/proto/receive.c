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
    engine->counters->posted_receives--;
    return receive;
}

void weft_receive_set_length(struct weft_receive *receive, size_t message_length)
{
    bool truncated = message_length > receive->buffer.length;
    receive->length = truncated ? receive->buffer.length : message_length;
    receive->operation.outcome = truncated ? WEFT_TRUNCATED : WEFT_SUCCEEDED;
}

static WEFT_OUT_OF_LINE void fill_awkward(struct weft_receive *receive, const void *bytes,
                                          size_t length)
{
    weft_receive_set_length(receive, length);
    weft_buffer_write(&receive->buffer, 0, bytes, length);
}

static void fill_whole(struct weft_receive *receive, const void *bytes, size_t length)
{
    if (WEFT_UNLIKELY(length > receive->buffer.length || receive->buffer.stream != NULL)) {
        fill_awkward(receive, bytes, length);
        return;
    }
    weft_receive_set_length(receive, length);
    weft_copy(receive->buffer.base, bytes, length);
}

void weft_receive_whole(struct weft_receive *receive, struct weft_header header, const void *bytes,
                        size_t length)
{
    receive->match.source = header.source;
    receive->match.tag = header.tag;
    receive->posted_in = NULL;
    fill_whole(receive, bytes, length);
}

static void fill_next(struct weft_receive *receive, const void *bytes, size_t length)
{
    weft_buffer_write(&receive->buffer, receive->arrived, bytes, length);
    receive->arrived += length;
}

/* Takes a full receive out of the open ones. */
static bool close_if_full(struct weft_engine *engine, struct weft_receive *receive)
{
    if (receive->fetching || receive->arrived < receive->expected) {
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
    if (close_if_full(engine, receive)) {
        weft_complete(engine, &receive->operation);
    }
}

static void accept_packets(struct weft_engine *engine, struct weft_receive *receive)
{
    receive->expected = weft_max(receive->expected, receive->length);
    weft_reply_accept(engine, receive->peer, receive->send_handle,
                      (struct weft_accept){receive->length, receive->handle});
}

static void answer(struct weft_engine *engine, struct weft_receive *receive,
                   const struct weft_start *start)
{
    struct weft_link *link = receive->peer->link;
    receive->send_handle = start->handle;
    if (receive->length > start->pushed) {
        receive->handle = weft_handles_add(&engine->receive_handles, receive);
        if (receive->handle == 0) {
            receive->expected = receive->length; /* stays open, to fail with the engine */
            weft_fail_for_memory(engine);
            return;
        }
        if (start->ticket.key != 0 && receive->buffer.stream == NULL) {
            receive->transfer =
                (struct weft_transfer){receive->buffer.base + start->pushed,
                                       receive->length - start->pushed, receive->handle, NULL};
            receive->fetching =
                link->lane->operations.fetch(link, &receive->transfer, start->ticket);
        }
    }
    if (!receive->fetching) {
        accept_packets(engine, receive);
    }
}

/* Begins a matched receive from START's payload and any MORE that has followed it. Returns whether
 * that was all. */
static WEFT_OUT_OF_LINE bool begin(struct weft_engine *engine, struct weft_receive *receive,
                                   struct weft_peer *peer, const char *payload, size_t length)
{
    struct weft_start start;
    memcpy(&start, payload, sizeof(start));
    weft_receive_set_length(receive, start.length);
    receive->peer = peer;
    receive->arrived = 0;
    receive->expected = start.pushed;
    receive->fetching = false;
    receive->handle = 0;
    weft_list_append(&engine->open_receives, &receive->operation.link);
    if (start.handle != 0) {
        answer(engine, receive, &start);
    }
    fill_next(receive, payload + sizeof(start), length - sizeof(start));
    if (receive->arrived < start.pushed) {
        peer->incoming_receive = receive;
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
    struct weft_message *message = weft_message_create(engine, peer, WEFT_MESSAGE_EAGER, length);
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

static bool read_start(const struct weft_event *event, struct weft_start *start)
{
    if (event->length < sizeof(*start)) {
        return false;
    }
    memcpy(start, event->payload, sizeof(*start));
    return start->pushed <= weft_min(start->length, WEFT_MAX_EAGER_LIMIT) &&
           event->length - sizeof(*start) <= start->pushed &&
           (start->handle != 0 || start->pushed == start->length);
}

void weft_receive_start(struct weft_engine *engine, const struct weft_event *event)
{
    struct weft_peer *peer = event->link->peer;
    struct weft_start start;
    if (!may_be_kept(peer, event->header) || !read_start(event, &start)) {
        weft_fail_for_packet(engine, peer);
        return;
    }
    struct weft_context *context = weft_context_for(engine, event->header.context);
    if (context == NULL) {
        return;
    }
    peer->incoming_left = start.pushed - (event->length - sizeof(start));
    struct weft_receive *receive =
        weft_receive_take_posted(engine, context, event->header.source, event->header.tag);
    if (receive == NULL) {
        struct weft_message *message =
            weft_message_create(engine, peer, WEFT_MESSAGE_START, sizeof(start) + start.pushed);
        if (message == NULL) {
            return;
        }
        append_to_message(message, event->payload, event->length);
        weft_message_queue(context, message, event->header.source, event->header.tag);
        peer->incoming_message = peer->incoming_left != 0 ? message : NULL;
    } else if (begin(engine, receive, peer, event->payload, event->length)) {
        weft_complete(engine, &receive->operation);
    }
    weft_credit_charge(engine, peer, start.pushed);
}

void *weft_engine_landing(const struct weft_link *link, size_t length)
{
    const struct weft_receive *receive = link->peer->incoming_receive;
    bool has_room = receive != NULL && receive->buffer.stream == NULL &&
                    length <= link->peer->incoming_left &&
                    receive->arrived + length <= receive->buffer.length;
    return has_room ? receive->buffer.base + receive->arrived : NULL;
}

void weft_receive_more(struct weft_engine *engine, const struct weft_event *event)
{
    struct weft_peer *peer = event->link->peer;
    if (event->length == 0 || event->length > peer->incoming_left) {
        weft_fail_for_packet(engine, peer);
        return;
    }
    if (peer->incoming_receive != NULL) {
        if (event->payload == weft_engine_landing(event->link, event->length)) {
            peer->incoming_receive->arrived += event->length;
        } else {
            fill_next(peer->incoming_receive, event->payload, event->length);
        }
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
    fill_next(receive, event->payload, event->length);
    complete_if_full(engine, receive);
}

void weft_receive_fetch_ended(struct weft_engine *engine, uint64_t handle, bool succeeded)
{
    struct weft_receive *receive = weft_handles_find(&engine->receive_handles, handle);
    receive->fetching = false;
    if (!succeeded) {
        accept_packets(engine, receive);
    } else if (!receive->peer->link->lane->reports_offer_taken) {
        weft_reply_accept(engine, receive->peer, receive->send_handle, (struct weft_accept){0});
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
    } else if (message->form == WEFT_MESSAGE_START) {
        ended = begin(engine, receive, message->peer, message->bytes, message->stored);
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
    return engine->counters->unexpected_messages == 0 && !engine->failed;
}

void weft_engine_post(struct weft_engine *engine, struct weft_context *context,
                      struct weft_receive *receive)
{
    receive->length = 0;
    receive->posted_in = context;
    engine->counters->posted_receives++;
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
    engine->counters->posted_receives--;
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
        return false;
    }
    struct weft_message *message = WEFT_CONTAINER(match, struct weft_message, match);
    *result = (struct weft_probe_result){match->source, match->tag, weft_message_length(message)};
    if (claimed != NULL) {
        *claimed = message;
    }
    return true;
}
