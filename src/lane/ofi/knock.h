/* A knock is a plain TCP connection to a peer's own port, closed as soon as it is made. The peer's
 * kernel answers it even while the peer computes, which tells a busy peer from an unreachable one.
 */
#ifndef WEFT_OFI_KNOCK_H
#define WEFT_OFI_KNOCK_H

#include "lane/ofi/address.h"

/* Starts the knock if `*knock` is -1, and never waits. Returns 0 once it is answered, EINPROGRESS
 * while there is no telling, or why it failed. */
int weft_ofi_knock(int *knock, const struct weft_ofi_ip *source,
                   const struct weft_ofi_rail_address *target);
/* Whether that result is a shortage on this host, which says nothing of the peer. */
bool weft_ofi_knock_was_not_made(int result);
void weft_ofi_knock_end(int *knock);

#endif
