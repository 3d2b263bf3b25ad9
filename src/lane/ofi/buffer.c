/* Buffers for frames. Those for sending come from one pool, so that an idle link holds none. */
#include <stdlib.h>

#include "lane/ofi/state.h"

/* Enough for a burst to every neighbour; more would only keep the memory of a rare peak. */
#define MOST_POOLED 64

WEFT_OUT_OF_LINE struct weft_ofi_buffer *weft_ofi_buffer_create(struct weft_ofi_lane *lane,
                                                                size_t capacity)
{
    size_t lines = (capacity + WEFT_CACHE_LINE - 1) / WEFT_CACHE_LINE;
    struct weft_ofi_buffer *buffer =
        aligned_alloc(WEFT_CACHE_LINE, sizeof(*buffer) + lines * WEFT_CACHE_LINE);
    if (buffer == NULL) {
        weft_ofi_fail_for_memory(lane);
        return NULL;
    }
    *buffer = (struct weft_ofi_buffer){0};
    weft_list_init(&buffer->operation.entry);
    return buffer;
}

WEFT_OUT_OF_LINE void weft_ofi_buffer_destroy(struct weft_ofi_buffer *buffer)
{
    weft_list_remove(&buffer->operation.entry);
    for (int index = 0; index < WEFT_MAX_RAILS; index++) {
        weft_ofi_unregister(buffer->registrations[index]);
    }
    free(buffer);
}

void weft_ofi_buffers_destroy(struct weft_list *buffers)
{
    WEFT_LIST_FOR_EACH (entry, buffers) {
        weft_ofi_buffer_destroy(weft_ofi_buffer_at(entry));
    }
}

struct weft_ofi_buffer *weft_ofi_buffer_take(struct weft_ofi_lane *lane)
{
    struct weft_ofi_buffer *buffer = NULL;
    if (WEFT_LIKELY(lane->pool_size != 0)) {
        buffer = weft_ofi_buffer_at(lane->pool.previous);
        weft_list_remove(&buffer->operation.entry);
        lane->pool_size--;
    } else {
        buffer = weft_ofi_buffer_create(lane, lane->frame_size);
    }
    if (WEFT_LIKELY(buffer != NULL)) {
        buffer->length = sizeof(struct weft_ofi_frame);
    }
    return buffer;
}

void weft_ofi_buffer_give_back(struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer)
{
    if (buffer->zero_copy.length != 0) {
        weft_list_move(&lane->zero_copy_done, &buffer->operation.entry);
        return;
    }
    if (WEFT_UNLIKELY(lane->pool_size == MOST_POOLED)) {
        weft_ofi_buffer_destroy(buffer);
        return;
    }
    weft_list_move(&lane->pool, &buffer->operation.entry);
    lane->pool_size++;
}

bool weft_ofi_buffer_register(struct weft_ofi_lane *lane, struct weft_ofi_buffer *buffer,
                              struct weft_ofi_rail *rail)
{
    struct fid_mr **registration = &buffer->registrations[rail->index];
    if (WEFT_LIKELY(!rail->registers_buffers) || *registration != NULL) {
        return true;
    }
    bool receives = buffer->rail != NULL;
    int result = weft_ofi_rail_register(rail, buffer->bytes,
                                        receives ? rail->frame_capacity : lane->frame_size,
                                        receives ? FI_RECV : FI_SEND, registration);
    if (result != 0) {
        weft_ofi_fail(lane,
                      "cannot register memory with %s: %s. Raise the limit on locked memory "
                      "(ulimit -l).",
                      lane->address.rails[rail->index].interface, weft_libfabric.strerror(-result));
    }
    return result == 0;
}
