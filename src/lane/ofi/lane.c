/* Opens and closes the ofi lane. lane.h gives the order of its parts. */
#include "lane/ofi/lane.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "lane/ofi/bulk/transfer.h"
#include "lane/ofi/discover/discover.h"
#include "lane/ofi/drain.h"
#include "lane/ofi/link/send.h"
#include "lane/ofi/poll.h"
#include "lane/ofi/provider/names.h"

/* Several round trips of a fast rail. */
#define WINDOW (4 * WEFT_MIB)

static enum weft_reach connect_link(struct weft_lane *base, const struct weft_contact *contact,
                                    struct weft_link **result, struct weft_error *error)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    struct weft_ofi_bulk *bulk = weft_ofi_bulk_create(&lane->transfers);
    if (bulk == NULL) {
        weft_error_set(error, WEFT_OFI_NO_MEMORY_FOR_LINK);
        return WEFT_REACH_FAILED;
    }
    struct weft_ofi_link *link = weft_ofi_link_create(&lane->local, contact, error);
    if (link == NULL) {
        weft_ofi_bulk_destroy(bulk);
        return WEFT_REACH_FAILED;
    }
    link->bulk = bulk;
    *result = &link->base;
    return WEFT_REACHED;
}

/* Buffers are posted again in the next poll. */
static void release(struct weft_lane *base)
{
    (void)base;
}

static bool drain(struct weft_lane *base)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    return weft_ofi_drain_links(&lane->local, &lane->linger);
}

/* A buffer may be registered with every rail, so all endpoints go first and all domains last. */
static void destroy(struct weft_lane *base)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    struct weft_ofi_local *local = &lane->local;
    struct weft_ofi_rail_set *rails = &local->rails;
    for (int index = 0; index < rails->count; index++) {
        weft_ofi_rail_stop(&rails->all[index]);
    }
    for (int index = 0; index < rails->count; index++) {
        weft_ofi_operations_destroy(&rails->all[index].posted);
    }
    weft_ofi_transfers_destroy(&lane->transfers);
    WEFT_LIST_FOR_EACH (entry, &local->links) {
        struct weft_ofi_link *link = WEFT_CONTAINER(entry, struct weft_ofi_link, entry);
        weft_ofi_bulk_destroy(link->bulk);
        weft_ofi_link_destroy(link);
    }
    if (lane->receiver.frame != NULL) {
        weft_ofi_buffer_destroy(lane->receiver.frame);
    }
    weft_ofi_operations_destroy(&local->moved_chunks);
    weft_ofi_operations_destroy(&rails->arrivals);
    weft_ofi_operations_destroy(&rails->spent);
    weft_ofi_operations_destroy(&local->pool.zero_copy_done);
    weft_ofi_operations_destroy(&local->pool.free);
    for (int index = 0; index < rails->count; index++) {
        weft_ofi_rail_close(&rails->all[index]);
    }
    weft_map_destroy(&local->links_by_name);
    free(lane);
}

static const struct weft_lane_operations operations = {
    .connect = connect_link,
    .send = weft_ofi_send,
    .write = weft_ofi_write,
    .flush = weft_ofi_flush,
    .is_settled = weft_ofi_is_settled,
    .has_left = weft_ofi_has_left,
    .offer = weft_ofi_offer,
    .withdraw = weft_ofi_withdraw,
    .get = weft_ofi_get,
    .poll = weft_ofi_poll,
    .release = release,
    .prepare_sleep = weft_ofi_prepare_sleep,
    .confirm = weft_ofi_confirm,
    .drain = drain,
    .destroy = destroy,
};

static void initialise(struct weft_ofi_lane *lane, const struct weft_lane_setup *setup)
{
    struct weft_ofi_local *local = &lane->local;
    local->base.operations = operations;
    local->base.kind = WEFT_LANE_OFI;
    local->base.is_network = true;
    local->base.reports_offer_taken = true;
    local->setup = *setup;
    local->now = weft_clock_now();
    local->epoch = 1;
    local->coalesces = setup->settings->coalesce_deadline != 0;
    local->review_at = WEFT_OFI_NEVER;
    local->rails.usual = &local->rails.all[0];
    local->address.has_helper = setup->settings->helper_thread;
    local->address.place = weft_place_identity();
    struct weft_list *lists[] = {&local->links,
                                 &local->held,
                                 &local->active,
                                 &local->watched,
                                 &local->moved_chunks,
                                 &local->pool.free,
                                 &local->pool.zero_copy_done,
                                 &local->rails.arrivals,
                                 &local->rails.spent,
                                 &lane->transfers.open,
                                 &lane->transfers.finished};
    for (size_t index = 0; index < WEFT_COUNT_OF(lists); index++) {
        weft_list_init(lists[index]);
    }
}

static bool draw_secrets(struct weft_ofi_lane *lane, struct weft_error *error)
{
    uint64_t secrets[2];
    if (getentropy(secrets, sizeof(secrets)) != 0) {
        return weft_error_set(error,
                              "cannot draw the secret that keeps strangers out: %s. Allow the "
                              "getrandom system call.",
                              strerror(errno));
    }
    lane->local.address.secret = secrets[0];
    lane->transfers.tag_seed = secrets[1];
    return true;
}

/* A frame may leave on any rail, so it must suit all of them. */
static void set_frame_sizes(struct weft_ofi_local *local)
{
    size_t frame_size = SIZE_MAX;
    bool suits_segments = true;
    for (int index = 0; index < local->rails.count; index++) {
        const struct weft_ofi_rail *rail = &local->rails.all[index];
        frame_size = weft_min(frame_size, rail->frame_capacity);
        suits_segments &= rail->profile->traits->writes_to_tcp_socket && rail->can_send_zero_copy;
    }
    local->pool.frame_size = frame_size;
    if (suits_segments) {
        local->segments = weft_ofi_tcp_segment_policy(frame_size);
    }
    /* A payload that may be cut must come through `write`. */
    local->base.packet_limit =
        local->segments.least_cut != 0
            ? local->segments.least_cut - 1
            : frame_size - sizeof(struct weft_ofi_frame) - WEFT_OFI_PACKET_OVERHEAD;
}

static void describe(struct weft_ofi_local *local)
{
    struct weft_lane *base = &local->base;
    base->address = &local->address;
    base->address_length = weft_ofi_address_length(&local->address);
    for (int index = 0; index < local->rails.count; index++) {
        const struct weft_ofi_rail_address *rail = &local->address.rails[index];
        if (index == 0 || strcmp(rail->provider, rail[-1].provider) != 0) {
            weft_ofi_add_entry(base->description, sizeof(base->description), "%s%s on %s",
                               index == 0 ? "" : " ", rail->provider, rail->interface);
        } else {
            weft_ofi_add_entry(base->description, sizeof(base->description), " %s",
                               rail->interface);
        }
    }
}

static bool start(struct weft_ofi_lane *lane, struct weft_error *error)
{
    struct weft_ofi_local *local = &lane->local;
    struct weft_survey survey;
    bool opened =
        weft_ofi_discover(&local->setup, local->rails.all, &local->address, &survey, error);
    free(survey.entries);
    local->rails.count = (int)local->address.rail_count;
    if (!opened) {
        return false;
    }
    local->base.eager_limit = survey.model.eager_limit;
    local->base.buffered_limit = WEFT_LEAST_EAGER_LIMIT;
    local->base.window = WINDOW;
    lane->transfers.stripe_from = survey.model.multi_rail_threshold;
    set_frame_sizes(local);
    describe(local);
    size_t first_ping =
        sizeof(struct weft_ofi_frame) + WEFT_LABEL_SIZE + local->base.address_length;
    if (first_ping > local->pool.frame_size) {
        return weft_error_set(error,
                              "the addresses of %d rails do not fit the provider's messages of %zu "
                              "bytes. Name fewer in mtl_weft_interface_include.",
                              local->rails.count, local->pool.frame_size);
    }
    if (!weft_ofi_rail_set_create_receives(&local->rails, &local->failure)) {
        *error = local->failure.error;
        return false;
    }
    return true;
}

struct weft_lane *weft_ofi_open(const struct weft_lane_setup *setup, struct weft_error *error)
{
    struct weft_ofi_lane *lane = calloc(1, sizeof(*lane));
    if (lane == NULL) {
        weft_error_set(error, "out of memory. Raise the limit (ulimit -v).");
        return NULL;
    }
    initialise(lane, setup);
    if (!draw_secrets(lane, error) || !start(lane, error)) {
        destroy(&lane->local.base);
        return NULL;
    }
    return &lane->local.base;
}
