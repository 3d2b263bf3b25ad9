/* Opens and closes the ofi lane. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "lane/ofi/discover.h"
#include "lane/ofi/names.h"
#include "lane/ofi/state.h"

/* Several round trips of a fast rail. */
#define WINDOW (4 * WEFT_MIB)

/* Buffers are posted again in the next poll. */
static void release(struct weft_lane *base)
{
    (void)base;
}

static void free_posted(struct weft_ofi_rail *rail)
{
    WEFT_LIST_FOR_EACH (entry, &rail->posted) {
        enum weft_ofi_operation_kind kind =
            WEFT_CONTAINER(entry, struct weft_ofi_operation, entry)->kind;
        if (kind == WEFT_OFI_SEND_CHUNK || kind == WEFT_OFI_RECEIVE_CHUNK) {
            weft_ofi_chunk_destroy(weft_ofi_chunk_at(entry));
        } else {
            weft_ofi_buffer_destroy(weft_ofi_buffer_at(entry));
        }
    }
}

/* A buffer may be registered with every rail, so all endpoints go first and all domains last. */
static void destroy(struct weft_lane *base)
{
    struct weft_ofi_lane *lane = weft_ofi_lane_of(base);
    for (int index = 0; index < lane->rail_count; index++) {
        weft_ofi_rail_stop(&lane->rails[index]);
    }
    for (int index = 0; index < lane->rail_count; index++) {
        free_posted(&lane->rails[index]);
    }
    weft_ofi_transfers_destroy(&lane->transfers);
    weft_ofi_transfers_destroy(&lane->finished);
    WEFT_LIST_FOR_EACH (entry, &lane->links) {
        weft_ofi_link_destroy(WEFT_CONTAINER(entry, struct weft_ofi_link, entry));
    }
    if (lane->reading != NULL) {
        weft_ofi_buffer_destroy(lane->reading);
    }
    weft_ofi_buffers_destroy(&lane->arrivals);
    weft_ofi_buffers_destroy(&lane->spent);
    weft_ofi_buffers_destroy(&lane->zero_copy_done);
    weft_ofi_buffers_destroy(&lane->pool);
    for (int index = 0; index < lane->rail_count; index++) {
        weft_ofi_rail_close(&lane->rails[index]);
    }
    weft_map_destroy(&lane->link_names);
    weft_handles_destroy(&lane->offers);
    free(lane->probe_memory);
    free(lane);
}

static const struct weft_lane_operations operations = {
    .connect = weft_ofi_connect,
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
    .drain = weft_ofi_drain,
    .destroy = destroy,
};

static void initialise(struct weft_ofi_lane *lane, const struct weft_lane_setup *setup)
{
    lane->base.operations = operations;
    lane->base.kind = WEFT_LANE_OFI;
    lane->base.is_network = true;
    lane->base.reports_offer_taken = true;
    lane->setup = *setup;
    lane->now = weft_clock_now();
    lane->epoch = 1;
    lane->coalesces = setup->settings->coalesce_deadline != 0;
    lane->has_helper = setup->settings->helper_thread;
    lane->review_at = WEFT_OFI_NEVER;
    lane->usual_rail = &lane->rails[0];
    lane->address.has_helper = lane->has_helper;
    lane->address.place = weft_place_identity();
    struct weft_list *lists[] = {
        &lane->arrivals, &lane->spent,  &lane->zero_copy_done, &lane->pool,      &lane->links,
        &lane->held,     &lane->active, &lane->watched,        &lane->transfers, &lane->finished};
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
    lane->address.secret = secrets[0];
    lane->tag_seed = secrets[1];
    return true;
}

static void set_sizes(struct weft_ofi_lane *lane, const struct weft_model *model)
{
    struct weft_lane *base = &lane->base;
    lane->frame_size = SIZE_MAX;
    for (int index = 0; index < lane->rail_count; index++) {
        lane->frame_size = weft_min(lane->frame_size, lane->rails[index].frame_capacity);
    }
    base->packet_limit =
        lane->frame_size - sizeof(struct weft_ofi_frame) - WEFT_OFI_PACKET_OVERHEAD;
    base->eager_limit = model->eager_limit;
    base->buffered_limit = WEFT_LEAST_EAGER_LIMIT;
    base->window = WINDOW;
    lane->stripe_from = model->multi_rail_threshold;
}

/* TCP's cost is in its segments, and a frame is two. So a long packet is worth cutting to fill one,
 * and a longer one is not worth copying. */
static void tune_for_long_frames(struct weft_ofi_lane *lane)
{
    struct weft_lane *base = &lane->base;
    for (int index = 0; index < lane->rail_count; index++) {
        if (!lane->rails[index].takes_zero_copy) {
            return;
        }
    }
    lane->least_cut = lane->frame_size / 7;
    lane->least_zero_copy = lane->frame_size / 2;
    base->packet_limit = lane->least_cut - 1;
}

static void describe(struct weft_ofi_lane *lane)
{
    struct weft_lane *base = &lane->base;
    base->address = &lane->address;
    base->address_length = weft_ofi_address_length(&lane->address);
    for (int index = 0; index < lane->rail_count; index++) {
        const struct weft_ofi_rail_address *rail = &lane->address.rails[index];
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
    struct weft_survey survey;
    bool opened = weft_ofi_discover(&lane->setup, lane->rails, &lane->address, &survey, error);
    free(survey.entries);
    lane->rail_count = (int)lane->address.rail_count;
    if (!opened) {
        return false;
    }
    set_sizes(lane, &survey.model);
    tune_for_long_frames(lane);
    describe(lane);
    if (sizeof(struct weft_ofi_frame) + WEFT_LABEL_SIZE + lane->base.address_length >
        lane->frame_size) {
        return weft_error_set(error,
                              "the addresses of %d rails do not fit the provider's messages of %zu "
                              "bytes. Name fewer in mtl_weft_interface_include.",
                              lane->rail_count, lane->frame_size);
    }
    for (int index = 0; index < lane->rail_count; index++) {
        if (!weft_ofi_create_receives(lane, &lane->rails[index])) {
            *error = lane->failure;
            return false;
        }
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
        destroy(&lane->base);
        return NULL;
    }
    return &lane->base;
}
