/* The self lane: a send meets its receive with no packet, and with one copy where it can. */
#include <string.h>

#include "proto/state.h"
#include "weft/buffer.h"

/* Small enough to stay in the first-level cache between packing and unpacking. */
#define BOUNCE_SIZE (16 * WEFT_KIB)

static void copy_through_bounce(const struct weft_buffer *from, const struct weft_buffer *to,
                                size_t length)
{
    char bounce[BOUNCE_SIZE];
    for (size_t offset = 0; offset < length; offset += BOUNCE_SIZE) {
        size_t piece = weft_min(BOUNCE_SIZE, length - offset);
        weft_buffer_read(from, offset, bounce, piece);
        weft_buffer_write(to, offset, bounce, piece);
    }
}

static void deliver(const struct weft_send *send, struct weft_receive *receive)
{
    const struct weft_buffer *from = &send->buffer;
    weft_receive_set_length(receive, from->length);
    if (from->stream == NULL) {
        weft_buffer_write(&receive->buffer, 0, from->base, from->length);
    } else if (receive->buffer.stream == NULL) {
        weft_buffer_read(from, 0, receive->buffer.base, receive->length);
    } else {
        copy_through_bounce(from, &receive->buffer, receive->length);
    }
}

/* A second copy is worth it for small messages, and for blocking sends, which could otherwise
 * never end in a program with one thread. */
static bool should_buffer(const struct weft_engine *engine, const struct weft_send *send)
{
    size_t limit = send->blocking ? engine->setup.settings->shm_eager_limit : WEFT_SELF_COPY_LIMIT;
    return !send->synchronous && send->buffer.length <= limit;
}

static bool leave_message(struct weft_engine *engine, struct weft_context *context,
                          struct weft_send *send)
{
    bool buffered = should_buffer(engine, send);
    size_t capacity = buffered ? send->buffer.length : sizeof(void *);
    struct weft_message *message =
        weft_message_create(engine, send->peer, buffered ? WEFT_MESSAGE_EAGER : WEFT_MESSAGE_LOCAL,
                            capacity, capacity + WEFT_ENVELOPE_COST);
    if (message == NULL) {
        send->operation.outcome = WEFT_FAILED;
        return true;
    }
    if (buffered) {
        weft_buffer_read(&send->buffer, 0, message->bytes, send->buffer.length);
        message->stored = (uint32_t)send->buffer.length;
    } else {
        memcpy(message->bytes, &send, sizeof(void *));
        send->state = WEFT_SEND_WAITING;
        weft_list_append(&engine->waiting_sends, &send->operation.link);
    }
    weft_message_queue(context, message, send->envelope.source, send->envelope.tag);
    return buffered;
}

bool weft_self_send(struct weft_engine *engine, struct weft_send *send)
{
    struct weft_context *context = weft_context_for(engine, send->envelope.context);
    if (context == NULL) {
        send->operation.outcome = WEFT_FAILED;
        return true;
    }
    struct weft_receive *receive =
        weft_receive_take_posted(engine, context, send->envelope.source, send->envelope.tag);
    if (receive == NULL) {
        return leave_message(engine, context, send);
    }
    deliver(send, receive);
    weft_complete(engine, &receive->operation);
    engine->self_has_completed = true;
    return true;
}

struct weft_send *weft_self_waiting_send(const struct weft_message *message)
{
    struct weft_send *send = NULL;
    memcpy(&send, message->bytes, sizeof(void *));
    return send;
}

WEFT_OUT_OF_LINE void weft_self_receive(struct weft_engine *engine,
                                        const struct weft_message *message,
                                        struct weft_receive *receive)
{
    struct weft_send *send = weft_self_waiting_send(message);
    deliver(send, receive);
    weft_list_remove(&send->operation.link);
    weft_complete(engine, &send->operation);
    engine->self_has_completed = true;
}
