/* Offers and gets. */
#include "lane/ofi/bulk/transfer.h"

#include <stdlib.h>

#include "lane/ofi/bulk/chunk.h"
#include "lane/ofi/bulk/measure.h"
#include "lane/ofi/link/report.h"
#include "lane/ofi/link/send.h"

static struct weft_ofi_transfer *create_transfer(struct weft_ofi_link *link,
                                                 const struct weft_transfer *transfer,
                                                 enum weft_event_kind ending)
{
    struct weft_ofi_transfer *state = malloc(sizeof(*state));
    if (state != NULL) {
        *state = (struct weft_ofi_transfer){.link = link,
                                            .ending = ending,
                                            .base = transfer->base,
                                            .length = transfer->length,
                                            .cookie = transfer->cookie};
        weft_list_append(&link->bulk->transfers->open, &state->entry);
    }
    return state;
}

static void destroy_transfer(struct weft_ofi_transfer *transfer)
{
    if (transfer->ending == WEFT_EVENT_OFFER_TAKEN && transfer->key != 0) {
        weft_handles_remove(&transfer->link->bulk->transfers->offers, transfer->key);
    }
    weft_list_remove(&transfer->entry);
    free(transfer);
}

static void free_transfers(struct weft_list *transfers)
{
    WEFT_LIST_FOR_EACH (entry, transfers) {
        free(WEFT_CONTAINER(entry, struct weft_ofi_transfer, entry));
    }
}

struct weft_ofi_bulk *weft_ofi_bulk_create(struct weft_ofi_transfers *transfers)
{
    struct weft_ofi_bulk *bulk = calloc(1, sizeof(*bulk));
    if (bulk != NULL) {
        bulk->transfers = transfers;
        weft_list_init(&bulk->gets);
    }
    return bulk;
}

void weft_ofi_bulk_destroy(struct weft_ofi_bulk *bulk)
{
    free_transfers(&bulk->gets);
    free(bulk);
}

void weft_ofi_transfers_destroy(struct weft_ofi_transfers *transfers)
{
    free_transfers(&transfers->open);
    free_transfers(&transfers->finished);
    weft_handles_destroy(&transfers->offers);
    free(transfers->sample_memory);
}

/* ---- The sender's side ---- */

bool weft_ofi_offer(struct weft_link *base, struct weft_transfer *transfer,
                    struct weft_remote_key *remote_key)
{
    struct weft_ofi_link *link = weft_ofi_link_of(base);
    struct weft_ofi_transfer *offer = create_transfer(link, transfer, WEFT_EVENT_OFFER_TAKEN);
    if (offer == NULL) {
        return false;
    }
    offer->key = weft_handles_add(&link->bulk->transfers->offers, offer);
    if (offer->key == 0) {
        destroy_transfer(offer);
        return false;
    }
    transfer->state = offer;
    *remote_key = (struct weft_remote_key){.key = offer->key};
    weft_ofi_measure_note_offer(link, offer->length);
    return true;
}

void weft_ofi_withdraw(struct weft_link *base, struct weft_transfer *transfer)
{
    struct weft_ofi_transfer *offer = transfer->state;
    if (offer->pulled == offer->moved) {
        destroy_transfer(offer);
    } else {
        weft_ofi_fail_for_record(weft_ofi_link_of(base));
    }
}

/* Returns the offer that the PULL asks for the next part of, or NULL. */
static struct weft_ofi_transfer *find_offer(struct weft_ofi_link *link, struct weft_ofi_pull pull)
{
    struct weft_ofi_transfer *offer = weft_handles_find(&link->bulk->transfers->offers, pull.key);
    if (offer == NULL || offer->link != link || pull.offset != offer->pulled ||
        pull.total > offer->length || (offer->pulled != 0 && pull.total != offer->length) ||
        pull.length > pull.total - pull.offset) {
        return NULL;
    }
    return offer;
}

void weft_ofi_transfers_take_pull(struct weft_ofi_link *link, struct weft_ofi_pull pull)
{
    struct weft_ofi_path *path =
        weft_ofi_link_path(link, pull.ends.sender_rail, pull.ends.receiver_rail);
    struct weft_ofi_transfer *offer = find_offer(link, pull);
    if (path == NULL || offer == NULL || pull.length == 0 ||
        pull.length > path->rail->chunk_limit) {
        weft_ofi_fail_for_record(link);
        return;
    }
    offer->length = pull.total;
    offer->pulled += pull.length;
    weft_ofi_chunk_serve(path, offer, pull);
}

/* ---- The receiver's side ---- */

static bool pull_next_chunk(struct weft_ofi_link *link, struct weft_ofi_transfer *get)
{
    const struct weft_ofi_measuring *measuring = &link->bulk->measuring;
    struct weft_ofi_path *paths[WEFT_OFI_MAX_PATHS];
    const struct weft_flow *flows[WEFT_OFI_MAX_PATHS];
    paths[0] = measuring->inbound != NULL ? measuring->inbound : link->paths.packet_path;
    if (paths[0] == NULL || measuring->prefer_by != 0) {
        return false; /* the link is serviced again once a path has been chosen */
    }
    flows[0] = &paths[0]->flow;
    int count = 1;
    for (int index = 0; index < link->paths.count && get->is_striped; index++) {
        struct weft_ofi_path *path = link->paths.all[index];
        if (path != paths[0]) {
            paths[count] = path;
            flows[count++] = &path->flow;
        }
    }
    struct weft_piece piece = weft_stripe_next(flows, count, get->length - get->pulled);
    return piece.length != 0 && weft_ofi_chunk_pull(paths[piece.flow], get, piece.length);
}

void weft_ofi_transfers_pull(struct weft_ofi_link *link)
{
    WEFT_LIST_FOR_EACH (entry, &link->bulk->gets) {
        struct weft_ofi_transfer *get = WEFT_CONTAINER(entry, struct weft_ofi_transfer, entry);
        while (get->pulled != get->length) {
            if (!pull_next_chunk(link, get)) {
                return;
            }
        }
        weft_list_move(&link->bulk->transfers->open, entry);
    }
}

bool weft_ofi_get(struct weft_link *base, struct weft_transfer *transfer,
                  struct weft_remote_key remote_key)
{
    struct weft_ofi_link *link = weft_ofi_link_of(base);
    struct weft_ofi_bulk *bulk = link->bulk;
    struct weft_ofi_transfer *get = create_transfer(link, transfer, WEFT_EVENT_GET_DONE);
    if (get == NULL) {
        return false;
    }
    get->key = remote_key.key;
    get->is_striped = get->length >= bulk->transfers->stripe_from;
    bulk->open_gets++;
    weft_ofi_measure_note_get(link);
    weft_list_move(&bulk->gets, &get->entry);
    weft_ofi_transfers_pull(link);
    weft_ofi_send_or_hold_queued(link);
    return true;
}

/* ---- Both sides ---- */

static void note_moved(struct weft_ofi_transfer *transfer, size_t length)
{
    struct weft_ofi_bulk *bulk = transfer->link->bulk;
    transfer->moved += length;
    if (transfer->moved == transfer->length) {
        bulk->open_gets -= transfer->ending == WEFT_EVENT_GET_DONE;
        weft_list_move(&bulk->transfers->finished, &transfer->entry);
    }
}

WEFT_OUT_OF_LINE void weft_ofi_transfers_take_chunks(struct weft_list *chunks)
{
    WEFT_LIST_FOR_EACH (entry, chunks) {
        struct weft_ofi_chunk *chunk = weft_ofi_chunk_at(entry);
        if (chunk->operation.kind == WEFT_OFI_RECEIVE_CHUNK) {
            weft_ofi_chunk_note_received(chunk);
        }
        if (chunk->transfer != NULL) {
            note_moved(chunk->transfer, chunk->length);
        }
        weft_ofi_chunk_destroy(chunk);
    }
}

int weft_ofi_transfers_report(struct weft_ofi_transfers *transfers, struct weft_event *events,
                              int capacity)
{
    int count = 0;
    WEFT_LIST_FOR_EACH (entry, &transfers->finished) {
        if (count == capacity) {
            break;
        }
        struct weft_ofi_transfer *transfer = WEFT_CONTAINER(entry, struct weft_ofi_transfer, entry);
        events[count++] = (struct weft_event){
            .kind = transfer->ending, .link = &transfer->link->base, .cookie = transfer->cookie};
        destroy_transfer(transfer);
    }
    return count;
}
