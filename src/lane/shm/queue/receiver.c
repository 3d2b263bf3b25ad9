/* See receiver.h. */
#include "lane/shm/queue/receiver.h"

#include <string.h>

/* A batch stops here, so that its space goes back while the writer still has some to fill. */
#define BATCH_BYTES (32 * WEFT_KIB)

/* So much of each payload in a batch is prefetched while the earlier ones are matched.
 * Worth 1.14-1.25 times on halo exchanges between distant cores. */
#define PREFETCH_LIMIT (4 * WEFT_KIB)
#define REPLY_SLOT_PREFETCH_LIMIT (8 * WEFT_KIB)

/* The reader lags only in a burst of at least so many packets, of at most this length. Longer
 * packets may be the fragments of one message, which are wanted at once. */
#define LAG_MIN_BURST 3
#define LAG_MAX_LENGTH (6 * WEFT_KIB)
#define LAG_MAX_SLOTS 8
#define LAG_MAX_PEEKS 200
/* After a lag in which fewer than half of the awaited slots came. */
#define LAGS_SKIPPED 64

#define SPIN_PEEKS 16

void weft_receiver_init(struct weft_receiver *receiver, struct weft_segment *segment)
{
    *receiver = (struct weft_receiver){.source_count = 1, .segment = segment};
    weft_queue_reader_init(&receiver->sources[0].reader, &segment->inbox);
    weft_list_init(&receiver->channels);
}

void weft_receiver_destroy(struct weft_receiver *receiver)
{
    weft_map_destroy(&receiver->channels_by_name);
}

bool weft_receiver_add(struct weft_receiver *receiver, struct weft_channel *channel, uint64_t name)
{
    if (!weft_map_add(&receiver->channels_by_name, name, channel)) {
        return false;
    }
    weft_list_append(&receiver->channels, &channel->receiver_entry);
    return true;
}

/* Rings */

static struct weft_ring_move move_in(const struct weft_slot *slot)
{
    struct weft_ring_move move;
    memcpy(&move, slot->bytes, sizeof(move));
    return move;
}

static void add_ring(struct weft_receiver *receiver, struct weft_channel *channel,
                     struct weft_ring_move move)
{
    struct weft_source *source = &receiver->sources[receiver->source_count++];
    *source = (struct weft_source){.channel = channel, .ring = move.ring};
    weft_queue_reader_init(&source->reader, &receiver->segment->rings[move.ring]);
    if (move.reply_slot >= 0) {
        weft_reply_slot_join(&channel->reply_slot,
                             &receiver->segment->reply_slots[move.reply_slot]);
    }
}

static struct weft_source *source_of_ring(struct weft_receiver *receiver, int ring)
{
    struct weft_source *source = &receiver->sources[1];
    while (source->ring != ring) {
        source++;
    }
    return source;
}

/* False if the ring still has something to read. */
static bool remove_ring(struct weft_receiver *receiver, struct weft_source *source)
{
    if (weft_source_peek(source) != NULL) {
        return false;
    }
    weft_queue_release(&source->reader);
    weft_segment_return_ring(receiver->segment, source->ring);
    *source = receiver->sources[--receiver->source_count];
    receiver->first_source = 0;
    receiver->last_source = 0;
    return true;
}

bool weft_receiver_retire(struct weft_receiver *receiver, struct weft_channel *channel)
{
    struct weft_position tail =
        atomic_load_explicit(&receiver->segment->inbox.tail, memory_order_relaxed);
    if (tail.slot != receiver->sources[0].reader.next.slot) {
        return false;
    }
    for (int index = 1; index < receiver->source_count; index++) {
        struct weft_source *source = &receiver->sources[index];
        if (source->channel == channel && !remove_ring(receiver, source)) {
            return false;
        }
    }
    weft_list_remove(&channel->receiver_entry);
    return true;
}

/* Reading */

static inline void note_read(const struct weft_source *source, struct weft_channel *channel,
                             const struct weft_slot *last, uint32_t count)
{
    channel->slots_read += count;
    channel->written_at_last_read = channel->slots_written;
    /* In a ring, `sender` counts the slots of ours that the writer had read. */
    channel->takes_turns = source->channel != NULL && last->sender == channel->slots_written;
}

/* Moves past the peeked slot and returns its payload. */
static inline const char *take(struct weft_receiver *receiver, struct weft_source *source,
                               const struct weft_slot *slot)
{
    if (source->channel == NULL || slot != source->channel->reply_slot.theirs) {
        return weft_queue_take(&source->reader, slot);
    }
    receiver->reply_slot_in_use = &source->channel->reply_slot;
    return weft_reply_slot_take(receiver->reply_slot_in_use);
}

const void *weft_receiver_read_control(struct weft_receiver *receiver, struct weft_source *source,
                                       struct weft_channel *writer, const struct weft_slot *slot)
{
    /* Both moves come in the inbox, so `source` stays in place. What a ring still holds is older
     * than anything behind the slot that leaves it, and must be read first. */
    if (slot->type == WEFT_SLOT_ENTER_RING) {
        add_ring(receiver, writer, move_in(slot));
    } else if (slot->type == WEFT_SLOT_LEAVE_RING &&
               !remove_ring(receiver, source_of_ring(receiver, move_in(slot).ring))) {
        return NULL;
    }
    note_read(source, writer, slot, 1);
    return take(receiver, source, slot);
}

static inline void fill_event(struct weft_event *event, struct weft_channel *channel,
                              const struct weft_slot *slot, const char *payload)
{
    event->kind = WEFT_EVENT_PACKET;
    event->length = slot->length;
    event->link = &channel->base;
    event->payload = payload;
    event->header = slot->header;
}

/* The reply slot is a batch by itself, because its writer is probably waiting for the answer. */
static int read_reply_slot(struct weft_receiver *receiver, struct weft_source *source,
                           const struct weft_slot *slot, struct weft_event *event)
{
    /* Prefetch for writing, since the answer will probably be as long and use the same lines. */
    if (slot->length > WEFT_QUEUE_INLINE) {
        weft_prefetch_range((const char *)(slot + 1),
                            weft_min(slot->length - WEFT_QUEUE_INLINE, REPLY_SLOT_PREFETCH_LIMIT),
                            true);
    }
    note_read(source, source->channel, slot, 1);
    fill_event(event, source->channel, slot, take(receiver, source, slot));
    return 1;
}

/* `is_ring` is a constant, and the reader a copy, so that a ring's loop runs in registers. */
static inline __attribute__((always_inline)) int read_batch(struct weft_receiver *receiver,
                                                            struct weft_source *source,
                                                            bool is_ring, struct weft_event *events,
                                                            int capacity)
{
    struct weft_queue_reader reader = source->reader;
    struct weft_channel *channel = source->channel;
    uint32_t first_data = reader.next.data;
    struct weft_event *event = events;
    const struct weft_slot *last = NULL;
    while (event != events + capacity) {
        const struct weft_slot *slot = weft_queue_peek(&reader);
        if (slot == NULL || slot->type != WEFT_SLOT_PACKET ||
            (is_ring && weft_reply_slot_is_next(&channel->reply_slot, &reader, source->ring)) ||
            (!is_ring && (channel = weft_receiver_writer_of(receiver, source, slot)) == NULL)) {
            break;
        }
        const char *payload = weft_queue_take(&reader, slot);
        fill_event(event++, channel, slot, payload);
        last = slot;
        if (!is_ring) {
            note_read(source, channel, slot, 1);
        }
        if (!slot->is_inline) {
            weft_prefetch_range(payload, weft_min(slot->length, PREFETCH_LIMIT), false);
            if (reader.next.data - first_data >= BATCH_BYTES) {
                break;
            }
        }
    }
    if (is_ring && last != NULL) {
        uint32_t count = (uint32_t)(event - events);
        source->burst_length =
            count + (weft_channel_has_written_since_read(channel) ? 0 : source->burst_length);
        receiver->reader_caught_up = !last->is_inline && last->length <= LAG_MAX_LENGTH &&
                                     source->burst_length >= LAG_MIN_BURST &&
                                     count != (uint32_t)capacity &&
                                     reader.next.data - first_data < BATCH_BYTES;
        note_read(source, channel, last, count);
    }
    source->reader.next = reader.next;
    return (int)(event - events);
}

static WEFT_OUT_OF_LINE int read_ring(struct weft_receiver *receiver, struct weft_source *source,
                                      struct weft_event *events, int capacity)
{
    return read_batch(receiver, source, true, events, capacity);
}

static WEFT_OUT_OF_LINE int read_inbox(struct weft_receiver *receiver, struct weft_event *events,
                                       int capacity)
{
    return read_batch(receiver, &receiver->sources[0], false, events, capacity);
}

int weft_receiver_read_packets(struct weft_receiver *receiver, struct weft_source *source,
                               const struct weft_slot *slot, struct weft_event *events,
                               int capacity)
{
    if (source->channel == NULL) {
        return read_inbox(receiver, events, capacity);
    }
    return slot == source->channel->reply_slot.theirs
               ? read_reply_slot(receiver, source, slot, events)
               : read_ring(receiver, source, events, capacity);
}

/* Waiting */

/* Polling the slot that a writer is filling takes its cache lines away from the writer. So the
 * reader waits for a later slot, but for at most half of the packets that it expects, because the
 * rest may never come.
 * Worth 1.08 times on bursts between distant cores, and 1.34 times at 600 bytes. */
static WEFT_OUT_OF_LINE void lag(struct weft_source *source, int expected_packets)
{
    uint32_t slots = (uint32_t)weft_min(expected_packets / 2, LAG_MAX_SLOTS);
    if (slots < 2 || source->channel == NULL ||
        weft_channel_has_written_since_read(source->channel)) {
        return;
    }
    if (source->lags_to_skip != 0) {
        source->lags_to_skip--;
        return;
    }
    struct weft_queue_reader ahead = source->reader;
    ahead.next.slot += slots - 1;
    for (int peeks = 0; peeks < LAG_MAX_PEEKS && weft_queue_peek(&ahead) == NULL; peeks++) {
        weft_finish_loads();
    }
    ahead.next.slot -= slots / 2;
    source->lags_to_skip = weft_queue_peek(&ahead) == NULL ? LAGS_SKIPPED : 0;
}

/* Watching the likeliest source alone notices a packet sooner than whole progress calls do. */
void weft_receiver_spin(struct weft_receiver *receiver, int expected_packets)
{
    struct weft_source *source = &receiver->sources[receiver->last_source];
    if (WEFT_UNLIKELY(receiver->reader_caught_up)) {
        receiver->reader_caught_up = false;
        lag(source, expected_packets);
    }
    for (int peeks = 0; peeks < SPIN_PEEKS && weft_source_peek(source) == NULL; peeks++) {
        weft_finish_loads();
    }
}

/* Giving space back */

static void wake_writers(struct weft_receiver *receiver, const struct weft_source *source)
{
    atomic_store_explicit(&source->reader.queue->room_wanted, 0, memory_order_relaxed);
    WEFT_LIST_FOR_EACH (entry, &receiver->channels) {
        struct weft_channel *channel = WEFT_CONTAINER(entry, struct weft_channel, receiver_entry);
        if (channel->peer.segment != NULL &&
            (source->channel == NULL || source->channel == channel)) {
            weft_shm_peer_notify(&channel->peer);
        }
    }
}

static WEFT_OUT_OF_LINE void release_source(struct weft_receiver *receiver,
                                            struct weft_source *source)
{
    weft_queue_release(&source->reader);
    atomic_signal_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&source->reader.queue->room_wanted, memory_order_relaxed)) {
        wake_writers(receiver, source);
    }
}

void weft_receiver_release(struct weft_receiver *receiver)
{
    if (receiver->reply_slot_in_use != NULL) {
        weft_reply_slot_release(receiver->reply_slot_in_use);
        receiver->reply_slot_in_use = NULL;
    }
    struct weft_source *source = &receiver->sources[receiver->last_source];
    if (WEFT_UNLIKELY(weft_queue_release_is_due(&source->reader))) {
        release_source(receiver, source);
    }
}
