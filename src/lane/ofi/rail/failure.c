/* Records the lane's first failure. */
#include "lane/ofi/rail/failure.h"

#include <stdarg.h>
#include <stdio.h>

WEFT_OUT_OF_LINE void weft_ofi_fail(struct weft_ofi_failure *failure, const char *format, ...)
{
    if (failure->has_happened) {
        return;
    }
    failure->has_happened = true;
    failure->is_unreported = true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->error.text, sizeof(failure->error.text), format, arguments);
    va_end(arguments);
}

WEFT_OUT_OF_LINE void weft_ofi_fail_for_memory(struct weft_ofi_failure *failure)
{
    weft_ofi_fail(failure, "out of memory for network buffers. Raise the limit (ulimit -v), or run "
                           "fewer ranks on this host.");
}
