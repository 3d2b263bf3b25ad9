/* Packing and unpacking evenly spaced blocks. */
#include "weft/strided.h"

#include <stdlib.h>

#include "weft/copy.h"

/* The processor's own prefetching stops at each page, and does not follow a long stride. */
#define BLOCKS_AHEAD 16

struct strided_stream {
    struct weft_stream stream;
    struct weft_strides strides;
    uintptr_t row;
    size_t block;  /* the current one, within the row */
    size_t offset; /* within it */
};

/* `packing` and often `length` are constants, so each use becomes a loop of plain moves. */
static inline __attribute__((always_inline)) void move_blocks(char *packed, uintptr_t address,
                                                              size_t count, size_t length,
                                                              ptrdiff_t stride, bool packing)
{
    for (; count != 0; count--, packed += length, address += (uintptr_t)stride) {
        char *block = (char *)address; // NOLINT(performance-no-int-to-ptr)
        if (length >= WEFT_CACHE_LINE && count > BLOCKS_AHEAD) {
            uintptr_t later = address + BLOCKS_AHEAD * (uintptr_t)stride;
            __builtin_prefetch((char *)later); // NOLINT(performance-no-int-to-ptr)
        }
        if (__builtin_constant_p(length)) {
            memcpy(packing ? packed : block, packing ? block : packed, length);
        } else {
            weft_copy(packing ? packed : block, packing ? block : packed, length);
        }
    }
}

static inline __attribute__((always_inline)) void move_run(char *packed, uintptr_t address,
                                                           size_t count, size_t length,
                                                           ptrdiff_t stride, bool packing)
{
    switch (length) {
    case 1:
        move_blocks(packed, address, count, 1, stride, packing);
        break;
    case 2:
        move_blocks(packed, address, count, 2, stride, packing);
        break;
    case 4:
        move_blocks(packed, address, count, 4, stride, packing);
        break;
    case 8:
        move_blocks(packed, address, count, 8, stride, packing);
        break;
    case 16:
        move_blocks(packed, address, count, 16, stride, packing);
        break;
    case 64:
        move_blocks(packed, address, count, 64, stride, packing);
        break;
    case 128:
        move_blocks(packed, address, count, 128, stride, packing);
        break;
    default:
        move_blocks(packed, address, count, length, stride, packing);
    }
}

static inline __attribute__((always_inline)) void move(struct weft_stream *stream, char *packed,
                                                       size_t length, bool packing)
{
    struct strided_stream *cursor = WEFT_CONTAINER(stream, struct strided_stream, stream);
    const struct weft_strides *strides = &cursor->strides;
    while (length != 0) {
        uintptr_t address = cursor->row + cursor->block * (uintptr_t)strides->block_stride;
        size_t count = 1;
        size_t piece = strides->block_length;
        if (cursor->offset != 0 || length < piece) {
            piece = weft_min(length, piece - cursor->offset);
        } else {
            count = strides->blocks_per_row - cursor->block;
            count = count <= length && count * piece <= length ? count : length / piece;
        }
        move_run(packed, address + cursor->offset, count, piece, strides->block_stride, packing);
        packed += count * piece;
        length -= count * piece;
        cursor->offset += piece;
        if (cursor->offset == strides->block_length) {
            cursor->offset = 0;
            cursor->block += count;
        }
        if (cursor->block == strides->blocks_per_row) {
            cursor->block = 0;
            cursor->row += (uintptr_t)strides->row_stride;
        }
    }
}

static void pack(struct weft_stream *stream, void *destination, size_t length)
{
    move(stream, destination, length, true);
}

static void unpack(struct weft_stream *stream, const void *source, size_t length)
{
    move(stream, (char *)source, length, false);
}

struct weft_stream *weft_strided_create(const struct weft_strides *strides)
{
    struct strided_stream *result = malloc(sizeof(*result));
    if (result == NULL) {
        return NULL;
    }
    *result = (struct strided_stream){{pack, unpack}, *strides, strides->first, 0, 0};
    /* Rows of one block are one endless row of blocks. */
    if (strides->blocks_per_row == 1) {
        result->strides.blocks_per_row = SIZE_MAX;
        result->strides.block_stride = strides->row_stride;
    }
    return &result->stream;
}
