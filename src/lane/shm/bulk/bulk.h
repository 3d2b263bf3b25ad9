/* Large contiguous messages: the lane's `offer`, `withdraw` and `get`.
 *
 * The receiver chooses a method (method.h) and invites the sender to take part. Either end finishes
 * alone if the other is computing.
 *
 *   Shared copy   One copy, by system calls that both ends make (shared_copy.h).
 *   Relay         Two copies at once, into and out of the queue, with no system call (relay.h). */
#ifndef WEFT_SHM_BULK_H
#define WEFT_SHM_BULK_H

#include "lane/shm/bulk/copy.h"
#include "lane/shm/bulk/method.h"
#include "weft/table.h"

/* The transfers with one peer. */
struct weft_bulk_link {
    struct weft_copy_path path;
    struct weft_list gets;
    struct weft_list invited_offers; /* in which we still have work to do */
    struct weft_list active_entry;
    struct weft_method_chooser chooser;
};

struct weft_bulk {
    struct weft_segment *segment; /* our own */
    struct weft_counters *counters;
    bool is_enabled;
    bool receiver_copies_alone;
    struct weft_handles offers;
    int free_descriptor_count;
    uint16_t free_descriptors[WEFT_SEGMENT_COPY_DESCRIPTORS];
    struct weft_shm_copy *get_by_descriptor[WEFT_SEGMENT_COPY_DESCRIPTORS];
    /* Links that have, or have just had, gets or invited offers. Every poll reads it, so it comes
     * last, next to the lane's other polled fields. */
    struct weft_list active_links;
};

void weft_bulk_open(struct weft_bulk *bulk, struct weft_segment *segment,
                    const struct weft_lane_setup *setup, bool receiver_copies_alone);
/* Frees all transfers. No peer writes to a get's buffer afterwards. */
void weft_bulk_close(struct weft_bulk *bulk);

void weft_bulk_link_init(const struct weft_bulk *bulk, struct weft_bulk_link *link,
                         struct weft_channel *channel);
/* Each follows that change in the state of the channel's peer. */
void weft_bulk_link_attached(const struct weft_bulk *bulk, struct weft_bulk_link *link);
void weft_bulk_link_detached(struct weft_bulk_link *link);

/* While this is true, a transfer may point into the peer's segment. */
static inline bool weft_bulk_link_is_active(const struct weft_bulk_link *link)
{
    return !weft_list_is_empty(&link->active_entry);
}

/* These three have the contracts in weft/lane.h. */
bool weft_bulk_offer(struct weft_bulk *bulk, struct weft_bulk_link *link,
                     struct weft_transfer *transfer, struct weft_remote_key *key);
void weft_bulk_withdraw(struct weft_bulk *bulk, struct weft_transfer *transfer);
bool weft_bulk_get(struct weft_bulk *bulk, struct weft_bulk_link *link,
                   struct weft_transfer *transfer, struct weft_remote_key key);

/* Each handles a control slot of that type from the link's peer. */
void weft_bulk_on_invitation(struct weft_bulk *bulk, struct weft_bulk_link *link,
                             const void *payload);
void weft_bulk_on_relay(struct weft_bulk *bulk, struct weft_bulk_link *link,
                        const struct weft_slot *slot, const void *payload);

static inline bool weft_bulk_is_busy(const struct weft_bulk *bulk)
{
    return !weft_list_is_empty(&bulk->active_links);
}

/* Copies at most one chunk. True if it has stored an event, whose text may lie in `failure`. */
bool weft_bulk_step(struct weft_bulk *bulk, enum weft_caller caller, struct weft_event *event,
                    struct weft_error *failure, bool *worked);
/* Whether a relay's timeout may be running. Nothing would wake a sleeper when it ends. */
bool weft_bulk_needs_polling(struct weft_bulk *bulk);

#endif
