/* Reading and writing a user's buffer, contiguous or not. */
#ifndef WEFT_BUFFER_H
#define WEFT_BUFFER_H

#include "weft/copy.h"
#include "weft/engine.h"

/* Copies out the bytes from `offset`, which follows on the previous call's. */
static inline void weft_buffer_read(const struct weft_buffer *buffer, size_t offset,
                                    void *destination, size_t length)
{
    if (length == 0) {
        return;
    }
    if (buffer->stream != NULL) {
        buffer->stream->pack(buffer->stream, destination, length);
    } else {
        weft_copy(destination, buffer->base + offset, length);
    }
}

/* Likewise copies in, and drops what lies beyond the buffer. */
static inline void weft_buffer_write(const struct weft_buffer *buffer, size_t offset,
                                     const void *source, size_t length)
{
    if (WEFT_UNLIKELY(offset >= buffer->length || length == 0)) {
        return;
    }
    length = weft_min(length, buffer->length - offset);
    if (WEFT_UNLIKELY(buffer->stream != NULL)) {
        buffer->stream->unpack(buffer->stream, source, length);
    } else {
        weft_copy(buffer->base + offset, source, length);
    }
}

#endif
