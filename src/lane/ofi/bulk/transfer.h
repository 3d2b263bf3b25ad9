/* Offers and gets: it cuts them into chunks over the paths, and reports when they end. */
#ifndef WEFT_OFI_TRANSFER_H
#define WEFT_OFI_TRANSFER_H

#include "lane/ofi/bulk/bulk.h"

/* Operations of weft/lane.h. */
bool weft_ofi_offer(struct weft_link *base, struct weft_transfer *transfer,
                    struct weft_remote_key *remote_key);
void weft_ofi_withdraw(struct weft_link *base, struct weft_transfer *transfer);
bool weft_ofi_get(struct weft_link *base, struct weft_transfer *transfer,
                  struct weft_remote_key remote_key);

/* Asks for as many chunks of the link's gets as the paths have room for. */
void weft_ofi_transfers_pull(struct weft_ofi_link *link);
void weft_ofi_transfers_take_pull(struct weft_ofi_link *link, struct weft_ofi_pull pull);
/* Counts completed chunks towards their transfers, and frees them. */
void weft_ofi_transfers_take_chunks(struct weft_list *chunks);
/* Turns finished transfers into events, and returns how many. */
int weft_ofi_transfers_report(struct weft_ofi_transfers *transfers, struct weft_event *events,
                              int capacity);

/* NULL if there is no memory. */
struct weft_ofi_bulk *weft_ofi_bulk_create(struct weft_ofi_transfers *transfers);
void weft_ofi_bulk_destroy(struct weft_ofi_bulk *bulk);
void weft_ofi_transfers_destroy(struct weft_ofi_transfers *transfers);

#endif
