/* Reads completions. It posts nothing and only sorts what has completed into lists, so a send may
 * call it as well as a poll. */
#ifndef WEFT_OFI_COMPLETION_H
#define WEFT_OFI_COMPLETION_H

#include "lane/ofi/link/local.h"

/* Reads the rail's queue once, and returns whether it held anything. */
bool weft_ofi_read_completions(struct weft_ofi_local *local, struct weft_ofi_rail *rail, int limit);

#endif
