/* Meeting a peer: reading its card and choosing the lane, on first use. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/state.h"

static const char *lanes_on(const struct weft_card *card)
{
    static const char *const lists[] = {"self", "self,shm", "self,ofi", "self,shm,ofi"};
    return lists[(card->lanes[WEFT_LANE_SHM].length != 0) +
                 2 * (card->lanes[WEFT_LANE_OFI].length != 0)];
}

static void explain_no_common_lane(const struct weft_engine *engine, const struct weft_card *card,
                                   struct weft_error *error)
{
    struct weft_card own;
    weft_engine_describe(engine, &own);
    weft_error_set(error,
                   "no lane joins them (%s here, %s there). Start every process with "
                   "--mca mtl_weft_lanes self,shm,ofi.",
                   lanes_on(&own), lanes_on(card));
}

/* A lane's own account of why it cannot reach the peer is kept only if it is the last resort. */
static struct weft_link *connect_first_lane(struct weft_engine *engine, uint64_t name,
                                            const struct weft_card *card, struct weft_error *error)
{
    for (int index = 0; index < engine->lane_count; index++) {
        struct weft_lane *lane = engine->lanes[index];
        struct weft_contact contact = {name, card->label, card->lanes[lane->kind].bytes,
                                       card->lanes[lane->kind].length};
        if (contact.card_length == 0) {
            continue;
        }
        struct weft_link *link = NULL;
        enum weft_reach reach = lane->operations.connect(lane, &contact, &link, error);
        if (reach == WEFT_REACHED) {
            return link;
        }
        if (reach == WEFT_REACH_FAILED || lane->kind == WEFT_LANE_OFI) {
            return NULL;
        }
    }
    explain_no_common_lane(engine, card, error);
    return NULL;
}

static bool connect_peer(struct weft_engine *engine, struct weft_peer *peer, uint64_t name)
{
    struct weft_error error;
    struct weft_card card;
    size_t length = 0;
    snprintf(peer->label, sizeof(peer->label), "process %u of job %u", (unsigned)name,
             (unsigned)(name >> 32));
    void *bytes = engine->setup.fetch_card(engine->setup.directory, name, &length, &error);
    if (bytes != NULL && weft_card_decode(&card, bytes, length, &error)) {
        memcpy(peer->label, card.label, sizeof(peer->label));
        peer->link = connect_first_lane(engine, name, &card, &error);
    }
    free(bytes);
    if (peer->link == NULL) {
        weft_fail(engine, "cannot reach %s: %s", peer->label, error.text);
        return false;
    }
    const struct weft_lane *lane = peer->link->lane;
    peer->link->peer = peer;
    /* Without a helper, a send on the network must stay open until its link has settled. */
    if (engine->has_helper || !lane->is_network) {
        size_t least_special = weft_min(lane->least_loan, lane->least_cut);
        size_t longest_plain = least_special != 0 ? least_special - 1 : SIZE_MAX;
        peer->direct_limit =
            weft_min(weft_min(lane->packet_limit, lane->eager_limit), longest_plain) + 1;
    }
    engine->local_link_count += !lane->is_network;
    weft_credit_open(peer);
    return true;
}

static struct weft_peer *create_peer(struct weft_engine *engine, uint64_t name)
{
    struct weft_peer *peer = calloc(1, sizeof(*peer));
    if (peer == NULL || !weft_map_add(&engine->peer_names, name, peer)) {
        free(peer);
        weft_fail_for_memory(engine);
        return NULL;
    }
    weft_list_init(&peer->backlog);
    weft_list_init(&peer->replies);
    weft_list_init(&peer->serving);
    weft_list_init(&peer->settling);
    weft_list_init(&peer->busy_entry);
    weft_list_init(&peer->starved_entry);
    weft_list_append(&engine->peers, &peer->entry);
    if (name != engine->setup.name) {
        return connect_peer(engine, peer, name) ? peer : NULL;
    }
    memcpy(peer->label, engine->label, sizeof(peer->label));
    peer->credit = 1; /* never spent */
    peer->direct_limit = WEFT_SELF_COPY_LIMIT + 1;
    return peer;
}

struct weft_peer *weft_engine_peer(struct weft_engine *engine, uint64_t name)
{
    if (engine->failed) {
        return NULL;
    }
    struct weft_peer *peer = weft_map_find(&engine->peer_names, name);
    return peer != NULL ? peer : create_peer(engine, name);
}

struct weft_link *weft_engine_introduce(void *engine, uint64_t name)
{
    struct weft_peer *peer = weft_engine_peer(engine, name);
    return peer != NULL ? peer->link : NULL;
}
