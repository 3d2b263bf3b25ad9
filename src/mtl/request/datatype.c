/* Chooses the stream for a non-contiguous or device buffer: Weft's own loop for evenly spaced
 * blocks, and Open MPI's convertor for everything else. */
#include "mtl/request/datatype.h"

#include "opal/datatype/opal_datatype_internal.h"
#include "weft/strided.h"

/* Open MPI's optimiser reduces a vector, or a padded contiguous type, to a single element. */
static bool find_strides(const struct weft_typed_buffer *typed, struct weft_strides *strides)
{
    const opal_datatype_t *type = typed->type;
    if (type->opt_desc.used != 1 ||
        !(type->opt_desc.desc[0].elem.common.flags & OPAL_DATATYPE_FLAG_DATA)) {
        return false;
    }
    const ddt_elem_desc_t *element = &type->opt_desc.desc[0].elem;
    *strides = (struct weft_strides){.first = (uintptr_t)typed->address + (uintptr_t)element->disp,
                                     .block_length = type->size / element->count,
                                     .blocks_per_row = element->count,
                                     .block_stride = element->extent,
                                     .row_stride = type->ub - type->lb};
    return true;
}

WEFT_OUT_OF_LINE bool weft_buffer_add_stream(struct weft_buffer *buffer,
                                             const struct weft_typed_buffer *typed,
                                             enum weft_direction direction)
{
    struct weft_strides strides;
    if (!weft.has_accelerator && find_strides(typed, &strides)) {
        buffer->stream = weft_strided_create(&strides);
        return buffer->stream != NULL;
    }
    struct weft_stream *stream = weft_convertor_stream_create(typed, direction);
    if (stream == NULL) {
        return false;
    }
    /* With an accelerator, only the convertor knows whether a contiguous buffer is on the host. */
    if (weft_convertor_stream_is_plain(stream)) {
        weft_stream_destroy(stream);
    } else {
        buffer->stream = stream;
    }
    return true;
}
