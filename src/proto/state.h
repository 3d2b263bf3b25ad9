/* The engine's state, and the calls between its parts. */
#ifndef WEFT_PROTO_STATE_H
#define WEFT_PROTO_STATE_H

#include "weft/engine.h"
#include "weft/table.h"

struct weft_peer {
    /* Sending. */
    struct weft_link *link; /* NULL for this process itself */
    int64_t credit;
    size_t direct_limit; /* weft_engine_try_send takes lengths below this */
    struct weft_list backlog;
    uint32_t unsent_grant;

    /* Receiving. */
    int64_t allowance;          /* the peer's credit, once it has our grants and we its packets */
    int64_t answered_allowance; /* as it was at our last long send, to show any arrival since */
    int64_t review_level;       /* below which the allowance is worth topping up */
    size_t incoming_left; /* bytes still to come in MORE, for one of these two or for nobody */
    struct weft_receive *incoming_receive;
    struct weft_message *incoming_message;
    size_t held;    /* cost of its unexpected messages */
    size_t ceiling; /* what `held` may reach while the process is over its budget */
    size_t window;
    struct weft_list starved_entry;

    struct weft_list replies;
    struct weft_list serving;
    struct weft_list settling;
    struct weft_list busy_entry;

    struct weft_list entry;
    char label[WEFT_LABEL_SIZE];
};

struct weft_context {
    struct weft_matcher matcher;
    uint32_t id;
};

enum weft_message_form {
    WEFT_MESSAGE_EAGER, /* the bytes are the message */
    WEFT_MESSAGE_START, /* a weft_start, then what has been pushed so far */
    WEFT_MESSAGE_LOCAL  /* a pointer to this process's own waiting weft_send */
};

struct weft_message {
    union {
        struct weft_match_message match;
        struct weft_message *next_spare;
    };
    struct weft_peer *peer;
    uint32_t stored;
    uint32_t cost : 23;
    uint32_t form : 2;
    uint32_t size_class : 7;
    char bytes[];
};

#define WEFT_SIZE_CLASSES 72

struct weft_engine {
    bool failed;    /* stored atomically, for weft_engine_has_failed */
    bool abandoned; /* the failure has been acted on */
    bool has_helper;
    bool has_network; /* only such a lane ever holds a packet */
    int lane_count;
    int next_lane;
    int event_count;
    unsigned quiet_network_polls;
    unsigned local_link_count;
    enum weft_urgency urgency[2]; /* indexed by whether the send is blocking */
    struct weft_lane *lanes[WEFT_LANE_KINDS];
    struct weft_event *events;
    struct weft_counters *counters;
    struct weft_context **contexts;
    uint32_t context_capacity;

    struct weft_list completed;
    bool self_has_completed; /* the self lane has added to `completed` since it was last empty */
    struct weft_list busy_peers;    /* with something to send and the credit for it */
    struct weft_list starved_peers; /* out of credit and refused more, longest first */
    struct weft_list waiting_sends;
    struct weft_list open_receives; /* matched, and not yet full */
    struct weft_handles send_handles;
    struct weft_handles receive_handles;

    size_t budget;
    size_t window_growth; /* by which all windows together exceed their first size */
    uint64_t last_overdraft;

    struct weft_message *spare_messages[WEFT_SIZE_CLASSES];
    size_t spare_bytes;

    struct weft_map peer_names;
    struct weft_list peers;
    struct weft_engine_setup setup;
    char label[WEFT_LABEL_SIZE];
};

static inline void weft_complete(struct weft_engine *engine, struct weft_operation *operation)
{
    weft_list_append(&engine->completed, &operation->link);
}

static inline void weft_mark_busy(struct weft_engine *engine, struct weft_peer *peer)
{
    if (weft_list_is_empty(&peer->busy_entry)) {
        weft_list_append(&engine->busy_peers, &peer->busy_entry);
    }
}

/* engine.c */
void weft_close_lanes(struct weft_engine *engine);
struct weft_context *weft_context_create(struct weft_engine *engine, uint32_t id);

/* Makes the context if a packet has come before it. NULL fails the engine. */
static inline struct weft_context *weft_context_for(struct weft_engine *engine, uint32_t id)
{
    if (WEFT_LIKELY(id < engine->context_capacity && engine->contexts[id] != NULL)) {
        return engine->contexts[id];
    }
    return weft_context_create(engine, id);
}

/* event.c. `taker` is NULL, or a receive that is not posted and accepts this EAGER. */
void weft_handle_event(struct weft_engine *engine, const struct weft_event *event);
void weft_handle_packet(struct weft_engine *engine, const struct weft_event *event,
                        struct weft_receive *taker);

/* progress.c. Returns whether anything was sent. */
bool weft_pump_busy_peers(struct weft_engine *engine);

/* failure.c. Failing only logs and sets `failed`, so it is safe anywhere. The next progress call
 * does the rest, when nothing is half done. */
void weft_fail(struct weft_engine *engine, const char *format, ...) WEFT_PRINTF(2);
void weft_fail_for_memory(struct weft_engine *engine);
void weft_fail_for_packet(struct weft_engine *engine, const struct weft_peer *peer);
void weft_abandon_everything(struct weft_engine *engine);

/* message.c. Creating fails the engine if it returns NULL. */
struct weft_message *weft_message_create(struct weft_engine *engine, struct weft_peer *peer,
                                         enum weft_message_form form, size_t capacity);
void weft_message_queue(struct weft_context *context, struct weft_message *message, int32_t source,
                        int32_t tag);
void weft_message_destroy(struct weft_engine *engine, struct weft_message *message);
size_t weft_message_length(const struct weft_message *message);
void weft_message_free_spares(struct weft_engine *engine);

/* credit.c */
void weft_credit_open(struct weft_peer *peer);
void weft_credit_review(struct weft_engine *engine, struct weft_peer *peer);
void weft_credit_relieve_starved(struct weft_engine *engine, enum weft_caller caller);
bool weft_credit_grant_is_due(const struct weft_peer *peer);
uint64_t weft_credit_overdraft_interval(const struct weft_engine *engine, enum weft_caller caller);

/* Records an envelope's arrival, once its message has been matched or stored. */
static inline void weft_credit_charge(struct weft_engine *engine, struct weft_peer *peer,
                                      size_t pushed)
{
    peer->allowance -= (int64_t)(pushed + WEFT_ENVELOPE_COST);
    if (WEFT_UNLIKELY(peer->allowance < peer->review_level)) {
        weft_credit_review(engine, peer);
    }
}

/* A header that carries whatever credit the peer is owed. If it is sent, call weft_granted. */
static inline struct weft_header weft_header_for(const struct weft_peer *peer,
                                                 enum weft_packet_kind kind, uint64_t handle)
{
    return (struct weft_header){.kind = kind, .credit = peer->unsent_grant, .handle = handle};
}

static inline struct weft_header weft_envelope_header(const struct weft_peer *peer,
                                                      enum weft_packet_kind kind,
                                                      struct weft_envelope envelope)
{
    return (struct weft_header){.kind = kind,
                                .context = envelope.context,
                                .credit = peer->unsent_grant,
                                .source = envelope.source,
                                .tag = envelope.tag};
}

static inline void weft_granted(struct weft_peer *peer)
{
    peer->unsent_grant = 0;
}

/* piece.c. Each sends one packet; false means no room. The first is EAGER or START, and the next
 * are MORE or DATA, with the buffer's bytes up to `end`. */
bool weft_piece_send_first(struct weft_send *send, enum weft_urgency urgency);
bool weft_piece_send_next(struct weft_send *send, enum weft_packet_kind kind, size_t end);

/* send.c */
bool weft_send_pump(struct weft_engine *engine, struct weft_peer *peer);
void weft_send_answered(struct weft_engine *engine, uint64_t handle, struct weft_accept accept,
                        const struct weft_peer *peer);
void weft_send_loan_returned(struct weft_engine *engine, struct weft_send *send);
void weft_send_offer_taken(struct weft_engine *engine, uint64_t handle);

/* reply.c */
void weft_reply_accept(struct weft_engine *engine, struct weft_peer *peer, uint64_t send_handle,
                       struct weft_accept accept);
bool weft_reply_pump(struct weft_engine *engine, struct weft_peer *peer);
void weft_reply_discard(struct weft_peer *peer);

/* receive.c */
void weft_receive_eager(struct weft_engine *engine, struct weft_peer *peer,
                        struct weft_header header, const void *bytes, size_t length);
/* Ends a receive that was never posted with an EAGER that it accepts. */
void weft_receive_whole(struct weft_receive *receive, struct weft_header header, const void *bytes,
                        size_t length);
void weft_receive_start(struct weft_engine *engine, const struct weft_event *event);
void weft_receive_more(struct weft_engine *engine, const struct weft_event *event);
void weft_receive_data(struct weft_engine *engine, const struct weft_event *event);
void weft_receive_fetch_ended(struct weft_engine *engine, uint64_t handle, bool succeeded);
struct weft_receive *weft_receive_take_posted(struct weft_engine *engine,
                                              struct weft_context *context, int32_t source,
                                              int32_t tag);
void weft_receive_set_length(struct weft_receive *receive, size_t message_length);

/* self.c */
#define WEFT_SELF_COPY_LIMIT (4 * WEFT_KIB)
bool weft_self_send(struct weft_engine *engine, struct weft_send *send);
void weft_self_receive(struct weft_engine *engine, const struct weft_message *message,
                       struct weft_receive *receive);
struct weft_send *weft_self_waiting_send(const struct weft_message *message);

#endif
