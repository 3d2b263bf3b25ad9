/* A process's rails: their buffers for receiving frames, and which of them are worth polling.
 * A buffer goes from its rail's `posted` to `arrivals`, then to `spent`, and is posted again. */
#ifndef WEFT_OFI_RAIL_SET_H
#define WEFT_OFI_RAIL_SET_H

#include "lane/ofi/rail/operation.h"

struct weft_ofi_rail_set {
    struct weft_list arrivals; /* frames not yet looked at */
    struct weft_list spent;    /* frames that events may point into until the next poll */
    int count;
    int next;                    /* to be polled first */
    struct weft_ofi_rail *usual; /* that packets last came on */
    struct weft_ofi_rail all[WEFT_MAX_RAILS];
};

/* False has recorded the failure. */
bool weft_ofi_rail_set_create_receives(struct weft_ofi_rail_set *rails,
                                       struct weft_ofi_failure *failure);
/* What the provider has no room for stays in `spent`. */
void weft_ofi_rail_set_repost(struct weft_ofi_rail_set *rails, struct weft_ofi_failure *failure);

/* Returns the rail whose turn it is, or NULL if that one is idle and was polled recently. */
struct weft_ofi_rail *weft_ofi_rail_set_take_turn(struct weft_ofi_rail_set *rails, uint64_t now);
void weft_ofi_rail_set_note_packets(struct weft_ofi_rail_set *rails, struct weft_ofi_rail *rail,
                                    uint64_t now);

#endif
