/* Buffers for sending frames. */
#include "lane/ofi/rail/pool.h"

#include "lane/ofi/wire/frame.h"

/* Enough for a burst to every neighbour; more would only keep the memory of a rare peak. */
#define MOST_FREE 64

struct weft_ofi_buffer *weft_ofi_pool_take(struct weft_ofi_pool *pool,
                                           struct weft_ofi_failure *failure)
{
    struct weft_ofi_buffer *buffer = NULL;
    if (WEFT_LIKELY(pool->free_count != 0)) {
        buffer = weft_ofi_buffer_at(pool->free.previous);
        weft_list_remove(&buffer->operation.entry);
        pool->free_count--;
    } else {
        buffer = weft_ofi_buffer_create(pool->frame_size, failure);
    }
    if (WEFT_LIKELY(buffer != NULL)) {
        buffer->length = sizeof(struct weft_ofi_frame);
    }
    return buffer;
}

void weft_ofi_pool_give_back(struct weft_ofi_pool *pool, struct weft_ofi_buffer *buffer)
{
    if (buffer->zero_copy.length != 0) {
        weft_list_move(&pool->zero_copy_done, &buffer->operation.entry);
    } else if (WEFT_UNLIKELY(pool->free_count == MOST_FREE)) {
        weft_ofi_buffer_destroy(buffer);
    } else {
        weft_list_move(&pool->free, &buffer->operation.entry);
        pool->free_count++;
    }
}

void *weft_ofi_pool_end_zero_copy(struct weft_ofi_pool *pool)
{
    struct weft_ofi_buffer *buffer = weft_ofi_buffer_at(pool->zero_copy_done.next);
    void *owner = buffer->zero_copy.owner;
    buffer->zero_copy = (struct weft_ofi_zero_copy){0};
    weft_ofi_pool_give_back(pool, buffer);
    return owner;
}
