/* The ofi lane's state, and the calls between its parts.
 *
 * A link to a peer has one path for each pair of rails that may reach each other. Its frames take
 * one of them, the packet path; chunks of bulk data take any.
 *
 * Completions and records only change state and mark their link active. Whatever that makes
 * possible is posted afterwards, by weft_ofi_link_service, so that nothing re-enters. */
#ifndef WEFT_OFI_STATE_H
#define WEFT_OFI_STATE_H

#include <stdalign.h>

#include "lane/ofi/frame.h"
#include "lane/ofi/rail.h"
#include "weft/address.h"
#include "weft/lane.h"
#include "weft/stripe.h"
#include "weft/table.h"

#define WEFT_OFI_NEVER UINT64_MAX
/* Those that this end pairs, and as many again that the peer may. */
#define WEFT_OFI_MAX_PATHS (2 * WEFT_MAX_RAILS)
#define WEFT_OFI_PROBE_SIZE (32 * WEFT_KIB)
#define WEFT_OFI_PROBES_IN_FLIGHT 4

enum weft_ofi_operation_kind {
    WEFT_OFI_RECEIVE_FRAME,
    WEFT_OFI_SEND_RECORDS,
    WEFT_OFI_SEND_SIGNAL,
    WEFT_OFI_SEND_CHUNK,
    WEFT_OFI_RECEIVE_CHUNK
};

/* The start of a buffer or a chunk. */
struct weft_ofi_operation {
    struct fi_context2 context;
    enum weft_ofi_operation_kind kind;
    struct weft_list entry;
    struct weft_ofi_path *path;
};

/* The end of a frame, which is sent from where it lies in the program's buffer. */
struct weft_ofi_zero_copy {
    const void *bytes;
    size_t length;
    void *owner;
};

/* Holds one frame. */
struct weft_ofi_buffer {
    struct weft_ofi_operation operation;
    struct weft_ofi_rail *rail; /* that it receives on; NULL if it is used only once */
    size_t length;
    /* Unless its length is 0. The `length` above includes it. */
    struct weft_ofi_zero_copy zero_copy;
    struct fid_mr *registrations[WEFT_MAX_RAILS];
    alignas(WEFT_CACHE_LINE) char bytes[];
};

/* An offer or a get. */
struct weft_ofi_transfer {
    struct weft_list entry;
    struct weft_ofi_link *link;
    enum weft_event_kind ending;
    bool is_striped;
    char *base;
    size_t length; /* of an offer: what may be fetched, and after the first pull what will be */
    size_t pulled;
    size_t moved;
    uint64_t key;
    uint64_t cookie;
};

struct weft_ofi_chunk {
    struct weft_ofi_operation operation;
    struct weft_ofi_transfer *transfer; /* NULL in a probe */
    char *base;
    size_t length;
    uint64_t tag;
    struct fid_mr *registration;
};

enum weft_ofi_path_state {
    WEFT_OFI_UNTRIED,
    WEFT_OFI_CALLING,
    WEFT_OFI_ANSWERED,
    WEFT_OFI_LEFT_OUT
};

/* Paces what the provider will not take. */
struct weft_ofi_refusals {
    int count; /* in a row */
    int error; /* the last that was more than "try again" */
    uint64_t since;
    uint64_t retry_at;
    uint64_t reconnecting; /* time refused with nothing in flight, on a path that had answered */
};

/* What health.c knows of a path. Its times add up only while this process polls, so that its own
 * absence is never held against the peer. */
struct weft_ofi_health {
    bool is_owed;        /* an answer, at the last review */
    int knocks_answered; /* since anything came */
    uint64_t silence;    /* since anything came */
    uint64_t stall;      /* since more was confirmed, or since the last PING */
    uint32_t ping_serial;
    uint32_t
        confirming;     /* the count of sent messages that a process about to die has asked about */
    uint32_t ping_mark; /* what had surely left before that PING */
    int strikes;        /* PONGs in a row that fell short of their mark */
    int knock;          /* a socket, or -1 */
    uint64_t knocked_at; /* the silence at which that began */
};

struct weft_ofi_path {
    struct weft_ofi_link *link;
    struct weft_ofi_rail *rail;
    fi_addr_t address; /* FI_ADDR_NOTAVAIL until first use */
    int remote;        /* the peer's rail */
    enum weft_ofi_path_state state;
    bool is_spare;
    /* These three count RECORDS and PROBE frames, and chunks. */
    uint32_t sent;
    uint32_t confirmed; /* of those, by the peer */
    uint32_t received;
    int sends_in_flight;
    int signals_in_flight; /* among them */
    int injects_in_a_row;
    unsigned signals; /* bit (1 << kind) for each frame that is still to be sent */
    uint32_t pong_serial;
    uint32_t probes_pulled;
    uint32_t probes_served;
    struct weft_ofi_refusals refusals;
    struct weft_ofi_health health;
    struct weft_list chunks; /* pulled by the peer, and still to be sent */
    struct weft_flow flow;   /* from the peer */
};

/* Both sides of measuring a link's paths. */
struct weft_ofi_measuring {
    bool is_due;           /* the link could stripe, and has not asked the peer to measure */
    size_t volume;         /* sent so far */
    uint64_t paused_until; /* no new frame of packets until then or PREFER; 0 if not paused */
    uint64_t prefer_by;    /* when the peer is owed PREFER; 0 if it is not */
    uint64_t probe_again_at;
    struct weft_ofi_path *inbound; /* the best from the peer; NULL until it asks for measuring */
};

struct weft_ofi_link {
    struct weft_link base;
    struct weft_ofi_lane *lane;
    struct weft_ofi_path *packet_path; /* NULL until a path has answered */

    struct weft_list queue;       /* frames to send */
    struct weft_ofi_buffer *last; /* of them, still open for records; NULL if there are none */
    size_t queued_frames;
    int frames_in_flight;
    size_t bytes_in_flight;
    bool is_congested; /* those are really in flight, not just unread in the queue */
    uint32_t next_sequence;
    uint64_t epoch;      /* the lane's, at the last packet */
    uint64_t sent_at;    /* the last blocking packet */
    int burst;           /* blocking packets that came right after another */
    uint64_t run_length; /* non-blocking packets in that epoch */
    bool is_cutting;     /* the message being written is cut to fill frames */
    uint64_t long_runs;  /* in a row */

    uint32_t expected_sequence;
    struct weft_list early; /* frames that overtook one, in order */
    struct weft_list gets;  /* with bytes still to pull */
    int open_gets;

    struct weft_ofi_path *preferred;   /* as the packet path */
    bool prefers_by_rate;              /* so that the order of the paths no longer counts */
    struct weft_ofi_path *former_path; /* while frames sent on it may be under way */
    uint32_t former_mark;
    struct weft_ofi_measuring measuring;

    bool said_goodbye;
    bool has_departed; /* the peer wants nothing more */
    bool owes_farewell;
    bool has_answered;
    bool was_called_deaf; /* in a warning */
    uint64_t reviewed_at;

    struct weft_list entry;
    struct weft_list held_entry;
    struct weft_list active_entry;
    struct weft_list watched_entry;
    struct weft_list crowded_entry;

    int path_count;
    struct weft_ofi_path *paths[WEFT_OFI_MAX_PATHS]; /* best first */
    char label[WEFT_LABEL_SIZE];
    uint64_t secret;
    bool has_helper;
    int remote_count;
    struct weft_ofi_rail_address remotes[];
};

struct weft_ofi_lane {
    struct weft_lane base;
    struct weft_lane_setup setup;
    uint64_t now;   /* at the last poll */
    uint64_t epoch; /* counts polls and flushes */
    bool coalesces;
    bool has_helper; /* so that packets may be left with the provider, or held */
    bool is_polling; /* and has had its one read of each queue */
    bool has_moved;  /* since the last poll said so */
    size_t frame_size;
    /* Messages from these lengths are cut to fill frames, and sent without a copy. 0 means never.
     */
    size_t least_cut;
    size_t least_zero_copy;
    size_t stripe_from; /* a get's length */

    struct weft_list arrivals;       /* frames not yet looked at */
    struct weft_ofi_buffer *reading; /* the frame that `reader` is in, or NULL */
    struct weft_ofi_reader reader;
    struct weft_list spent; /* frames that events may point into until the next poll */
    struct weft_list
        zero_copy_done;    /* sent frames whose zero-copy sends are still to be reported */
    struct weft_list pool; /* free buffers for sending, the warmest last */
    int pool_size;

    struct weft_list links;
    struct weft_map link_names;
    struct weft_list held;    /* links with packets that wait for a flush */
    struct weft_list active;  /* links to service in the next poll */
    struct weft_list watched; /* links to review */
    uint64_t review_at;
    uint64_t linger_until; /* 0 until every peer has departed */

    struct weft_handles offers;
    struct weft_list transfers; /* all but those in a link's `gets` and in `finished` */
    struct weft_list finished;
    uint64_t tag_seed;
    uint64_t tags_made;
    char *probe_memory; /* zeros to send, then room to receive; NULL until needed */

    int rail_count;
    int next_rail;                    /* to be read first */
    struct weft_ofi_rail *usual_rail; /* that packets last came on */
    struct weft_ofi_rail rails[WEFT_MAX_RAILS];

    bool has_failed;
    bool failure_is_due; /* as an event */
    struct weft_error failure;
    struct weft_ofi_address address;
};

static inline struct weft_ofi_lane *weft_ofi_lane_of(struct weft_lane *lane)
{
    return WEFT_CONTAINER(lane, struct weft_ofi_lane, base);
}

static inline struct weft_ofi_link *weft_ofi_link_of(struct weft_link *link)
{
    return WEFT_CONTAINER(link, struct weft_ofi_link, base);
}

static inline struct weft_ofi_buffer *weft_ofi_buffer_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct weft_ofi_buffer, operation.entry);
}

static inline struct weft_ofi_chunk *weft_ofi_chunk_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct weft_ofi_chunk, operation.entry);
}

static inline void weft_ofi_activate(struct weft_ofi_link *link)
{
    if (weft_list_is_empty(&link->active_entry)) {
        weft_list_append(&link->lane->active, &link->active_entry);
    }
}

/* Whether a peer that has gone is then no failure. */
static inline bool weft_ofi_is_ending(const struct weft_ofi_link *link)
{
    return link->said_goodbye || link->lane->base.is_ending;
}

/* Compares counters that wrap. */
static inline bool weft_ofi_is_before(uint32_t first, uint32_t second)
{
    return (int32_t)(first - second) < 0;
}

/* failure.c. Only the first failure is reported. */
void weft_ofi_fail(struct weft_ofi_lane *lane, const char *format, ...) WEFT_PRINTF(2);
void weft_ofi_fail_for_memory(struct weft_ofi_lane *lane);
void weft_ofi_fail_for_record(struct weft_ofi_link *link);
/* Unless the link was ending anyway. */
void weft_ofi_fail_for_loss(struct weft_ofi_path *path, const char *evidence);
/* For an operation on the program's memory, or with a length of 0 on the lane's own. */
void weft_ofi_fail_for_transfer(struct weft_ofi_path *path, const void *buffer, size_t length,
                                int error);
void weft_ofi_fail_for_call(struct weft_ofi_path *path, const char *call, int error);
void weft_ofi_fail_for_silence(struct weft_ofi_path *path);
void weft_ofi_warn_left_out(struct weft_ofi_path *path);
void weft_ofi_warn_deaf(struct weft_ofi_path *path);

/* buffer.c. Those that return NULL or false have failed the lane. */
struct weft_ofi_buffer *weft_ofi_buffer_create(struct weft_ofi_lane *lane, size_t capacity);
void weft_ofi_buffer_destroy(struct weft_ofi_buffer *buffer);
void weft_ofi_buffers_destroy(struct weft_list *buffers);
struct weft_ofi_buffer *weft_ofi_buffer_take(struct weft_ofi_lane *lane);
void weft_ofi_buffer_give_back(struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer);
bool weft_ofi_buffer_register(struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer,
                              struct weft_ofi_rail *rail);

/* link.c */
enum weft_reach weft_ofi_connect(struct weft_lane *base, const struct weft_contact *contact,
                                 struct weft_link **result, struct weft_error *error);
void weft_ofi_link_destroy(struct weft_ofi_link *link);
/* Makes the path if need be. NULL if these rails cannot form one. */
struct weft_ofi_path *weft_ofi_link_path(struct weft_ofi_link *link, int local, int remote);
void weft_ofi_link_note_answer(struct weft_ofi_path *path);
void weft_ofi_link_service(struct weft_ofi_link *link);

/* path.c */
void weft_ofi_path_call(struct weft_ofi_path *path);
void weft_ofi_path_signal(struct weft_ofi_path *path, enum weft_ofi_frame_kind kind);
/* Every send on a path stands between these two. False from either means: not sent, keep it. The
 * link is serviced again when it is time. `operation` is NULL if no completion will come. */
bool weft_ofi_path_is_ready(struct weft_ofi_path *path);
bool weft_ofi_path_accepted(struct weft_ofi_path *path, ssize_t result,
                            struct weft_ofi_operation *operation, size_t length);
/* On success the buffer is the provider's, or back in the pool. */
bool weft_ofi_path_post_frame(struct weft_ofi_path *path, struct weft_ofi_buffer *buffer,
                              enum weft_ofi_frame_kind kind, uint32_t sequence);
void weft_ofi_path_post_signals(struct weft_ofi_path *path);

/* send.c */
bool weft_ofi_send(struct weft_link *base, struct weft_header header, const void *payload,
                   size_t length, enum weft_urgency urgency);
enum weft_write_result weft_ofi_write(struct weft_link *base, struct weft_header header,
                                      struct weft_payload *payload, enum weft_urgency urgency);
void weft_ofi_flush(struct weft_lane *base);
bool weft_ofi_is_settled(struct weft_link *base);
/* Queues one of the lane's own records, for which there is always room. */
void weft_ofi_queue_record(struct weft_ofi_link *link, enum weft_ofi_record_kind kind,
                           const void *body, size_t length);
/* Sends what is queued, or holds it for the flush in a burst. */
void weft_ofi_submit(struct weft_ofi_link *link);
void weft_ofi_post_queue(struct weft_ofi_link *link);

/* completion.c. Reads the queue once; returns whether it held anything. */
bool weft_ofi_read_completions(struct weft_ofi_lane *lane, struct weft_ofi_rail *rail, int limit);

/* receive.c */
bool weft_ofi_create_receives(struct weft_ofi_lane *lane, struct weft_ofi_rail *rail);
void weft_ofi_repost_receives(struct weft_ofi_lane *lane);
int weft_ofi_read_arrivals(struct weft_ofi_lane *lane, struct weft_event *events, int capacity);

/* poll.c */
int weft_ofi_poll(struct weft_lane *base, struct weft_event *events, int capacity, bool *worked);
enum weft_sleep_verdict weft_ofi_prepare_sleep(struct weft_lane *base, struct weft_sleep *sleep);

/* bulk.c */
uint64_t weft_ofi_make_tag(uint64_t seed, uint64_t number);
bool weft_ofi_offer(struct weft_link *base, struct weft_transfer *transfer,
                    struct weft_remote_key *remote_key);
void weft_ofi_withdraw(struct weft_link *base, struct weft_transfer *transfer);
bool weft_ofi_get(struct weft_link *base, struct weft_transfer *transfer,
                  struct weft_remote_key remote_key);
void weft_ofi_pull_gets(struct weft_ofi_link *link);
bool weft_ofi_pull_probe(struct weft_ofi_path *path);
void weft_ofi_take_probe(struct weft_ofi_path *path, uint32_t count);
void weft_ofi_take_pull(struct weft_ofi_link *link, struct weft_ofi_pull pull);
void weft_ofi_post_chunks(struct weft_ofi_path *path);
void weft_ofi_chunk_moved(struct weft_ofi_chunk *chunk);
void weft_ofi_chunk_destroy(struct weft_ofi_chunk *chunk);
void weft_ofi_chunks_destroy(struct weft_list *chunks);
void weft_ofi_transfer_destroy(struct weft_ofi_transfer *transfer);
void weft_ofi_transfers_destroy(struct weft_list *transfers);

/* measure.c */
/* Whether packets may go on; asks the peer to measure once the link has carried enough. */
bool weft_ofi_measure_allows_packets(struct weft_ofi_link *link);
void weft_ofi_measure_note_offer(struct weft_ofi_link *link, size_t length);
void weft_ofi_measure_note_get(struct weft_ofi_link *link);
void weft_ofi_take_measure(struct weft_ofi_path *path);
void weft_ofi_take_prefer(struct weft_ofi_link *link, struct weft_ofi_ends ends);
void weft_ofi_measure_service(struct weft_ofi_link *link);
/* Returns when it next needs a review. */
uint64_t weft_ofi_measure_review(struct weft_ofi_link *link);

/* health.c */
/* Has the link reviewed by then, and from then on for as long as it waits for anything. */
void weft_ofi_watch(struct weft_ofi_link *link, uint64_t deadline);
void weft_ofi_watch_for_confirmation(struct weft_ofi_link *link);
void weft_ofi_review(struct weft_ofi_lane *lane);
void weft_ofi_take_pong(struct weft_ofi_path *path, const struct weft_ofi_frame *pong);
void weft_ofi_warn_of_unanswered_paths(struct weft_ofi_link *link);

/* goodbye.c */
void weft_ofi_take_goodbye(struct weft_ofi_link *link);
void weft_ofi_depart(struct weft_ofi_link *link);
void weft_ofi_goodbye_service(struct weft_ofi_link *link);
bool weft_ofi_has_left(struct weft_link *base);
bool weft_ofi_confirm(struct weft_lane *base);
bool weft_ofi_drain(struct weft_lane *base);

#endif
