/* Single chunks: parts of transfers, and samples, which are chunks of zeros that measure a path. */
#ifndef WEFT_OFI_CHUNK_H
#define WEFT_OFI_CHUNK_H

#include "lane/ofi/bulk/bulk.h"

#define WEFT_OFI_SAMPLES_IN_FLIGHT 4

/* The sender's side: these queue chunks on the path, for the next service of its link. */
void weft_ofi_chunk_serve(struct weft_ofi_path *path, struct weft_ofi_transfer *offer,
                          struct weft_ofi_pull pull);
/* `count` is how many the peer has asked for in all. */
void weft_ofi_chunk_serve_samples(struct weft_ofi_path *path, uint32_t count);

/* The receiver's side: these post a receive and queue the request for it. After false, the link is
 * serviced again when there is room. */
bool weft_ofi_chunk_pull(struct weft_ofi_path *path, struct weft_ofi_transfer *get, size_t length);
bool weft_ofi_chunk_pull_sample(struct weft_ofi_path *path);
void weft_ofi_chunk_note_received(const struct weft_ofi_chunk *chunk);

#endif
