/* Hands frames and chunks to the provider on one path. What it refuses stays with the caller, and
 * the link is serviced again when it is time to retry. */
#ifndef WEFT_OFI_POST_H
#define WEFT_OFI_POST_H

#include "lane/ofi/link/link.h"

/* Sends the first frame of the link's queue. False means that it is still there. */
bool weft_ofi_post_records(struct weft_ofi_path *path);
/* These send all that waits on the path, or as much as the provider takes. */
void weft_ofi_post_controls(struct weft_ofi_path *path);
void weft_ofi_post_chunks(struct weft_ofi_path *path);

/* The frame leaves when the link is next serviced. */
void weft_ofi_queue_control(struct weft_ofi_path *path, enum weft_ofi_frame_kind kind);
/* Queues the first PING of a path that is untried. */
void weft_ofi_connect_path(struct weft_ofi_path *path);

#endif
