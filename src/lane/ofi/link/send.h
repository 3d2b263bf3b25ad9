/* Packs packets and the lane's own records into frames, and sends or holds those. */
#ifndef WEFT_OFI_SEND_H
#define WEFT_OFI_SEND_H

#include "lane/ofi/link/link.h"

/* A link asks for its paths to be measured once it has carried this much. */
#define WEFT_OFI_VOLUME_WORTH_MEASURING (512 * WEFT_KIB)

/* Operations of weft/lane.h. */
bool weft_ofi_send(struct weft_link *base, struct weft_header header, const void *payload,
                   size_t length, enum weft_urgency urgency);
enum weft_write_result weft_ofi_write(struct weft_link *base, struct weft_header header,
                                      struct weft_payload *payload, enum weft_urgency urgency);
void weft_ofi_flush(struct weft_lane *base);
bool weft_ofi_is_settled(struct weft_link *base);

/* Queues one of the lane's own records, for which there is always room. */
void weft_ofi_queue_record(struct weft_ofi_link *link, enum weft_ofi_record_kind kind,
                           const void *body, size_t length);
/* Sends as much of the queue as the provider takes, or drops it if the peer has left. */
void weft_ofi_send_queued(struct weft_ofi_link *link);
/* The same, except that in a burst the queue is held for the flush. */
void weft_ofi_send_or_hold_queued(struct weft_ofi_link *link);

#endif
