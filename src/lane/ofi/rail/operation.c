/* The memory and registrations of buffers and chunks. */
#include "lane/ofi/rail/operation.h"

#include <stdlib.h>

WEFT_OUT_OF_LINE struct weft_ofi_buffer *weft_ofi_buffer_create(size_t capacity,
                                                                struct weft_ofi_failure *failure)
{
    size_t lines = (capacity + WEFT_CACHE_LINE - 1) / WEFT_CACHE_LINE;
    struct weft_ofi_buffer *buffer =
        aligned_alloc(WEFT_CACHE_LINE, sizeof(*buffer) + lines * WEFT_CACHE_LINE);
    if (buffer == NULL) {
        weft_ofi_fail_for_memory(failure);
        return NULL;
    }
    *buffer = (struct weft_ofi_buffer){0};
    weft_list_init(&buffer->operation.entry);
    return buffer;
}

bool weft_ofi_buffer_register(struct weft_ofi_buffer *buffer, size_t capacity,
                              struct weft_ofi_rail *rail, struct weft_ofi_failure *failure)
{
    struct fid_mr **registration = &buffer->registrations[rail->index];
    if (WEFT_LIKELY(!rail->registers_buffers) || *registration != NULL) {
        return true;
    }
    int result = weft_ofi_rail_register(rail, buffer->bytes, capacity,
                                        buffer->rail != NULL ? FI_RECV : FI_SEND, registration);
    if (result != 0) {
        weft_ofi_fail(failure,
                      "cannot register memory with %s: %s. Raise the limit on locked memory "
                      "(ulimit -l).",
                      rail->address->interface, weft_libfabric.strerror(-result));
    }
    return result == 0;
}

WEFT_OUT_OF_LINE void weft_ofi_buffer_destroy(struct weft_ofi_buffer *buffer)
{
    weft_list_remove(&buffer->operation.entry);
    for (int index = 0; index < WEFT_MAX_RAILS; index++) {
        weft_ofi_unregister(buffer->registrations[index]);
    }
    free(buffer);
}

WEFT_OUT_OF_LINE void weft_ofi_chunk_destroy(struct weft_ofi_chunk *chunk)
{
    weft_list_remove(&chunk->operation.entry);
    weft_ofi_unregister(chunk->registration);
    free(chunk);
}

void weft_ofi_operations_destroy(struct weft_list *operations)
{
    WEFT_LIST_FOR_EACH (entry, operations) {
        enum weft_ofi_operation_kind kind =
            WEFT_CONTAINER(entry, struct weft_ofi_operation, entry)->kind;
        if (kind == WEFT_OFI_SEND_CHUNK || kind == WEFT_OFI_RECEIVE_CHUNK) {
            weft_ofi_chunk_destroy(weft_ofi_chunk_at(entry));
        } else {
            weft_ofi_buffer_destroy(weft_ofi_buffer_at(entry));
        }
    }
}
