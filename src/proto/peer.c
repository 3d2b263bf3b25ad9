/* Meeting a peer, on first use: by the address that it published, or because it has written first.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/state.h"

static const char *lanes_on(const struct weft_address *address)
{
    static const char *const lists[] = {"self", "self,shm", "self,ofi", "self,shm,ofi"};
    return lists[(address->lanes[WEFT_LANE_SHM].length != 0) +
                 2 * (address->lanes[WEFT_LANE_OFI].length != 0)];
}

static void explain_no_common_lane(const struct weft_engine *engine,
                                   const struct weft_address *address, struct weft_error *error)
{
    struct weft_address own;
    weft_engine_describe(engine, &own);
    weft_error_set(error,
                   "no lane joins them (%s here, %s there). Start every process with "
                   "--mca mtl_weft_lanes self,shm,ofi.",
                   lanes_on(&own), lanes_on(address));
}

/* A lane's own account of why it cannot reach the peer is kept only if it is the last resort. */
static struct weft_link *connect_first_lane(struct weft_engine *engine,
                                            const struct weft_listing *listing,
                                            const struct weft_address *address,
                                            struct weft_error *error)
{
    for (int index = 0; index < engine->lane_count; index++) {
        struct weft_lane *lane = engine->lanes[index];
        struct weft_contact contact = {listing->name, address->label,
                                       address->lanes[lane->kind].bytes,
                                       address->lanes[lane->kind].length, listing->is_local};
        if (contact.address_length == 0) {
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
    explain_no_common_lane(engine, address, error);
    return NULL;
}

/* Without a link, `problem` says why there is none. */
static struct weft_peer *join(struct weft_engine *engine, struct weft_peer *peer,
                              struct weft_link *link, const char *problem)
{
    if (link == NULL) {
        weft_fail(engine, "cannot reach %s: %s", peer->label, problem);
        return NULL;
    }
    const struct weft_lane *lane = link->lane;
    peer->link = link;
    link->peer = peer;
    peer->buffered_limit = weft_min(lane->buffered_limit, lane->eager_limit);
    /* Without a helper, a send on the network must stay open until its link has settled. */
    if (engine->has_helper || !lane->is_network) {
        peer->direct_limit = weft_min(lane->packet_limit, lane->eager_limit) + 1;
    }
    engine->local_link_count += !lane->is_network;
    weft_credit_open(engine, peer);
    return peer;
}

static struct weft_peer *connect_peer(struct weft_engine *engine, struct weft_peer *peer,
                                      const struct weft_listing *listing)
{
    struct weft_error error;
    struct weft_address address;
    snprintf(peer->label, sizeof(peer->label), "process %u of job %u", (unsigned)listing->name,
             (unsigned)(listing->name >> 32));
    if (listing->address == NULL) {
        return join(engine, peer, NULL, listing->problem);
    }
    if (!weft_address_decode(&address, listing->address, listing->address_length, &error)) {
        return join(engine, peer, NULL, error.text);
    }
    memcpy(peer->label, address.label, sizeof(peer->label));
    return join(engine, peer, connect_first_lane(engine, listing, &address, &error), error.text);
}

static struct weft_peer *create_peer(struct weft_engine *engine, uint64_t name)
{
    if (engine->failed) {
        return NULL;
    }
    struct weft_peer *peer = calloc(1, sizeof(*peer));
    if (peer == NULL || !weft_map_add(&engine->peer_names, name, peer)) {
        free(peer);
        weft_fail_for_memory(engine);
        return NULL;
    }
    weft_list_init(&peer->backlog);
    weft_list_init(&peer->replies);
    weft_list_init(&peer->serving);
    weft_list_init(&peer->serving_short);
    weft_list_init(&peer->settling);
    weft_list_init(&peer->deferred);
    weft_list_init(&peer->busy_entry);
    weft_list_init(&peer->withheld_entry);
    weft_list_init(&peer->starved_entry);
    weft_list_append(&engine->peers, &peer->entry);
    return peer;
}

struct weft_peer *weft_engine_find_peer(const struct weft_engine *engine, uint64_t name)
{
    return engine->failed ? NULL : weft_map_find(&engine->peer_names, name);
}

struct weft_peer *weft_engine_peer(struct weft_engine *engine, const struct weft_listing *listing)
{
    struct weft_peer *peer = weft_engine_find_peer(engine, listing->name);
    if (peer != NULL && peer->link != NULL && peer->link->lane->operations.prepare != NULL) {
        peer->link->lane->operations.prepare(peer->link);
    }
    if (peer != NULL || (peer = create_peer(engine, listing->name)) == NULL) {
        return peer;
    }
    if (listing->name != engine->setup.name) {
        return connect_peer(engine, peer, listing);
    }
    memcpy(peer->label, engine->label, sizeof(peer->label));
    peer->credit = INT64_MAX; /* never spent */
    peer->buffered_limit = WEFT_SELF_COPY_LIMIT;
    peer->direct_limit = WEFT_SELF_COPY_LIMIT + 1;
    return peer;
}

struct weft_link *weft_engine_introduce(void *engine, struct weft_lane *lane,
                                        const struct weft_contact *contact)
{
    struct weft_peer *peer = weft_engine_find_peer(engine, contact->name);
    if (peer == NULL && (peer = create_peer(engine, contact->name)) != NULL) {
        struct weft_error error;
        struct weft_link *link = NULL;
        snprintf(peer->label, sizeof(peer->label), "%s", contact->label);
        bool is_reached = lane->operations.connect(lane, contact, &link, &error) == WEFT_REACHED;
        peer = join(engine, peer, is_reached ? link : NULL, error.text);
    }
    return peer != NULL ? peer->link : NULL;
}

bool weft_engine_will_buffer(const struct weft_peer *peer, size_t length)
{
    return length <= peer->buffered_limit;
}
