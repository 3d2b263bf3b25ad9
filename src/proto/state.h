/* The engine's state, and the calls between its parts. */
#ifndef WEFT_PROTO_STATE_H
#define WEFT_PROTO_STATE_H

#include "weft/engine.h"
#include "weft/table.h"

struct weft_peer {
    /* Sending. */
    struct weft_link *link; /* NULL for this process itself */
    int64_t credit;
    size_t direct_limit;   /* weft_engine_try_send takes lengths below this */
    size_t buffered_limit; /* the lane's, or its eager limit if that is less */
    struct weft_list backlog;
    uint32_t unsent_grant;
    uint32_t rts_credit;
    uint64_t stalled_since; /* when the backlog last moved; 0 while it is empty */
    int64_t denied_credit;  /* what a send waited for in vain; 0 once that much has come */

    /* Receiving. */
    int64_t allowance;    /* the peer's credit, once it has our grants and we its packets */
    int64_t review_level; /* below which the allowance is worth topping up */
    size_t incoming_left; /* bytes still to come in MORE, for one of these two or for nobody */
    struct weft_receive *incoming_receive;
    struct weft_message *incoming_message;
    int64_t held;    /* the credit that its unexpected messages cost */
    int64_t ceiling; /* of `held` and `allowance` together, while the process is over its budget */
    size_t window;
    uint32_t rts_owed; /* RTS credit that it has spent */
    uint32_t rts_held; /* its unexpected messages that are only an envelope */
    uint32_t unsent_rts_grant;
    struct weft_list withheld_entry;

    struct weft_list deferred; /* its messages within `buffered_limit` whose payload has not come */
    struct weft_list starved_entry;
    bool has_been_consumed; /* an unexpected message was received since the last look at this */
    uint64_t consumed_at;

    struct weft_list replies;
    struct weft_list serving;
    struct weft_list serving_short; /* these go first, since a collective may be waiting for one */
    struct weft_list settling;
    struct weft_list busy_entry;

    struct weft_list entry;
    char label[WEFT_LABEL_SIZE];
};

struct weft_context {
    struct weft_matcher matcher;
    uint32_t id;
    void *owner;
};

enum weft_message_form {
    WEFT_MESSAGE_EAGER, /* the bytes are the message */
    WEFT_MESSAGE_RTS,   /* a weft_stored_rts, then what has been pushed so far */
    WEFT_MESSAGE_LOCAL  /* a pointer to this process's own waiting weft_send */
};

struct weft_message {
    union {
        struct weft_match_message match;
        struct weft_message *next_spare;
    };
    struct weft_peer *peer;
    uint32_t stored;
    uint32_t cost : 23; /* in credit; 0 if it came for RTS credit */
    uint32_t form : 2;
    uint32_t size_class : 7;
    _Alignas(uint64_t) char bytes[];
};

struct weft_stored_rts {
    struct weft_rts rts; /* its handle is 0 once the sender has been answered */
    struct weft_list deferred_entry;
    struct weft_prefetch *prefetch; /* NULL unless the rest was asked for before a match */
};

static inline struct weft_stored_rts *weft_stored_rts_of(const struct weft_message *message)
{
    return (struct weft_stored_rts *)message->bytes;
}

#define WEFT_SIZE_CLASSES 72

struct weft_engine {
    bool failed;    /* stored atomically, for weft_engine_has_failed */
    bool abandoned; /* the failure has been acted on */
    bool has_helper;
    bool is_draining;
    bool has_probed;      /* in vain, since the last progress call */
    bool awaits_deferral; /* a stalled send will be deferred if it has not left soon */
    bool has_network;     /* only such a lane ever holds a packet */
    int lane_count;
    int next_lane;
    int event_count;
    int events_left;         /* in the present progress call */
    size_t unfinished_sends; /* open nonblocking sends to other processes, and queued replies */
    unsigned quiet_network_polls;
    unsigned local_link_count;
    enum weft_urgency urgency[2]; /* indexed by whether the send is blocking */
    struct weft_lane *lanes[WEFT_LANE_KINDS];
    struct weft_event *events;
    struct weft_counters *counters;
    struct weft_context **contexts;
    uint32_t context_capacity;
    uint64_t posted_receives; /* in all contexts */
    uint64_t unexpected_messages;

    struct weft_list completed;
    bool self_has_completed; /* the self lane has added to `completed` since it was last empty */
    struct weft_list busy_peers;     /* with something to send and the credit for it */
    struct weft_list withheld_peers; /* whose RTS credit is kept until the program looks for more */
    struct weft_list starved_peers;  /* with `deferred` messages, the next to be served first */
    struct weft_list long_deferred;  /* deferred messages past their lane's `buffered_limit` */
    struct weft_list orphans;        /* unfinished prefetches of messages that were dropped */
    struct weft_list waiting_sends;
    struct weft_list open_receives; /* matched, and not yet full */
    struct weft_handles send_handles;
    struct weft_handles receive_handles;

    size_t budget;
    size_t held;          /* memory in unexpected messages, apart from envelopes alone */
    size_t first_windows; /* of all peers together */
    size_t window_growth; /* by which all windows together exceed their first size */
    size_t rts_held;      /* by all peers together */
    uint64_t last_look;
    uint64_t time_looked; /* the clock of overdrafts */
    uint64_t next_overdraft_look;
    uint64_t last_overdraft; /* to a peer that the program was not blocked on */
    size_t last_overdraft_size;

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

static inline bool weft_is_serving(const struct weft_peer *peer)
{
    return !weft_list_is_empty(&peer->serving) || !weft_list_is_empty(&peer->serving_short);
}

static inline void weft_mark_busy(struct weft_engine *engine, struct weft_peer *peer)
{
    if (weft_list_is_empty(&peer->busy_entry)) {
        weft_list_append(&engine->busy_peers, &peer->busy_entry);
    }
}

/* Whether any peer waits for us to take more, which nothing that arrives would remind us of. */
static inline bool weft_has_waiting_senders(const struct weft_engine *engine)
{
    return engine->unexpected_messages != 0 && (!weft_list_is_empty(&engine->withheld_peers) ||
                                                !weft_list_is_empty(&engine->starved_peers) ||
                                                !weft_list_is_empty(&engine->long_deferred));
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

/* event.c */
void weft_handle_event(struct weft_engine *engine, const struct weft_event *event);

/* failure.c. Failing only logs and sets `failed`, so it is safe anywhere. The next progress call
 * does the rest, when nothing is half done. */
void weft_fail(struct weft_engine *engine, const char *format, ...) WEFT_PRINTF(2);
void weft_fail_for_memory(struct weft_engine *engine);
void weft_fail_for_packet(struct weft_engine *engine, const struct weft_peer *peer);
void weft_abandon_everything(struct weft_engine *engine);

/* message.c. Creating fails the engine if it returns NULL. */
struct weft_message *weft_message_create(struct weft_engine *engine, struct weft_peer *peer,
                                         enum weft_message_form form, size_t capacity, size_t cost);
void weft_message_queue(struct weft_context *context, struct weft_message *message, int32_t source,
                        int32_t tag);
void weft_message_destroy(struct weft_engine *engine, struct weft_message *message);
/* Tells a sender that waits for an answer that nobody will receive the message. */
void weft_message_decline(struct weft_engine *engine, struct weft_message *message);
size_t weft_message_length(const struct weft_message *message);
void weft_message_free_spares(struct weft_engine *engine);

/* credit.c */
void weft_credit_open(struct weft_engine *engine, struct weft_peer *peer);
bool weft_budget_has_room(const struct weft_engine *engine, size_t bytes);
void weft_credit_review(struct weft_engine *engine, struct weft_peer *peer);
/* Gives the peer a first window whatever the budget, and returns the credit that this took. */
size_t weft_credit_renew(struct weft_engine *engine, struct weft_peer *peer);
bool weft_credit_grant_is_due(const struct weft_peer *peer);
/* Records that an envelope alone is held, or no longer. */
void weft_rts_credit_hold(struct weft_engine *engine, struct weft_peer *peer, int change);
/* Follows a rise in `rts_owed`. */
void weft_rts_credit_review(struct weft_engine *engine, struct weft_peer *peer);
void weft_rts_credit_release(struct weft_engine *engine);

/* Longer messages leave this much, so that a short one behind them still ends at once. */
#define WEFT_CREDIT_RESERVE (32 * WEFT_KIB)

/* The credit that must be there for a message to push this much. */
static inline int64_t weft_credit_needed(const struct weft_peer *peer, size_t length, size_t pushed)
{
    return (int64_t)(pushed + WEFT_ENVELOPE_COST +
                     (length > peer->buffered_limit ? WEFT_CREDIT_RESERVE : 0));
}

/* prefetch.c. Each takes a message of the form FIRST. */
void weft_deferred_add(struct weft_engine *engine, struct weft_message *message);
void weft_deferred_remove(struct weft_message *message);
/* These two say how much memory they took. */
size_t weft_prefetch_within_budget(struct weft_engine *engine, bool is_looking);
size_t weft_prefetch_past_budget(struct weft_engine *engine, struct weft_peer *peer);
bool weft_prefetch_is_due(const struct weft_engine *engine, bool is_looking);
/* The receive, which holds all that was pushed, goes on where the prefetch has got to. */
void weft_prefetch_hand_over(struct weft_engine *engine, struct weft_prefetch *prefetch,
                             struct weft_receive *receive);
void weft_prefetch_filled(struct weft_receive *receive);
void weft_prefetch_drop(struct weft_engine *engine, struct weft_prefetch *prefetch);
void weft_prefetch_free_orphans(struct weft_engine *engine);

/* overdraft.c. Granting returns whether it did. */
bool weft_overdraft_grant(struct weft_engine *engine, enum weft_caller caller);
uint64_t weft_overdraft_delay(const struct weft_engine *engine);

/* Records an envelope's arrival, once its message has been matched or stored. */
static inline void weft_credit_charge(struct weft_engine *engine, struct weft_peer *peer,
                                      size_t pushed)
{
    peer->allowance -= (int64_t)(pushed + WEFT_ENVELOPE_COST);
    if (WEFT_UNLIKELY(peer->allowance < peer->review_level)) {
        weft_credit_review(engine, peer);
    }
}

/* A header that carries whatever credit the peer is owed. If it is sent, call weft_note_grant_sent.
 */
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

static inline void weft_note_grant_sent(struct weft_peer *peer)
{
    peer->unsent_grant = 0;
}

/* protocol.c. Both are for the first send of a backlog; false fails the engine. */
bool weft_protocol_choose(struct weft_engine *engine, struct weft_send *send);
bool weft_protocol_defer(struct weft_engine *engine, struct weft_send *send);
bool weft_protocol_lacks_credit(const struct weft_send *send);
bool weft_protocol_may_defer(const struct weft_send *send);

/* send.c */
/* Longer than a peer that is reading takes to make room or to grant credit. */
#define WEFT_DEFER_AFTER (50 * WEFT_MICROSECOND)
bool weft_send_pump(struct weft_engine *engine, struct weft_peer *peer, enum weft_caller caller);
void weft_send_take_cts(struct weft_engine *engine, uint64_t handle, struct weft_cts cts,
                        const struct weft_peer *peer);
void weft_send_zero_copy_done(struct weft_engine *engine, struct weft_send *send);
void weft_send_offer_taken(struct weft_engine *engine, uint64_t handle);

/* reply.c */
void weft_reply_cts(struct weft_engine *engine, struct weft_peer *peer, uint64_t send_handle,
                    struct weft_cts cts);
bool weft_reply_pump(struct weft_engine *engine, struct weft_peer *peer);
void weft_reply_discard(struct weft_peer *peer);

/* receive.c */
void weft_receive_eager(struct weft_engine *engine, struct weft_peer *peer,
                        struct weft_header header, const void *bytes, size_t length);
void weft_receive_rts(struct weft_engine *engine, const struct weft_event *event);
void weft_receive_cut(struct weft_engine *engine, const struct weft_event *event);
void weft_receive_more(struct weft_engine *engine, const struct weft_event *event);
void weft_receive_data(struct weft_engine *engine, const struct weft_event *event);
void weft_receive_get_ended(struct weft_engine *engine, uint64_t handle, bool succeeded);
struct weft_receive *weft_receive_take_posted(struct weft_engine *engine,
                                              struct weft_context *context, int32_t source,
                                              int32_t tag);
void weft_receive_fill(struct weft_receive *receive, const void *bytes, size_t length);
void weft_receive_set_length(struct weft_receive *receive, size_t message_length);

/* self.c */
#define WEFT_SELF_COPY_LIMIT (4 * WEFT_KIB)
bool weft_self_send(struct weft_engine *engine, struct weft_send *send);
void weft_self_receive(struct weft_engine *engine, const struct weft_message *message,
                       struct weft_receive *receive);
struct weft_send *weft_self_waiting_send(const struct weft_message *message);

#endif
