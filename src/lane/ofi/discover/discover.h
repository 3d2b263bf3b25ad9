/* Finds providers and NICs, and opens the best that work as rails. */
#ifndef WEFT_OFI_DISCOVER_H
#define WEFT_OFI_DISCOVER_H

#include "lane/ofi/rail/rail.h"
#include "weft/lane.h"

/* Fills `rails`, and in `address` their number, their addresses and the providers. The survey is
 * filled as weft_ofi_survey says. On failure no rail is open. */
bool weft_ofi_discover(const struct weft_lane_setup *setup, struct weft_ofi_rail *rails,
                       struct weft_ofi_address *address, struct weft_survey *survey,
                       struct weft_error *error);

#endif
