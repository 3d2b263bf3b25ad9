/* Takes frames in. It drops those from outside the job, turns packets into events, and hands each
 * other record or frame to the part that it is for. */
#ifndef WEFT_OFI_RECEIVE_H
#define WEFT_OFI_RECEIVE_H

#include "lane/ofi/link/local.h"
#include "lane/ofi/wire/frame.h"

/* A frame may hold more packets than one poll has room for. Ready for use when zeroed. */
struct weft_ofi_receiver {
    struct weft_ofi_buffer *frame; /* the one being read, or NULL */
    struct weft_ofi_reader reader;
};

/* Returns how many events it has stored. */
int weft_ofi_receive(struct weft_ofi_receiver *receiver, struct weft_ofi_local *local,
                     struct weft_event *events, int capacity);

#endif
