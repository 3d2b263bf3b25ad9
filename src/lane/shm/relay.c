/* The relay. The sender streams the buffer through the queue from the front. If either end falls
 * silent, the other finishes by cross-process copy. The board's one chunk is the right to do so:
 *
 *   The sender has it     It writes whatever it has not relayed, and is done with its buffer.
 *   The receiver has it   It reads from the back until that meets what is still relayed. The sender
 *                         keeps its buffer until the receiver says that it is done.
 *
 * A program may free the sender's buffer once it learns that the receive has ended, and that news
 * can overtake ours. So a receiver that finishes alone first shuts the sender out. */
#include "lane/shm/bulk.h"

#define FRAGMENTS_PER_STEP 4
#define READ_SIZE (256 * WEFT_KIB)
/* How long each end waits for the other. A receiver may be serving many senders in turn. */
#define RECEIVER_PATIENCE (10 * WEFT_MICROSECOND)
#define SENDER_PATIENCE (100 * WEFT_MICROSECOND)

static bool claim_the_rest(struct weft_shm_transfer *relay)
{
    return weft_board_claim(relay->board, relay->help.generation, true) >= 0;
}

static enum weft_step finish_sending(struct weft_shm_transfer *offer)
{
    size_t rest = offer->help.length - offer->relayed;
    if (!claim_the_rest(offer)) {
        return WEFT_STEP_RETIRED;
    }
    bool copied = rest == 0 || weft_shm_copy_across(offer, false, offer->relayed, rest);
    offer->board->relayed = offer->relayed;
    weft_board_finish(offer->board, copied);
    weft_segment_notify(offer->link->segment, offer->link->doorbell);
    return copied ? WEFT_STEP_DONE : WEFT_STEP_RETIRED;
}

static enum weft_step wait_for_room(struct weft_shm_transfer *offer)
{
    struct weft_shm_link *link = offer->link;
    uint64_t now = weft_clock_now();
    if (link->full_since == 0) {
        link->full_since = now;
    }
    return link->can_write && now - link->full_since > SENDER_PATIENCE ? finish_sending(offer)
                                                                       : WEFT_STEP_IDLE;
}

static bool relay_fragment(struct weft_shm_transfer *offer)
{
    const struct weft_help *help = &offer->help;
    struct weft_relay_header relay = {help->board, help->generation, offer->relayed};
    struct weft_header header;
    memcpy(&header, &relay, sizeof(header));
    size_t length = weft_min(offer->link->base.lane->fragment_size, help->length - offer->relayed);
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
    if (offer->relayed == offer->help.length) {
        return finish_sending(offer);
    }
    return count == 0 ? wait_for_room(offer) : WEFT_STEP_MOVED;
}

void weft_shm_take_relayed(struct weft_shm *shm, const struct weft_shm_link *link,
                           const struct weft_slot *slot, const void *payload)
{
    struct weft_relay_header relay;
    memcpy(&relay, &slot->header, sizeof(relay));
    struct weft_shm_transfer *fetch = shm->fetch_on_board[relay.board % WEFT_SEGMENT_BOARDS];
    if (fetch == NULL || fetch->help.generation != relay.generation || fetch->link != link ||
        relay.offset != fetch->relayed || slot->length > fetch->help.length - relay.offset) {
        return; /* we have finished without it */
    }
    memcpy(fetch->transfer->base + relay.offset, payload, slot->length);
    fetch->relayed += slot->length;
    fetch->link->last_relayed = weft_clock_now();
}

static enum weft_step read_from_the_back(struct weft_shm_transfer *fetch)
{
    size_t length = weft_min(READ_SIZE, fetch->unread - fetch->relayed);
    if (!weft_shm_copy_across(fetch, true, fetch->unread - length, length)) {
        return WEFT_STEP_FAILED;
    }
    fetch->unread -= length;
    return WEFT_STEP_MOVED;
}

enum weft_step weft_relay_watch(struct weft_shm_transfer *fetch, uint64_t now)
{
    bool is_silent = now > weft_max(fetch->start, fetch->link->last_relayed) + RECEIVER_PATIENCE;
    bool is_full = fetch->relayed >= fetch->unread;
    if (!is_silent && !is_full) {
        return WEFT_STEP_IDLE;
    }
    if (!fetch->has_the_rest && claim_the_rest(fetch)) {
        fetch->has_the_rest = true;
        weft_board_finish(fetch->board, true);
    }
    if (fetch->has_the_rest) {
        enum weft_step step = is_full ? WEFT_STEP_DONE : read_from_the_back(fetch);
        return step == WEFT_STEP_MOVED || weft_board_shut(fetch->board) ? step : WEFT_STEP_IDLE;
    }
    enum weft_board_verdict verdict = weft_board_check(fetch->board);
    if (verdict == WEFT_BOARD_FAILED) {
        return WEFT_STEP_FAILED;
    }
    return verdict == WEFT_BOARD_COPIED && fetch->relayed >= fetch->board->relayed ? WEFT_STEP_DONE
                                                                                   : WEFT_STEP_IDLE;
}
