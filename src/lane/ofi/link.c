/* Makes a link and its paths, chooses the path for its packets, and posts what it has waiting. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lane/ofi/knock.h"
#include "lane/ofi/pairing.h"
#include "lane/ofi/state.h"

static struct weft_ofi_path *add_path(struct weft_ofi_link *link, struct weft_ofi_pair pair)
{
    struct weft_ofi_path *path = malloc(sizeof(*path));
    if (path != NULL) {
        *path = (struct weft_ofi_path){.link = link,
                                       .rail = &link->lane->rails[pair.local],
                                       .address = FI_ADDR_NOTAVAIL,
                                       .remote = pair.remote,
                                       .is_spare = pair.is_spare,
                                       .health.knock = -1};
        weft_list_init(&path->chunks);
        link->paths[link->path_count++] = path;
    }
    return path;
}

static bool can_pair(const struct weft_ofi_lane *lane, int local,
                     const struct weft_ofi_rail_address *remote)
{
    const struct weft_ofi_rail_address *here = &lane->address.rails[local];
    return strcmp(here->provider, remote->provider) == 0 &&
           here->ip.version == remote->ip.version && remote->frame_capacity >= lane->frame_size;
}

struct weft_ofi_path *weft_ofi_link_path(struct weft_ofi_link *link, int local, int remote)
{
    for (int index = 0; index < link->path_count; index++) {
        struct weft_ofi_path *path = link->paths[index];
        if (path->remote == remote && path->rail->index == local) {
            return path;
        }
    }
    /* The peer's routing table may have led it to a pair that ours did not. */
    if (local >= link->lane->rail_count || remote >= link->remote_count ||
        link->path_count == WEFT_OFI_MAX_PATHS ||
        !can_pair(link->lane, local, &link->remotes[remote])) {
        return NULL;
    }
    struct weft_ofi_path *path = add_path(link, (struct weft_ofi_pair){local, remote, true});
    if (path == NULL) {
        weft_ofi_fail_for_memory(link->lane);
    }
    return path;
}

static struct weft_ofi_link *create_link(struct weft_ofi_lane *lane, const char *label,
                                         const struct weft_ofi_address *address)
{
    size_t remotes_size = address->rail_count * sizeof(address->rails[0]);
    struct weft_ofi_link *link = calloc(1, sizeof(*link) + remotes_size);
    if (link == NULL) {
        return NULL;
    }
    link->base.lane = &lane->base;
    link->lane = lane;
    weft_list_init(&link->queue);
    weft_list_init(&link->early);
    weft_list_init(&link->gets);
    weft_list_init(&link->held_entry);
    weft_list_init(&link->active_entry);
    weft_list_init(&link->watched_entry);
    weft_list_init(&link->crowded_entry);
    weft_list_append(&lane->links, &link->entry);
    snprintf(link->label, sizeof(link->label), "%s", label);
    link->secret = address->secret;
    link->has_helper = address->has_helper != 0;
    link->remote_count = (int)address->rail_count;
    memcpy(link->remotes, address->rails, remotes_size);
    return link;
}

static bool add_paths(struct weft_ofi_link *link, const struct weft_ofi_pairing *pairing)
{
    int regular = 0;
    for (int index = 0; index < pairing->count; index++) {
        if (add_path(link, pairing->pairs[index]) == NULL) {
            return false;
        }
        regular += !pairing->pairs[index].is_spare;
    }
    link->measuring.is_due = regular > 1;
    return true;
}

static bool check_frame_sizes(const struct weft_ofi_lane *lane,
                              const struct weft_ofi_pairing *pairing, struct weft_error *error)
{
    for (int index = 0; index < pairing->count; index++) {
        struct weft_ofi_pair pair = pairing->pairs[index];
        const struct weft_ofi_rail_address *remote = &pairing->remote->rails[pair.remote];
        if (!can_pair(lane, pair.local, remote)) {
            return weft_error_set(error,
                                  "its provider %s takes messages of %u bytes, and ours sends %zu. "
                                  "Give every host the same libfabric and FI_ variables.",
                                  remote->provider, remote->frame_capacity, lane->frame_size);
        }
    }
    return true;
}

enum weft_reach weft_ofi_connect(struct weft_lane *base, const struct weft_contact *contact,
                                 struct weft_link **result, struct weft_error *error)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    struct weft_ofi_address address;
    if (!weft_ofi_address_decode(&address, contact->address, contact->address_length)) {
        weft_error_set(error, "its network addresses are malformed. Check that every host has the "
                              "same build of Weft.");
        return WEFT_REACH_FAILED;
    }
    struct weft_ofi_pairing pairing = {.local = &lane->address,
                                       .remote = &address,
                                       .local_leads = lane->setup.name < contact->name,
                                       .route = weft_ofi_ip_route};
    if (!weft_ofi_pair_rails(&pairing, error) || !check_frame_sizes(lane, &pairing, error)) {
        return WEFT_REACH_FAILED;
    }
    struct weft_ofi_link *link = create_link(lane, contact->label, &address);
    if (link == NULL || !add_paths(link, &pairing) ||
        !weft_map_add(&lane->link_names, contact->name, link)) {
        weft_error_set(error, "out of memory. Raise the limit (ulimit -v), or run fewer ranks on "
                              "this host.");
        return WEFT_REACH_FAILED; /* the lane frees what was made */
    }
    *result = &link->base;
    return WEFT_REACHED;
}

void weft_ofi_link_destroy(struct weft_ofi_link *link)
{
    for (int index = 0; index < link->path_count; index++) {
        weft_ofi_chunks_destroy(&link->paths[index]->chunks);
        weft_ofi_knock_end(&link->paths[index]->health.knock);
        free(link->paths[index]);
    }
    weft_ofi_buffers_destroy(&link->queue);
    weft_ofi_buffers_destroy(&link->early);
    weft_ofi_transfers_destroy(&link->gets);
    free(link);
}

WEFT_OUT_OF_LINE void weft_ofi_link_note_answer(struct weft_ofi_path *path)
{
    struct weft_ofi_link *link = path->link;
    path->state = WEFT_OFI_ANSWERED;
    link->has_answered = true;
    for (int index = link->path_count - 1; index >= 0; index--) {
        struct weft_ofi_path *other = link->paths[index];
        if (other->state == WEFT_OFI_ANSWERED && !link->prefers_by_rate) {
            link->preferred = other;
        } else if (other->state == WEFT_OFI_CALLING && other->is_spare) {
            other->state = WEFT_OFI_UNTRIED;
            other->signals = 0;
        }
    }
    weft_ofi_activate(link);
}

/* One move at a time: health.c must know which path a late frame may still be on. */
static void move_packet_path(struct weft_ofi_link *link)
{
    struct weft_ofi_path *former = link->former_path;
    if (former != NULL && !weft_ofi_is_before(former->confirmed, link->former_mark)) {
        link->former_path = NULL;
    }
    if (link->preferred != link->packet_path && link->former_path == NULL) {
        link->former_path = link->packet_path;
        link->former_mark = link->packet_path != NULL ? link->packet_path->sent : 0;
        link->packet_path = link->preferred;
    }
}

void weft_ofi_link_service(struct weft_ofi_link *link)
{
    move_packet_path(link);
    if (WEFT_UNLIKELY(link->has_departed)) {
        weft_ofi_goodbye_service(link);
        return;
    }
    weft_ofi_measure_service(link);
    weft_ofi_pull_gets(link);
    size_t queued = link->queued_frames;
    weft_ofi_post_queue(link);
    link->lane->has_moved |= link->queued_frames != queued;
    for (int index = 0; index < link->path_count; index++) {
        weft_ofi_path_post_signals(link->paths[index]);
        weft_ofi_post_chunks(link->paths[index]);
    }
}
