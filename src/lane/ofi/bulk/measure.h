/* Finds out what each path of a link can carry, before any message depends on it.
 *
 * Once a link with several paths has carried enough to be worth it, its sender sends MEASURE and
 * pauses. The receiver connects the other paths, pulls samples over each, and answers with PREFER,
 * which names the path that packets should take. A sample belongs to no message and is asked for on
 * its own path, so a very slow path delays no message and does not lower another path's rate. */
#ifndef WEFT_OFI_MEASURE_H
#define WEFT_OFI_MEASURE_H

#include "lane/ofi/bulk/bulk.h"

/* The sender's side. */
void weft_ofi_measure_note_offer(struct weft_ofi_link *link, size_t length);
void weft_ofi_measure_take_prefer(struct weft_ofi_link *link, struct weft_ofi_ends ends);

/* The receiver's side. `path` is the one that MEASURE came on. */
void weft_ofi_measure_start(struct weft_ofi_path *path);
void weft_ofi_measure_note_get(struct weft_ofi_link *link);
void weft_ofi_measure_service(struct weft_ofi_link *link);
/* Returns when it next needs a review, or WEFT_OFI_NEVER. */
uint64_t weft_ofi_measure_review(struct weft_ofi_link *link);

#endif
