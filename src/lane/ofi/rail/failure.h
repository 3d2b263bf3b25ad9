/* The lane's first failure. Any part may record one; the next poll reports it, and after that the
 * lane does nothing more. */
#ifndef WEFT_OFI_FAILURE_H
#define WEFT_OFI_FAILURE_H

#include "weft/base.h"

struct weft_ofi_failure {
    bool has_happened;
    bool is_unreported;
    struct weft_error error;
};

void weft_ofi_fail(struct weft_ofi_failure *failure, const char *format, ...) WEFT_PRINTF(2);
void weft_ofi_fail_for_memory(struct weft_ofi_failure *failure);

#endif
