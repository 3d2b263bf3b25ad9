/* Reading and writing a user's buffer, contiguous or not. */
#ifndef WEFT_BUFFER_H
#define WEFT_BUFFER_H

#include "weft/copy.h"

/* Bytes that are not one block of host memory. They are visited once, in order, in pieces of any
 * length. */
struct weft_stream {
    void (*pack)(struct weft_stream *stream, void *destination, size_t length);
    void (*unpack)(struct weft_stream *stream, const void *source, size_t length);
};

struct weft_buffer {
    char *base;
    size_t length;
    struct weft_stream *stream; /* NULL when the bytes lie at `base` */
};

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

/* What a packet is to carry: a prefix, and then bytes of a buffer. */
struct weft_payload {
    const void *prefix;
    size_t prefix_length; /* at most a cache line */
    const struct weft_buffer *buffer;
    size_t offset;
    size_t length;
    bool may_be_cut;
    void *owner; /* comes back in the event that ends a zero-copy send */
};

/* Shortens the payload to fit a packet, or returns false if it may not be cut. A prefix counts as a
 * whole cache line, which keeps the later pieces aligned in the buffer. */
static inline bool weft_payload_fit(struct weft_payload *payload, size_t room)
{
    room -= payload->prefix_length != 0 ? WEFT_CACHE_LINE : 0;
    if (payload->length > room && !payload->may_be_cut) {
        return false;
    }
    payload->length = weft_min(payload->length, room);
    return true;
}

static inline void weft_payload_copy(const struct weft_payload *payload, char *destination)
{
    weft_copy(destination, payload->prefix, payload->prefix_length);
    weft_buffer_read(payload->buffer, payload->offset, destination + payload->prefix_length,
                     payload->length);
}

#endif
