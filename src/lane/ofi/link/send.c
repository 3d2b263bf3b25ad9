/* Packs records into frames, and sends or holds those. */
#include "lane/ofi/link/send.h"

#include "lane/ofi/link/completion.h"
#include "lane/ofi/link/post.h"

/* Less room than this in a frame is not worth cutting a message for. */
#define LEAST_PIECE (4 * WEFT_KIB)
/* How long packets wait for the peer to measure. Without a helper it may well be computing. */
#define LONGEST_PAUSE WEFT_SECOND
#define LONGEST_PAUSE_WITHOUT_HELPER (100 * WEFT_MILLISECOND)

/* A program that only sends never polls, so its completions may simply be unread. */
static WEFT_OUT_OF_LINE bool stays_congested(struct weft_ofi_link *link)
{
    if (!link->queue.is_congested && !link->local->is_polling) {
        weft_ofi_read_completions(link->local, link->paths.packet_path->rail,
                                  WEFT_OFI_MOST_FRAMES_IN_FLIGHT);
    }
    link->queue.is_congested = weft_ofi_send_queue_must_wait(&link->queue);
    return link->queue.is_congested;
}

static WEFT_OUT_OF_LINE void drop_queue(struct weft_ofi_link *link)
{
    WEFT_LIST_FOR_EACH (entry, &link->queue.frames) {
        weft_ofi_pool_give_back(&link->local->pool, weft_ofi_buffer_at(entry));
    }
    link->queue.last = NULL;
    link->queue.count = 0;
}

void weft_ofi_send_queued(struct weft_ofi_link *link)
{
    struct weft_ofi_path *path = link->paths.packet_path;
    weft_list_remove(&link->held_entry);
    if (weft_ofi_send_queue_is_empty(&link->queue)) {
        return;
    }
    if (WEFT_UNLIKELY(link->shutdown.peer_has_left)) {
        drop_queue(link);
        return;
    }
    if (WEFT_UNLIKELY(path == NULL)) {
        weft_ofi_connect_path(link->paths.all[0]);
        weft_ofi_post_controls(link->paths.all[0]);
        return;
    }
    do {
        if (WEFT_UNLIKELY(weft_ofi_send_queue_must_wait(&link->queue)) && stays_congested(link)) {
            return;
        }
    } while (weft_ofi_post_records(path) && !weft_ofi_send_queue_is_empty(&link->queue));
}

/* Whether the last frame takes that many more bytes. */
static bool fits(const struct weft_ofi_link *link, size_t size)
{
    const struct weft_ofi_buffer *last = link->queue.last;
    return last != NULL && last->zero_copy.length == 0 &&
           last->length + size <= link->local->pool.frame_size;
}

static bool add_frame(struct weft_ofi_link *link)
{
    struct weft_ofi_buffer *frame = weft_ofi_pool_take(&link->local->pool, &link->local->failure);
    if (WEFT_UNLIKELY(frame == NULL)) {
        return false;
    }
    weft_ofi_send_queue_add_frame(&link->queue, frame);
    return true;
}

void weft_ofi_queue_record(struct weft_ofi_link *link, enum weft_ofi_record_kind kind,
                           const void *body, size_t length)
{
    if (fits(link, sizeof(struct weft_ofi_prefix) + length) || add_frame(link)) {
        char *destination = weft_ofi_send_queue_add_record(&link->queue, kind, length);
        if (length != 0) {
            memcpy(destination, body, length);
        }
    }
}

/* Packets pause meanwhile, so that they do not distort the rate of their own path. */
static WEFT_OUT_OF_LINE void ask_peer_to_measure(struct weft_ofi_link *link)
{
    struct weft_ofi_measure_request *request = &link->measure_request;
    request->is_due = false;
    request->paused_until =
        weft_clock_now() + (link->peer_has_helper ? LONGEST_PAUSE : LONGEST_PAUSE_WITHOUT_HELPER);
    weft_ofi_link_watch(link, request->paused_until);
    weft_ofi_queue_record(link, WEFT_OFI_MEASURE, NULL, 0);
    weft_ofi_send_queued(link);
}

static bool add_frame_for_packets(struct weft_ofi_link *link)
{
    const struct weft_ofi_measure_request *request = &link->measure_request;
    weft_ofi_send_queued(link);
    if (link->queue.count * link->local->pool.frame_size >= WEFT_OFI_MOST_BYTES_QUEUED) {
        return false;
    }
    if (WEFT_UNLIKELY(request->is_due && request->volume >= WEFT_OFI_VOLUME_WORTH_MEASURING)) {
        ask_peer_to_measure(link);
    }
    return request->paused_until == 0 && add_frame(link);
}

/* `size` is that of the record just added. The next is probably as long, so the frame is held only
 * if it has room for such a record, or for a piece of one that would be cut. */
static void send_or_hold(struct weft_ofi_link *link, enum weft_urgency urgency, size_t size)
{
    struct weft_ofi_local *local = link->local;
    size_t least_cut = local->segments.least_cut;
    if (least_cut != 0 && size >= least_cut && urgency == WEFT_SEND_BY_FLUSH) {
        size = WEFT_OFI_PACKET_OVERHEAD + LEAST_PIECE;
    }
    bool is_holding = !weft_list_is_empty(&link->held_entry);
    if (local->coalesces &&
        weft_ofi_coalescer_should_hold(&link->coalescer, local->epoch, urgency, is_holding,
                                       weft_clock_now) &&
        fits(link, size)) {
        if (!is_holding) {
            weft_list_append(&local->held, &link->held_entry);
            local->base.holding = true;
        }
        return;
    }
    weft_ofi_send_queued(link);
    if (urgency == WEFT_SEND_BLOCKING) {
        weft_ofi_coalescer_note_blocking_send(&link->coalescer, weft_clock_now());
    }
}

/* Only the helper thread can flush for a program that goes on to compute. */
void weft_ofi_send_or_hold_queued(struct weft_ofi_link *link)
{
    bool has_helper = link->local->setup.settings->helper_thread;
    send_or_hold(link, has_helper ? WEFT_SEND_BY_FLUSH : WEFT_SEND_NOW, 0);
}

/* Returns where a payload of that length goes, or NULL if the link has no room. */
static char *reserve_packet(struct weft_ofi_link *link, size_t length)
{
    if (!fits(link, WEFT_OFI_PACKET_OVERHEAD + length) && !add_frame_for_packets(link)) {
        return NULL;
    }
    return link->queue.last->bytes + link->queue.last->length + WEFT_OFI_PACKET_OVERHEAD;
}

static void commit_packet(struct weft_ofi_link *link, struct weft_header header, size_t length,
                          enum weft_urgency urgency)
{
    link->local->setup.counters->coalesced_packets +=
        link->queue.last->length > sizeof(struct weft_ofi_frame);
    memcpy(weft_ofi_send_queue_add_record(&link->queue, WEFT_OFI_PACKET, sizeof(header) + length),
           &header, sizeof(header));
    send_or_hold(link, urgency, WEFT_OFI_PACKET_OVERHEAD + length);
}

WEFT_FLAT bool weft_ofi_send(struct weft_link *base, struct weft_header header, const void *payload,
                             size_t length, enum weft_urgency urgency)
{
    struct weft_ofi_link *link = weft_ofi_link_of(base);
    void *destination = reserve_packet(link, length);
    if (WEFT_UNLIKELY(destination == NULL)) {
        return false;
    }
    if (length != 0) {
        memcpy(destination, payload, length);
    }
    commit_packet(link, header, length, urgency);
    return true;
}

/* The longest payload for the next packet. In a burst, that is what fills the last frame. */
static size_t room_for(const struct weft_ofi_link *link, const struct weft_payload *payload,
                       bool is_in_burst)
{
    size_t frame_size = link->local->pool.frame_size;
    size_t room = frame_size - sizeof(struct weft_ofi_frame) - WEFT_OFI_PACKET_OVERHEAD;
    room &= payload->may_be_cut ? ~(size_t)(WEFT_CACHE_LINE - 1) : SIZE_MAX;
    if (is_in_burst && fits(link, WEFT_OFI_PACKET_OVERHEAD + LEAST_PIECE)) {
        return weft_min(room, frame_size - link->queue.last->length - WEFT_OFI_PACKET_OVERHEAD);
    }
    return room;
}

static bool joins_burst(struct weft_ofi_link *link, const struct weft_payload *payload,
                        enum weft_urgency urgency)
{
    const struct weft_ofi_local *local = link->local;
    size_t least_cut = local->segments.least_cut;
    return urgency == WEFT_SEND_BY_FLUSH && least_cut != 0 &&
           payload->buffer->length >= least_cut &&
           weft_ofi_coalescer_should_cut(&link->coalescer, local->epoch, payload->offset == 0);
}

enum weft_write_result weft_ofi_write(struct weft_link *base, struct weft_header header,
                                      struct weft_payload *payload, enum weft_urgency urgency)
{
    struct weft_ofi_link *link = weft_ofi_link_of(base);
    bool is_in_burst = joins_burst(link, payload, urgency);
    size_t wanted = payload->length;
    if (!weft_payload_fit(payload, room_for(link, payload, is_in_burst))) {
        return WEFT_WRITE_TOO_LONG;
    }
    size_t length = payload->prefix_length + payload->length;
    char *destination = reserve_packet(link, length);
    if (destination == NULL) {
        return WEFT_WRITE_NO_ROOM;
    }
    /* A zero-copy packet leaves at once, so in a burst it must fill its frame. */
    size_t least = link->local->segments.least_zero_copy;
    if (least != 0 && payload->length >= least && payload->buffer->stream == NULL &&
        (!is_in_burst || payload->length < wanted)) {
        weft_copy(destination, payload->prefix, payload->prefix_length);
        link->queue.last->zero_copy = (struct weft_ofi_zero_copy){
            payload->buffer->base + payload->offset, payload->length, payload->owner};
        commit_packet(link, header, length, WEFT_SEND_NOW);
        return WEFT_WRITE_ZERO_COPY;
    }
    weft_payload_copy(payload, destination);
    commit_packet(link, header, length,
                  is_in_burst || payload->offset == 0 ? urgency : WEFT_SEND_NOW);
    return WEFT_WRITE_COPIED;
}

void weft_ofi_flush(struct weft_lane *base)
{
    struct weft_ofi_local *local = weft_ofi_local_of(base);
    base->holding = false;
    local->epoch++;
    WEFT_LIST_FOR_EACH (entry, &local->held) {
        weft_ofi_send_queued(WEFT_CONTAINER(entry, struct weft_ofi_link, held_entry));
    }
}

bool weft_ofi_is_settled(struct weft_link *base)
{
    const struct weft_ofi_link *link = weft_ofi_link_of(base);
    return link->shutdown.peer_has_left ||
           (weft_ofi_send_queue_is_empty(&link->queue) && link->queue.frames_in_flight == 0);
}
