/* The life of offers and gets, and the choice of how each moves. */
#include "lane/shm/bulk.h"

#include <stdlib.h>

#include "lane/shm/cross_copy.h"

_Static_assert(sizeof(struct weft_relay_header) == sizeof(struct weft_header), "it stands in");

static struct weft_shm_transfer *transfer_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct weft_shm_transfer, entry);
}

static struct weft_shm_link *link_at(struct weft_list *entry)
{
    return WEFT_CONTAINER(entry, struct weft_shm_link, copying_entry);
}

static void enlist(struct weft_shm *shm, struct weft_list *list, struct weft_shm_transfer *transfer)
{
    weft_list_move(list, &transfer->entry);
    if (weft_list_is_empty(&transfer->link->copying_entry)) {
        weft_list_append(&shm->copying, &transfer->link->copying_entry);
    }
}

static struct weft_shm_transfer *create(struct weft_link *link, struct weft_transfer *transfer)
{
    struct weft_shm_transfer *result =
        aligned_alloc(alignof(struct weft_shm_transfer), sizeof(*result));
    if (result != NULL) {
        *result = (struct weft_shm_transfer){.link = weft_shm_link_of(link), .transfer = transfer};
        weft_list_init(&result->entry);
    }
    return result;
}

bool weft_shm_offer(struct weft_link *link, struct weft_transfer *transfer,
                    struct weft_remote_key *remote_key)
{
    struct weft_shm *shm = weft_shm_of(link->lane);
    struct weft_shm_transfer *offer =
        shm->setup.settings->cross_process_copy ? create(link, transfer) : NULL;
    if (offer == NULL) {
        return false;
    }
    offer->help.key = weft_handles_add(&shm->offers, offer);
    if (offer->help.key == 0) {
        free(offer);
        return false;
    }
    transfer->state = offer;
    *remote_key = (struct weft_remote_key){offer->help.key, (uintptr_t)transfer->base};
    return true;
}

void weft_shm_withdraw(struct weft_link *link, struct weft_transfer *transfer)
{
    struct weft_shm_transfer *offer = transfer->state;
    weft_handles_remove(&weft_shm_of(link->lane)->offers, offer->help.key);
    weft_list_remove(&offer->entry);
    free(offer);
}

/* There is one for each factor of four in length, from 512 KiB down and from 8 MiB up, and for
 * messages that come alone or in a stream. One that follows a stream probably begins the next, and
 * by going the other way would cool its caches. */
static struct weft_tuner *tuner_for(struct weft_shm_link *link, size_t length)
{
    unsigned bits = 64 - (unsigned)__builtin_clzll(length / (256 * WEFT_KIB) | 1);
    bool is_stream = link->timed_gets != 0 || link->was_streaming;
    link->was_streaming = link->timed_gets != 0;
    return &link->tuners[weft_min(bits / 2, WEFT_SIZE_RANGES - 1)][is_stream];
}

/* If there is no room for it, the receiver copies everything. */
static void invite(struct weft_shm_transfer *get)
{
    struct weft_help invitation = get->help;
    invitation.address = (uintptr_t)get->transfer->base;
    weft_shm_write(get->link, WEFT_SLOT_HELP, (struct weft_header){0}, &invitation,
                   sizeof(invitation));
}

bool weft_shm_get(struct weft_link *link, struct weft_transfer *transfer,
                  struct weft_remote_key remote_key)
{
    struct weft_shm *shm = weft_shm_of(link->lane);
    struct weft_shm_transfer *get =
        weft_shm_link_of(link)->can_read ? create(link, transfer) : NULL;
    if (get == NULL) {
        return false;
    }
    struct weft_help *help = &get->help;
    *help = (struct weft_help){
        .key = remote_key.key, .address = remote_key.address, .length = transfer->length};
    get->start = weft_clock_now();
    get->board = &get->own_board;
    if (shm->free_board_count != 0 && !shm->is_under_valgrind) {
        help->board = shm->free_boards[--shm->free_board_count];
        get->tuner = tuner_for(get->link, help->length);
        get->link->timed_gets++;
        help->is_relay = !weft_tuner_pick(get->tuner, &get->link->group);
        get->board = &shm->segment->boards[help->board];
        shm->get_on_board[help->board] = get;
    }
    help->generation = weft_board_open(get->board, weft_chunk_count(help));
    enlist(shm, &get->link->gets, get);
    if (get->board != &get->own_board) {
        invite(get);
    }
    return true;
}

void weft_shm_take_invitation(struct weft_shm *shm, struct weft_shm_link *link,
                              const struct weft_help *help)
{
    struct weft_shm_transfer *offer = weft_handles_find(&shm->offers, help->key);
    if (offer == NULL || offer->link != link || link->segment == NULL ||
        help->length > offer->transfer->length || help->board >= WEFT_SEGMENT_BOARDS) {
        return;
    }
    offer->help = *help;
    offer->board = &link->segment->boards[help->board];
    enlist(shm, &link->helping, offer);
}

/* A get that waited behind another is timed from that one's end. */
static void record_speed(struct weft_shm_transfer *get)
{
    uint64_t now = weft_clock_now();
    uint64_t elapsed = now - weft_max(get->start, get->link->last_get_done);
    get->link->last_get_done = now;
    get->link->timed_gets--;
    uint64_t cost = elapsed * WEFT_MIB / get->help.length;
    weft_tuner_record(get->tuner, &get->link->group, !get->help.is_relay,
                      weft_min(cost + 1, UINT32_MAX / 2));
}

static void end_get(struct weft_shm *shm, struct weft_shm_transfer *get, bool succeeded,
                    struct weft_event *event)
{
    *event = (struct weft_event){.kind = succeeded ? WEFT_EVENT_GET_DONE : WEFT_EVENT_GET_FAILED,
                                 .link = &get->link->base,
                                 .cookie = get->transfer->cookie};
    if (!succeeded && weft_shm_has_left(get->link)) {
        weft_error_set(&shm->failure,
                       "%s ended in the middle of a message. Look for its own error.",
                       get->link->peer.label);
        *event = (struct weft_event){.kind = WEFT_EVENT_BROKEN, .payload = shm->failure.text};
    }
    if (get->board != &get->own_board) {
        shm->get_on_board[get->help.board] = NULL;
        shm->free_boards[shm->free_board_count++] = get->help.board;
        record_speed(get);
    }
    weft_list_remove(&get->entry);
    free(get);
}

static enum weft_step step_gets(struct weft_shm *shm, struct weft_shm_link *link,
                                struct weft_event *event)
{
    WEFT_LIST_FOR_EACH (entry, &link->gets) {
        struct weft_shm_transfer *get = transfer_at(entry);
        enum weft_step step = get->help.is_relay ? weft_relay_watch(get, weft_clock_now())
                                                 : weft_shared_copy_read(get, true);
        if (step == WEFT_STEP_DONE || step == WEFT_STEP_FAILED) {
            end_get(shm, get, step == WEFT_STEP_DONE, event);
            return WEFT_STEP_DONE;
        }
        /* A relay in full flow needs us, and would be timed with a later get's copy. */
        if (step == WEFT_STEP_MOVED || get->help.is_relay) {
            return step;
        }
    }
    return WEFT_STEP_IDLE;
}

/* The helper thread shares a core with the computation, and the receiver can finish alone. */
static enum weft_step step_offer(const struct weft_shm *shm, struct weft_shm_transfer *offer)
{
    if (shm->base.caller == WEFT_CALLER_HELPER) {
        return WEFT_STEP_RETIRED;
    }
    return offer->help.is_relay ? weft_relay_send(offer) : weft_shared_copy_write(offer);
}

static enum weft_step step_helping(struct weft_shm *shm, struct weft_shm_link *link,
                                   struct weft_event *event)
{
    if (weft_list_is_empty(&link->helping)) {
        return WEFT_STEP_IDLE;
    }
    struct weft_shm_transfer *offer = transfer_at(link->helping.next);
    enum weft_step step = step_offer(shm, offer);
    if (step == WEFT_STEP_RETIRED) {
        weft_list_remove(&offer->entry);
    } else if (step == WEFT_STEP_DONE) {
        *event = (struct weft_event){
            .kind = WEFT_EVENT_OFFER_TAKEN, .link = &link->base, .cookie = offer->transfer->cookie};
        weft_shm_withdraw(event->link, offer->transfer);
    }
    return step;
}

static enum weft_step step_any_get(struct weft_shm *shm, struct weft_event *event)
{
    enum weft_step step = WEFT_STEP_IDLE;
    WEFT_LIST_FOR_EACH (entry, &shm->copying) {
        struct weft_shm_link *link = link_at(entry);
        if (weft_list_is_empty(&link->gets) && weft_list_is_empty(&link->helping)) {
            weft_list_remove(entry);
        } else if (!weft_shm_is_attaching(link) &&
                   (step = step_gets(shm, link, event)) != WEFT_STEP_IDLE) {
            break;
        }
    }
    return step;
}

/* Our own receives come first: when both ends send, each then reads, which is the cheaper way. */
WEFT_OUT_OF_LINE int weft_shm_bulk_step(struct weft_shm *shm, struct weft_event *event,
                                        bool *worked)
{
    enum weft_step step = step_any_get(shm, event);
    for (struct weft_list *entry = shm->copying.next;
         entry != &shm->copying && step == WEFT_STEP_IDLE; entry = entry->next) {
        step = step_helping(shm, link_at(entry), event);
    }
    *worked |= step != WEFT_STEP_IDLE;
    return step == WEFT_STEP_DONE;
}

static bool has_relay(struct weft_shm_link *link)
{
    WEFT_LIST_FOR_EACH (entry, &link->gets) {
        if (transfer_at(entry)->help.is_relay) {
            return true;
        }
    }
    return link->can_write && !weft_list_is_empty(&link->helping);
}

bool weft_shm_has_relay(struct weft_shm *shm)
{
    WEFT_LIST_FOR_EACH (entry, &shm->copying) {
        if (!weft_shm_is_attaching(link_at(entry)) && has_relay(link_at(entry))) {
            return true;
        }
    }
    return false;
}

void weft_shm_bulk_open(struct weft_shm *shm)
{
    weft_list_init(&shm->copying);
    for (int board = WEFT_SEGMENT_BOARDS - 1; board >= 0; board--) {
        shm->free_boards[shm->free_board_count++] = (uint16_t)board;
    }
    if (shm->setup.settings->cross_process_copy) {
        weft_cross_copy_permit();
    }
}

void weft_shm_bulk_close(struct weft_shm *shm)
{
    uint64_t deadline = weft_clock_now() + WEFT_SECOND;
    WEFT_LIST_FOR_EACH (link_entry, &shm->copying) {
        WEFT_LIST_FOR_EACH (entry, &link_at(link_entry)->gets) {
            weft_shared_copy_abandon(transfer_at(entry), deadline);
            free(transfer_at(entry));
        }
    }
    for (uint32_t index = 0; index < shm->offers.capacity; index++) {
        free(weft_handles_at(&shm->offers, index));
    }
    weft_handles_destroy(&shm->offers);
}
