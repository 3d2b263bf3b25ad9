/* See link.h. */
#include "lane/shm/link.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SWEEP_INTERVAL WEFT_SECOND

static void on_attached(struct weft_shm *shm, struct weft_shm_link *link)
{
    weft_channel_attached(&link->channel);
    weft_bulk_link_attached(&shm->bulk, &link->bulk);
}

static void detach(struct weft_shm_link *link)
{
    weft_detach(&link->channel.peer);
    weft_channel_detached(&link->channel);
    weft_bulk_link_detached(&link->bulk);
}

static struct weft_shm_link *create(struct weft_shm *shm, const struct weft_contact *contact,
                                    struct weft_shm_address address)
{
    struct weft_shm_link *link = malloc(sizeof(*link));
    if (link == NULL) {
        return NULL;
    }
    struct weft_channel *channel = &link->channel;
    *channel = (struct weft_channel){.base.lane = &shm->base,
                                     .ring = -1,
                                     .opens_reply_slot =
                                         shm->setup.name > contact->name && !shm->is_under_valgrind,
                                     .owes_greeting = !shm->is_introducing,
                                     .peer.identity.address = address,
                                     .sender = &shm->sender};
    snprintf(channel->peer.identity.label, WEFT_LABEL_SIZE, "%s", contact->label);
    weft_list_init(&channel->peer.attaching_entry);
    weft_list_init(&channel->sender_entry);
    if (!weft_receiver_add(&shm->receiver, channel, contact->name)) {
        free(link);
        return NULL;
    }
    weft_bulk_link_init(&shm->bulk, &link->bulk, channel);
    weft_list_append(&shm->links, &link->entry);
    return link;
}

static enum weft_reach attach(struct weft_shm *shm, struct weft_shm_link *link, bool is_local,
                              struct weft_error *error)
{
    struct weft_shm_peer *peer = &link->channel.peer;
    bool may_block = !shm->is_introducing || weft_is_blocked(shm->base.caller);
    switch (may_block ? weft_attach_now(peer, error) : WEFT_ATTACH_PENDING) {
    case WEFT_ATTACH_GRANTED:
        on_attached(shm, link);
        return WEFT_REACHED;
    case WEFT_ATTACH_PENDING:
        weft_attacher_add(&shm->attacher, peer);
        return WEFT_REACHED;
    case WEFT_ATTACH_PEER_EXITED:
        if (shm->is_introducing) {
            detach(link); /* what it wrote before exiting can still be read */
            return WEFT_REACHED;
        }
        /* Hosts restored from one snapshot have the same place, so it may be on another host. */
        return is_local ? WEFT_REACH_FAILED : WEFT_OUT_OF_REACH;
    default:
        return WEFT_REACH_FAILED;
    }
}

enum weft_reach weft_shm_connect(struct weft_lane *lane, const struct weft_contact *contact,
                                 struct weft_link **result, struct weft_error *error)
{
    struct weft_shm *shm = weft_shm_of(lane);
    struct weft_shm_address address;
    if (contact->address_length != sizeof(address)) {
        weft_error_set(error, "its shm address is malformed. Install the same Weft on every host.");
        return WEFT_REACH_FAILED;
    }
    memcpy(&address, contact->address, sizeof(address));
    if (address.place != shm->server.address.place) {
        weft_error_set(error, "it is on another host.");
        return WEFT_OUT_OF_REACH;
    }
    struct weft_shm_link *link = create(shm, contact, address);
    if (link == NULL) {
        weft_error_from_errno(error, "make a link");
        return WEFT_REACH_FAILED;
    }
    *result = &link->channel.base;
    return attach(shm, link, contact->is_local, error); /* one that fails is freed with the lane */
}

struct weft_channel *weft_shm_introduce(struct weft_shm *shm, const struct weft_slot *greeting)
{
    struct weft_queue_reader inbox = shm->receiver.sources[0].reader; /* a copy: the slot stays */
    struct weft_shm_identity identity;
    memcpy(&identity, weft_queue_take(&inbox, greeting), sizeof(identity));
    struct weft_contact contact = {greeting->sender, identity.label, &identity.address,
                                   sizeof(identity.address), true};
    shm->is_introducing = true;
    struct weft_link *link = shm->setup.introduce(shm->setup.engine, &shm->base, &contact);
    shm->is_introducing = false;
    return link != NULL && link->lane == &shm->base ? weft_channel_of(link) : NULL;
}

void weft_shm_prepare(struct weft_link *base)
{
    struct weft_shm *shm = weft_shm_of(base->lane);
    struct weft_shm_link *link = weft_shm_link_of(base);
    struct weft_shm_peer *peer = &link->channel.peer;
    if (weft_shm_peer_is_attaching(peer) && weft_attacher_wait_for(&shm->attacher, peer)) {
        on_attached(shm, link);
    }
}

WEFT_OUT_OF_LINE int weft_shm_attach_step(struct weft_shm *shm, struct weft_event *event,
                                          bool *worked)
{
    struct weft_shm_peer *peer = NULL;
    enum weft_attach_status status = weft_attacher_step(&shm->attacher, &peer, &shm->failure);
    struct weft_shm_link *link = WEFT_CONTAINER(peer, struct weft_shm_link, channel.peer);
    *worked |= status != WEFT_ATTACH_PENDING;
    if (status == WEFT_ATTACH_GRANTED) {
        on_attached(shm, link);
    } else if (status == WEFT_ATTACH_PEER_EXITED) {
        detach(link);
    } else if (status == WEFT_ATTACH_FAILED) {
        weft_error_set(&shm->failure, "cannot reach %s: %s", peer->identity.label,
                       shm->failure.text);
        *event = (struct weft_event){.kind = WEFT_EVENT_BROKEN, .payload = shm->failure.text};
        return 1;
    }
    return 0;
}

/* Open MPI does not say when a spawned or connected process is gone, and a manager may outlive
 * thousands, so their mappings must not pile up. False while anything that the peer wrote is
 * unread, or a transfer may point into its segment. */
static bool try_to_retire(struct weft_shm *shm, struct weft_shm_link *link)
{
    if (!weft_shm_peer_has_left(&link->channel.peer) || weft_bulk_link_is_active(&link->bulk) ||
        !weft_receiver_retire(&shm->receiver, &link->channel)) {
        return false;
    }
    detach(link);
    weft_list_move(&shm->retired_links, &link->entry);
    return true;
}

WEFT_OUT_OF_LINE void weft_shm_sweep(struct weft_shm *shm)
{
    uint64_t now = weft_clock_now();
    if (now - shm->last_sweep < SWEEP_INTERVAL) {
        return;
    }
    shm->last_sweep = now;
    WEFT_LIST_FOR_EACH (entry, &shm->links) {
        struct weft_shm_link *link = WEFT_CONTAINER(entry, struct weft_shm_link, entry);
        if (!try_to_retire(shm, link)) {
            weft_channel_leave_idle_ring(&link->channel);
        }
    }
}

static void free_all(struct weft_list *links)
{
    WEFT_LIST_FOR_EACH (entry, links) {
        struct weft_shm_link *link = WEFT_CONTAINER(entry, struct weft_shm_link, entry);
        detach(link);
        free(link);
    }
}

void weft_shm_free_links(struct weft_shm *shm)
{
    free_all(&shm->links);
    free_all(&shm->retired_links);
}
