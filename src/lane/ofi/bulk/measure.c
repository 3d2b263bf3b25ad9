/* Measures a link's paths. */
#include "lane/ofi/bulk/measure.h"

#include "lane/ofi/bulk/chunk.h"
#include "lane/ofi/link/post.h"
#include "lane/ofi/link/report.h"
#include "lane/ofi/link/send.h"

/* The receiver waits this long for slow and dead paths, once it has measured any. */
#define MEASURING_TIME (25 * WEFT_MILLISECOND)
/* A path that seemed negligible is measured again this often while messages flow. */
#define SAMPLE_AGAIN_INTERVAL (2 * WEFT_SECOND)
/* Bytes per nanosecond. Above this, a few samples say more about scheduling than about the path. */
#define FAST_ENOUGH 0.4

/* A message that will be striped makes measuring worth it at once. */
void weft_ofi_measure_note_offer(struct weft_ofi_link *link, size_t length)
{
    bool is_striped = length >= link->bulk->transfers->stripe_from;
    link->measure_request.volume += is_striped ? WEFT_OFI_VOLUME_WORTH_MEASURING : length;
}

void weft_ofi_measure_take_prefer(struct weft_ofi_link *link, struct weft_ofi_ends ends)
{
    struct weft_ofi_path *path = weft_ofi_link_path(link, ends.sender_rail, ends.receiver_rail);
    if (path == NULL) {
        weft_ofi_fail_for_record(link);
        return;
    }
    weft_ofi_path_set_prefer(&link->paths, path);
    link->measure_request.paused_until = 0;
    weft_ofi_link_activate(link);
}

void weft_ofi_measure_start(struct weft_ofi_path *path)
{
    struct weft_ofi_link *link = path->link;
    struct weft_ofi_measuring *measuring = &link->bulk->measuring;
    measuring->inbound = path;
    measuring->prefer_by = link->local->now + MEASURING_TIME;
    measuring->sample_again_at = link->local->now + SAMPLE_AGAIN_INTERVAL;
    for (int index = 0; index < link->paths.count; index++) {
        if (!link->paths.all[index]->is_spare) {
            weft_ofi_connect_path(link->paths.all[index]);
        }
    }
    weft_ofi_link_watch(link, measuring->prefer_by);
    weft_ofi_link_activate(link);
}

/* NULL if none is measured. */
static struct weft_ofi_path *fastest_path(const struct weft_ofi_path_set *paths)
{
    const struct weft_flow *flows[WEFT_OFI_MAX_PATHS] = {0};
    for (int index = 0; index < paths->count; index++) {
        flows[index] = &paths->all[index]->flow;
    }
    int fastest = weft_flow_find_fastest(flows, paths->count);
    return fastest >= 0 ? paths->all[fastest] : NULL;
}

void weft_ofi_measure_note_get(struct weft_ofi_link *link)
{
    struct weft_ofi_measuring *measuring = &link->bulk->measuring;
    if (measuring->inbound == NULL || link->local->now < measuring->sample_again_at) {
        return;
    }
    measuring->sample_again_at = link->local->now + SAMPLE_AGAIN_INTERVAL;
    const struct weft_ofi_path *fastest = fastest_path(&link->paths);
    for (int index = 0; index < link->paths.count && fastest != NULL; index++) {
        struct weft_flow *flow = &link->paths.all[index]->flow;
        if (weft_flow_is_measured(flow) && weft_flow_is_negligible(flow, &fastest->flow)) {
            weft_flow_reset(flow);
            weft_ofi_link_activate(link);
        }
    }
}

/* Returns whether any path is still to be measured. */
static bool sample_paths(struct weft_ofi_link *link)
{
    bool is_measuring = false;
    for (int index = 0; index < link->paths.count; index++) {
        struct weft_ofi_path *path = link->paths.all[index];
        bool needs_samples = path->state == WEFT_OFI_ANSWERED &&
                             (!path->is_spare || path == link->bulk->measuring.inbound) &&
                             !weft_flow_is_measured(&path->flow);
        while (needs_samples && path->flow.pieces < WEFT_OFI_SAMPLES_IN_FLIGHT &&
               weft_ofi_chunk_pull_sample(path)) {
        }
        is_measuring |= needs_samples || path->state == WEFT_OFI_CONNECTING;
    }
    return is_measuring;
}

/* Both directions should share a connection if they can, so packets move only off a slow path. */
static bool should_move(const struct weft_flow *present, const struct weft_flow *fastest,
                        bool is_first_choice)
{
    if (!weft_flow_is_measured(present)) {
        return is_first_choice;
    }
    return weft_flow_is_negligible(present, fastest) ||
           (is_first_choice && present->rate < FAST_ENOUGH && 2 * present->rate < fastest->rate);
}

void weft_ofi_measure_service(struct weft_ofi_link *link)
{
    struct weft_ofi_measuring *measuring = &link->bulk->measuring;
    if (measuring->inbound == NULL || link->shutdown.has_begun ||
        (sample_paths(link) && link->local->now < measuring->prefer_by)) {
        return;
    }
    bool is_first_choice = measuring->prefer_by != 0;
    struct weft_ofi_path *fastest = fastest_path(&link->paths);
    if (fastest == NULL) {
        return;
    }
    if (should_move(&measuring->inbound->flow, &fastest->flow, is_first_choice)) {
        measuring->inbound = fastest;
        /* Until the peer measures for itself, this is the best guess for the other direction. */
        if (!link->paths.prefers_by_rate) {
            weft_ofi_path_set_prefer(&link->paths, fastest);
            weft_ofi_link_activate(link);
        }
    } else if (!is_first_choice) {
        return;
    }
    measuring->prefer_by = 0;
    struct weft_ofi_ends ends = {(uint16_t)measuring->inbound->remote,
                                 (uint16_t)measuring->inbound->rail->index};
    weft_ofi_queue_record(link, WEFT_OFI_PREFER, &ends, sizeof(ends));
}

uint64_t weft_ofi_measure_review(struct weft_ofi_link *link)
{
    uint64_t prefer_by = link->bulk->measuring.prefer_by;
    if (prefer_by == 0 || link->shutdown.peer_has_left) {
        return WEFT_OFI_NEVER;
    }
    if (prefer_by > link->local->now) {
        return prefer_by;
    }
    weft_ofi_link_activate(link);
    return WEFT_OFI_NEVER;
}
