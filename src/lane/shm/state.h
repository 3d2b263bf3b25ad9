/* The shm lane's state, and the calls between its parts.
 *
 * A sender starts on the receiver's inbox. Once it has shown itself busy it takes one of the
 * receiver's rings, and gives it back after a while of silence. Both moves are markers in the
 * inbox, which keeps its packets in order. */
#ifndef WEFT_SHM_STATE_H
#define WEFT_SHM_STATE_H

#include "lane/shm/porter.h"
#include "weft/address.h"
#include "weft/lane.h"
#include "weft/list.h"
#include "weft/table.h"
#include "weft/tuner.h"

enum weft_slot_type {
    WEFT_SLOT_PACKET,
    WEFT_SLOT_GREETING,   /* the payload is a weft_greeting */
    WEFT_SLOT_ENTER_RING, /* the payload of both is a weft_ring_move */
    WEFT_SLOT_LEAVE_RING,
    WEFT_SLOT_HELP, /* the payload is a weft_help */
    WEFT_SLOT_RELAY /* the payload is part of a large message */
};

/* A sender's first slot, so that the receiver need not ask the name service who it is. */
struct weft_greeting {
    struct weft_shm_address address;
    char label[WEFT_LABEL_SIZE];
};

struct weft_ring_move {
    int32_t ring;
    int32_t baton; /* in the receiver's segment, if the sender has just opened one; else -1 */
};

/* A receiver invites the sender to help with what it is getting. */
struct weft_help {
    uint64_t key;
    uint64_t address;
    uint64_t length;
    uint32_t generation;
    uint16_t board;
    bool is_relay;
};

#define WEFT_SHM_FRAGMENT_SIZE (16 * WEFT_KIB)
#define WEFT_SIZE_RANGES 4

struct weft_shm_link {
    struct weft_link base;
    struct weft_queue_writer writer;
    struct weft_segment *segment; /* the peer's; NULL while attaching, and once it has finished */
    int doorbell;
    int ring;         /* -1 while on the inbox */
    bool opens_baton; /* true at one end of the pair, until it has */
    bool owes_greeting;
    uint32_t inbox_packets;
    /* The peer's last slot was written after it had read all of ours, so the two take turns. When
     * their messages cross instead, the baton's line would only be fought over. */
    bool takes_turns;
    uint32_t slots_written;
    uint32_t slots_read;
    uint32_t burst_start; /* slots_written when we last read one */
    bool has_written;     /* to its ring, since the last sweep */
    pid_t process;
    bool can_read;
    bool can_write;
    struct weft_list refused_entry;
    struct weft_list gets;
    struct weft_list helping; /* offers whose receiver has invited us to share the work */
    struct weft_list copying_entry;
    struct weft_list attaching_entry;
    struct weft_list entry;
    uint64_t last_relayed; /* from the peer */
    uint64_t full_since;   /* when relays to it first found no room; 0 once one finds some */
    uint64_t last_get_done;
    int timed_gets;     /* under way */
    bool was_streaming; /* the last get began behind another */
    struct weft_tuner_group group;
    struct weft_tuner tuners[WEFT_SIZE_RANGES][2]; /* way 0 is the relay */
    struct weft_baton_end baton;
    struct weft_greeting peer;
};

/* A queue that this process reads. */
struct weft_shm_source {
    struct weft_queue_reader reader;
    struct weft_shm_link *link; /* NULL for the inbox */
    int ring;
    uint32_t run;         /* packets read since we last wrote to their sender */
    uint8_t lags_to_skip; /* after one in which not even half came */
};

struct weft_shm {
    struct weft_lane base;
    int source_count;
    int first_source; /* sources take turns to go first */
    int last_source;  /* to have had anything */
    unsigned polls;
    bool is_on_heels; /* of that source's writer, in a burst */
    bool introducing;
    struct weft_list copying;   /* links that have, or have just had, gets or offers to help with */
    struct weft_list attaching; /* links whose peer has not yet handed over its segment */
    struct weft_shm_source sources[1 + WEFT_SEGMENT_RINGS]; /* the inbox, then the rings in use */

    struct weft_baton_end *arrived_baton; /* in the batch that is out */

    struct weft_segment *segment;
    struct weft_map link_names;
    struct weft_list links;
    struct weft_list finished_links;
    struct weft_list refused_links; /* that have found no room since the last sleep */
    uint64_t last_sweep;
    uint64_t grace_end; /* 0 once it is over */

    int line; /* to the porter of the first link that is attaching, or -1 */
    uint64_t asked_at;
    /* Valgrind does not see what another process writes over memory that it holds for undefined, so
     * no sender may write to a receive buffer, and no baton is opened. */
    bool is_under_valgrind;
    struct weft_error failure;

    struct weft_handles offers;
    int free_board_count;
    uint16_t free_boards[WEFT_SEGMENT_BOARDS];
    struct weft_shm_transfer *get_on_board[WEFT_SEGMENT_BOARDS];

    struct weft_lane_setup setup;
    struct weft_porter porter;

    alignas(WEFT_CACHE_LINE) char staging[WEFT_QUEUE_PAYLOAD_LIMIT];
};

static inline struct weft_shm *weft_shm_of(struct weft_lane *lane)
{
    return WEFT_CONTAINER(lane, struct weft_shm, base);
}

static inline struct weft_shm_link *weft_shm_link_of(struct weft_link *link)
{
    return WEFT_CONTAINER(link, struct weft_shm_link, base);
}

static inline bool weft_shm_is_attaching(const struct weft_shm_link *link)
{
    return !weft_list_is_empty(&link->attaching_entry);
}

static inline bool weft_shm_has_left(const struct weft_shm_link *link)
{
    return link->segment != NULL
               ? atomic_load_explicit(&link->segment->closed, memory_order_acquire)
               : !weft_shm_is_attaching(link);
}

/* Whether a poll has more to do than read the queues. */
static inline bool weft_shm_has_errands(const struct weft_shm *shm)
{
    return !weft_list_is_empty(&shm->copying) || !weft_list_is_empty(&shm->attaching);
}

/* The source's next slot, be it the baton, or NULL. */
static inline const struct weft_slot *weft_shm_peek(const struct weft_shm_source *source)
{
    const struct weft_slot *slot = weft_queue_peek(&source->reader);
    return source->link != NULL &&
                   weft_baton_is_next(&source->link->baton, &source->reader, source->ring)
               ? source->link->baton.theirs
               : slot;
}

/* attach.c */
enum weft_reach weft_shm_connect(struct weft_lane *lane, const struct weft_contact *contact,
                                 struct weft_link **result, struct weft_error *error);
void weft_shm_prepare(struct weft_link *base);
/* Returns the number of events stored: one if the link cannot be attached. */
int weft_shm_attach_step(struct weft_shm *shm, struct weft_event *event, bool *worked);
void weft_shm_prepare_to_attach(const struct weft_shm *shm, struct weft_sleep *sleep);
void weft_shm_detach(struct weft_shm_link *link);

/* write.c */
bool weft_shm_send(struct weft_link *link, struct weft_header header, const void *payload,
                   size_t length, enum weft_urgency urgency);
enum weft_write_result weft_shm_write_payload(struct weft_link *base, struct weft_header header,
                                              struct weft_payload *payload,
                                              enum weft_urgency urgency);
/* A slot of any type. False means no room. */
bool weft_shm_write(struct weft_shm_link *link, enum weft_slot_type type, struct weft_header header,
                    const void *payload, size_t length);
void weft_shm_leave_ring(struct weft_shm_link *link);

/* sweep.c */
void weft_shm_sweep(struct weft_shm *shm);

/* poll.c */
int weft_shm_poll(struct weft_lane *lane, struct weft_event *events, int capacity, bool *worked);

/* read.c. Each reads from the slot that was peeked; false leaves the marker for later. */
int weft_shm_read_source(struct weft_shm *shm, struct weft_shm_source *source,
                         const struct weft_slot *slot, struct weft_event *events, int capacity);
bool weft_shm_read_marker(struct weft_shm *shm, struct weft_shm_source *source,
                          const struct weft_slot *marker);
void weft_shm_release(struct weft_lane *lane);
/* Takes back the ring of a peer that will write no more. False if anything is still unread. */
bool weft_shm_retire_source(struct weft_shm *shm, const struct weft_shm_link *link);

/* sleep.c */
enum weft_sleep_verdict weft_shm_prepare_sleep(struct weft_lane *lane, struct weft_sleep *sleep);

/* bulk.c and relay.c */
void weft_shm_bulk_open(struct weft_shm *shm);
void weft_shm_bulk_close(struct weft_shm *shm);
bool weft_shm_offer(struct weft_link *link, struct weft_transfer *transfer,
                    struct weft_remote_key *remote_key);
void weft_shm_withdraw(struct weft_link *link, struct weft_transfer *transfer);
bool weft_shm_get(struct weft_link *link, struct weft_transfer *transfer,
                  struct weft_remote_key remote_key);
void weft_shm_take_invitation(struct weft_shm *shm, struct weft_shm_link *link,
                              const struct weft_help *help);
void weft_shm_take_relayed(struct weft_shm *shm, struct weft_shm_link *link,
                           const struct weft_slot *slot, const void *payload);
/* Whether a relay is about to run out of patience, which nothing would wake us for. */
bool weft_shm_has_relay(struct weft_shm *shm);
/* Copies at most one chunk. Returns the number of events stored: none or one. */
int weft_shm_bulk_step(struct weft_shm *shm, struct weft_event *event, bool *worked);

#endif
