/* Builds the datatypes of layout.h. MPI_Unpack, which needs no transport, is the reference. */
#include "layout.h"

#include "../../accelerator/device.h"

#include <stdlib.h>
#include <string.h>

#define GUARD_SIZE ((size_t)64)
#define SHIFT 40
#define STRIDED_BLOCK 8
#define LONGEST_IRREGULAR_BLOCK 5000

const char *const shape_names[SHAPE_COUNT] = {"contiguous",
                                              "positive lower bound",
                                              "negative lower bound",
                                              "at MPI_BOTTOM",
                                              "strided",
                                              "spaced",
                                              "irregular",
                                              "irregular at MPI_BOTTOM"};

static MPI_Datatype shifted(MPI_Datatype type, int count, MPI_Aint displacement)
{
    MPI_Datatype result;
    MPI_Type_create_hindexed(1, &count, &displacement, type, &result);
    return result;
}

static MPI_Datatype strided(MPI_Datatype element, MPI_Aint extent, int elements)
{
    int blocks = elements / STRIDED_BLOCK;
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, element};
    MPI_Type_vector(blocks, STRIDED_BLOCK, 2 * STRIDED_BLOCK, element, &parts[0]);
    int lengths[2] = {1, elements % STRIDED_BLOCK};
    MPI_Aint displacements[2] = {0, extent * blocks * 2 * STRIDED_BLOCK};
    MPI_Datatype result;
    MPI_Type_create_struct(2, lengths, displacements, parts, &result);
    MPI_Type_free(&parts[0]);
    return result;
}

static MPI_Datatype irregular(MPI_Datatype element, MPI_Aint extent, int elements, MPI_Aint base)
{
    int *lengths = malloc(sizeof(int) * ((size_t)elements + 1));
    MPI_Aint *displacements = malloc(sizeof(MPI_Aint) * ((size_t)elements + 1));
    CHECK(lengths != NULL && displacements != NULL);
    uint64_t random = (uint64_t)elements;
    int blocks = 0;
    for (int left = elements; left > 0; blocks++) {
        int length = 1 + (int)random_size(&random, LONGEST_IRREGULAR_BLOCK);
        lengths[blocks] = length < left ? length : left;
        left -= lengths[blocks];
        displacements[blocks] = base + extent * 2 * left;
    }
    MPI_Datatype result;
    MPI_Type_create_hindexed(blocks, lengths, displacements, element, &result);
    free(lengths);
    free(displacements);
    return result;
}

static void describe(struct layout *layout, enum shape shape, MPI_Datatype element, MPI_Aint extent,
                     int elements)
{
    char *start = layout->memory + GUARD_SIZE;
    MPI_Aint absolute = 0;
    MPI_Get_address(start, &absolute);
    layout->address = start;
    layout->count = 1;
    switch (shape) {
    case POSITIVE_LOWER_BOUND:
    case NEGATIVE_LOWER_BOUND: {
        int shift = shape == POSITIVE_LOWER_BOUND ? SHIFT : -SHIFT;
        layout->address = start - shift;
        layout->type = shifted(element, elements, shift);
        break;
    }
    case AT_BOTTOM:
        layout->address = MPI_BOTTOM;
        layout->type = shifted(element, elements, absolute);
        break;
    case STRIDED:
        layout->type = strided(element, extent, elements);
        break;
    case SPACED:
        layout->count = elements;
        MPI_Type_create_resized(element, 0, 2 * extent, &layout->type);
        break;
    case IRREGULAR:
        layout->type = irregular(element, extent, elements, 0);
        break;
    case IRREGULAR_AT_BOTTOM:
        layout->address = MPI_BOTTOM;
        layout->type = irregular(element, extent, elements, absolute);
        break;
    default:
        layout->count = elements;
        layout->type = element;
        return;
    }
    MPI_Type_commit(&layout->type);
}

struct layout layout_create(enum shape shape, MPI_Datatype element, size_t elements)
{
    MPI_Aint lower_bound = 0;
    MPI_Aint extent = 0;
    int element_size = 0;
    MPI_Type_get_extent(element, &lower_bound, &extent);
    MPI_Type_size(element, &element_size);
    size_t spread = shape >= STRIDED ? 2 : 1;
    struct layout layout = {.size = elements * (size_t)element_size,
                            .span = elements * (size_t)extent * spread + 2 * GUARD_SIZE,
                            .owns_type = shape != CONTIGUOUS};
    layout.memory = allocate(layout.span);
    describe(&layout, shape, element, extent, (int)elements);
    return layout;
}

void layout_move_to_device(struct layout *layout)
{
    CHECK(layout->address != MPI_BOTTOM);
    layout->address = device_address(layout->address);
}

void layout_destroy(struct layout *layout)
{
    if (layout->owns_type)
        MPI_Type_free(&layout->type);
    free(layout->memory);
}

static void unpack(const struct layout *layout, const void *packed)
{
    int position = 0;
    if (layout->size > 0)
        MPI_Unpack(packed, (int)layout->size, &position, host_address(layout->address),
                   layout->count, layout->type, MPI_COMM_SELF);
}

void layout_fill(const struct layout *layout, uint64_t seed)
{
    void *packed = allocate_pattern(layout->size, seed);
    unpack(layout, packed);
    free(packed);
}

void layout_check(const struct layout *layout, size_t size, uint64_t seed)
{
    char *received = memcpy(allocate(layout->span), layout->memory, layout->span);
    char *packed = allocate(layout->size);
    fill_pattern(packed, size, seed);
    memset(layout->memory, UNTOUCHED, layout->span);
    unpack(layout, packed);
    if (memcmp(received, layout->memory, layout->span) != 0) {
        size_t offset = 0;
        while (received[offset] == layout->memory[offset])
            offset++;
        FAIL("wrong byte at offset %td of a buffer for %zu bytes", (ptrdiff_t)(offset - GUARD_SIZE),
             layout->size);
    }
    memset(layout->memory, UNTOUCHED, layout->span);
    free(packed);
    free(received);
}

MPI_Datatype create_structure_with_long_element(void)
{
    MPI_Datatype structure;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 16},
                           (MPI_Datatype[]){MPI_INT, MPI_C_LONG_DOUBLE_COMPLEX}, &structure);
    MPI_Type_commit(&structure);
    return structure;
}
