/* Buffered sends. */
#ifndef WEFT_MTL_REQUEST_BUFFERED_H
#define WEFT_MTL_REQUEST_BUFFERED_H

#include "mtl/request/operation.h"

/* Call it when Weft starts: sends that were open when it last ended never gave their space back. */
void weft_buffered_reset(void);

/* Sends a copy of the data, so the caller needs no request. Returns an MPI error code. */
int weft_send_buffered(const struct weft_send_call *call);

#endif
