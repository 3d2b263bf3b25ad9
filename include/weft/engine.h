/* The engine: matching, protocols, credit and progress over any set of lanes. It knows neither MPI
 * nor libfabric, and takes no lock: weft/driver.h adds threads and waiting.
 *
 * The caller owns each operation and keeps it, and its buffer, in place until it ends. One that
 * ends inside the call that starts it says so by returning true. Any other comes out of
 * weft_engine_next_completed, exactly once. The engine never calls its user back with a result.
 *
 * When data may have been lost (a broken link, no memory, a malformed packet) the engine logs one
 * message, closes its lanes, and ends every present and future operation as WEFT_FAILED. */
#ifndef WEFT_ENGINE_H
#define WEFT_ENGINE_H

#include "weft/address.h"
#include "weft/lane.h"
#include "weft/match.h"

struct weft_engine;
struct weft_peer;
struct weft_context; /* one communicator's queues */
struct weft_message; /* an arrival that no receive has taken yet */

enum weft_outcome {
    WEFT_SUCCEEDED,
    WEFT_TRUNCATED,
    WEFT_CANCELLED,
    WEFT_FAILED
};

struct weft_operation {
    struct weft_list link; /* the engine's, until the operation ends */
    enum weft_outcome outcome;
    /* The user's: the driver calls it outside its lock. */
    void (*complete)(struct weft_operation *operation);
};

struct weft_envelope {
    uint32_t context; /* as the receiver numbers it; below WEFT_CONTEXT_LIMIT */
    int32_t source;
    int32_t tag;
};

enum weft_send_state {
    WEFT_SEND_QUEUED,   /* in the backlog, nothing sent */
    WEFT_SEND_PUSHING,  /* first in the backlog, sending MORE */
    WEFT_SEND_WAITING,  /* for the receiver's answer, or the end of a zero-copy send */
    WEFT_SEND_SERVING,  /* sending DATA */
    WEFT_SEND_SETTLING, /* all given to a lane that only this thread will push */
    WEFT_SEND_ENDED
};

struct weft_send {
    struct weft_operation operation;
    struct weft_buffer buffer;
    struct weft_envelope envelope;
    bool synchronous;
    bool blocking;
    /* The rest is the engine's. */
    enum weft_send_state state;
    enum weft_packet_kind first_packet; /* 0 until its turn; then FIRST, RTS, DEFERRED or CUT */
    struct weft_peer *peer;
    size_t sent;
    size_t pushed;   /* bytes that go unasked: all of an eager message, and none behind an RTS */
    size_t accepted; /* the length that the CTS asked for */
    int zero_copies; /* packets that the lane is still reading from the buffer */
    uint64_t handle; /* 0 when no answer is due */
    uint64_t receive_handle;
    struct weft_remote_key remote_key;
    struct weft_transfer transfer;
};

struct weft_receive {
    struct weft_operation operation;
    struct weft_buffer buffer;
    /* The user sets source and tag; once matched they are the message's. */
    struct weft_match_receive match;
    size_t length; /* once matched: the bytes that it stores */
    /* The rest is the engine's. */
    struct weft_context *posted_in; /* NULL unless it waits for a message */
    struct weft_peer *peer;
    size_t arrived; /* through packets, bytes dropped by truncation included */
    size_t expected;
    bool getting;
    bool is_prefetch; /* the engine's own, for a message that has no receive yet */
    uint64_t handle;
    uint64_t send_handle;
    struct weft_transfer transfer;
};

struct weft_probe_result {
    int32_t source;
    int32_t tag;
    size_t length;
};

struct weft_engine_setup {
    const struct weft_settings *settings; /* both outlive the engine */
    struct weft_counters *counters;
    uint64_t name;
    const char *label; /* copied */
    /* The process behind a source in the context that was opened for `owner`. */
    uint64_t (*name_of)(void *owner, int32_t source);
};

/* What the name service says of a process. Nothing in it outlives the call. */
struct weft_listing {
    uint64_t name;
    const void *address;
    size_t address_length;
    bool is_local;
    const char *problem; /* if there is no address: why, and what to try */
};

/* Returns NULL when memory runs out. */
struct weft_engine *weft_engine_create(const struct weft_engine_setup *setup);
/* For weft_lane_setup. */
struct weft_link *weft_engine_introduce(void *engine, struct weft_lane *lane,
                                        const struct weft_contact *contact);
/* The engine owns the lane from now on. A pair of processes uses the first lane, in the order of
 * enum weft_lane_kind, that joins them. */
void weft_engine_add_lane(struct weft_engine *engine, struct weft_lane *lane);
/* Promises that something will push the lanes while the program computes. Without it, a send ends
 * only when its link is settled. */
void weft_engine_rely_on_helper(struct weft_engine *engine);
void weft_engine_describe(const struct weft_engine *engine, struct weft_address *address);
/* For a process that may be about to die. Call it between progress calls until it returns true, or
 * for a limited time: the sends that have ended are then with their receivers. */
bool weft_engine_confirm(struct weft_engine *engine);
/* Declines all messages that have no receive. Call it between progress calls until it returns true,
 * or for a limited time. */
bool weft_engine_drain(struct weft_engine *engine);
/* Whether operations, and not only lanes, keep it from being drained. */
bool weft_engine_has_open_work(const struct weft_engine *engine);
/* Operations that are still open never end. */
void weft_engine_destroy(struct weft_engine *engine);
/* The one call that any thread may make at any time. */
bool weft_engine_has_failed(const struct weft_engine *engine);

/* A peer lasts as long as the engine. NULL if it has not been met. */
struct weft_peer *weft_engine_find_peer(const struct weft_engine *engine, uint64_t name);
/* Finds or makes it, for a first send. No address is needed for one that has been met, or for this
 * process itself. NULL fails the engine. */
struct weft_peer *weft_engine_peer(struct weft_engine *engine, const struct weft_listing *listing);
/* Whether a standard send of this length ends even if no receive is ever posted. */
bool weft_engine_will_buffer(const struct weft_peer *peer, size_t length);

/* Messages that came early wait in the new context. NULL fails the engine. */
struct weft_context *weft_engine_open_context(struct weft_engine *engine, uint32_t id, void *owner);
/* Declines and drops its unreceived messages. No receive may be posted in it. */
void weft_engine_close_context(struct weft_engine *engine, struct weft_context *context);

/* A standard send of contiguous bytes with no operation: false means that it cannot leave at once,
 * and nothing has happened. It doubles the rate of small messages. */
bool weft_engine_try_send(struct weft_engine *engine, struct weft_peer *peer,
                          struct weft_envelope envelope, const void *bytes, size_t length,
                          bool blocking);
bool weft_engine_send(struct weft_engine *engine, struct weft_peer *peer, struct weft_send *send);
bool weft_engine_receive(struct weft_engine *engine, struct weft_context *context,
                         struct weft_receive *receive);
/* While no message at all is waiting, a receive can be posted with no search; it does not end.
 * That saves 5% of a halo exchange in shared memory. */
bool weft_engine_can_post(const struct weft_engine *engine);
void weft_engine_post(struct weft_engine *engine, struct weft_context *context,
                      struct weft_receive *receive);
/* True if the receive was still unmatched: it has then ended, as CANCELLED, inside this call. */
bool weft_engine_cancel(struct weft_engine *engine, struct weft_receive *receive);

/* Looks for a message. With `claimed` it also takes it out of matching, to be given to
 * weft_engine_receive_claimed. */
bool weft_engine_probe(struct weft_engine *engine, struct weft_context *context, int32_t source,
                       int32_t tag, struct weft_probe_result *result,
                       struct weft_message **claimed);
bool weft_engine_receive_claimed(struct weft_engine *engine, struct weft_message *message,
                                 struct weft_receive *receive);

/* Whether a peer may be waiting for this engine although none of its threads is blocked: a
 * nonblocking send is open, or an answer has found no room. */
bool weft_engine_has_unfinished_sends(const struct weft_engine *engine);

/* A caller that polls may not be back for a while, so it goes on for this long while things move.
 */
#define WEFT_LONGEST_POLL (2 * WEFT_MILLISECOND)

/* Handles at most progress_event_count events, in a bounded time. Returns whether anything moved.
 */
bool weft_engine_progress(struct weft_engine *engine, enum weft_caller caller);
struct weft_operation *weft_engine_next_completed(struct weft_engine *engine);
/* Queues an operation that has already ended, so that a later progress call runs its callback. */
void weft_engine_complete_later(struct weft_engine *engine, struct weft_operation *operation);
bool weft_engine_has_completed(const struct weft_engine *engine);
/* Whether some of those may be the other halves of messages to self. */
bool weft_engine_self_has_completed(const struct weft_engine *engine);

/* Whether a lane holds packets back; they must be flushed within coalesce_deadline. */
bool weft_engine_is_holding(const struct weft_engine *engine);
void weft_engine_flush(struct weft_engine *engine);
enum weft_sleep_verdict weft_engine_prepare_sleep(struct weft_engine *engine,
                                                  enum weft_caller caller,
                                                  struct weft_sleep *sleep);

/* Logs the posted receives, unmatched messages and unfinished sends. */
void weft_engine_report_stall(struct weft_engine *engine, uint64_t seconds);

#endif
