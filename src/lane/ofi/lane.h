/* The ofi lane, put together from its parts. Each folder calls only those before it:
 *
 *   wire/      addresses and frames: all that crosses between processes
 *   tcp/       all that only TCP needs
 *   provider/  loading libfabric, and what Weft knows about each provider
 *   rail/      endpoints, buffers and registration
 *   discover/  choosing NICs and opening them as rails
 *   link/      packets to one peer, reliably and in order
 *   bulk/      large buffers, in chunks over several paths
 *
 * Above them come drain.c, receive.c, poll.c and lane.c, in that order. Only the last two see
 * this header. */
#ifndef WEFT_OFI_LANE_H
#define WEFT_OFI_LANE_H

#include "lane/ofi/bulk/bulk.h"
#include "lane/ofi/receive.h"

struct weft_ofi_lane {
    struct weft_ofi_receiver receiver;
    struct weft_ofi_transfers transfers;
    struct weft_ofi_linger linger;
    struct weft_ofi_local local;
};

static inline struct weft_ofi_lane *weft_ofi_lane_of(struct weft_lane *lane)
{
    return WEFT_CONTAINER(lane, struct weft_ofi_lane, local.base);
}

#endif
