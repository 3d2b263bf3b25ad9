/* Makes and frees a link and its paths. */
#include "lane/ofi/link/link.h"

#include <stdio.h>
#include <stdlib.h>

#include "lane/ofi/link/pairing.h"

static struct weft_ofi_path *add_path(struct weft_ofi_link *link, struct weft_ofi_pair pair)
{
    struct weft_ofi_path *path = malloc(sizeof(*path));
    if (path != NULL) {
        *path = (struct weft_ofi_path){.link = link,
                                       .rail = &link->local->rails.all[pair.local],
                                       .address = FI_ADDR_NOTAVAIL,
                                       .remote = pair.remote,
                                       .is_spare = pair.is_spare};
        weft_list_init(&path->chunks);
        link->paths.all[link->paths.count++] = path;
    }
    return path;
}

static bool takes_our_frames(const struct weft_ofi_local *local,
                             const struct weft_ofi_rail_address *remote)
{
    return remote->frame_capacity >= local->pool.frame_size;
}

/* The peer's routing table may have led it to a pair that ours did not. */
static WEFT_OUT_OF_LINE struct weft_ofi_path *add_peers_path(struct weft_ofi_link *link,
                                                             struct weft_ofi_pair pair)
{
    struct weft_ofi_local *local = link->local;
    if (pair.local >= local->rails.count || pair.remote >= link->remote_count ||
        link->paths.count == WEFT_OFI_MAX_PATHS ||
        !weft_ofi_rails_are_compatible(&local->address.rails[pair.local],
                                       &link->remotes[pair.remote]) ||
        !takes_our_frames(local, &link->remotes[pair.remote])) {
        return NULL;
    }
    struct weft_ofi_path *path = add_path(link, pair);
    if (path == NULL) {
        weft_ofi_fail_for_memory(&local->failure);
    }
    return path;
}

struct weft_ofi_path *weft_ofi_link_path(struct weft_ofi_link *link, int local, int remote)
{
    struct weft_ofi_path *path = weft_ofi_path_set_find(&link->paths, local, remote);
    return path != NULL ? path : add_peers_path(link, (struct weft_ofi_pair){local, remote, true});
}

static struct weft_ofi_link *allocate(struct weft_ofi_local *local, const char *label,
                                      const struct weft_ofi_address *address)
{
    size_t remotes_size = address->rail_count * sizeof(address->rails[0]);
    struct weft_ofi_link *link = calloc(1, sizeof(*link) + remotes_size);
    if (link == NULL) {
        return NULL;
    }
    link->base.lane = &local->base;
    link->local = local;
    weft_list_init(&link->queue.frames);
    weft_list_init(&link->order.early);
    weft_list_init(&link->held_entry);
    weft_list_init(&link->active_entry);
    weft_list_init(&link->watched_entry);
    weft_list_init(&link->waiting_entry);
    snprintf(link->label, sizeof(link->label), "%s", label);
    link->secret = address->secret;
    link->peer_has_helper = address->has_helper != 0;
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
    link->measure_request.is_due = regular > 1;
    return true;
}

static bool check_frame_sizes(const struct weft_ofi_local *local,
                              const struct weft_ofi_pairing *pairing, struct weft_error *error)
{
    for (int index = 0; index < pairing->count; index++) {
        const struct weft_ofi_rail_address *remote =
            &pairing->remote->rails[pairing->pairs[index].remote];
        if (!takes_our_frames(local, remote)) {
            return weft_error_set(error,
                                  "its provider %s takes messages of %u bytes, and ours sends %zu. "
                                  "Give every host the same libfabric and FI_ variables.",
                                  remote->provider, remote->frame_capacity, local->pool.frame_size);
        }
    }
    return true;
}

struct weft_ofi_link *weft_ofi_link_create(struct weft_ofi_local *local,
                                           const struct weft_contact *contact,
                                           struct weft_error *error)
{
    struct weft_ofi_address address;
    if (!weft_ofi_address_decode(&address, contact->address, contact->address_length)) {
        weft_error_set(error, "its network addresses are malformed. Check that every host has the "
                              "same build of Weft.");
        return NULL;
    }
    struct weft_ofi_pairing pairing = {.local = &local->address,
                                       .remote = &address,
                                       .local_leads = local->setup.name < contact->name,
                                       .route = weft_ofi_ip_route};
    if (!weft_ofi_pair_rails(&pairing, error) || !check_frame_sizes(local, &pairing, error)) {
        return NULL;
    }
    struct weft_ofi_link *link = allocate(local, contact->label, &address);
    if (link != NULL && add_paths(link, &pairing) &&
        weft_map_add(&local->links_by_name, contact->name, link)) {
        weft_list_append(&local->links, &link->entry);
        return link;
    }
    if (link != NULL) {
        weft_ofi_link_destroy(link);
    }
    weft_error_set(error, WEFT_OFI_NO_MEMORY_FOR_LINK);
    return NULL;
}

void weft_ofi_link_destroy(struct weft_ofi_link *link)
{
    for (int index = 0; index < link->paths.count; index++) {
        struct weft_ofi_path *path = link->paths.all[index];
        weft_ofi_operations_destroy(&path->chunks);
        weft_ofi_liveness_cancel(&path->liveness);
        free(path);
    }
    weft_ofi_operations_destroy(&link->queue.frames);
    weft_ofi_operations_destroy(&link->order.early);
    free(link);
}

WEFT_OUT_OF_LINE void weft_ofi_link_watch(struct weft_ofi_link *link, uint64_t deadline)
{
    struct weft_ofi_local *local = link->local;
    if (weft_list_is_empty(&link->watched_entry)) {
        weft_list_append(&local->watched, &link->watched_entry);
    }
    local->review_at = weft_min(local->review_at, deadline);
}

void weft_ofi_link_note_peer_left(struct weft_ofi_link *link)
{
    link->shutdown.peer_has_left = true;
    link->measure_request.is_due = false;
    link->measure_request.paused_until = 0;
    link->local->has_moved = true;
    weft_ofi_link_activate(link);
}
