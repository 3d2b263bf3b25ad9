/* The liveness check: a plain TCP connection to a peer's own port, closed as soon as it is made.
 * The peer's kernel accepts it even while the peer computes, so it tells a busy peer from an
 * unreachable one. */
#ifndef WEFT_OFI_LIVENESS_H
#define WEFT_OFI_LIVENESS_H

#include "lane/ofi/wire/address.h"

enum weft_ofi_check_result {
    WEFT_OFI_CHECK_PENDING,
    WEFT_OFI_CHECK_ANSWERED,
    WEFT_OFI_CHECK_FAILED,
    WEFT_OFI_CHECK_NOT_MADE /* this host is short of descriptors or memory */
};

/* Ready for use when zeroed. */
struct weft_ofi_liveness {
    bool is_under_way;
    int socket;
    int error; /* why the last check failed */
};

/* Starts a check unless one is under way, and looks for its result. It never waits. */
enum weft_ofi_check_result weft_ofi_liveness_check(struct weft_ofi_liveness *liveness,
                                                   const struct weft_ofi_ip *source,
                                                   const struct weft_ofi_rail_address *target);
/* Harmless if no check is under way. */
void weft_ofi_liveness_cancel(struct weft_ofi_liveness *liveness);

#endif
