/* Moves large buffers without a copy of ours. The receiver drives: it posts a tagged receive on the
 * user's buffer for each chunk and only then asks for it, so no chunk is ever unexpected, and since
 * it sees what each path delivers, it chooses the path. */
#include <rdma/fi_tagged.h>
#include <stdlib.h>

#include "lane/ofi/state.h"

#define PULLS_PER_FRAME 8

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
        weft_list_append(&link->lane->transfers, &state->entry);
    }
    return state;
}

WEFT_OUT_OF_LINE void weft_ofi_transfer_destroy(struct weft_ofi_transfer *transfer)
{
    if (transfer->ending == WEFT_EVENT_OFFER_TAKEN && transfer->key != 0) {
        weft_handles_remove(&transfer->link->lane->offers, transfer->key);
    }
    weft_list_remove(&transfer->entry);
    free(transfer);
}

void weft_ofi_transfers_destroy(struct weft_list *transfers)
{
    WEFT_LIST_FOR_EACH (entry, transfers) {
        weft_ofi_transfer_destroy(WEFT_CONTAINER(entry, struct weft_ofi_transfer, entry));
    }
}

/* NULL has failed the lane. */
static struct weft_ofi_chunk *create_chunk(struct weft_ofi_path *path, struct weft_ofi_chunk wanted)
{
    struct weft_ofi_chunk *chunk = malloc(sizeof(*chunk));
    if (chunk == NULL) {
        weft_ofi_fail_for_memory(path->link->lane);
        return NULL;
    }
    *chunk = wanted;
    chunk->operation.path = path;
    weft_list_init(&chunk->operation.entry);
    uint64_t access = chunk->operation.kind == WEFT_OFI_SEND_CHUNK ? FI_SEND : FI_RECV;
    int result = weft_ofi_rail_register(path->rail, chunk->base, chunk->length, access,
                                        &chunk->registration);
    if (result != 0) {
        weft_ofi_fail_for_call(path, "fi_mr_reg", -result);
        free(chunk);
        return NULL;
    }
    return chunk;
}

WEFT_OUT_OF_LINE void weft_ofi_chunk_destroy(struct weft_ofi_chunk *chunk)
{
    weft_list_remove(&chunk->operation.entry);
    weft_ofi_unregister(chunk->registration);
    free(chunk);
}

void weft_ofi_chunks_destroy(struct weft_list *chunks)
{
    WEFT_LIST_FOR_EACH (entry, chunks) {
        weft_ofi_chunk_destroy(weft_ofi_chunk_at(entry));
    }
}

/* SplitMix64. A provider matches on the tag alone, whoever sent it, so tags come from secrets. */
uint64_t weft_ofi_make_tag(uint64_t seed, uint64_t number)
{
    uint64_t value = seed + number * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (value ^ (value >> 31)) >> (64 - WEFT_OFI_TAG_BITS);
}

/* Both ends work out the same tag, so that PROBE need only count. */
static struct weft_ofi_chunk *create_probe(struct weft_ofi_path *path,
                                           enum weft_ofi_operation_kind kind, uint32_t number)
{
    struct weft_ofi_lane *lane = path->link->lane;
    bool receives = kind == WEFT_OFI_RECEIVE_CHUNK;
    if (lane->probe_memory == NULL) {
        lane->probe_memory = calloc(2, WEFT_OFI_PROBE_SIZE);
    }
    if (lane->probe_memory == NULL) {
        weft_ofi_fail_for_memory(lane);
        return NULL;
    }
    uint64_t sender_rail = (uint64_t)(receives ? path->remote : path->rail->index);
    uint64_t seed = lane->address.secret ^ path->link->secret;
    return create_chunk(path, (struct weft_ofi_chunk){
                                  .operation.kind = kind,
                                  .base = lane->probe_memory + (receives ? WEFT_OFI_PROBE_SIZE : 0),
                                  .length = weft_min(WEFT_OFI_PROBE_SIZE, path->rail->chunk_limit),
                                  .tag = weft_ofi_make_tag(seed, sender_rail << 32 | number)});
}

static void note_streaming(struct weft_ofi_rail *rail)
{
    rail->is_streaming = rail->provider->medium == WEFT_OFI_TCP;
}

WEFT_OUT_OF_LINE void weft_ofi_chunk_moved(struct weft_ofi_chunk *chunk)
{
    struct weft_ofi_path *path = chunk->operation.path;
    struct weft_ofi_link *link = path->link;
    if (chunk->operation.kind == WEFT_OFI_RECEIVE_CHUNK) {
        note_streaming(path->rail);
        path->received++;
        path->health.silence = 0;
        path->health.knocks_answered = 0;
        /* Where there is no choice of path the time is withheld, and the window stays wide. */
        weft_flow_deliver(&path->flow, chunk->length,
                          link->measuring.inbound != NULL ? link->lane->now : 0);
        /* While plenty is under way, pulls can wait to share a frame. */
        if (path->flow.pieces < PULLS_PER_FRAME || path->flow.pieces % PULLS_PER_FRAME == 0) {
            weft_ofi_activate(link);
        }
    }
    struct weft_ofi_transfer *transfer = chunk->transfer;
    if (transfer != NULL) {
        transfer->moved += chunk->length;
        if (transfer->moved == transfer->length) {
            link->open_gets -= transfer->ending == WEFT_EVENT_GET_DONE;
            weft_list_move(&link->lane->finished, &transfer->entry);
        }
    }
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
    offer->key = weft_handles_add(&link->lane->offers, offer);
    if (offer->key == 0) {
        weft_ofi_transfer_destroy(offer);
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
        weft_ofi_transfer_destroy(offer);
    } else {
        weft_ofi_fail_for_record(weft_ofi_link_of(base));
    }
}

/* Returns the offer that the pull is a proper part of, or NULL. */
static struct weft_ofi_transfer *find_offer(struct weft_ofi_link *link, struct weft_ofi_pull pull)
{
    struct weft_ofi_transfer *offer = weft_handles_find(&link->lane->offers, pull.key);
    if (offer == NULL || offer->link != link || pull.offset != offer->pulled ||
        pull.total > offer->length || (offer->pulled != 0 && pull.total != offer->length) ||
        pull.length > pull.total - pull.offset) {
        return NULL;
    }
    return offer;
}

static bool queue_chunk(struct weft_ofi_chunk *chunk)
{
    if (chunk != NULL) {
        weft_list_append(&chunk->operation.path->chunks, &chunk->operation.entry);
        weft_ofi_activate(chunk->operation.path->link);
    }
    return chunk != NULL;
}

void weft_ofi_take_pull(struct weft_ofi_link *link, struct weft_ofi_pull pull)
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
    queue_chunk(create_chunk(path, (struct weft_ofi_chunk){.operation.kind = WEFT_OFI_SEND_CHUNK,
                                                           .transfer = offer,
                                                           .base = offer->base + pull.offset,
                                                           .length = pull.length,
                                                           .tag = pull.tag}));
}

void weft_ofi_take_probe(struct weft_ofi_path *path, uint32_t count)
{
    if (weft_ofi_is_before(path->probes_served + WEFT_OFI_PROBES_IN_FLIGHT, count)) {
        weft_ofi_fail_for_record(path->link);
        return;
    }
    while (weft_ofi_is_before(path->probes_served, count) &&
           queue_chunk(create_probe(path, WEFT_OFI_SEND_CHUNK, path->probes_served))) {
        path->probes_served++;
    }
}

void weft_ofi_post_chunks(struct weft_ofi_path *path)
{
    while (!weft_list_is_empty(&path->chunks) && weft_ofi_path_is_ready(path)) {
        struct weft_ofi_chunk *chunk = weft_ofi_chunk_at(path->chunks.next);
        ssize_t result = fi_tsend(path->rail->endpoint, chunk->base, chunk->length,
                                  weft_ofi_descriptor_of(chunk->registration), path->address,
                                  chunk->tag, &chunk->operation.context);
        if (!weft_ofi_path_accepted(path, result, &chunk->operation, chunk->length)) {
            return;
        }
        path->sent++;
    }
}

/* ---- The receiver's side ---- */

/* Chunks must leave room for the frame buffers, or the pulls of a peer could never get in. */
static bool has_room(struct weft_ofi_path *path)
{
    if (path->rail->chunks_expected < path->rail->chunk_room) {
        return true;
    }
    weft_list_move(&path->rail->crowded, &path->link->crowded_entry);
    return false;
}

static bool post_receive(struct weft_ofi_chunk *chunk)
{
    if (chunk == NULL) {
        return false;
    }
    struct weft_ofi_path *path = chunk->operation.path;
    struct weft_ofi_rail *rail = path->rail;
    ssize_t result = fi_trecv(rail->endpoint, chunk->base, chunk->length,
                              weft_ofi_descriptor_of(chunk->registration), FI_ADDR_UNSPEC,
                              chunk->tag, 0, &chunk->operation.context);
    if (result == 0) {
        weft_list_append(&rail->posted, &chunk->operation.entry);
        rail->chunks_expected++;
        note_streaming(rail);
        weft_flow_request(&path->flow, chunk->length,
                          path->link->measuring.inbound != NULL ? weft_clock_now() : 0);
        return true;
    }
    if (result == -FI_EAGAIN) {
        weft_ofi_activate(path->link);
    } else {
        weft_ofi_fail_for_call(path, "fi_trecv", (int)-result);
    }
    weft_ofi_chunk_destroy(chunk);
    return false;
}

static bool pull_chunk(struct weft_ofi_path *path, struct weft_ofi_transfer *get, size_t length)
{
    struct weft_ofi_lane *lane = path->link->lane;
    size_t limit = weft_min(path->rail->chunk_limit, path->link->remotes[path->remote].chunk_limit);
    struct weft_ofi_pull pull = {.key = get->key,
                                 .offset = get->pulled,
                                 .total = get->length,
                                 .tag = weft_ofi_make_tag(lane->tag_seed, lane->tags_made++),
                                 .length = (uint32_t)weft_min(length, limit),
                                 .ends = {(uint16_t)path->remote, (uint16_t)path->rail->index}};
    struct weft_ofi_chunk wanted = {.operation.kind = WEFT_OFI_RECEIVE_CHUNK,
                                    .transfer = get,
                                    .base = get->base + get->pulled,
                                    .length = pull.length,
                                    .tag = pull.tag};
    if (!has_room(path) || !post_receive(create_chunk(path, wanted))) {
        return false;
    }
    get->pulled += pull.length;
    weft_ofi_queue_record(path->link, WEFT_OFI_PULL, &pull, sizeof(pull));
    return true;
}

bool weft_ofi_pull_probe(struct weft_ofi_path *path)
{
    if (!has_room(path) ||
        !post_receive(create_probe(path, WEFT_OFI_RECEIVE_CHUNK, path->probes_pulled))) {
        return false;
    }
    path->probes_pulled++;
    path->signals |= 1U << WEFT_OFI_PROBE; /* posted later in the same service */
    return true;
}

static bool pull_next_chunk(struct weft_ofi_link *link, struct weft_ofi_transfer *get)
{
    struct weft_ofi_path *paths[WEFT_OFI_MAX_PATHS];
    const struct weft_flow *flows[WEFT_OFI_MAX_PATHS];
    paths[0] = link->measuring.inbound != NULL ? link->measuring.inbound : link->packet_path;
    if (paths[0] == NULL || link->measuring.prefer_by != 0) {
        return false; /* a later service of the link chooses one */
    }
    flows[0] = &paths[0]->flow;
    int count = 1;
    for (int index = 0; index < link->path_count && get->is_striped; index++) {
        if (link->paths[index] != paths[0]) {
            paths[count] = link->paths[index];
            flows[count++] = &link->paths[index]->flow;
        }
    }
    struct weft_piece piece = weft_stripe_next(flows, count, get->length - get->pulled);
    return piece.length != 0 && pull_chunk(paths[piece.flow], get, piece.length);
}

void weft_ofi_pull_gets(struct weft_ofi_link *link)
{
    WEFT_LIST_FOR_EACH (entry, &link->gets) {
        struct weft_ofi_transfer *get = WEFT_CONTAINER(entry, struct weft_ofi_transfer, entry);
        while (get->pulled != get->length) {
            if (!pull_next_chunk(link, get)) {
                return;
            }
        }
        weft_list_move(&link->lane->transfers, entry);
    }
}

bool weft_ofi_get(struct weft_link *base, struct weft_transfer *transfer,
                  struct weft_remote_key remote_key)
{
    struct weft_ofi_link *link = weft_ofi_link_of(base);
    struct weft_ofi_transfer *get = create_transfer(link, transfer, WEFT_EVENT_GET_DONE);
    if (get == NULL) {
        return false;
    }
    get->key = remote_key.key;
    get->is_striped = get->length >= link->lane->stripe_from;
    link->open_gets++;
    weft_ofi_measure_note_get(link);
    weft_list_move(&link->gets, &get->entry);
    weft_ofi_pull_gets(link);
    weft_ofi_submit(link);
    return true;
}
