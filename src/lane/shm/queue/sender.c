/* See sender.h. */
#include "lane/shm/queue/sender.h"

#include <stdio.h>

#include "weft/copy.h"

_Static_assert(WEFT_QUEUE_INLINE <= WEFT_SHORT_COPY, "a slot is filled without a call");
_Static_assert(WEFT_SHM_FRAGMENT_SIZE <= WEFT_QUEUE_PAYLOAD_LIMIT, "a fragment fits a queue");

/* A sender tries for a ring each time it has put this many packets in the inbox. */
#define PACKETS_BEFORE_RING 8
/* The longest sleep of a blocked writer that its reader cannot wake. */
#define UNKNOWN_WRITER_TIMEOUT (200 * WEFT_MICROSECOND)

void weft_sender_init(struct weft_sender *sender, const struct weft_lane_setup *setup,
                      struct weft_shm_address address)
{
    sender->name = setup->name;
    sender->identity = (struct weft_shm_identity){.address = address};
    snprintf(sender->identity.label, sizeof(sender->identity.label), "%s", setup->label);
    weft_list_init(&sender->blocked_channels);
}

bool weft_sender_request_wakeups(struct weft_sender *sender, struct weft_sleep *sleep)
{
    bool is_new = false;
    WEFT_LIST_FOR_EACH (entry, &sender->blocked_channels) {
        struct weft_channel *channel = WEFT_CONTAINER(entry, struct weft_channel, sender_entry);
        is_new |= weft_request_wakeup(&channel->writer.queue->room_wanted);
        weft_list_remove(entry);
        /* A reader that has never heard from us does not have our doorbell. */
        if (channel->inbox_packets == 0) {
            sleep->timeout = weft_min(sleep->timeout, UNKNOWN_WRITER_TIMEOUT);
        }
    }
    return is_new;
}

void weft_channel_attached(struct weft_channel *channel)
{
    weft_queue_writer_init(&channel->writer, &channel->peer.segment->inbox);
}

void weft_channel_detached(struct weft_channel *channel)
{
    channel->ring = -1;
    channel->reply_slot = (struct weft_reply_slot_end){0};
    weft_list_remove(&channel->sender_entry);
}

static void publish(struct weft_channel *channel, const struct weft_reservation *reservation,
                    enum weft_slot_type type, struct weft_header header, size_t length)
{
    /* A ring's reader knows who writes it, so the field tells it instead how many of its slots we
     * have read. From that it sees whether we take turns. */
    uint64_t sender = channel->ring >= 0 ? channel->slots_read : channel->sender->name;
    channel->slots_written++;
    weft_queue_publish(reservation, type, sender, header, length);
    weft_shm_peer_notify(&channel->peer);
}

/* Control slots in the inbox */

static void publish_control(struct weft_channel *channel,
                            const struct weft_reservation *reservation, enum weft_slot_type type,
                            const void *payload, size_t length)
{
    memcpy(reservation->payload, payload, length);
    publish(channel, reservation, type, (struct weft_header){0}, length);
}

static bool write_control(struct weft_channel *channel, enum weft_slot_type type,
                          const void *payload, size_t length)
{
    struct weft_reservation reservation;
    if (!weft_queue_reserve_shared(&channel->writer, length, &reservation)) {
        return false;
    }
    publish_control(channel, &reservation, type, payload, length);
    return true;
}

static WEFT_OUT_OF_LINE bool greet(struct weft_channel *channel)
{
    const struct weft_shm_identity *self = &channel->sender->identity;
    channel->owes_greeting = !write_control(channel, WEFT_SLOT_GREETING, self, sizeof(*self));
    return !channel->owes_greeting;
}

/* A reply slot is never given back, so it is taken only once there is room to announce it. */
static WEFT_OUT_OF_LINE void enter_ring(struct weft_channel *channel)
{
    struct weft_segment *segment = channel->peer.segment;
    struct weft_reservation reservation;
    struct weft_ring_move move = {weft_segment_take_ring(segment), -1};
    if (move.ring < 0) {
        return;
    }
    if (!weft_queue_reserve_shared(&channel->writer, sizeof(move), &reservation)) {
        weft_segment_return_ring(segment, move.ring);
        return;
    }
    if (channel->opens_reply_slot) {
        move.reply_slot = weft_segment_take_reply_slot(segment);
    }
    publish_control(channel, &reservation, WEFT_SLOT_ENTER_RING, &move, sizeof(move));
    if (move.reply_slot >= 0) {
        weft_reply_slot_open(&channel->reply_slot, &segment->reply_slots[move.reply_slot]);
    }
    channel->opens_reply_slot = false;
    channel->ring = move.ring;
    weft_queue_writer_init(&channel->writer, &segment->rings[move.ring]);
    channel->has_written = true;
}

/* If the inbox has no room for the announcement, the channel stays on its ring. */
static void leave_ring(struct weft_channel *channel)
{
    struct weft_queue_writer ring_writer = channel->writer;
    struct weft_ring_move move = {channel->ring, -1};
    channel->ring = -1;
    weft_queue_writer_init(&channel->writer, &channel->peer.segment->inbox);
    if (!write_control(channel, WEFT_SLOT_LEAVE_RING, &move, sizeof(move))) {
        channel->ring = move.ring;
        channel->writer = ring_writer;
    }
}

void weft_channel_leave_idle_ring(struct weft_channel *channel)
{
    if (channel->ring >= 0 && !channel->has_written) {
        leave_ring(channel);
    }
    channel->has_written = false;
}

/* Packets */

static inline bool reserve_in_ring(struct weft_channel *channel, size_t length,
                                   struct weft_reservation *reservation)
{
    channel->has_written = true;
    if (channel->takes_turns && weft_reply_slot_reserve(&channel->reply_slot, &channel->writer,
                                                        channel->ring, reservation)) {
        return true;
    }
    if (!weft_queue_reserve_alone(&channel->writer, length, reservation)) {
        return false;
    }
    if (weft_channel_has_written_since_read(channel)) {
        weft_queue_prefetch_later_slot(&channel->writer);
    }
    return true;
}

static bool reserve_in_inbox(struct weft_channel *channel, size_t length,
                             struct weft_reservation *reservation)
{
    return (!channel->owes_greeting || greet(channel)) &&
           weft_queue_reserve_shared(&channel->writer, length, reservation);
}

static bool reserve(struct weft_channel *channel, size_t length,
                    struct weft_reservation *reservation)
{
    if (channel->peer.segment == NULL) {
        return false;
    }
    if (channel->ring >= 0 ? reserve_in_ring(channel, length, reservation)
                           : reserve_in_inbox(channel, length, reservation)) {
        return true;
    }
    if (weft_list_is_empty(&channel->sender_entry)) {
        weft_list_append(&channel->sender->blocked_channels, &channel->sender_entry);
    }
    return false;
}

static void commit(struct weft_channel *channel, const struct weft_reservation *reservation,
                   enum weft_slot_type type, struct weft_header header, const void *payload,
                   size_t length)
{
    weft_copy(reservation->payload, payload, length);
    publish(channel, reservation, type, header, length);
    if (channel->ring >= 0) {
        weft_queue_prefetch_later_data(&channel->writer, reservation->is_inline ? 0 : length);
    } else if (++channel->inbox_packets % PACKETS_BEFORE_RING == 0) {
        enter_ring(channel);
    }
}

/* A payload in several pieces is built in our own cache and then copied whole. Worth 3 times,
 * against many small stores into lines that the reader last held. */
static const void *stage(struct weft_sender *sender, const struct weft_payload *payload)
{
    if (payload->buffer->stream == NULL && payload->prefix_length == 0 && payload->length != 0) {
        return payload->buffer->base + payload->offset;
    }
    weft_payload_copy(payload, sender->staging);
    return sender->staging;
}

WEFT_FLAT enum weft_write_result weft_channel_write(struct weft_link *link,
                                                    struct weft_header header,
                                                    struct weft_payload *payload,
                                                    enum weft_urgency urgency)
{
    (void)urgency;
    struct weft_channel *channel = weft_channel_of(link);
    if (!weft_payload_fit(payload, payload->may_be_cut ? WEFT_SHM_FRAGMENT_SIZE
                                                       : WEFT_QUEUE_PAYLOAD_LIMIT)) {
        return WEFT_WRITE_TOO_LONG;
    }
    size_t length = payload->prefix_length + payload->length;
    struct weft_reservation reservation;
    if (!reserve(channel, length, &reservation)) {
        return weft_shm_peer_is_detached(&channel->peer) ? WEFT_WRITE_COPIED : WEFT_WRITE_NO_ROOM;
    }
    commit(channel, &reservation, WEFT_SLOT_PACKET, header, stage(channel->sender, payload),
           length);
    return WEFT_WRITE_COPIED;
}

WEFT_FLAT WEFT_OUT_OF_LINE bool weft_channel_write_slot(struct weft_channel *channel,
                                                        enum weft_slot_type type,
                                                        struct weft_header header,
                                                        const void *payload, size_t length)
{
    struct weft_reservation reservation;
    if (!reserve(channel, length, &reservation)) {
        return weft_shm_peer_is_detached(&channel->peer);
    }
    commit(channel, &reservation, type, header, payload, length);
    return true;
}

/* A payload that fits a ring's slot is written here, with no call and so no saved registers. */
WEFT_FLAT bool weft_channel_send(struct weft_link *link, struct weft_header header,
                                 const void *payload, size_t length, enum weft_urgency urgency)
{
    (void)urgency;
    struct weft_channel *channel = weft_channel_of(link);
    struct weft_reservation reservation;
    if (length > WEFT_QUEUE_INLINE || channel->ring < 0 ||
        !reserve_in_ring(channel, length, &reservation)) {
        return weft_channel_write_slot(channel, WEFT_SLOT_PACKET, header, payload, length);
    }
    weft_copy_short(reservation.payload, payload, length);
    publish(channel, &reservation, WEFT_SLOT_PACKET, header, length);
    return true;
}
