/* The engine's user. An operation and its buffer are allocated to the byte and freed the moment the
 * operation ends, so the sanitizer sees an overrun, a late touch and a second completion. */
#include <stdlib.h>
#include <string.h>

#include "sim.h"

enum {
    UNTOUCHED = 0xee,
    CONTENT_OFFSETS = 1 << 16
};

struct operation {
    struct weft_list entry; /* in its rank's operations */
    bool is_send;
    bool is_buffered;
    bool is_blocking;
    char *bytes;
    size_t length;
    struct weft_stream stream;
    size_t streamed;
    struct sim_message *message; /* of a send */
    struct sim_posting posting;  /* of a receive */
    union {
        struct weft_operation common;
        struct weft_send send;
        struct weft_receive receive;
    };
};

/* Each message is another stretch of the same noise. */
static const char *random_content(void)
{
    static uint64_t noise[(SIM_LONGEST_MESSAGE + CONTENT_OFFSETS) / sizeof(uint64_t)];
    if (noise[0] == 0) {
        uint64_t state = 0;
        for (size_t index = 0; index < WEFT_COUNT_OF(noise); index++) {
            noise[index] = random_next(&state);
        }
    }
    return (const char *)noise + random_below(&sim.random, CONTENT_OFFSETS);
}

static void pack(struct weft_stream *stream, void *destination, size_t length)
{
    struct operation *operation = WEFT_CONTAINER(stream, struct operation, stream);
    SIM_REQUIRE(length <= operation->length - operation->streamed, "a stream was overdrawn");
    memcpy(destination, operation->bytes + operation->streamed, length);
    operation->streamed += length;
}

static void unpack(struct weft_stream *stream, const void *source, size_t length)
{
    struct operation *operation = WEFT_CONTAINER(stream, struct operation, stream);
    SIM_REQUIRE(length <= operation->length - operation->streamed, "a stream was overfilled");
    memcpy(operation->bytes + operation->streamed, source, length);
    operation->streamed += length;
}

static struct operation *begin(struct sim_rank *rank, struct sim_call call, bool is_send)
{
    struct operation *operation = test_allocate(sizeof(*operation));
    /* The engine may rely on no field that it has not set. */
    memset(&operation->common, 0xa5, sizeof(*operation) - offsetof(struct operation, common));
    operation->is_send = is_send;
    operation->length = call.length;
    operation->bytes = call.length == 0 ? NULL : test_allocate(call.length);
    operation->stream = (struct weft_stream){pack, unpack};
    weft_list_init(&operation->posting.link);
    weft_list_append(&rank->operations, &operation->entry);
    *(is_send ? &operation->send.buffer : &operation->receive.buffer) =
        call.streamed ? (struct weft_buffer){NULL, call.length, &operation->stream}
                      : (struct weft_buffer){operation->bytes, call.length, NULL};
    sim.tallies.streams += call.streamed;
    rank->asleep_until = 0;
    return operation;
}

static void check_send(const struct operation *operation)
{
    const struct sim_message *message = operation->message;
    SIM_REQUIRE(operation->common.outcome == WEFT_SUCCEEDED, "a send ended as %d",
                operation->common.outcome);
    SIM_REQUIRE(!message->synchronous || message->matched || message->received,
                "a synchronous send ended before it was matched");
    SIM_REQUIRE(sim.plan.helper || sim_lane_has_settled(message),
                "with no helper, a send ended while its packets still needed their sender");
}

static bool is_untouched(const struct operation *operation, size_t from)
{
    size_t length = operation->length - from;
    return length == 0 ||
           ((unsigned char)operation->bytes[from] == UNTOUCHED &&
            memcmp(operation->bytes + from, operation->bytes + from + 1, length - 1) == 0);
}

static void check_receive(const struct operation *operation)
{
    const struct weft_receive *receive = &operation->receive;
    const struct sim_message *message = operation->posting.message;
    SIM_REQUIRE(message != NULL, "a receive ended with no message for it");
    SIM_REQUIRE(receive->match.source == message->sender && receive->match.tag == message->tag,
                "a receive got tag %d from %d, and should have got tag %d from %d",
                receive->match.tag, receive->match.source, message->tag, message->sender);
    bool truncated = message->length > operation->length;
    size_t length = weft_min(message->length, operation->length);
    SIM_REQUIRE(receive->operation.outcome == (truncated ? WEFT_TRUNCATED : WEFT_SUCCEEDED) &&
                    receive->length == length,
                "%zu bytes into a buffer of %zu ended as %d with length %zu", message->length,
                operation->length, receive->operation.outcome, receive->length);
    SIM_REQUIRE(length == 0 || memcmp(operation->bytes, message->content, length) == 0,
                "wrong bytes in a message of %zu from %d", message->length, message->sender);
    SIM_REQUIRE(is_untouched(operation, length), "a receive wrote past its message");
    sim.tallies.truncations += truncated;
}

static void end(struct sim_rank *rank, struct operation *operation, bool cancelled)
{
    sim_trace("rank %d: %s of %zu bytes ended as %d", rank->number,
              operation->is_send ? "send" : "receive", operation->length,
              operation->common.outcome);
    if (cancelled) {
        SIM_REQUIRE(operation->common.outcome == WEFT_CANCELLED && is_untouched(operation, 0),
                    "a cancelled receive does not look it");
    } else if (operation->common.outcome == WEFT_FAILED) {
        SIM_REQUIRE(sim_has_failed(rank), "an operation failed in a sound engine");
        sim.tallies.failed_operations++;
    } else if (operation->is_send) {
        check_send(operation);
    } else {
        check_receive(operation);
        rank->receives_ended++;
        operation->posting.message->received = true;
    }
    sim.open_buffered_sends -= operation->is_buffered;
    rank->open_blocking_sends -= operation->is_blocking;
    weft_list_remove(&operation->posting.link);
    weft_list_remove(&operation->entry);
    free(operation->bytes);
    free(operation);
}

static void collect(struct sim_rank *rank)
{
    sim_notice_failure(rank);
    for (struct weft_operation *common; (common = weft_engine_next_completed(rank->engine));) {
        end(rank, WEFT_CONTAINER(common, struct operation, common), false);
    }
}

static void after_start(struct sim_rank *rank, struct operation *operation, bool ended)
{
    if (ended) {
        end(rank, operation, false);
    }
    collect(rank);
}

/* NULL once the engine has failed. */
static struct weft_context *context_of(struct sim_rank *rank, int context)
{
    if (rank->contexts[context] == NULL) {
        rank->contexts[context] =
            weft_engine_open_context(rank->engine, sim_context_id(context), &sim);
        sim_notice_failure(rank);
    }
    return rank->contexts[context];
}

static bool needs_no_receive(const struct sim_message *message)
{
    enum weft_lane_kind kind = sim_lane_between(message->sender, message->receiver);
    return !message->synchronous &&
           message->length <=
               weft_min(sim.plan.traits[kind].eager_limit, sim.plan.traits[kind].buffered_limit);
}

void sim_send(struct sim_rank *rank, struct sim_call call)
{
    sim_trace("rank %d: send to %d, context %d, tag %d, %zu bytes, mode %d, streamed %d",
              rank->number, call.peer, call.context, call.tag, call.length, call.mode,
              call.streamed);
    struct weft_peer *peer = sim_peer(rank, call.peer);
    if (peer == NULL) {
        SIM_REQUIRE(sim_has_failed(rank), "a sound engine has no peer %d", call.peer);
        collect(rank);
        return;
    }
    struct operation *operation = begin(rank, call, true);
    struct weft_send *send = &operation->send;
    send->envelope = (struct weft_envelope){sim_context_id(call.context), rank->number, call.tag};
    send->synchronous = call.mode == SIM_SYNCHRONOUS;
    send->blocking = call.mode == SIM_BLOCKING;
    operation->message = sim_model_send((struct sim_message){.sender = rank->number,
                                                             .receiver = call.peer,
                                                             .context = call.context,
                                                             .tag = call.tag,
                                                             .length = call.length,
                                                             .content = random_content(),
                                                             .synchronous = send->synchronous});
    operation->is_buffered = needs_no_receive(operation->message);
    sim.open_buffered_sends += operation->is_buffered;
    operation->is_blocking = send->blocking;
    rank->open_blocking_sends += send->blocking;
    if (call.length > 0) {
        memcpy(operation->bytes, operation->message->content, call.length);
    }
    if (call.peer == rank->number) {
        sim_model_loop_back(operation->message);
    }
    if (!call.streamed && !send->synchronous && sim_chance(80) &&
        weft_engine_try_send(rank->engine, peer, send->envelope, operation->bytes, call.length,
                             send->blocking)) {
        send->operation.outcome = WEFT_SUCCEEDED;
        after_start(rank, operation, true);
    } else {
        after_start(rank, operation, weft_engine_send(rank->engine, peer, send));
    }
}

static struct operation *begin_receive(struct sim_rank *rank, struct sim_call call)
{
    sim_trace("rank %d: receive from %d, context %d, tag %d, %zu bytes, streamed %d", rank->number,
              call.peer, call.context, call.tag, call.length, call.streamed);
    struct operation *operation = begin(rank, call, false);
    if (call.length > 0) {
        memset(operation->bytes, UNTOUCHED, call.length);
    }
    operation->posting.context = call.context;
    operation->posting.source = operation->receive.match.source = call.peer;
    operation->posting.tag = operation->receive.match.tag = call.tag;
    return operation;
}

void sim_receive(struct sim_rank *rank, struct sim_call call)
{
    struct weft_context *context = context_of(rank, call.context);
    if (context != NULL) {
        struct operation *operation = begin_receive(rank, call);
        sim_model_post(rank, &operation->posting);
        bool ended = weft_engine_receive(rank->engine, context, &operation->receive);
        after_start(rank, operation, ended);
    }
}

bool sim_probe(struct sim_rank *rank, struct sim_call call, bool claim)
{
    struct weft_context *context = context_of(rank, call.context);
    if (sim_has_failed(rank)) {
        return false;
    }
    struct sim_message *message = sim_model_find(
        rank, &(struct sim_posting){.context = call.context, .source = call.peer, .tag = call.tag});
    struct weft_probe_result result;
    struct weft_message *claimed = NULL;
    bool found = weft_engine_probe(rank->engine, context, call.peer, call.tag, &result,
                                   claim ? &claimed : NULL);
    SIM_REQUIRE(found == (message != NULL), "a probe said %d", found);
    if (message == NULL) {
        return false;
    }
    SIM_REQUIRE(result.source == message->sender && result.tag == message->tag &&
                    result.length == message->length,
                "a probe found another message than the earliest");
    if (claim) {
        message->claimed = claimed;
        message->matched = true;
        weft_list_remove(&message->link);
        weft_list_append(&rank->claimed, &message->link);
        sim.tallies.claims++;
    }
    return true;
}

void sim_receive_claimed(struct sim_rank *rank, struct sim_call call)
{
    struct sim_message *message = WEFT_CONTAINER(rank->claimed.next, struct sim_message, link);
    struct operation *operation = begin_receive(rank, call);
    weft_list_remove(&message->link);
    operation->posting.message = message;
    after_start(rank, operation,
                weft_engine_receive_claimed(rank->engine, message->claimed, &operation->receive));
}

void sim_cancel(struct sim_rank *rank, uint64_t percent)
{
    WEFT_LIST_FOR_EACH (entry, &rank->operations) {
        struct operation *operation = WEFT_CONTAINER(entry, struct operation, entry);
        if (operation->is_send || !sim_chance(percent)) {
            continue;
        }
        bool cancelled = weft_engine_cancel(rank->engine, &operation->receive);
        SIM_REQUIRE(cancelled == (operation->posting.message == NULL) || sim_has_failed(rank),
                    "a cancel said %d", cancelled);
        if (cancelled) {
            sim.tallies.cancels++;
            end(rank, operation, true);
        }
    }
}

void sim_close_context(struct sim_rank *rank, int context)
{
    if (rank->contexts[context] != NULL && !sim_has_failed(rank) &&
        sim_model_close(rank, context)) {
        sim_trace("rank %d: close context %d", rank->number, context);
        weft_engine_close_context(rank->engine, rank->contexts[context]);
        rank->contexts[context] = NULL;
        rank->asleep_until = 0;
    }
}

bool sim_progress(struct sim_rank *rank, enum weft_caller caller)
{
    rank->events = 0;
    bool worked = weft_engine_progress(rank->engine, caller);
    SIM_REQUIRE(worked || rank->events == 0 || sim_has_failed(rank),
                "progress handled events and said that it had not");
    collect(rank);
    return worked;
}
