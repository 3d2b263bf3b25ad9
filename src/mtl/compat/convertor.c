/* A stream over any MPI buffer, built on Open MPI's convertor and avoiding its faults. */
#include "mtl/compat/convertor.h"

#include "opal/datatype/opal_datatype_internal.h"
#include "weft/copy.h"

/* More than any basic element. */
#define CARRY_SIZE 64
/* All versions: the convertor unpacks a split element through a stack buffer of this size, and a
 * longer element, such as a long double complex, overruns it. */
#define LONGEST_CUT_ELEMENT 16

struct convertor_stream {
    struct weft_stream stream;
    opal_datatype_t *type;
    opal_convertor_t convertor;
    /* All versions: the convertor packs only whole elements. One that does not fit at the end of a
     * piece is packed here, and copied out in two parts. */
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

/* For long elements: asks the convertor only where the blocks lie, and copies them itself. */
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

/* 5.0: the convertor's unrolled loops count a stride in whole elements, and so misplace the data
 * when a stride is not a multiple of the element's size. */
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

struct weft_stream *weft_convertor_stream_create(const struct weft_typed_buffer *typed,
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
    /* unpack_by_blocks copies an element's padding too, which the unrolled loops do not pack. */
    if (is_long || has_fractional_stride(typed->type)) {
        weft_convertor_avoid_unrolling(&result->convertor);
    }
    return &result->stream;
}

bool weft_convertor_stream_is_plain(struct weft_stream *stream)
{
    opal_convertor_t *convertor = convertor_of(stream);
    return !opal_convertor_need_buffers(convertor) && !weft_convertor_is_on_device(convertor);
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
