/* Reading this process's queues, and getting ready to sleep on them. */
#include <string.h>
#include <sys/eventfd.h>

#include "lane/shm/state.h"

/* A batch stops here, so that its space goes back while the writer still has some to fill. */
#define BATCH_BYTES (32 * WEFT_KIB)
/* Of each payload in a batch, so much is fetched while the earlier ones are matched. */
#define PREFETCH_LIMIT (4 * WEFT_KIB)
#define WATCH_LIMIT 512
#define UNKNOWN_WRITER_NAP (200 * WEFT_MICROSECOND)
#define POLLS_BETWEEN_SWEEPS 4096

static struct weft_shm_link *introduce(struct weft_shm *shm, uint64_t name)
{
    shm->introducing = true;
    struct weft_link *link = shm->setup.introduce(shm->setup.engine, name);
    shm->introducing = false;
    return link != NULL && link->lane == &shm->base ? weft_shm_link_of(link) : NULL;
}

static inline const struct weft_slot *peek(const struct weft_shm_source *source)
{
    return source->link != NULL
               ? weft_baton_peek(&source->link->baton, &source->reader, source->ring)
               : weft_queue_peek(&source->reader);
}

/* The slot that holds the peeked packet from now on. */
static inline const struct weft_slot *claim(struct weft_shm_source *source,
                                            const struct weft_slot *slot)
{
    return source->link != NULL && slot == source->link->baton.theirs
               ? weft_baton_take(&source->link->baton, &source->reader)
               : slot;
}

static void add_ring(struct weft_shm *shm, struct weft_shm_link *link, struct weft_ring_move move)
{
    struct weft_shm_source *source = &shm->sources[shm->source_count++];
    weft_queue_reader_init(&source->reader, &shm->segment->rings[move.ring]);
    source->link = link;
    source->ring = move.ring;
    if (move.baton >= 0) {
        weft_baton_join(&link->baton, &shm->segment->batons[move.baton]);
    }
}

/* False while the ring still holds packets, which are older than anything behind the marker. */
static bool remove_ring(struct weft_shm *shm, int ring)
{
    struct weft_shm_source *source = &shm->sources[1];
    while (source->ring != ring) {
        source++;
    }
    if (peek(source) != NULL) {
        return false;
    }
    weft_queue_release(&source->reader);
    weft_segment_return_ring(shm->segment, ring);
    *source = shm->sources[--shm->source_count];
    shm->first_source = 0;
    return true;
}

/* False if the marker must wait. */
static bool obey_marker(struct weft_shm *shm, struct weft_shm_link *link,
                        const struct weft_slot *marker)
{
    union {
        struct weft_ring_move move;
        struct weft_help help;
    } payload;
    memcpy(&payload, marker->bytes, sizeof(payload));
    switch (marker->type) {
    case WEFT_SLOT_ENTER_RING:
        add_ring(shm, link, payload.move);
        return true;
    case WEFT_SLOT_LEAVE_RING:
        return remove_ring(shm, payload.move.ring);
    default:
        weft_shm_take_invitation(shm, link, &payload.help);
        return true;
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
    for (int index = 0; index < shm->source_count; index++) {
        if (WEFT_UNLIKELY(weft_queue_release_is_due(&shm->sources[index].reader))) {
            release_source(shm, &shm->sources[index]);
        }
    }
}

/* A marker is a batch by itself: it may move sources about, or free space that events point to. */
static WEFT_OUT_OF_LINE bool read_marker(struct weft_shm *shm, struct weft_shm_source *source,
                                         const struct weft_slot *marker)
{
    struct weft_shm_link *link =
        source->link != NULL ? source->link : introduce(shm, marker->sender);
    if (link == NULL || !obey_marker(shm, link, marker)) {
        return false;
    }
    weft_queue_take(&source->reader, claim(source, marker));
    weft_shm_release(&shm->base);
    return true;
}

static int read_packets(struct weft_shm *shm, struct weft_shm_source *source,
                        const struct weft_slot *slot, struct weft_event *events, int capacity)
{
    int count = 0;
    size_t bytes = 0;
    do {
        struct weft_shm_link *link =
            WEFT_LIKELY(source->link != NULL) ? source->link : introduce(shm, slot->sender);
        slot = claim(source, slot);
        const void *payload = weft_queue_take(&source->reader, slot);
        if (WEFT_UNLIKELY(link == NULL)) {
            break;
        }
        events[count++] = (struct weft_event){.kind = WEFT_EVENT_PACKET,
                                              .length = slot->length,
                                              .link = &link->base,
                                              .payload = payload,
                                              .header = slot->header};
        bytes += slot->length;
        if (!slot->is_inline) {
            weft_prefetch_range(payload, weft_min(slot->length, PREFETCH_LIMIT));
        }
        source->watched = slot->is_inline || slot->length > WATCH_LIMIT ? 0 : slot->length;
    } while (count < capacity && bytes < BATCH_BYTES && (slot = peek(source)) != NULL &&
             slot->type == WEFT_SLOT_PACKET);
    return count;
}

/* Polls a short payload's lines along with its slot, so that they cross together and not in turn.
 * For a longer one this would take lines from a writer that is still filling them. */
static void watch_next_payload(const struct weft_shm_source *source)
{
    weft_prefetch_range(source->reader.queue->data + source->reader.next.data % WEFT_QUEUE_DATA,
                        source->watched);
}

int weft_shm_poll(struct weft_lane *lane, struct weft_event *events, int capacity, bool *worked)
{
    struct weft_shm *shm = weft_shm_of(lane);
    if (WEFT_UNLIKELY(++shm->polls % POLLS_BETWEEN_SWEEPS == 0)) {
        weft_shm_leave_idle_rings(shm);
    }
    if (WEFT_UNLIKELY(!weft_list_is_empty(&shm->fetches) || !weft_list_is_empty(&shm->helping)) &&
        weft_shm_bulk_step(shm, events, worked) != 0) {
        return 1;
    }
    int index = shm->first_source;
    for (int turn = 0; turn < shm->source_count; turn++) {
        struct weft_shm_source *source = &shm->sources[index];
        index = index + 1 == shm->source_count ? 0 : index + 1;
        const struct weft_slot *slot = peek(source);
        if (slot == NULL) {
            watch_next_payload(source);
            continue;
        }
        shm->first_source = index;
        if (WEFT_LIKELY(slot->type == WEFT_SLOT_PACKET)) {
            return read_packets(shm, source, slot, events, capacity);
        }
        if (read_marker(shm, source, slot)) {
            *worked = true;
            break;
        }
    }
    return 0;
}

/* Returns whether the flag was clear. */
static bool raise_flag(_Atomic uint32_t *flag)
{
    return atomic_load_explicit(flag, memory_order_relaxed) == 0 && atomic_exchange(flag, 1) == 0;
}

/* Says READY only when a poll and a push have run since the grace ended and found nothing. */
enum weft_sleep_verdict weft_shm_prepare_sleep(struct weft_lane *lane, struct weft_sleep *sleep)
{
    struct weft_shm *shm = weft_shm_of(lane);
    eventfd_t rings = 0;
    eventfd_read(shm->porter.files.doorbell, &rings);
    bool asked_anew = raise_flag(&shm->segment->sleeping);
    WEFT_LIST_FOR_EACH (entry, &shm->refused_links) {
        struct weft_shm_link *link = WEFT_CONTAINER(entry, struct weft_shm_link, refused_entry);
        asked_anew |= raise_flag(&link->writer.queue->room_wanted);
        weft_list_remove(entry);
        /* The reader cannot wake a writer that it has never heard from. */
        if (link->inbox_packets == 0) {
            sleep->timeout = weft_min(sleep->timeout, UNKNOWN_WRITER_NAP);
        }
    }
    if (asked_anew) {
        shm->grace_end = weft_clock_now() + WEFT_DOORBELL_GRACE;
    }
    if (shm->grace_end != 0) {
        if (weft_clock_now() >= shm->grace_end) {
            shm->grace_end = 0;
        }
        return WEFT_SLEEP_NOT_YET;
    }
    weft_shm_leave_idle_rings(shm);
    sleep->descriptors[sleep->count++] = (struct pollfd){shm->porter.files.doorbell, POLLIN, 0};
    return WEFT_SLEEP_READY;
}
