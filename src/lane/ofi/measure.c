/* Finds out what each path of a link can carry, before any message depends on it.
 *
 * Once a link with several paths has carried enough to be worth it, its sender asks the receiver to
 * measure, and pauses. The receiver calls the other paths, pulls probes over each, and answers with
 * the path that packets should take. A probe belongs to no message and is asked for on its own
 * path, so a very slow path delays nothing and spoils no other's figure. */
#include "lane/ofi/state.h"

#define VOLUME_WORTH_MEASURING (512 * WEFT_KIB)
/* The receiver waits this long for slow and dead paths, once it has measured any. */
#define MEASURING_TIME (25 * WEFT_MILLISECOND)
/* The sender waits this long for the receiver, which without a helper may well be computing. */
#define LONGEST_PAUSE WEFT_SECOND
#define LONGEST_PAUSE_WITHOUT_HELPER (100 * WEFT_MILLISECOND)
/* A path that seemed negligible gets another chance this often while messages flow. */
#define PROBE_AGAIN_INTERVAL (2 * WEFT_SECOND)
/* Bytes per nanosecond. Above this, a few probes show the scheduler more than the path. */
#define FAST_ENOUGH 0.4

static WEFT_OUT_OF_LINE void ask_for_measuring(struct weft_ofi_link *link)
{
    struct weft_ofi_measuring *measuring = &link->measuring;
    measuring->is_due = false;
    measuring->paused_until =
        weft_clock_now() + (link->has_helper ? LONGEST_PAUSE : LONGEST_PAUSE_WITHOUT_HELPER);
    weft_ofi_watch(link, measuring->paused_until);
    weft_ofi_queue_record(link, WEFT_OFI_MEASURE, NULL, 0);
    weft_ofi_post_queue(link);
}

bool weft_ofi_measure_allows_packets(struct weft_ofi_link *link)
{
    const struct weft_ofi_measuring *measuring = &link->measuring;
    if (WEFT_UNLIKELY(measuring->is_due && measuring->volume >= VOLUME_WORTH_MEASURING)) {
        ask_for_measuring(link);
    }
    return measuring->paused_until == 0;
}

void weft_ofi_measure_note_offer(struct weft_ofi_link *link, size_t length)
{
    link->measuring.volume += length >= link->lane->stripe_from ? VOLUME_WORTH_MEASURING : length;
}

void weft_ofi_take_prefer(struct weft_ofi_link *link, struct weft_ofi_ends ends)
{
    struct weft_ofi_path *path = weft_ofi_link_path(link, ends.sender_rail, ends.receiver_rail);
    if (path == NULL) {
        weft_ofi_fail_for_record(link);
        return;
    }
    link->preferred = path;
    link->prefers_by_rate = true;
    link->measuring.paused_until = 0;
    weft_ofi_activate(link);
}

void weft_ofi_take_measure(struct weft_ofi_path *path)
{
    struct weft_ofi_link *link = path->link;
    struct weft_ofi_measuring *measuring = &link->measuring;
    measuring->inbound = path;
    measuring->prefer_by = link->lane->now + MEASURING_TIME;
    measuring->probe_again_at = link->lane->now + PROBE_AGAIN_INTERVAL;
    for (int index = 0; index < link->path_count; index++) {
        if (!link->paths[index]->is_spare) {
            weft_ofi_path_call(link->paths[index]);
        }
    }
    weft_ofi_watch(link, measuring->prefer_by);
    weft_ofi_activate(link);
}

static struct weft_ofi_path *find_fastest(const struct weft_ofi_link *link)
{
    struct weft_ofi_path *fastest = NULL;
    for (int index = 0; index < link->path_count; index++) {
        struct weft_ofi_path *path = link->paths[index];
        if (weft_flow_is_measured(&path->flow) &&
            (fastest == NULL || path->flow.rate > fastest->flow.rate)) {
            fastest = path;
        }
    }
    return fastest;
}

void weft_ofi_measure_note_get(struct weft_ofi_link *link)
{
    struct weft_ofi_measuring *measuring = &link->measuring;
    if (measuring->inbound == NULL || link->lane->now < measuring->probe_again_at) {
        return;
    }
    measuring->probe_again_at = link->lane->now + PROBE_AGAIN_INTERVAL;
    const struct weft_ofi_path *fastest = find_fastest(link);
    for (int index = 0; index < link->path_count && fastest != NULL; index++) {
        struct weft_flow *flow = &link->paths[index]->flow;
        if (weft_flow_is_measured(flow) && weft_flow_is_negligible(flow, &fastest->flow)) {
            weft_flow_reset(flow);
            weft_ofi_activate(link);
        }
    }
}

/* Returns whether any path is still to be measured. */
static bool probe_paths(struct weft_ofi_link *link)
{
    bool is_measuring = false;
    for (int index = 0; index < link->path_count; index++) {
        struct weft_ofi_path *path = link->paths[index];
        bool needs_probes = path->state == WEFT_OFI_ANSWERED &&
                            (!path->is_spare || path == link->measuring.inbound) &&
                            !weft_flow_is_measured(&path->flow);
        while (needs_probes && path->flow.pieces < WEFT_OFI_PROBES_IN_FLIGHT &&
               weft_ofi_pull_probe(path)) {
        }
        is_measuring |= needs_probes || path->state == WEFT_OFI_CALLING;
    }
    return is_measuring;
}

/* Both directions should share a connection if they can, so packets move only for good reason. */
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
    struct weft_ofi_measuring *measuring = &link->measuring;
    if (measuring->inbound == NULL || link->said_goodbye ||
        (probe_paths(link) && link->lane->now < measuring->prefer_by)) {
        return;
    }
    bool is_first_choice = measuring->prefer_by != 0;
    struct weft_ofi_path *fastest = find_fastest(link);
    if (fastest == NULL) {
        return;
    }
    if (should_move(&measuring->inbound->flow, &fastest->flow, is_first_choice)) {
        measuring->inbound = fastest;
        /* Until the peer measures for itself, the best guess for the other direction too. */
        if (!link->prefers_by_rate) {
            link->prefers_by_rate = true;
            link->preferred = fastest;
            weft_ofi_activate(link);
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
    struct weft_ofi_measuring *measuring = &link->measuring;
    struct weft_ofi_lane *lane = link->lane;
    if (measuring->paused_until != 0 && measuring->paused_until <= lane->now) {
        measuring->paused_until = 0;
        lane->has_moved = true;
    }
    uint64_t next = measuring->paused_until != 0 ? measuring->paused_until : WEFT_OFI_NEVER;
    if (measuring->prefer_by > lane->now) {
        return weft_min(next, measuring->prefer_by);
    }
    if (measuring->prefer_by != 0) {
        weft_ofi_activate(link);
    }
    return next;
}
