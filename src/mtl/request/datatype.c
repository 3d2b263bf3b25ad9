/* Streams over non-contiguous and device buffers: our own loop for evenly spaced blocks, and Open
 * MPI's convertor for everything else. */
#include "mtl/request/datatype.h"

#include "opal/datatype/opal_datatype_internal.h"
#include "weft/copy.h"
#include "weft/strided.h"

/* More than any basic element. */
#define CARRY_SIZE 64
/* The convertor overruns its stack if a piece cuts a longer element, such as a long double complex.
 */
#define LONGEST_CUT_ELEMENT 16

struct convertor_stream {
    struct weft_stream stream;
    opal_datatype_t *type;
    opal_convertor_t convertor;
    /* The convertor packs only whole elements, so one that a piece would cut is packed here. */
    char carry[CARRY_SIZE];
    size_t carry_start;
    size_t carry_end;
    struct iovec block; /* what unpack_by_blocks has still to fill */
};

static opal_convertor_t *convertor_of(struct weft_stream *stream)
{
    return &WEFT_CONTAINER(stream, struct convertor_stream, stream)->convertor;
}

static size_t pack_elements(struct convertor_stream *owner, void *destination, size_t room)
{
    struct iovec piece = {destination, room};
    uint32_t pieces = 1;
    opal_convertor_pack(&owner->convertor, &piece, &pieces, &room);
    return room;
}

static size_t take_carried(struct convertor_stream *owner, char *destination, size_t room)
{
    size_t length = weft_min(room, owner->carry_end - owner->carry_start);
    weft_copy(destination, owner->carry + owner->carry_start, length);
    owner->carry_start += length;
    return length;
}

static void pack(struct weft_stream *stream, void *destination, size_t length)
{
    struct convertor_stream *owner = WEFT_CONTAINER(stream, struct convertor_stream, stream);
    char *bytes = destination;
    size_t done = take_carried(owner, bytes, length);
    if (done != length) {
        done += pack_elements(owner, bytes + done, length - done);
    }
    if (done != length) {
        owner->carry_start = 0;
        owner->carry_end = pack_elements(owner, owner->carry, CARRY_SIZE);
        take_carried(owner, bytes + done, length - done);
    }
}

static void unpack(struct weft_stream *stream, const void *source, size_t length)
{
    struct iovec piece = {(void *)source, length};
    uint32_t pieces = 1;
    opal_convertor_unpack(convertor_of(stream), &piece, &pieces, &length);
}

/* Asks the convertor only where the blocks lie. */
static void unpack_by_blocks(struct weft_stream *stream, const void *source, size_t length)
{
    struct convertor_stream *owner = WEFT_CONTAINER(stream, struct convertor_stream, stream);
    struct iovec *block = &owner->block;
    for (size_t done = 0; done != length;) {
        if (block->iov_len == 0) {
            uint32_t blocks = 1;
            size_t found = 0;
            opal_convertor_raw(&owner->convertor, block, &blocks, &found);
        }
        size_t part = weft_min(length - done, block->iov_len);
        weft_convertor_copy(&owner->convertor, block->iov_base, (const char *)source + done, part);
        *block = (struct iovec){(char *)block->iov_base + part, block->iov_len - part};
        done += part;
    }
}

static bool has_long_element(const opal_datatype_t *type)
{
    for (int id = OPAL_DATATYPE_FIRST_TYPE; id < OPAL_DATATYPE_MAX_PREDEFINED; id++) {
        if ((type->bdt_used >> id & 1) &&
            opal_datatype_basicDatatypes[id]->size > LONGEST_CUT_ELEMENT) {
            return true;
        }
    }
    return false;
}

/* Open MPI 5.0's unrolled loops count a stride in whole elements, and so misplace the data of such
 * a type. */
static bool has_fractional_stride(const opal_datatype_t *type)
{
    for (size_t index = 0; index < type->opt_desc.used; index++) {
        const ddt_elem_desc_t *element = &type->opt_desc.desc[index].elem;
        if ((element->common.flags & OPAL_DATATYPE_FLAG_DATA) && element->count > 1 &&
            element->extent % (ptrdiff_t)opal_datatype_basicDatatypes[element->common.type]->size !=
                0) {
            return true;
        }
    }
    return false;
}

static struct weft_stream *create_convertor_stream(const struct weft_typed_buffer *typed,
                                                   enum weft_direction direction)
{
    struct convertor_stream *result = malloc(sizeof(*result));
    if (result == NULL) {
        return NULL;
    }
    result->stream = (struct weft_stream){pack, unpack};
    result->type = typed->type;
    result->carry_start = 0;
    result->carry_end = 0;
    result->block = (struct iovec){0};
    OBJ_RETAIN(result->type);
    OBJ_CONSTRUCT(&result->convertor, opal_convertor_t);
    if (direction == WEFT_SENDING) {
        opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, typed->type,
                                                 typed->count, typed->address, 0,
                                                 &result->convertor);
    } else {
        opal_convertor_copy_and_prepare_for_recv(ompi_mpi_local_convertor, typed->type,
                                                 typed->count, typed->address, 0,
                                                 &result->convertor);
    }
    bool is_long = has_long_element(typed->type);
    if (is_long) {
        result->stream.unpack = unpack_by_blocks;
    }
    /* Blocks are unpacked with their padding, which the unrolled loops would not have packed. */
    if (is_long || has_fractional_stride(typed->type)) {
        weft_convertor_avoid_unrolling(&result->convertor);
    }
    return &result->stream;
}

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
    struct weft_stream *stream = create_convertor_stream(typed, direction);
    if (stream == NULL) {
        return false;
    }
    /* With an accelerator about, only the convertor can say that a block is in host memory. */
    opal_convertor_t *convertor = convertor_of(stream);
    if (opal_convertor_need_buffers(convertor) || weft_convertor_is_on_device(convertor)) {
        buffer->stream = stream;
    } else {
        weft_stream_destroy(stream);
    }
    return true;
}

WEFT_OUT_OF_LINE void weft_stream_destroy(struct weft_stream *stream)
{
    if (stream->pack == pack) {
        struct convertor_stream *owner = WEFT_CONTAINER(stream, struct convertor_stream, stream);
        OBJ_DESTRUCT(&owner->convertor);
        OBJ_RELEASE(owner->type);
    }
    free(stream);
}
