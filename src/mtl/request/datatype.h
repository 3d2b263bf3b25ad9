/* Turns an MPI buffer into the engine's: one block of bytes where it is one, else a stream. */
#ifndef WEFT_MTL_REQUEST_DATATYPE_H
#define WEFT_MTL_REQUEST_DATATYPE_H

#include "mtl/compat/convertor.h"
#include "mtl/instance.h"

/* Fills `buffer`, and says whether its `base` is good for a plain copy. */
static inline bool weft_buffer_is_plain(struct weft_buffer *buffer, struct weft_typed_buffer typed)
{
    const opal_datatype_t *type = typed.type;
    /* Added as integers: with MPI_BOTTOM the address is NULL, and the bound is the real address. */
    uintptr_t base = (uintptr_t)typed.address + (uintptr_t)type->true_lb;
    *buffer = (struct weft_buffer){.base = (char *)base, // NOLINT(performance-no-int-to-ptr)
                                   .length = typed.count * type->size};
    bool is_one_block = (type->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) &&
                        ((type->flags & OPAL_DATATYPE_FLAG_NO_GAPS) || typed.count == 1);
    return WEFT_LIKELY(is_one_block && !weft.has_accelerator) || buffer->length == 0;
}

bool weft_buffer_add_stream(struct weft_buffer *buffer, const struct weft_typed_buffer *typed,
                            enum weft_direction direction);

/* False when memory runs out. The type may be freed once this returns. */
static inline bool weft_buffer_open(struct weft_buffer *buffer, struct weft_typed_buffer typed,
                                    enum weft_direction direction)
{
    if (WEFT_LIKELY(weft_buffer_is_plain(buffer, typed))) {
        return true;
    }
    struct weft_typed_buffer copy = typed; /* lets the fast path keep `typed` in registers */
    return weft_buffer_add_stream(buffer, &copy, direction);
}

static inline void weft_buffer_close(const struct weft_buffer *buffer)
{
    if (WEFT_UNLIKELY(buffer->stream != NULL)) {
        weft_stream_destroy(buffer->stream);
    }
}

#endif
