/* Writing to a peer's queues, and moving between its inbox and its rings. */
#include <stdio.h>

#include "lane/shm/state.h"
#include "weft/copy.h"

_Static_assert(WEFT_QUEUE_INLINE <= WEFT_SHORT_COPY, "a slot is filled without a call");

/* A sender tries for a ring each time it has put this many packets in the inbox. */
#define PACKETS_BEFORE_RING 8

static void publish(struct weft_shm_link *link, const struct weft_reservation *reservation,
                    enum weft_slot_type type, struct weft_header header, size_t length)
{
    /* A ring's reader knows who writes it, and is told instead how much of its own we have read. */
    uint64_t sender = link->ring >= 0 ? link->slots_read : weft_shm_of(link->base.lane)->setup.name;
    link->slots_written++;
    weft_queue_publish(reservation, type, sender, header, length);
    weft_segment_notify(link->segment, link->doorbell);
}

static inline bool reserve_in_ring(struct weft_shm_link *link, size_t length,
                                   struct weft_reservation *reservation)
{
    link->has_written = true;
    if (link->takes_turns &&
        weft_baton_reserve(&link->baton, &link->writer, link->ring, reservation)) {
        return true;
    }
    if (!weft_queue_reserve_alone(&link->writer, length, reservation)) {
        return false;
    }
    if (link->slots_written != link->burst_start) {
        weft_queue_own_later_slot(&link->writer);
    }
    return true;
}

static void publish_marker(struct weft_shm_link *link, const struct weft_reservation *reservation,
                           enum weft_slot_type type, const void *payload, size_t length)
{
    memcpy(reservation->payload, payload, length);
    publish(link, reservation, type, (struct weft_header){0}, length);
}

static bool write_to_inbox(struct weft_shm_link *link, enum weft_slot_type type,
                           const void *payload, size_t length)
{
    struct weft_reservation reservation;
    if (!weft_queue_reserve_shared(&link->writer, length, &reservation)) {
        return false;
    }
    publish_marker(link, &reservation, type, payload, length);
    return true;
}

static WEFT_OUT_OF_LINE bool greet(struct weft_shm_link *link)
{
    const struct weft_shm *shm = weft_shm_of(link->base.lane);
    struct weft_greeting greeting = {.address = shm->porter.address};
    snprintf(greeting.label, sizeof(greeting.label), "%s", shm->setup.label);
    link->owes_greeting = !write_to_inbox(link, WEFT_SLOT_GREETING, &greeting, sizeof(greeting));
    return !link->owes_greeting;
}

/* A baton is never given back, so it is taken only once its announcement has a slot. */
static WEFT_OUT_OF_LINE void enter_ring(struct weft_shm_link *link)
{
    struct weft_reservation reservation;
    struct weft_ring_move move = {weft_segment_take_ring(link->segment), -1};
    if (move.ring < 0) {
        return;
    }
    if (!weft_queue_reserve_shared(&link->writer, sizeof(move), &reservation)) {
        weft_segment_return_ring(link->segment, move.ring);
        return;
    }
    if (link->opens_baton && !weft_shm_of(link->base.lane)->is_under_valgrind) {
        move.baton = weft_segment_take_baton(link->segment);
    }
    publish_marker(link, &reservation, WEFT_SLOT_ENTER_RING, &move, sizeof(move));
    if (move.baton >= 0) {
        weft_baton_open(&link->baton, &link->segment->batons[move.baton]);
    }
    link->opens_baton = false;
    link->ring = move.ring;
    weft_queue_writer_init(&link->writer, &link->segment->rings[move.ring]);
    link->has_written = true;
}

void weft_shm_leave_ring(struct weft_shm_link *link)
{
    struct weft_queue_writer ring_writer = link->writer;
    struct weft_ring_move move = {link->ring, -1};
    link->ring = -1;
    weft_queue_writer_init(&link->writer, &link->segment->inbox);
    if (!write_to_inbox(link, WEFT_SLOT_LEAVE_RING, &move, sizeof(move))) {
        link->ring = move.ring;
        link->writer = ring_writer;
    }
}

static bool reserve_packet(struct weft_shm_link *link, size_t length,
                           struct weft_reservation *reservation)
{
    if (link->segment == NULL) {
        return false;
    }
    if (link->ring >= 0 ? reserve_in_ring(link, length, reservation)
                        : (!link->owes_greeting || greet(link)) &&
                              weft_queue_reserve_shared(&link->writer, length, reservation)) {
        return true;
    }
    if (weft_list_is_empty(&link->refused_entry)) {
        weft_list_append(&weft_shm_of(link->base.lane)->refused_links, &link->refused_entry);
    }
    return false;
}

static void write_packet(struct weft_shm_link *link, const struct weft_reservation *reservation,
                         enum weft_slot_type type, struct weft_header header, const void *payload,
                         size_t length)
{
    weft_copy(reservation->payload, payload, length);
    publish(link, reservation, type, header, length);
    if (link->ring >= 0) {
        weft_queue_own_later_data(&link->writer, reservation->is_inline ? 0 : length);
    } else if (++link->inbox_packets % PACKETS_BEFORE_RING == 0) {
        enter_ring(link);
    }
}

/* A peer that has finished needs nothing more, so its packets are dropped. */
static bool has_finished(const struct weft_shm_link *link)
{
    return link->segment == NULL && !weft_shm_is_attaching(link);
}

/* The payload is built in our own cache and then copied whole: many small stores straight into
 * lines that the reader last held were measured three times slower. */
static const void *stage(struct weft_shm *shm, const struct weft_payload *payload)
{
    if (payload->buffer->stream == NULL && payload->prefix_length == 0 && payload->length != 0) {
        return payload->buffer->base + payload->offset;
    }
    weft_payload_copy(payload, shm->staging);
    return shm->staging;
}

WEFT_FLAT enum weft_write_result weft_shm_write_payload(struct weft_link *base,
                                                        struct weft_header header,
                                                        struct weft_payload *payload,
                                                        enum weft_urgency urgency)
{
    (void)urgency;
    struct weft_shm_link *link = weft_shm_link_of(base);
    if (!weft_payload_fit(payload, payload->may_be_cut ? WEFT_SHM_FRAGMENT_SIZE
                                                       : WEFT_QUEUE_PAYLOAD_LIMIT)) {
        return WEFT_WRITE_TOO_LONG;
    }
    size_t length = payload->prefix_length + payload->length;
    struct weft_reservation reservation;
    if (!reserve_packet(link, length, &reservation)) {
        return has_finished(link) ? WEFT_WRITE_COPIED : WEFT_WRITE_NO_ROOM;
    }
    write_packet(link, &reservation, WEFT_SLOT_PACKET, header,
                 stage(weft_shm_of(base->lane), payload), length);
    return WEFT_WRITE_COPIED;
}

WEFT_FLAT WEFT_OUT_OF_LINE bool weft_shm_write(struct weft_shm_link *link, enum weft_slot_type type,
                                               struct weft_header header, const void *payload,
                                               size_t length)
{
    struct weft_reservation reservation;
    if (!reserve_packet(link, length, &reservation)) {
        return has_finished(link);
    }
    write_packet(link, &reservation, type, header, payload, length);
    return true;
}

WEFT_FLAT bool weft_shm_send(struct weft_link *base, struct weft_header header, const void *payload,
                             size_t length, enum weft_urgency urgency)
{
    (void)urgency;
    struct weft_shm_link *link = weft_shm_link_of(base);
    struct weft_reservation reservation;
    if (length > WEFT_QUEUE_INLINE || link->ring < 0 ||
        !reserve_in_ring(link, length, &reservation)) {
        return weft_shm_write(link, WEFT_SLOT_PACKET, header, payload, length);
    }
    weft_copy_short(reservation.payload, payload, length);
    publish(link, &reservation, WEFT_SLOT_PACKET, header, length);
    return true;
}
