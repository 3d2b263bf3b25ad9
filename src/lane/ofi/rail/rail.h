/* A rail: one libfabric endpoint on one NIC, with its completion queue and address vector. */
#ifndef WEFT_OFI_RAIL_H
#define WEFT_OFI_RAIL_H

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include "lane/ofi/provider/library.h"
#include "lane/ofi/provider/profile.h"
#include "lane/ofi/wire/address.h"
#include "weft/list.h"

struct weft_ofi_rail {
    /* Fixed once it is open. */
    struct fid_ep *endpoint;
    struct fid_cq *queue;
    const struct weft_ofi_profile *profile;
    const struct weft_ofi_rail_address *address;
    int index;
    size_t frame_capacity;
    size_t chunk_limit;
    bool can_send_zero_copy; /* a frame may come from two buffers, neither registered */
    bool registers_buffers;
    bool binds_registrations;
    int receive_count; /* buffers for frames */
    int chunk_room;    /* receives that the provider takes beside those */
    int descriptor;    /* to sleep on, or -1 */
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_wait *wait_set;

    uint64_t last_key;              /* of a registration */
    struct weft_list posted;        /* operations that the provider holds */
    struct weft_list waiting_links; /* for `chunk_room` */
    int sends_in_flight;
    int chunks_expected;
    uint64_t busy_until; /* after which it counts as idle */
    uint64_t polled_at;
    bool was_left_out; /* and the user has been told */
};

/* Adds the endpoint's name and limits to `address`, which must outlive the rail. On failure nothing
 * is left open, and `error` names the step. */
bool weft_ofi_rail_open(struct weft_ofi_rail *rail, struct fi_info *info,
                        const struct weft_ofi_profile *profile,
                        struct weft_ofi_rail_address *address, struct weft_error *error);
/* After this the provider touches no buffer, and registrations may be closed. */
void weft_ofi_rail_stop(struct weft_ofi_rail *rail);
void weft_ofi_rail_close(struct weft_ofi_rail *rail);

/* Sets `*registration`, to NULL if the provider needs none. Returns 0 or a negative FI_ code. */
int weft_ofi_rail_register(struct weft_ofi_rail *rail, void *base, size_t length, uint64_t access,
                           struct fid_mr **registration);
void weft_ofi_unregister(struct fid_mr *registration);

static inline void *weft_ofi_descriptor_of(struct fid_mr *registration)
{
    return registration != NULL ? fi_mr_desc(registration) : NULL;
}

/* Whether the queue is empty and `descriptor` will wake for whatever comes next. */
bool weft_ofi_rail_arm(struct weft_ofi_rail *rail);

#endif
