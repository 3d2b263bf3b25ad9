/* A stream over any MPI buffer, built on Open MPI's convertor and avoiding its faults. */
#ifndef WEFT_MTL_COMPAT_CONVERTOR_H
#define WEFT_MTL_COMPAT_CONVERTOR_H

#include "mtl/compat/series.h"
#include "weft/engine.h"

struct weft_typed_buffer {
    const void *address; /* may be NULL, with MPI_BOTTOM */
    size_t count;
    opal_datatype_t *type;
};

enum weft_direction {
    WEFT_SENDING,
    WEFT_RECEIVING
};

/* Holds the type until the stream is destroyed. NULL when memory runs out. */
struct weft_stream *weft_convertor_stream_create(const struct weft_typed_buffer *typed,
                                                 enum weft_direction direction);
/* Whether the convertor has found the buffer to be one block of host memory. */
bool weft_convertor_stream_is_plain(struct weft_stream *stream);
/* Destroys a stream from here, or one that is a single allocation, as a strided stream is. */
void weft_stream_destroy(struct weft_stream *stream);

#endif
