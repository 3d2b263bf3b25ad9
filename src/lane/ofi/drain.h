/* Ends links: it acts on what link/shutdown.h decides. */
#ifndef WEFT_OFI_DRAIN_H
#define WEFT_OFI_DRAIN_H

#include "lane/ofi/link/link.h"

/* Operations of weft/lane.h. */
bool weft_ofi_has_left(struct weft_link *base);
bool weft_ofi_confirm(struct weft_lane *base);
/* The lane's `drain`. */
bool weft_ofi_drain_links(struct weft_ofi_local *local, struct weft_ofi_linger *linger);

/* For the peer's SHUTDOWN record. */
void weft_ofi_drain_take_shutdown(struct weft_ofi_link *link);
/* Services a link whose peer has left. */
void weft_ofi_drain_service(struct weft_ofi_link *link);

#endif
