/* Packs packets into frames and decides when a frame leaves.
 *
 * A system call costs as much as a hundred small packets, so the first packet to a quiet link
 * leaves at once and those that follow it in a burst share a frame. */
#include <string.h>

#include "lane/ofi/state.h"

/* Past these, packets gather in the link's queue, and past that the link has no room. */
#define MOST_FRAMES_IN_FLIGHT 32
#define MOST_BYTES_IN_FLIGHT (256 * WEFT_KIB)
#define MOST_BYTES_QUEUED (360 * WEFT_KIB)

/* Blocking sends are held only after this many have each come this soon after the one before. */
#define BURST_LENGTH 2
#define BURST_GAP (3 * WEFT_MICROSECOND)
/* After this many runs in a row of this many non-blocking packets, as in a stencil's exchanges,
 * even the first of the next is held. */
#define LONG_RUN 8
#define LONG_RUNS_TO_EXPECT_ANOTHER 2
/* Less room than this in a frame is not worth cutting a message for. */
#define LEAST_PIECE (4 * WEFT_KIB)

static bool has_too_much_in_flight(const struct weft_ofi_link *link)
{
    return link->frames_in_flight >= MOST_FRAMES_IN_FLIGHT ||
           link->bytes_in_flight >= MOST_BYTES_IN_FLIGHT;
}

/* A program that only sends never polls, so its completions may simply be unread. */
static WEFT_OUT_OF_LINE bool stays_congested(struct weft_ofi_link *link)
{
    if (!link->is_congested && !link->lane->is_polling) {
        weft_ofi_read_completions(link->lane, link->packet_path->rail, MOST_FRAMES_IN_FLIGHT);
    }
    link->is_congested = has_too_much_in_flight(link);
    return link->is_congested;
}

void weft_ofi_post_queue(struct weft_ofi_link *link)
{
    struct weft_ofi_path *path = link->packet_path;
    weft_list_remove(&link->held_entry);
    if (link->last == NULL) {
        return;
    }
    if (WEFT_UNLIKELY(link->has_departed)) {
        weft_ofi_goodbye_service(link);
        return;
    }
    if (WEFT_UNLIKELY(path == NULL)) {
        weft_ofi_path_call(link->paths[0]);
        weft_ofi_path_post_signals(link->paths[0]);
        return;
    }
    do {
        struct weft_ofi_buffer *frame = weft_ofi_buffer_at(link->queue.next);
        size_t length = frame->length;
        if ((WEFT_UNLIKELY(has_too_much_in_flight(link)) && stays_congested(link)) ||
            !weft_ofi_path_is_ready(path) ||
            !weft_ofi_path_post_frame(path, frame, WEFT_OFI_RECORDS, link->next_sequence)) {
            return;
        }
        link->next_sequence++;
        link->measuring.volume += length;
        path->sent++;
    } while (--link->queued_frames != 0);
    link->last = NULL;
}

static bool fits(const struct weft_ofi_link *link, size_t size)
{
    return link->last != NULL && link->last->zero_copy.length == 0 &&
           link->last->length + size <= link->lane->frame_size;
}

static bool add_frame(struct weft_ofi_link *link)
{
    struct weft_ofi_buffer *frame = weft_ofi_buffer_take(link->lane);
    if (WEFT_UNLIKELY(frame == NULL)) {
        return false;
    }
    weft_list_append(&link->queue, &frame->operation.entry);
    link->last = frame;
    link->queued_frames++;
    return true;
}

static bool add_frame_for_packets(struct weft_ofi_link *link)
{
    weft_ofi_post_queue(link);
    return link->queued_frames * link->lane->frame_size < MOST_BYTES_QUEUED &&
           weft_ofi_measure_allows_packets(link) && add_frame(link);
}

/* Returns where the body goes. */
static char *append_record(struct weft_ofi_buffer *frame, enum weft_ofi_record_kind kind,
                           size_t length)
{
    struct weft_ofi_prefix prefix = {.kind = kind, .length = (uint32_t)length};
    char *record = frame->bytes + frame->length;
    memcpy(record, &prefix, sizeof(prefix));
    frame->length += sizeof(prefix) + length;
    return record + sizeof(prefix);
}

void weft_ofi_queue_record(struct weft_ofi_link *link, enum weft_ofi_record_kind kind,
                           const void *body, size_t length)
{
    if (fits(link, sizeof(struct weft_ofi_prefix) + length) || add_frame(link)) {
        char *destination = append_record(link->last, kind, length);
        if (length != 0) {
            memcpy(destination, body, length);
        }
    }
}

/* Holding a blocking send delays it by the whole deadline if the program goes on to compute, so
 * that is risked only in a burst that has shown itself. */
static bool continues_burst(struct weft_ofi_link *link)
{
    if (link->burst < BURST_LENGTH || weft_list_is_empty(&link->held_entry)) {
        bool is_close = weft_clock_now() - link->sent_at < BURST_GAP;
        link->burst = is_close ? (int)weft_min(link->burst + 1, BURST_LENGTH) : 0;
    }
    return link->burst == BURST_LENGTH;
}

/* Whether the packet that ends a quiet spell will probably be followed by many. */
static bool expects_run(const struct weft_ofi_link *link)
{
    return link->run_length >= LONG_RUN && link->long_runs + 1 >= LONG_RUNS_TO_EXPECT_ANOTHER;
}

static bool has_company(const struct weft_ofi_link *link)
{
    return link->epoch == link->lane->epoch || expects_run(link);
}

static void start_run(struct weft_ofi_link *link)
{
    link->long_runs = link->run_length >= LONG_RUN ? link->long_runs + 1 : 0;
    link->run_length = 0;
    link->burst = 0;
    link->epoch = link->lane->epoch;
}

static bool should_hold(struct weft_ofi_link *link, enum weft_urgency urgency)
{
    if (!link->lane->coalesces) {
        return false;
    }
    bool is_first = link->epoch != link->lane->epoch;
    bool is_accompanied = has_company(link);
    if (is_first) {
        start_run(link);
    }
    if (urgency == WEFT_SEND_BY_FLUSH) {
        link->run_length++;
        return is_accompanied;
    }
    return urgency == WEFT_SEND_BLOCKING && !is_first && continues_burst(link) && is_accompanied;
}

/* A frame that could not take another record of this size, or a cut of one, has nothing to wait
 * for. */
static void hold_or_post(struct weft_ofi_link *link, enum weft_urgency urgency, size_t size)
{
    size_t least_cut = link->lane->least_cut;
    if (least_cut != 0 && size >= least_cut && urgency == WEFT_SEND_BY_FLUSH) {
        size = WEFT_OFI_PACKET_OVERHEAD + LEAST_PIECE;
    }
    if (should_hold(link, urgency) && fits(link, size)) {
        if (weft_list_is_empty(&link->held_entry)) {
            weft_list_append(&link->lane->held, &link->held_entry);
            link->lane->base.holding = true;
        }
        return;
    }
    weft_ofi_post_queue(link);
    if (urgency == WEFT_SEND_BLOCKING) {
        link->sent_at = weft_clock_now();
    }
}

void weft_ofi_submit(struct weft_ofi_link *link)
{
    hold_or_post(link, link->lane->has_helper ? WEFT_SEND_BY_FLUSH : WEFT_SEND_NOW, 0);
}

static char *reserve(struct weft_ofi_link *link, size_t length)
{
    if (!fits(link, WEFT_OFI_PACKET_OVERHEAD + length) && !add_frame_for_packets(link)) {
        return NULL;
    }
    return link->last->bytes + link->last->length + WEFT_OFI_PACKET_OVERHEAD;
}

static void commit(struct weft_ofi_link *link, struct weft_header header, size_t length,
                   enum weft_urgency urgency)
{
    struct weft_ofi_buffer *frame = link->last;
    link->lane->setup.counters->coalesced_packets += frame->length > sizeof(struct weft_ofi_frame);
    memcpy(append_record(frame, WEFT_OFI_PACKET, sizeof(header) + length), &header, sizeof(header));
    hold_or_post(link, urgency, WEFT_OFI_PACKET_OVERHEAD + length);
}

/* The longest payload for the next packet. In a burst, that is what fills the open frame. */
static size_t room_for(const struct weft_ofi_link *link, const struct weft_payload *payload,
                       bool is_in_burst)
{
    const struct weft_ofi_lane *lane = link->lane;
    size_t room = lane->frame_size - sizeof(struct weft_ofi_frame) - WEFT_OFI_PACKET_OVERHEAD;
    room &= payload->may_be_cut ? ~(size_t)(WEFT_CACHE_LINE - 1) : SIZE_MAX;
    if (is_in_burst && fits(link, WEFT_OFI_PACKET_OVERHEAD + LEAST_PIECE)) {
        return weft_min(room, lane->frame_size - link->last->length - WEFT_OFI_PACKET_OVERHEAD);
    }
    return room;
}

/* A message's first packet decides for all of them, since it would count as company for the rest.
 */
static bool joins_burst(struct weft_ofi_link *link, const struct weft_payload *payload,
                        enum weft_urgency urgency)
{
    size_t least_cut = link->lane->least_cut;
    if (urgency != WEFT_SEND_BY_FLUSH || least_cut == 0 || payload->buffer->length < least_cut) {
        return false;
    }
    if (payload->offset == 0) {
        link->is_cutting = has_company(link);
    }
    return link->is_cutting;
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
    char *destination = reserve(link, length);
    if (destination == NULL) {
        return WEFT_WRITE_NO_ROOM;
    }
    /* A zero-copy packet leaves at once, so in a burst it must fill its frame. */
    size_t least = link->lane->least_zero_copy;
    if (least != 0 && payload->length >= least && payload->buffer->stream == NULL &&
        (!is_in_burst || payload->length < wanted)) {
        weft_copy(destination, payload->prefix, payload->prefix_length);
        link->last->zero_copy = (struct weft_ofi_zero_copy){payload->buffer->base + payload->offset,
                                                            payload->length, payload->owner};
        commit(link, header, length, WEFT_SEND_NOW);
        return WEFT_WRITE_ZERO_COPY;
    }
    weft_payload_copy(payload, destination);
    commit(link, header, length, is_in_burst || payload->offset == 0 ? urgency : WEFT_SEND_NOW);
    return WEFT_WRITE_COPIED;
}

WEFT_FLAT bool weft_ofi_send(struct weft_link *base, struct weft_header header, const void *payload,
                             size_t length, enum weft_urgency urgency)
{
    struct weft_ofi_link *link = weft_ofi_link_of(base);
    void *destination = reserve(link, length);
    if (WEFT_UNLIKELY(destination == NULL)) {
        return false;
    }
    if (length != 0) {
        memcpy(destination, payload, length);
    }
    commit(link, header, length, urgency);
    return true;
}

void weft_ofi_flush(struct weft_lane *base)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    base->holding = false;
    lane->epoch++;
    WEFT_LIST_FOR_EACH (entry, &lane->held) {
        weft_ofi_post_queue(WEFT_CONTAINER(entry, struct weft_ofi_link, held_entry));
    }
}

bool weft_ofi_is_settled(struct weft_link *base)
{
    const struct weft_ofi_link *link = weft_ofi_link_of(base);
    return link->has_departed || (link->last == NULL && link->frames_in_flight == 0);
}
