/* Large contiguous messages, copied once by both ends together: the receiver reads chunks and the
 * sender writes them. If any chunk fails the whole fetch does, and the engine falls back to
 * packets; a direction that the kernel refuses is not tried again. */
#include <stdlib.h>

#include "lane/shm/cross_copy.h"
#include "lane/shm/state.h"

/* A system call is small beside this, and one progress call is still short. */
#define LARGEST_CHUNK (256 * WEFT_KIB)
#define PAGE (4 * WEFT_KIB)

/* One end's view of a copy. */
struct copy {
    struct weft_board own_board; /* for a fetch, when the segment has none free */
    struct weft_list entry;
    struct weft_shm_link *link;
    struct weft_transfer *transfer;
    struct weft_board *board;
    uint32_t generation;
    uint64_t remote;
    size_t length;
    uint64_t key; /* of an offer */
};

/* Both ends work it out from the length alone. The count is even, to split fairly. */
static size_t chunk_size(size_t length)
{
    size_t pairs = weft_min((length - 1) / (2 * LARGEST_CHUNK) + 1, WEFT_BOARD_CHUNK_LIMIT / 2);
    return ((length - 1) / (2 * pairs) / PAGE + 1) * PAGE;
}

static struct copy *create_copy(struct weft_link *link, struct weft_transfer *transfer)
{
    struct copy *copy = aligned_alloc(alignof(struct copy), sizeof(*copy));
    if (copy != NULL) {
        *copy = (struct copy){.link = weft_shm_link_of(link), .transfer = transfer};
        weft_list_init(&copy->entry);
    }
    return copy;
}

bool weft_shm_offer(struct weft_link *link, struct weft_transfer *transfer,
                    struct weft_ticket *ticket)
{
    struct weft_shm *shm = weft_shm_of(link->lane);
    struct copy *offer =
        shm->setup.settings->cross_process_copy ? create_copy(link, transfer) : NULL;
    if (offer == NULL) {
        return false;
    }
    offer->key = weft_handles_add(&shm->offers, offer);
    if (offer->key == 0) {
        free(offer);
        return false;
    }
    transfer->state = offer;
    *ticket = (struct weft_ticket){offer->key, (uintptr_t)transfer->base};
    return true;
}

void weft_shm_withdraw(struct weft_link *link, struct weft_transfer *transfer)
{
    struct copy *offer = transfer->state;
    weft_handles_remove(&weft_shm_of(link->lane)->offers, offer->key);
    weft_list_remove(&offer->entry);
    free(offer);
}

bool weft_shm_fetch(struct weft_link *link, struct weft_transfer *transfer,
                    struct weft_ticket ticket)
{
    struct weft_shm *shm = weft_shm_of(link->lane);
    struct copy *fetch = weft_shm_link_of(link)->can_read ? create_copy(link, transfer) : NULL;
    if (fetch == NULL) {
        return false;
    }
    int board = shm->free_board_count != 0 ? shm->free_boards[--shm->free_board_count] : -1;
    fetch->board = board >= 0 ? &shm->segment->boards[board] : &fetch->own_board;
    fetch->remote = ticket.address;
    fetch->length = transfer->length;
    fetch->generation =
        weft_board_open(fetch->board, (fetch->length - 1) / chunk_size(fetch->length) + 1);
    weft_list_append(&shm->fetches, &fetch->entry);
    if (board >= 0) {
        /* With no room for the invitation, we copy it all ourselves. */
        struct weft_help help = {ticket.key, (uintptr_t)transfer->base, fetch->length,
                                 (uint32_t)board, fetch->generation};
        weft_shm_send_marker(fetch->link, WEFT_SLOT_HELP, &help, sizeof(help));
    }
    return true;
}

void weft_shm_take_invitation(struct weft_shm *shm, const struct weft_shm_link *link,
                              const struct weft_help *help)
{
    struct copy *offer = weft_handles_find(&shm->offers, help->key);
    if (offer == NULL || offer->link != link || !link->can_write ||
        help->length > offer->transfer->length || help->board >= WEFT_SEGMENT_BOARDS) {
        return;
    }
    offer->board = &link->segment->boards[help->board];
    offer->generation = help->generation;
    offer->remote = help->address;
    offer->length = help->length;
    weft_list_append(&shm->helping, &offer->entry);
}

static enum weft_board_verdict copy_chunk(struct weft_shm *shm, struct copy *copy, int chunk,
                                          enum weft_cross_direction direction)
{
    struct weft_shm_link *link = copy->link;
    bool *is_allowed = direction == WEFT_CROSS_READ ? &link->can_read : &link->can_write;
    size_t size = chunk_size(copy->length);
    size_t offset = (size_t)chunk * size;
    size = weft_min(size, copy->length - offset);
    int failure = *is_allowed
                      ? weft_cross_copy(link->process, direction, copy->transfer->base + offset,
                                        copy->remote + offset, size)
                      : EPERM;
    /* EFAULT is about this buffer only: memory that the kernel cannot pin. */
    *is_allowed = failure == 0 || failure == EFAULT;
    shm->setup.counters->cross_process_bytes += failure == 0 ? size : 0;
    return weft_board_finish(copy->board, failure == 0);
}

static int end_fetch(struct weft_shm *shm, struct copy *fetch, enum weft_board_verdict verdict,
                     struct weft_event *event)
{
    *event = (struct weft_event){.kind = verdict == WEFT_BOARD_COPIED ? WEFT_EVENT_FETCHED
                                                                      : WEFT_EVENT_FETCH_FAILED,
                                 .link = &fetch->link->base,
                                 .cookie = fetch->transfer->cookie};
    if (fetch->board != &fetch->own_board) {
        shm->free_boards[shm->free_board_count++] = (uint16_t)(fetch->board - shm->segment->boards);
    }
    weft_list_remove(&fetch->entry);
    free(fetch);
    return 1;
}

static int help_with(struct weft_shm *shm, struct copy *offer, struct weft_event *event)
{
    struct weft_shm_link *link = offer->link;
    int chunk = link->can_write ? weft_board_claim(offer->board, offer->generation, false) : -1;
    if (chunk < 0) {
        weft_list_remove(
            &offer->entry); /* the receiver has the rest, and will say when it is done */
        return 0;
    }
    enum weft_board_verdict verdict = copy_chunk(shm, offer, chunk, WEFT_CROSS_WRITE);
    if (verdict != WEFT_BOARD_UNFINISHED) {
        weft_segment_notify(link->segment, link->doorbell);
    }
    if (verdict != WEFT_BOARD_COPIED) {
        return 0;
    }
    *event = (struct weft_event){
        .kind = WEFT_EVENT_OFFER_TAKEN, .link = &link->base, .cookie = offer->transfer->cookie};
    weft_shm_withdraw(&link->base, offer->transfer);
    return 1;
}

/* Our own receives come first: when both ends send, each then reads, which is the cheaper way. */
WEFT_OUT_OF_LINE int weft_shm_bulk_step(struct weft_shm *shm, struct weft_event *event,
                                        bool *worked)
{
    WEFT_LIST_FOR_EACH (entry, &shm->fetches) {
        struct copy *fetch = WEFT_CONTAINER(entry, struct copy, entry);
        int chunk = weft_board_claim(fetch->board, fetch->generation, true);
        enum weft_board_verdict verdict = chunk >= 0
                                              ? copy_chunk(shm, fetch, chunk, WEFT_CROSS_READ)
                                              : weft_board_check(fetch->board);
        if (verdict != WEFT_BOARD_UNFINISHED) {
            return end_fetch(shm, fetch, verdict, event);
        }
        if (chunk >= 0) {
            *worked = true;
            return 0;
        }
    }
    if (weft_list_is_empty(&shm->helping)) {
        return 0;
    }
    *worked = true;
    return help_with(shm, WEFT_CONTAINER(shm->helping.next, struct copy, entry), event);
}

void weft_shm_bulk_open(struct weft_shm *shm)
{
    weft_list_init(&shm->fetches);
    weft_list_init(&shm->helping);
    for (int board = WEFT_SEGMENT_BOARDS - 1; board >= 0; board--) {
        shm->free_boards[shm->free_board_count++] = (uint16_t)board;
    }
    if (shm->setup.settings->cross_process_copy) {
        weft_cross_copy_permit();
    }
}

/* Keeps the sender out of a buffer that is about to be given back to the program. The wait for its
 * chunk in flight is bounded, since it may have died. */
static void abandon_fetch(struct copy *fetch, uint64_t deadline)
{
    while (weft_board_claim(fetch->board, fetch->generation, true) >= 0) {
        weft_board_finish(fetch->board, false);
    }
    while (weft_board_check(fetch->board) == WEFT_BOARD_UNFINISHED && weft_clock_now() < deadline) {
        sched_yield();
    }
    free(fetch);
}

void weft_shm_bulk_close(struct weft_shm *shm)
{
    uint64_t deadline = weft_clock_now() + WEFT_SECOND;
    WEFT_LIST_FOR_EACH (entry, &shm->fetches) {
        abandon_fetch(WEFT_CONTAINER(entry, struct copy, entry), deadline);
    }
    for (uint32_t index = 0; index < shm->offers.capacity; index++) {
        free(weft_handles_at(&shm->offers, index));
    }
    weft_handles_destroy(&shm->offers);
}
