/* See relay.h. */
#include "lane/shm/bulk/relay.h"

#include <string.h>

#include "lane/shm/bulk/shared_copy.h"
#include "lane/shm/queue/sender.h"

#define FRAGMENTS_PER_STEP 4
/* How long each end waits for the other. The sender waits longer, because a receiver may be serving
 * many senders in turn. */
#define RECEIVER_TIMEOUT (10 * WEFT_MICROSECOND)
#define SENDER_TIMEOUT (100 * WEFT_MICROSECOND)

static uint16_t claim_relayed(struct weft_shm_copy *copy)
{
    size_t limit = copy->relayed == copy->terms.length
                       ? SIZE_MAX
                       : copy->relayed / weft_chunk_size(&copy->terms);
    return weft_copy_descriptor_claim_below(copy->descriptor, copy->terms.generation, limit);
}

static enum weft_step finish_sending(struct weft_shm_copy *offer, uint16_t chunks)
{
    offer->descriptor->relayed = offer->relayed;
    enum weft_copy_status status = weft_copy_descriptor_finish_many(offer->descriptor, chunks);
    weft_shm_peer_notify(&offer->path->channel->peer);
    return status == WEFT_COPY_DONE ? WEFT_STEP_DONE : WEFT_STEP_RETIRED;
}

static enum weft_step wait_for_room(struct weft_shm_copy *offer)
{
    struct weft_copy_path *path = offer->path;
    uint64_t now = weft_clock_now();
    if (path->full_since == 0) {
        path->full_since = now;
    }
    return path->can_write && now - path->full_since > SENDER_TIMEOUT
               ? weft_shared_copy_write(offer)
               : WEFT_STEP_IDLE;
}

static bool send_fragment(struct weft_shm_copy *offer)
{
    const struct weft_invitation *terms = &offer->terms;
    struct weft_relay_header relay = {terms->descriptor, terms->generation, offer->relayed};
    struct weft_header header;
    memcpy(&header, &relay, sizeof(header));
    size_t length = weft_min(WEFT_SHM_FRAGMENT_SIZE, terms->length - offer->relayed);
    if (length == 0 || !weft_channel_write_slot(offer->path->channel, WEFT_SLOT_RELAY, header,
                                                offer->transfer->base + offer->relayed, length)) {
        return false;
    }
    offer->path->full_since = 0;
    offer->relayed += length;
    return true;
}

enum weft_step weft_relay_send(struct weft_shm_copy *offer)
{
    if (!weft_copy_descriptor_enter(offer->descriptor, offer->terms.generation)) {
        return WEFT_STEP_RETIRED;
    }
    int count = 0;
    while (count < FRAGMENTS_PER_STEP && send_fragment(offer)) {
        count++;
    }
    weft_copy_descriptor_leave(offer->descriptor);
    uint16_t chunks = claim_relayed(offer);
    if (chunks != 0) {
        return finish_sending(offer, chunks);
    }
    if (offer->relayed == offer->terms.length) {
        return WEFT_STEP_RETIRED;
    }
    return count == 0 ? wait_for_room(offer) : WEFT_STEP_MOVED;
}

void weft_relay_receive(struct weft_shm_copy *get, struct weft_relay_header header,
                        const void *fragment, size_t length)
{
    if (header.generation == get->terms.generation && header.offset == get->relayed &&
        length <= get->terms.length - header.offset) {
        memcpy(get->transfer->base + header.offset, fragment, length);
        get->relayed += length;
    }
}

enum weft_step weft_relay_check(struct weft_shm_copy *get, uint64_t now)
{
    bool has_stalled = now > weft_max(get->start, get->path->last_relayed) + RECEIVER_TIMEOUT;
    /* The sender writes to the descriptor at each step, so reading it sooner would slow both. */
    if (!has_stalled && get->relayed < get->terms.length) {
        return WEFT_STEP_IDLE;
    }
    uint16_t chunks = claim_relayed(get);
    if (chunks != 0) {
        weft_copy_descriptor_finish_many(get->descriptor, chunks);
    }
    enum weft_step step = weft_shared_copy_read(get, false);
    if (step == WEFT_STEP_MOVED || step == WEFT_STEP_IDLE) {
        return step;
    }
    /* Chunks that the sender has counted as done may still be in the queue. */
    bool can_end = step == WEFT_STEP_FAILED || get->relayed >= get->descriptor->relayed;
    return can_end && weft_copy_descriptor_lock_out(get->descriptor) ? step : WEFT_STEP_IDLE;
}
