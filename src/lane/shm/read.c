/* Reading this process's queues. */
#include <string.h>

#include "lane/shm/state.h"

/* A batch stops here, so that its space goes back while the writer still has some to fill. */
#define BATCH_BYTES (32 * WEFT_KIB)
/* Of each payload in a batch, so much is fetched while the earlier ones are matched. */
#define PREFETCH_LIMIT (4 * WEFT_KIB)
#define BATON_PREFETCH_LIMIT (8 * WEFT_KIB)
/* A reader that catches up with so many packets, of at most this length, lets the writer get ahead
 * again. Longer ones may be the pieces of one message, which are wanted at once. */
#define BURST_LENGTH 3
#define LONGEST_CHASED (6 * WEFT_KIB)

/* NULL if the engine has failed. */
static struct weft_shm_link *introduce(struct weft_shm *shm, const struct weft_slot *marker)
{
    struct weft_queue_reader reader = shm->sources[0].reader;
    struct weft_greeting greeting;
    memcpy(&greeting, weft_queue_take(&reader, marker), sizeof(greeting));
    struct weft_contact contact = {marker->sender, greeting.label, &greeting.address,
                                   sizeof(greeting.address), true};
    shm->introducing = true;
    struct weft_link *link = shm->setup.introduce(shm->setup.engine, &shm->base, &contact);
    shm->introducing = false;
    return link != NULL && link->lane == &shm->base ? weft_shm_link_of(link) : NULL;
}

static struct weft_shm_link *writer_of(struct weft_shm *shm, const struct weft_slot *inbox_slot)
{
    return inbox_slot->type == WEFT_SLOT_GREETING
               ? introduce(shm, inbox_slot)
               : weft_map_find(&shm->link_names, inbox_slot->sender);
}

static inline void note_read(const struct weft_shm_source *source, struct weft_shm_link *link,
                             const struct weft_slot *last, uint32_t count)
{
    link->slots_read += count;
    link->burst_start = link->slots_written;
    link->takes_turns = source->link != NULL && last->sender == link->slots_written;
}

/* Moves past the peeked slot and returns its payload. */
static inline const char *take(struct weft_shm *shm, struct weft_shm_source *source,
                               const struct weft_slot *slot)
{
    if (source->link == NULL || slot != source->link->baton.theirs) {
        return weft_queue_take(&source->reader, slot);
    }
    shm->arrived_baton = &source->link->baton;
    return weft_baton_take(shm->arrived_baton);
}

static void add_ring(struct weft_shm *shm, struct weft_shm_link *link, struct weft_ring_move move)
{
    struct weft_shm_source *source = &shm->sources[shm->source_count++];
    *source = (struct weft_shm_source){.link = link, .ring = move.ring};
    weft_queue_reader_init(&source->reader, &shm->segment->rings[move.ring]);
    if (move.baton >= 0) {
        weft_baton_join(&link->baton, &shm->segment->batons[move.baton]);
    }
}

static struct weft_shm_source *source_left_by(struct weft_shm *shm, const struct weft_slot *marker)
{
    struct weft_ring_move move;
    memcpy(&move, marker->bytes, sizeof(move));
    struct weft_shm_source *source = &shm->sources[1];
    while (source->ring != move.ring) {
        source++;
    }
    return source;
}

static void remove_ring(struct weft_shm *shm, struct weft_shm_source *source)
{
    weft_queue_release(&source->reader);
    weft_segment_return_ring(shm->segment, source->ring);
    *source = shm->sources[--shm->source_count];
    shm->first_source = 0;
    shm->last_source = 0;
}

bool weft_shm_retire_source(struct weft_shm *shm, const struct weft_shm_link *link)
{
    struct weft_position tail =
        atomic_load_explicit(&shm->segment->inbox.tail, memory_order_relaxed);
    if (tail.slot != shm->sources[0].reader.next.slot) {
        return false;
    }
    for (struct weft_shm_source *source = &shm->sources[1];
         source < &shm->sources[shm->source_count]; source++) {
        if (source->link == link) {
            if (weft_shm_peek(source) != NULL) {
                return false;
            }
            remove_ring(shm, source);
            break;
        }
    }
    return true;
}

/* Every slot that is not a packet is a marker. */
static void obey_marker(struct weft_shm *shm, struct weft_shm_link *link,
                        const struct weft_slot *marker, const void *payload)
{
    struct weft_ring_move move;
    struct weft_help help;
    switch (marker->type) {
    case WEFT_SLOT_GREETING:
        break;
    case WEFT_SLOT_ENTER_RING:
        memcpy(&move, payload, sizeof(move));
        add_ring(shm, link, move);
        break;
    case WEFT_SLOT_LEAVE_RING:
        remove_ring(shm, source_left_by(shm, marker));
        break;
    case WEFT_SLOT_HELP:
        memcpy(&help, payload, sizeof(help));
        weft_shm_take_invitation(shm, link, &help);
        break;
    default:
        weft_shm_take_relayed(shm, link, marker, payload);
    }
}

static void wake_writers(struct weft_shm *shm, const struct weft_shm_source *source)
{
    atomic_store_explicit(&source->reader.queue->room_wanted, 0, memory_order_relaxed);
    WEFT_LIST_FOR_EACH (entry, &shm->links) {
        struct weft_shm_link *link = WEFT_CONTAINER(entry, struct weft_shm_link, entry);
        if (link->segment != NULL && (source->link == NULL || source->link == link)) {
            weft_segment_notify(link->segment, link->doorbell);
        }
    }
}

static WEFT_OUT_OF_LINE void release_source(struct weft_shm *shm, struct weft_shm_source *source)
{
    weft_queue_release(&source->reader);
    atomic_signal_fence(memory_order_seq_cst);
    if (atomic_load_explicit(&source->reader.queue->room_wanted, memory_order_relaxed)) {
        wake_writers(shm, source);
    }
}

void weft_shm_release(struct weft_lane *lane)
{
    struct weft_shm *shm = weft_shm_of(lane);
    if (shm->arrived_baton != NULL) {
        weft_baton_release(shm->arrived_baton);
        shm->arrived_baton = NULL;
    }
    struct weft_shm_source *source = &shm->sources[shm->last_source];
    if (WEFT_UNLIKELY(weft_queue_release_is_due(&source->reader))) {
        release_source(shm, source);
    }
}

/* A marker is a batch by itself: it may move sources about, or free space that events point to. */
WEFT_OUT_OF_LINE bool weft_shm_read_marker(struct weft_shm *shm, struct weft_shm_source *source,
                                           const struct weft_slot *marker)
{
    struct weft_shm_link *link = source->link != NULL ? source->link : writer_of(shm, marker);
    /* What a ring still holds is older than anything behind the marker that leaves it. */
    if (link == NULL || (marker->type == WEFT_SLOT_LEAVE_RING &&
                         weft_shm_peek(source_left_by(shm, marker)) != NULL)) {
        return false;
    }
    note_read(source, link, marker, 1);
    obey_marker(shm, link, marker, take(shm, source, marker));
    weft_shm_release(&shm->base);
    return true;
}

static inline void fill_event(struct weft_event *event, struct weft_shm_link *link,
                              const struct weft_slot *slot, const char *payload)
{
    event->kind = WEFT_EVENT_PACKET;
    event->length = slot->length;
    event->link = &link->base;
    event->payload = payload;
    event->header = slot->header;
}

/* The baton is a batch by itself: its writer is most likely waiting for the answer. */
static int read_baton(struct weft_shm *shm, struct weft_shm_source *source,
                      const struct weft_slot *slot, struct weft_event *event)
{
    /* Fetched for writing, since the answer will probably be as long. */
    if (slot->length > WEFT_QUEUE_INLINE) {
        weft_prefetch_range((const char *)(slot + 1),
                            weft_min(slot->length - WEFT_QUEUE_INLINE, BATON_PREFETCH_LIMIT), true);
    }
    note_read(source, source->link, slot, 1);
    fill_event(event, source->link, slot, take(shm, source, slot));
    return 1;
}

/* `is_ring` is a constant, and the reader a copy, so that a ring's loop runs in registers. */
static inline __attribute__((always_inline)) int
read_packets(struct weft_shm *shm, struct weft_shm_source *source, bool is_ring,
             struct weft_event *events, int capacity)
{
    struct weft_queue_reader reader = source->reader;
    struct weft_shm_link *link = source->link;
    uint32_t first_data = reader.next.data;
    struct weft_event *event = events;
    const struct weft_slot *last = NULL;
    while (event != events + capacity) {
        const struct weft_slot *slot = weft_queue_peek(&reader);
        if (slot == NULL || slot->type != WEFT_SLOT_PACKET ||
            (is_ring && weft_baton_is_next(&link->baton, &reader, source->ring)) ||
            (!is_ring && (link = writer_of(shm, slot)) == NULL)) {
            break;
        }
        const char *payload = weft_queue_take(&reader, slot);
        fill_event(event++, link, slot, payload);
        last = slot;
        if (!is_ring) {
            note_read(source, link, slot, 1);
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
        source->run = count + (link->burst_start == link->slots_written ? source->run : 0);
        shm->is_on_heels = !last->is_inline && last->length <= LONGEST_CHASED &&
                           source->run >= BURST_LENGTH && count != (uint32_t)capacity &&
                           reader.next.data - first_data < BATCH_BYTES;
        note_read(source, link, last, count);
    }
    source->reader.next = reader.next;
    return (int)(event - events);
}

static WEFT_OUT_OF_LINE int read_ring(struct weft_shm *shm, struct weft_shm_source *source,
                                      struct weft_event *events, int capacity)
{
    return read_packets(shm, source, true, events, capacity);
}

static WEFT_OUT_OF_LINE int read_inbox(struct weft_shm *shm, struct weft_event *events,
                                       int capacity)
{
    return read_packets(shm, &shm->sources[0], false, events, capacity);
}

int weft_shm_read_source(struct weft_shm *shm, struct weft_shm_source *source,
                         const struct weft_slot *slot, struct weft_event *events, int capacity)
{
    if (source->link == NULL) {
        return read_inbox(shm, events, capacity);
    }
    return slot == source->link->baton.theirs ? read_baton(shm, source, slot, events)
                                              : read_ring(shm, source, events, capacity);
}
