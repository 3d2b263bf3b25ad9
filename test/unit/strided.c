/* The strided stream against a model that works out each byte's address by itself. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "allocation.h"
#include "random.h"
#include "unit.h"
#include "weft/strided.h"

enum {
    SEEDS = 1000,
    MOST_BLOCKS = 5,
    MOST_ROWS = 4,
    /* The first block lies in the middle, since strides may be negative. */
    MEMORY = 8192
};

static ptrdiff_t random_stride(uint64_t *random, size_t least)
{
    ptrdiff_t stride = (ptrdiff_t)(least + random_below(random, 9));
    return random_percent(random, 25) ? -stride : stride;
}

static struct weft_strides random_strides(uint64_t *random)
{
    static const size_t lengths[] = {1, 2, 3, 4, 7, 8, 16, 24, 33, 64, 128};
    struct weft_strides strides = {.block_length = RANDOM_CHOICE(random, lengths)};
    strides.blocks_per_row = 1 + random_below(random, MOST_BLOCKS);
    strides.block_stride = random_stride(random, strides.block_length);
    strides.row_stride =
        random_stride(random, strides.blocks_per_row * (size_t)labs(strides.block_stride));
    return strides;
}

static ptrdiff_t place_of(const struct weft_strides *strides, size_t byte)
{
    size_t block = byte / strides->block_length;
    return MEMORY / 2 + (ptrdiff_t)(block / strides->blocks_per_row) * strides->row_stride +
           (ptrdiff_t)(block % strides->blocks_per_row) * strides->block_stride +
           (ptrdiff_t)(byte % strides->block_length);
}

static void stream_in_pieces(struct weft_strides strides, const char *memory, char *packed,
                             size_t length, bool packing, uint64_t *random)
{
    strides.first = (uintptr_t)memory + MEMORY / 2;
    struct weft_stream *stream = weft_strided_create(&strides);
    for (size_t done = 0, piece = 0; done < length; done += piece) {
        piece = 1 + random_below(random, (length - done) >> random_below(random, 5));
        if (packing) {
            stream->pack(stream, packed + done, piece);
        } else {
            stream->unpack(stream, packed + done, piece);
        }
    }
    watched_free(stream);
}

START_TEST(pieces_of_any_length_reach_the_right_bytes_and_no_others)
{
    static char memory[MEMORY];
    static char expected[MEMORY];
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t random = seed;
        struct weft_strides strides = random_strides(&random);
        size_t length =
            strides.block_length * strides.blocks_per_row * (1 + random_below(&random, MOST_ROWS));
        char *original = test_allocate(length);
        char *packed = test_allocate(length);
        memset(memory, 0, sizeof(memory));
        memset(expected, 0, sizeof(expected));
        for (size_t byte = 0; byte < length; byte++) {
            original[byte] = expected[place_of(&strides, byte)] = (char)(random_next(&random) | 1);
        }
        stream_in_pieces(strides, memory, original, length, false, &random);
        stream_in_pieces(strides, expected, packed, length, true, &random);
        UNIT_REQUIRE(memcmp(memory, expected, MEMORY) == 0, "seed %" PRIu64 ": unpacking", seed);
        UNIT_REQUIRE(memcmp(packed, original, length) == 0, "seed %" PRIu64 ": packing", seed);
        free(original);
        free(packed);
    }
}
END_TEST

UNIT_SUITE("strided", pieces_of_any_length_reach_the_right_bytes_and_no_others)
