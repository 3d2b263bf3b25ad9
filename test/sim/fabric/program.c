/* Starts sends and receives, and checks how they end. Each has memory of its own, which is freed as
 * it ends, so that ASan sees any later touch. */
#include <stdlib.h>
#include <string.h>

#include "job.h"

struct operation {
    union {
        struct weft_operation base;
        struct weft_send send;
        struct weft_receive receive;
    };
    struct weft_list entry;
    const struct message *message;
    bool is_receive;
    struct weft_stream stream;
    size_t streamed;
    char bytes[];
};

static const char *bytes_of(const struct message *message)
{
    static uint64_t text[LONGEST_MESSAGE / sizeof(uint64_t)];
    static uint64_t state;
    for (size_t index = state == 0 ? 0 : SIZE_MAX; index < WEFT_COUNT_OF(text); index++) {
        text[index] = random_next(&state);
    }
    return (const char *)text + message->offset;
}

static char *advance(struct weft_stream *stream, size_t length)
{
    struct operation *operation = WEFT_CONTAINER(stream, struct operation, stream);
    operation->streamed += length;
    return operation->bytes + operation->streamed - length;
}

static void pack(struct weft_stream *stream, void *destination, size_t length)
{
    memcpy(destination, advance(stream, length), length);
}

static void unpack(struct weft_stream *stream, const void *source, size_t length)
{
    memcpy(advance(stream, length), source, length);
}

static struct operation *create(const struct message *message, bool is_receive)
{
    job_trace("starts a %s of %zu bytes from %d to %d", is_receive ? "receive" : "send",
              message->length, message->from, message->to);
    struct operation *operation = calloc(1, sizeof(*operation) + message->length);
    operation->message = message;
    operation->is_receive = is_receive;
    operation->stream = (struct weft_stream){pack, unpack};
    weft_list_append(&job.running->operations, &operation->entry);
    struct weft_buffer *buffer = is_receive ? &operation->receive.buffer : &operation->send.buffer;
    *buffer = chance(15) ? (struct weft_buffer){NULL, message->length, &operation->stream}
                         : (struct weft_buffer){operation->bytes, message->length, NULL};
    return operation;
}

static void finish(struct operation *operation)
{
    const struct message *message = operation->message;
    const struct weft_receive *receive = &operation->receive;
    job_trace("ends an operation of %zu bytes from %d to %d", message->length, message->from,
              message->to);
    if (operation->base.outcome != WEFT_SUCCEEDED) {
        REQUIRE(operation->base.outcome == WEFT_FAILED && job.running->errors == 1,
                "an operation went wrong with no error message");
    } else if (operation->is_receive) {
        REQUIRE(receive->length == message->length && receive->match.tag == message->tag &&
                    memcmp(operation->bytes, bytes_of(message), message->length) == 0,
                "a receive got the wrong message or the wrong bytes");
        tallies.messages_checked++;
    }
    weft_list_remove(&operation->entry);
    free(operation);
}

void program_send(const struct message *message)
{
    struct weft_engine *engine = job.running->engine;
    const struct rank *target = &job.ranks[message->to];
    struct weft_listing listing = {.name = (uint64_t)message->to,
                                   .address = target->address,
                                   .address_length = target->address_length};
    struct weft_peer *peer = weft_engine_peer(engine, &listing);
    REQUIRE(peer != NULL, "a peer was refused");
    struct operation *operation = create(message, false);
    struct weft_send *send = &operation->send;
    memcpy(operation->bytes, bytes_of(message), message->length);
    send->envelope = (struct weft_envelope){.source = message->from, .tag = message->tag};
    send->synchronous = message->synchronous;
    send->blocking = message->blocking;
    bool tries = !send->synchronous && send->buffer.stream == NULL && chance(70);
    if ((tries && weft_engine_try_send(engine, peer, send->envelope, operation->bytes,
                                       message->length, send->blocking)) ||
        weft_engine_send(engine, peer, send)) {
        finish(operation);
    }
}

void program_receive(const struct message *message)
{
    struct operation *operation = create(message, true);
    operation->receive.match.source = message->from;
    operation->receive.match.tag = chance(50) ? message->tag : WEFT_ANY_TAG;
    if (weft_engine_receive(job.running->engine, job.running->context, &operation->receive)) {
        finish(operation);
    }
}

void program_collect(void)
{
    struct weft_operation *ended = NULL;
    while ((ended = weft_engine_next_completed(job.running->engine)) != NULL) {
        finish(WEFT_CONTAINER(ended, struct operation, base));
    }
}

void program_abandon(void)
{
    WEFT_LIST_FOR_EACH (entry, &job.running->operations) {
        free(WEFT_CONTAINER(entry, struct operation, entry));
    }
}
