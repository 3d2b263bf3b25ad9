/* Acts on what health.h and retry.h decide: it sends PINGs, runs liveness checks, wakes retries and
 * gives up on paths and peers. Only links that wait for something are reviewed. */
#ifndef WEFT_OFI_MONITOR_H
#define WEFT_OFI_MONITOR_H

#include "lane/ofi/link/link.h"

/* For every frame that the peer has sent on the path. */
void weft_ofi_monitor_note_frame(struct weft_ofi_path *path, const struct weft_ofi_frame *frame);
void weft_ofi_monitor_note_pong(struct weft_ofi_path *path, uint32_t serial);
/* Returns when the link next needs a review, or WEFT_OFI_NEVER. */
uint64_t weft_ofi_monitor_review(struct weft_ofi_link *link);
/* As a link ends, so that a job that is too short to give up on a dead rail still warns of it. */
void weft_ofi_monitor_warn_of_dead_paths(struct weft_ofi_link *link);

#endif
