/* Keeps frames that came early. */
#include "lane/ofi/link/order.h"

#include <string.h>

#include "lane/ofi/wire/frame.h"

static uint32_t sequence_of(const struct weft_ofi_buffer *buffer)
{
    struct weft_ofi_frame frame;
    memcpy(&frame, buffer->bytes, sizeof(frame));
    return frame.sequence;
}

/* It is copied because the frame that it overtook may need its buffer to arrive in. */
WEFT_OUT_OF_LINE bool weft_ofi_order_keep(struct weft_ofi_order *order,
                                          const struct weft_ofi_buffer *frame,
                                          struct weft_ofi_failure *failure)
{
    uint32_t sequence = sequence_of(frame);
    struct weft_list *before = order->early.previous;
    while (before != &order->early &&
           weft_ofi_is_before(sequence, sequence_of(weft_ofi_buffer_at(before)))) {
        before = before->previous;
    }
    if (weft_ofi_is_before(sequence, order->expected) ||
        (before != &order->early && sequence_of(weft_ofi_buffer_at(before)) == sequence)) {
        return false;
    }
    struct weft_ofi_buffer *copy = weft_ofi_buffer_create(frame->length, failure);
    if (copy != NULL) {
        copy->operation.path = frame->operation.path;
        copy->length = frame->length;
        memcpy(copy->bytes, frame->bytes, frame->length);
        weft_list_append(before->next, &copy->operation.entry);
    }
    return true;
}

struct weft_ofi_buffer *weft_ofi_order_next(const struct weft_ofi_order *order)
{
    if (WEFT_LIKELY(weft_list_is_empty(&order->early))) {
        return NULL;
    }
    struct weft_ofi_buffer *first = weft_ofi_buffer_at(order->early.next);
    return sequence_of(first) == order->expected ? first : NULL;
}
