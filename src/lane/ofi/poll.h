/* One bounded step of the lane, and going to sleep between steps: operations of weft/lane.h. */
#ifndef WEFT_OFI_POLL_H
#define WEFT_OFI_POLL_H

#include "weft/lane.h"

int weft_ofi_poll(struct weft_lane *base, struct weft_event *events, int capacity, bool *worked);
enum weft_sleep_verdict weft_ofi_prepare_sleep(struct weft_lane *base, struct weft_sleep *sleep);

#endif
