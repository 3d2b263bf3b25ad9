/* What the lane tells people when a peer or a path fails. The engine adds this rank's label. */
#ifndef WEFT_OFI_REPORT_H
#define WEFT_OFI_REPORT_H

#include "lane/ofi/link/link.h"

/* For a record that is malformed, or makes no sense. */
void weft_ofi_fail_for_record(struct weft_ofi_link *link);
/* If the link was ending anyway, this only notes that the peer has left. */
void weft_ofi_fail_for_loss(struct weft_ofi_path *path, const char *evidence);
/* For an operation on the program's memory, or with a length of 0 on the lane's own. */
void weft_ofi_fail_for_transfer(struct weft_ofi_path *path, const void *buffer, size_t length,
                                int error);
void weft_ofi_fail_for_call(struct weft_ofi_path *path, const char *call, int error);
void weft_ofi_fail_for_silence(struct weft_ofi_path *path);

/* Once for each rail. */
void weft_ofi_warn_left_out(struct weft_ofi_path *path);
/* Once for each link. */
void weft_ofi_warn_unresponsive(struct weft_ofi_path *path);

#endif
