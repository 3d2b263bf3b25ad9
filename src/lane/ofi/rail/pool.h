/* Buffers for sending frames. All links share them, so that an idle link holds none. */
#ifndef WEFT_OFI_POOL_H
#define WEFT_OFI_POOL_H

#include "lane/ofi/rail/operation.h"

struct weft_ofi_pool {
    size_t frame_size;     /* the longest frame that every rail can send */
    struct weft_list free; /* the most recently used last */
    int free_count;
    struct weft_list zero_copy_done; /* given back, but their owners have not been told */
};

/* The buffer's length leaves room for a frame's header. NULL has recorded the failure. */
struct weft_ofi_buffer *weft_ofi_pool_take(struct weft_ofi_pool *pool,
                                           struct weft_ofi_failure *failure);
/* A buffer with a zero-copy part waits in `zero_copy_done`. */
void weft_ofi_pool_give_back(struct weft_ofi_pool *pool, struct weft_ofi_buffer *buffer);
/* Frees the first buffer in `zero_copy_done` for reuse, and returns the owner to tell. */
void *weft_ofi_pool_end_zero_copy(struct weft_ofi_pool *pool);

#endif
