/* Puts a link's RECORDS frames back in order. One can overtake another when frames move to a new
 * path, or on a provider that does not keep order. */
#ifndef WEFT_OFI_ORDER_H
#define WEFT_OFI_ORDER_H

#include "lane/ofi/rail/operation.h"

struct weft_ofi_order {
    uint32_t expected;      /* the next sequence number */
    struct weft_list early; /* copies of later frames, in order */
};

/* Keeps a copy of a frame that is not the expected one. False if it is a duplicate. */
bool weft_ofi_order_keep(struct weft_ofi_order *order, const struct weft_ofi_buffer *frame,
                         struct weft_ofi_failure *failure);
/* The expected frame if it came early, or NULL. */
struct weft_ofi_buffer *weft_ofi_order_next(const struct weft_ofi_order *order);

#endif
