/* This process's end of all its links: the rails and buffers that they share, and the lists of
 * those that need attention.
 *
 * Completions and records only change state and mark their link active. Whatever that makes
 * possible is posted at the end of the poll, so that nothing re-enters. */
#ifndef WEFT_OFI_LOCAL_H
#define WEFT_OFI_LOCAL_H

#include "lane/ofi/rail/pool.h"
#include "lane/ofi/rail/rail_set.h"
#include "lane/ofi/tcp/segments.h"
#include "weft/lane.h"
#include "weft/table.h"

#define WEFT_OFI_NEVER UINT64_MAX

struct weft_ofi_local {
    struct weft_lane base;
    struct weft_lane_setup setup;
    uint64_t now;    /* at the last poll */
    uint64_t epoch;  /* counts polls and flushes, for the coalescer */
    bool coalesces;  /* unless the user has turned it off */
    bool is_polling; /* a poll reads each completion queue only once */
    bool has_moved;  /* anything, since a poll last said so */
    struct weft_ofi_segment_policy segments;

    struct weft_list links;
    struct weft_map links_by_name;
    struct weft_list held;    /* links with packets that wait for a flush */
    struct weft_list active;  /* links to service in the next poll */
    struct weft_list watched; /* links that wait for something, to review at `review_at` */
    uint64_t review_at;

    struct weft_list moved_chunks; /* completed, and not yet seen by bulk/ */
    struct weft_ofi_pool pool;
    struct weft_ofi_rail_set rails;
    struct weft_ofi_failure failure;
    struct weft_ofi_address address;
};

static inline struct weft_ofi_local *weft_ofi_local_of(struct weft_lane *lane)
{
    return WEFT_CONTAINER(lane, struct weft_ofi_local, base);
}

#endif
