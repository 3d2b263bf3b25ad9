/* The relay. The sender streams the buffer through the queue from the front, and claims nothing as
 * it goes. If either end falls silent, the other claims chunks from the back and copies them
 * across. Whoever first sees that the stream covers all the other chunks claims those at once.
 *
 * A program may free the sender's buffer once it learns that the receive has ended, and that news
 * can overtake ours. So a receiver that finishes alone first shuts the sender out. */
#include "lane/shm/bulk.h"

#define FRAGMENTS_PER_STEP 4
/* How long each end waits for the other. A receiver may be serving many senders in turn. */
#define RECEIVER_PATIENCE (10 * WEFT_MICROSECOND)
#define SENDER_PATIENCE (100 * WEFT_MICROSECOND)

static uint16_t claim_relayed(struct weft_shm_transfer *relay)
{
    size_t limit = relay->relayed == relay->help.length
                       ? SIZE_MAX
                       : relay->relayed / weft_chunk_size(&relay->help);
    return weft_board_claim_below(relay->board, relay->help.generation, limit);
}

static enum weft_step finish_sending(struct weft_shm_transfer *offer, uint16_t chunks)
{
    offer->board->relayed = offer->relayed;
    enum weft_board_verdict verdict = weft_board_finish_many(offer->board, chunks);
    weft_segment_notify(offer->link->segment, offer->link->doorbell);
    return verdict == WEFT_BOARD_COPIED ? WEFT_STEP_DONE : WEFT_STEP_RETIRED;
}

static enum weft_step wait_for_room(struct weft_shm_transfer *offer)
{
    struct weft_shm_link *link = offer->link;
    uint64_t now = weft_clock_now();
    if (link->full_since == 0) {
        link->full_since = now;
    }
    return link->can_write && now - link->full_since > SENDER_PATIENCE
               ? weft_shared_copy_write(offer)
               : WEFT_STEP_IDLE;
}

static bool relay_fragment(struct weft_shm_transfer *offer)
{
    const struct weft_help *help = &offer->help;
    struct weft_relay_header relay = {help->board, help->generation, offer->relayed};
    struct weft_header header;
    memcpy(&header, &relay, sizeof(header));
    size_t length = weft_min(WEFT_SHM_FRAGMENT_SIZE, help->length - offer->relayed);
    if (length == 0 || !weft_shm_write(offer->link, WEFT_SLOT_RELAY, header,
                                       offer->transfer->base + offer->relayed, length)) {
        return false;
    }
    offer->link->full_since = 0;
    offer->relayed += length;
    return true;
}

enum weft_step weft_relay_send(struct weft_shm_transfer *offer)
{
    if (!weft_board_enter(offer->board, offer->help.generation)) {
        return WEFT_STEP_RETIRED;
    }
    int count = 0;
    while (count < FRAGMENTS_PER_STEP && relay_fragment(offer)) {
        count++;
    }
    weft_board_leave(offer->board);
    uint16_t chunks = claim_relayed(offer);
    if (chunks != 0) {
        return finish_sending(offer, chunks);
    }
    if (offer->relayed == offer->help.length) {
        return WEFT_STEP_RETIRED;
    }
    return count == 0 ? wait_for_room(offer) : WEFT_STEP_MOVED;
}

void weft_shm_take_relayed(struct weft_shm *shm, struct weft_shm_link *link,
                           const struct weft_slot *slot, const void *payload)
{
    struct weft_relay_header relay;
    memcpy(&relay, &slot->header, sizeof(relay));
    struct weft_shm_transfer *get = shm->get_on_board[relay.board % WEFT_SEGMENT_BOARDS];
    /* Otherwise we have finished without it. */
    if (get != NULL && get->help.generation == relay.generation && get->link == link &&
        relay.offset == get->relayed && slot->length <= get->help.length - relay.offset) {
        memcpy(get->transfer->base + relay.offset, payload, slot->length);
        get->relayed += slot->length;
    }
    link->last_relayed = weft_clock_now();
}

enum weft_step weft_relay_watch(struct weft_shm_transfer *get, uint64_t now)
{
    bool is_silent = now > weft_max(get->start, get->link->last_relayed) + RECEIVER_PATIENCE;
    /* The sender writes to the board at each step, so looking at it sooner would slow both. */
    if (!is_silent && get->relayed < get->help.length) {
        return WEFT_STEP_IDLE;
    }
    uint16_t chunks = claim_relayed(get);
    if (chunks != 0) {
        weft_board_finish_many(get->board, chunks);
    }
    enum weft_step step = weft_shared_copy_read(get, false);
    if (step == WEFT_STEP_MOVED || step == WEFT_STEP_IDLE) {
        return step;
    }
    bool is_whole = step == WEFT_STEP_FAILED || get->relayed >= get->board->relayed;
    return is_whole && weft_board_shut(get->board) ? step : WEFT_STEP_IDLE;
}
