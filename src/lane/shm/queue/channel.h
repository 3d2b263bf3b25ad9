/* The ordered sequence of slots between this process and one peer: the state that writing
 * (sender.h) and reading (receiver.h) share, and the types of slot.
 *
 * A sender starts on the receiver's inbox. After a few packets it takes one of the receiver's
 * rings, and it gives the ring back when it has been idle for a while. It announces both moves in
 * the inbox, which keeps its packets in order. */
#ifndef WEFT_SHM_CHANNEL_H
#define WEFT_SHM_CHANNEL_H

#include "lane/shm/attach/peer.h"
#include "weft/lane.h"

/* Every type but PACKET is a control slot, which the engine never sees. */
enum weft_slot_type {
    WEFT_SLOT_PACKET,
    /* A sender's first slot. It holds a weft_shm_identity, which saves the receiver a look-up. */
    WEFT_SLOT_GREETING,
    WEFT_SLOT_ENTER_RING, /* holds a weft_ring_move */
    WEFT_SLOT_LEAVE_RING, /* holds a weft_ring_move */
    WEFT_SLOT_INVITATION, /* for bulk/: holds a weft_invitation */
    WEFT_SLOT_RELAY       /* for bulk/: holds a fragment of a large message */
};

struct weft_ring_move {
    int32_t ring;
    int32_t reply_slot; /* in the receiver's segment, if the sender has just opened one; else -1 */
};

/* A small message touches only the fields up to `peer.doorbell`: keep them together. */
struct weft_channel {
    struct weft_link base;
    struct weft_queue_writer writer;
    int ring; /* that we write to; -1 while we use the inbox */
    uint32_t slots_written;
    uint32_t slots_read;
    uint32_t written_at_last_read; /* the value of slots_written */
    /* The peer wrote its last slot after reading all of ours, so the reply slot is worth using.
     * When messages cross instead, the two cores would only compete for its cache line. */
    bool takes_turns;
    bool has_written;      /* to its ring, since the last check for idleness */
    bool opens_reply_slot; /* true at one end of the pair, until it enters its first ring */
    bool owes_greeting;
    uint32_t inbox_packets; /* written so far */
    struct weft_reply_slot_end reply_slot;
    struct weft_shm_peer peer;
    struct weft_sender *sender;
    struct weft_list sender_entry;   /* while it is blocked */
    struct weft_list receiver_entry; /* until it is retired */
};

static inline struct weft_channel *weft_channel_of(struct weft_link *link)
{
    return WEFT_CONTAINER(link, struct weft_channel, base);
}

static inline bool weft_channel_has_written_since_read(const struct weft_channel *channel)
{
    return channel->slots_written != channel->written_at_last_read;
}

#endif
