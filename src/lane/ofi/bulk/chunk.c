/* Asks for chunks, and queues those that the peer asks for. */
#include "lane/ofi/bulk/chunk.h"

#include <rdma/fi_tagged.h>
#include <stdlib.h>

#include "lane/ofi/link/report.h"
#include "lane/ofi/link/send.h"

#define SAMPLE_SIZE (32 * WEFT_KIB)
#define PULLS_PER_FRAME 8

/* NULL has recorded the failure. */
static struct weft_ofi_chunk *create_chunk(struct weft_ofi_path *path, struct weft_ofi_chunk wanted)
{
    struct weft_ofi_chunk *chunk = malloc(sizeof(*chunk));
    if (chunk == NULL) {
        weft_ofi_fail_for_memory(&path->link->local->failure);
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

/* SplitMix64. A provider matches on the tag alone, whoever sent it, so tags come from secrets. */
static uint64_t make_tag(uint64_t seed, uint64_t number)
{
    uint64_t value = seed + number * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (value ^ (value >> 31)) >> (64 - WEFT_OFI_TAG_BITS);
}

/* Both ends work out the same tag, so a SAMPLE frame needs only a count. */
static struct weft_ofi_chunk *create_sample(struct weft_ofi_path *path,
                                            enum weft_ofi_operation_kind kind, uint32_t number)
{
    struct weft_ofi_link *link = path->link;
    struct weft_ofi_transfers *transfers = link->bulk->transfers;
    if (transfers->sample_memory == NULL) {
        transfers->sample_memory = calloc(2, SAMPLE_SIZE);
    }
    if (transfers->sample_memory == NULL) {
        weft_ofi_fail_for_memory(&link->local->failure);
        return NULL;
    }
    bool receives = kind == WEFT_OFI_RECEIVE_CHUNK;
    uint64_t sender_rail = (uint64_t)(receives ? path->remote : path->rail->index);
    uint64_t seed = link->local->address.secret ^ link->secret;
    struct weft_ofi_chunk wanted = {.operation.kind = kind,
                                    .base = transfers->sample_memory + (receives ? SAMPLE_SIZE : 0),
                                    .length = weft_min(SAMPLE_SIZE, path->rail->chunk_limit),
                                    .tag = make_tag(seed, sender_rail << 32 | number)};
    return create_chunk(path, wanted);
}

/* ---- The sender's side ---- */

static bool queue_chunk(struct weft_ofi_chunk *chunk)
{
    if (chunk != NULL) {
        weft_list_append(&chunk->operation.path->chunks, &chunk->operation.entry);
        weft_ofi_link_activate(chunk->operation.path->link);
    }
    return chunk != NULL;
}

void weft_ofi_chunk_serve(struct weft_ofi_path *path, struct weft_ofi_transfer *offer,
                          struct weft_ofi_pull pull)
{
    queue_chunk(create_chunk(path, (struct weft_ofi_chunk){.operation.kind = WEFT_OFI_SEND_CHUNK,
                                                           .transfer = offer,
                                                           .base = offer->base + pull.offset,
                                                           .length = pull.length,
                                                           .tag = pull.tag}));
}

void weft_ofi_chunk_serve_samples(struct weft_ofi_path *path, uint32_t count)
{
    if (weft_ofi_is_before(path->samples_served + WEFT_OFI_SAMPLES_IN_FLIGHT, count)) {
        weft_ofi_fail_for_record(path->link);
        return;
    }
    while (weft_ofi_is_before(path->samples_served, count) &&
           queue_chunk(create_sample(path, WEFT_OFI_SEND_CHUNK, path->samples_served))) {
        path->samples_served++;
    }
}

/* ---- The receiver's side ---- */

/* A link that has no choice of path gives its flow no times. The flow then gets no rate, and keeps
 * its widest window. */
static bool is_timed(const struct weft_ofi_path *path)
{
    return path->link->bulk->measuring.inbound != NULL;
}

/* Chunks must leave room for the frame buffers, or the PULLs of a peer could never get in. */
static bool has_room(struct weft_ofi_path *path)
{
    if (path->rail->chunks_expected < path->rail->chunk_room) {
        return true;
    }
    weft_list_move(&path->rail->waiting_links, &path->link->waiting_entry);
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
        weft_flow_request(&path->flow, chunk->length, is_timed(path) ? weft_clock_now() : 0);
        return true;
    }
    if (result == -FI_EAGAIN) {
        weft_ofi_link_activate(path->link);
    } else {
        weft_ofi_fail_for_call(path, "fi_trecv", (int)-result);
    }
    weft_ofi_chunk_destroy(chunk);
    return false;
}

bool weft_ofi_chunk_pull(struct weft_ofi_path *path, struct weft_ofi_transfer *get, size_t length)
{
    struct weft_ofi_transfers *transfers = path->link->bulk->transfers;
    size_t limit = weft_min(path->rail->chunk_limit, path->link->remotes[path->remote].chunk_limit);
    struct weft_ofi_pull pull = {.key = get->key,
                                 .offset = get->pulled,
                                 .total = get->length,
                                 .tag = make_tag(transfers->tag_seed, transfers->tags_made++),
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

bool weft_ofi_chunk_pull_sample(struct weft_ofi_path *path)
{
    if (!has_room(path) ||
        !post_receive(create_sample(path, WEFT_OFI_RECEIVE_CHUNK, path->controls.samples_asked))) {
        return false;
    }
    path->controls.samples_asked++;
    path->controls.due |= 1U << WEFT_OFI_SAMPLE; /* posted later in the same service */
    return true;
}

void weft_ofi_chunk_note_received(const struct weft_ofi_chunk *chunk)
{
    struct weft_ofi_path *path = chunk->operation.path;
    path->health.received++;
    weft_ofi_health_note_arrival(&path->health);
    weft_flow_deliver(&path->flow, chunk->length, is_timed(path) ? path->link->local->now : 0);
    /* While many chunks are under way, further PULLs can wait and share a frame. */
    if (path->flow.pieces < PULLS_PER_FRAME || path->flow.pieces % PULLS_PER_FRAME == 0) {
        weft_ofi_link_activate(path->link);
    }
}
