/* Reading this process's queues: its inbox, and the rings that peers have taken. */
#ifndef WEFT_SHM_RECEIVER_H
#define WEFT_SHM_RECEIVER_H

#include "lane/shm/queue/channel.h"
#include "weft/table.h"

/* A queue that this process reads. */
struct weft_source {
    struct weft_queue_reader reader;
    struct weft_channel *channel; /* of a ring's writer; NULL for the inbox */
    int ring;
    uint32_t burst_length; /* packets read since we last wrote to their sender */
    uint8_t lags_to_skip;
};

struct weft_receiver {
    int source_count;
    int first_source;      /* of the next poll: it rotates, so that no source starves */
    int last_source;       /* that had a slot */
    bool reader_caught_up; /* with that source's writer, in the middle of a burst */
    struct weft_source sources[1 + WEFT_SEGMENT_RINGS]; /* the inbox, then the rings in use */
    struct weft_reply_slot_end *reply_slot_in_use;      /* by the batch that is being handled */
    struct weft_segment *segment;
    struct weft_map channels_by_name;
    struct weft_list channels;
};

void weft_receiver_init(struct weft_receiver *receiver, struct weft_segment *segment);
void weft_receiver_destroy(struct weft_receiver *receiver);

/* False if memory runs out. */
bool weft_receiver_add(struct weft_receiver *receiver, struct weft_channel *channel, uint64_t name);
/* For a peer that will write no more: takes back its ring. False if anything is still unread. */
bool weft_receiver_retire(struct weft_receiver *receiver, struct weft_channel *channel);

/* The source's next slot, which may be the reply slot, or NULL. */
static inline const struct weft_slot *weft_source_peek(const struct weft_source *source)
{
    const struct weft_slot *slot = weft_queue_peek(&source->reader);
    return source->channel != NULL && weft_reply_slot_is_next(&source->channel->reply_slot,
                                                              &source->reader, source->ring)
               ? source->channel->reply_slot.theirs
               : slot;
}

/* The channel of whoever wrote a peeked slot, or NULL if it has not been added. */
static inline struct weft_channel *weft_receiver_writer_of(const struct weft_receiver *receiver,
                                                           const struct weft_source *source,
                                                           const struct weft_slot *slot)
{
    return source->channel != NULL ? source->channel
                                   : weft_map_find(&receiver->channels_by_name, slot->sender);
}

/* Reads a batch of packets, starting with the peeked `slot`. Returns the number of events. */
int weft_receiver_read_packets(struct weft_receiver *receiver, struct weft_source *source,
                               const struct weft_slot *slot, struct weft_event *events,
                               int capacity);
/* Reads a peeked control slot and returns its payload, or NULL if it must wait for older packets. A
 * move between queues is carried out here. The slot is a batch by itself, because a move reorders
 * the sources and frees space that events may point to. */
const void *weft_receiver_read_control(struct weft_receiver *receiver, struct weft_source *source,
                                       struct weft_channel *writer, const struct weft_slot *slot);
/* Ends a batch. Its payloads may then be overwritten. */
void weft_receiver_release(struct weft_receiver *receiver);

/* For a caller that is waiting anyway: spins for a moment on the source that last had a slot. */
void weft_receiver_spin(struct weft_receiver *receiver, int expected_packets);

#endif
