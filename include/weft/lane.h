/* A lane is a way to reach peers. It carries packets reliably and in order, and moves large
 * contiguous buffers without packets. It knows nothing of matching or credit.
 *
 * The engine calls a lane from one thread at a time, though not always the same one. No call
 * blocks on the network or spins: "no room" is an ordinary result. */
#ifndef WEFT_LANE_H
#define WEFT_LANE_H

#include <poll.h>

#include "weft/buffer.h"
#include "weft/counters.h"
#include "weft/wire.h"

/* Every lane takes a payload of this size. */
#define WEFT_MIN_PACKET_LIMIT 256

struct weft_lane;

/* One end of the path to one peer. A lane embeds it in its own state and frees it on destroy. */
struct weft_link {
    struct weft_lane *lane;
    struct weft_peer *peer; /* the engine's; the lane leaves it alone */
};

/* How long a lane may hold a packet back so that it can share a send with later ones. */
enum weft_urgency {
    WEFT_SEND_NOW,      /* not at all: it takes whatever is held for this link with it */
    WEFT_SEND_BY_FLUSH, /* the caller will probably wait soon, and so flush */
    WEFT_SEND_BLOCKING  /* a blocking send: the program may now compute until the deadline */
};

/* Who makes a progress call. */
enum weft_caller {
    WEFT_CALLER_BLOCKED,
    WEFT_CALLER_SPINNING, /* blocked, and back within nanoseconds: a quiet network may be skipped */
    WEFT_CALLER_POLLING,  /* it has looked for something in vain, and may now compute */
    WEFT_CALLER_PASSING,  /* it has found all that it wanted */
    WEFT_CALLER_HELPER
};

static inline bool weft_is_blocked(enum weft_caller caller)
{
    return caller <= WEFT_CALLER_SPINNING;
}

/* Contiguous bytes that move without packets: a sender offers them and a receiver gets them.
 * The engine fills the first three fields. */
struct weft_transfer {
    char *base;
    size_t length;
    uint64_t cookie; /* comes back in the event that ends the transfer */
    void *state;     /* the lane's */
};

enum weft_write_result {
    WEFT_WRITE_NO_ROOM,
    WEFT_WRITE_TOO_LONG, /* only if the payload may not be cut */
    WEFT_WRITE_COPIED,
    WEFT_WRITE_ZERO_COPY /* the bytes must stay in place until ZERO_COPY_DONE */
};

enum weft_event_kind {
    WEFT_EVENT_PACKET,
    WEFT_EVENT_ZERO_COPY_DONE,
    WEFT_EVENT_OFFER_TAKEN, /* all that the peer gets has left the buffer; the offer is gone */
    WEFT_EVENT_GET_DONE,
    WEFT_EVENT_GET_FAILED, /* the buffer holds junk, the offer stands and the link is sound */
    WEFT_EVENT_BROKEN /* data may be lost; `payload` is the text that says why and what to try */
};

/* Pointers in an event hold until the lane's next `release`. They need not be aligned. */
struct weft_event {
    enum weft_event_kind kind;
    uint32_t length;        /* of the payload */
    struct weft_link *link; /* may be NULL in ZERO_COPY_DONE and BROKEN */
    const void *payload;
    union {
        struct weft_header header;
        uint64_t cookie;
        void *owner; /* of the payload */
    };
};

/* What a thread is about to sleep on. Lanes add descriptors and may shorten the timeout. */
struct weft_sleep {
    struct pollfd descriptors[WEFT_MAX_RAILS + 4];
    int count;
    uint64_t timeout;
    bool is_under_way; /* something that has been started is waiting for the descriptors */
};

enum weft_sleep_verdict {
    WEFT_SLEEP_READY,   /* anything new will wake a descriptor or is due after the timeout */
    WEFT_SLEEP_NOT_YET, /* poll again first */
    WEFT_SLEEP_NEVER    /* the lane has nothing to sleep on and must be polled */
};

enum weft_reach {
    WEFT_REACHED,
    WEFT_OUT_OF_REACH, /* this lane does not join the two; both ends reach the same verdict */
    WEFT_REACH_FAILED  /* it should have: out of memory or descriptors, say */
};

/* A peer as its modex address describes it to one lane. Nothing in it outlives the call. */
struct weft_contact {
    uint64_t name;
    const char *label;   /* "rank 3 on node17", for messages */
    const void *address; /* what the peer's lane published: unaligned and to be validated */
    size_t address_length;
    bool is_local; /* by the launcher's account */
};

struct weft_lane_operations {
    /* Makes the link, without waiting for the network. Fills `error` unless it returns REACHED. The
     * lane gives the peer this process's label and address before any packet. */
    enum weft_reach (*connect)(struct weft_lane *lane, const struct weft_contact *contact,
                               struct weft_link **link, struct weft_error *error);
    /* Before the program's first send to a peer that has written first. It may wait briefly for the
     * link to have room, or be NULL. */
    void (*prepare)(struct weft_link *link);

    /* Copies a packet in. False means no room for now. From then on the packet is the lane's to
     * deliver, even if the connection is still being made. */
    bool (*send)(struct weft_link *link, struct weft_header header, const void *payload,
                 size_t length, enum weft_urgency urgency);
    /* The same for any part of any buffer. The lane chooses how much goes into the packet, and
     * whether to copy it, and sets the payload's length to what it took. */
    enum weft_write_result (*write)(struct weft_link *link, struct weft_header header,
                                    struct weft_payload *payload, enum weft_urgency urgency);
    /* Sends what is held and clears `holding`. The engine calls it by the coalescing deadline. */
    void (*flush)(struct weft_lane *lane);
    /* Whether every packet given so far will arrive even if this process never calls again. */
    bool (*is_settled)(struct weft_link *link);
    /* Whether the peer has closed its lane, or said that it needs nothing more. */
    bool (*has_left)(struct weft_link *link);

    /* Lets the peer get the buffer, or its beginning. False means: use packets. The transfer
     * stays in place until OFFER_TAKEN or `withdraw`. */
    bool (*offer)(struct weft_link *link, struct weft_transfer *transfer,
                  struct weft_remote_key *remote_key);
    /* Ends an offer for which no get is under way. So a poll must list an OFFER_TAKEN before any
     * packet that the peer sent after its get. */
    void (*withdraw)(struct weft_link *link, struct weft_transfer *transfer);
    /* Fills the buffer, whose length is above zero and at most the length offered. False means: use
     * packets. The transfer stays in place until GET_DONE or GET_FAILED. */
    bool (*get)(struct weft_link *link, struct weft_transfer *transfer,
                struct weft_remote_key remote_key);

    /* Stores at most `capacity` events and returns how many. It reads each completion queue at most
     * once, takes at most `capacity` completions in all, and stops reading once it has any. It sets
     * `*worked` if anything moved, even with no event to show. */
    int (*poll)(struct weft_lane *lane, struct weft_event *events, int capacity, bool *worked);
    /* Follows each poll that returned events, once they are handled; sends may come between. */
    void (*release)(struct weft_lane *lane);
    enum weft_sleep_verdict (*prepare_sleep)(struct weft_lane *lane, struct weft_sleep *sleep);

    /* Only on a network. Called again and again between polls: true once the peers have every
     * packet given so far. The lane can go on afterwards. */
    bool (*confirm)(struct weft_lane *lane);
    /* Called again and again at the end, between polls: true once the lane may be destroyed
     * without loss to any peer that is still listening. */
    bool (*drain)(struct weft_lane *lane);
    /* Frees the lane and its links, with whatever is in flight. No buffer is touched afterwards. */
    void (*destroy)(struct weft_lane *lane);
};

struct weft_lane {
    struct weft_lane_operations operations;
    enum weft_lane_kind kind;
    bool holding; /* a packet waits for `flush`; only on a network */
    /* Data moves only while the lane is polled, and a poll costs a system call. The engine then
     * gives it the helper thread, and polls it less often while it is quiet. */
    bool is_network;
    bool reports_offer_taken; /* always, so the engine need not tell the sender */
    int completions_taken;    /* by the last poll that moved anything, events or not */

    /* The engine sets these three. */
    enum weft_caller caller; /* of the present poll */
    bool may_linger;         /* an empty poll of shared memory may look a few times more */
    bool is_ending;          /* this process is, so a peer that has gone is no failure */

    size_t packet_limit; /* the longest payload for `send` */
    size_t eager_limit;  /* larger messages wait for their receive */
    /* ob1 ends a standard send of up to this length with no receive, and programs rely on that. */
    size_t buffered_limit;
    size_t window; /* credit that keeps a link busy; a peer's window may grow to it */

    const void *address; /* what peers need to connect */
    size_t address_length;
    char description[256]; /* for people: the provider and rails, say */
};

/* What a lane is opened with. It may keep a copy; all that it points to outlives the lane. */
struct weft_lane_setup {
    const struct weft_settings *settings;
    struct weft_counters *counters;
    uint64_t name; /* this process, unique among all that it can meet */
    const char *label;
    int local_rank; /* among this job's processes on this host */
    void *topology; /* a loaded hwloc_topology_t, or NULL for the lane to load its own */
    /* For a peer that has written first. It runs the lane's `connect` and returns the link, or NULL
     * if the engine has failed. */
    struct weft_link *(*introduce)(void *engine, struct weft_lane *lane,
                                   const struct weft_contact *contact);
    void *engine;
};

/* Each returns NULL and fills `error` on failure. */
struct weft_lane *weft_shm_open(const struct weft_lane_setup *setup, struct weft_error *error);
struct weft_lane *weft_ofi_open(const struct weft_lane_setup *setup, struct weft_error *error);

#endif
