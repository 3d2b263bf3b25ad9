/* Any datatype on either side: gaps, lower bounds, MPI_BOTTOM, and elements that straddle chunks.
 */
#include "../harness/transfer.h"

#include <stdlib.h>
#include <string.h>

static void transfer_between_all_shapes(MPI_Datatype element, size_t elements)
{
    for (enum shape from = 0; from < SHAPE_COUNT; from++)
        for (enum shape to = 0; to < SHAPE_COUNT; to++)
            for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++)
                transfer_around_ring((struct transfer){.elements = elements,
                                                       .element = element,
                                                       .arrival = arrival,
                                                       .send_shape = from,
                                                       .receive_shape = to});
}

/* Gaps on the sending side, the receiving side, and both. */
static void transfer_with_gaps(MPI_Datatype element, size_t elements, enum arrival arrival)
{
    static const enum shape pairs[][2] = {
        {STRIDED, CONTIGUOUS}, {CONTIGUOUS, IRREGULAR}, {IRREGULAR, STRIDED}};
    for (int i = 0; i < COUNT_OF(pairs); i++)
        transfer_around_ring((struct transfer){.elements = elements,
                                               .element = element,
                                               .arrival = arrival,
                                               .send_shape = pairs[i][0],
                                               .receive_shape = pairs[i][1]});
}

TEST_CASE(every_pair_of_shapes, 1, ANY_MPI)
{
    static const size_t doubles[] = {0, 3, 375, 2571, 19201};
    for (int i = 0; i < COUNT_OF(doubles); i++)
        transfer_between_all_shapes(MPI_DOUBLE, doubles[i]);
}

TEST_CASE(gaps_around_each_power_of_two, 1, ANY_MPI)
{
    for (size_t power = 2; power <= 128 * KIB; power *= 2)
        for (size_t size = power - 1; size <= power + 1; size++)
            for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++)
                transfer_with_gaps(MPI_BYTE, size, arrival);
}

TEST_CASE(gaps_in_several_mib, 1, ANY_MPI)
{
    transfer_with_gaps(MPI_DOUBLE, 3 * MIB / sizeof(double) + 1, EXPECTED);
    transfer_with_gaps(MPI_DOUBLE, MIB / sizeof(double), UNEXPECTED);
}

/* 27 bytes of data: no chunk size is a multiple, so packing stops short of most boundaries. */
TEST_CASE(structures_of_mixed_fields, 1, ANY_MPI)
{
    int lengths[] = {1, 1, 1, 1};
    MPI_Aint displacements[] = {0, 8, 16, 24};
    MPI_Datatype fields[] = {MPI_CHAR, MPI_DOUBLE, MPI_SHORT, MPI_C_DOUBLE_COMPLEX};
    MPI_Datatype structure;
    MPI_Type_create_struct(COUNT_OF(fields), lengths, displacements, fields, &structure);
    MPI_Type_commit(&structure);
    for (size_t elements = 1; elements < 30000; elements = elements * 3 + 1)
        for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++)
            transfer_with_gaps(structure, elements, arrival);
    MPI_Type_free(&structure);
}

/* Packets end inside the longest elements, from which Open MPI's convertor cannot resume. */
TEST_CASE(structures_with_elements_of_32_bytes, 1, WEFT_ONLY)
{
    MPI_Datatype structure = create_structure_with_long_element();
    for (size_t elements = 1; elements < 30000; elements = elements * 3 + 1)
        for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++)
            transfer_with_gaps(structure, elements, arrival);
    MPI_Type_free(&structure);
}

TEST_CASE(predefined_types_with_padding, 1, ANY_MPI)
{
    MPI_Datatype types[] = {MPI_DOUBLE_INT, MPI_SHORT_INT};
    for (int i = 0; i < COUNT_OF(types); i++)
        for (size_t elements = 1; elements <= 40000; elements *= 200)
            for (enum call call = NONBLOCKING; call <= PERSISTENT; call++)
                transfer_around_ring((struct transfer){
                    .elements = elements, .element = types[i], .send_call = call});
}

/* Open MPI prepares each of these calls' datatypes in another way. */
TEST_CASE(every_shape_in_blocking_and_persistent_calls, 1, ANY_MPI)
{
    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
        for (size_t size = 9; size < 200 * KIB; size *= 120) {
            for (enum call call = BLOCKING; call <= PERSISTENT; call++) {
                transfer_around_ring(
                    (struct transfer){.elements = size, .send_call = call, .send_shape = shape});
                transfer_around_ring((struct transfer){.elements = size,
                                                       .arrival = UNEXPECTED,
                                                       .receive_call = call,
                                                       .receive_shape = shape});
            }
            transfer_around_ring((struct transfer){
                .elements = size, .mode = BUFFERED, .send_call = BLOCKING, .send_shape = shape});
        }
    }
}

TEST_CASE(type_freed_while_in_use, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        struct layout from = layout_create(IRREGULAR, MPI_BYTE, typical_sizes[i]);
        struct layout to = layout_create(STRIDED, MPI_BYTE, typical_sizes[i]);
        MPI_Request requests[2];
        MPI_Datatype copy;
        layout_fill(&from, seed_of(job.rank, i));
        MPI_Type_dup(to.type, &copy);
        MPI_Irecv(to.address, to.count, copy, job.previous, 0, job.comm, &requests[0]);
        MPI_Type_free(&copy);
        MPI_Type_dup(from.type, &copy);
        MPI_Isend(from.address, from.count, copy, job.next, 0, job.comm, &requests[1]);
        MPI_Type_free(&copy);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        layout_check(&to, to.size, seed_of(job.previous, i));
        layout_destroy(&from);
        layout_destroy(&to);
    }
}

TEST_CASE(send_type_that_repeats_its_bytes, 1, ANY_MPI)
{
    enum {
        BLOCK = 1000,
        REPEATS = 300
    };
    MPI_Datatype repeating;
    MPI_Type_vector(REPEATS, BLOCK, 0, MPI_BYTE, &repeating);
    MPI_Type_commit(&repeating);
    char *block = allocate_pattern(BLOCK, job.rank);
    char *incoming = allocate((size_t)BLOCK * REPEATS);
    MPI_Sendrecv(block, 1, repeating, job.next, 0, incoming, BLOCK * REPEATS, MPI_BYTE,
                 job.previous, 0, job.comm, MPI_STATUS_IGNORE);
    for (size_t i = 0; i < REPEATS; i++)
        check_pattern(incoming + i * BLOCK, BLOCK, job.previous);
    free(block);
    free(incoming);
    MPI_Type_free(&repeating);
}

static int random_between(uint64_t *random, int low, int high)
{
    return low + (int)random_below(random, (size_t)high - (size_t)low + 1);
}

/* One random constructor over `inner`. Strides and extents may be negative, and blocks empty. */
static MPI_Datatype derive_at_random(uint64_t *random, MPI_Datatype inner)
{
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Type_get_extent(inner, &lower, &extent);
    int count = random_between(random, 1, 4);
    int length = random_between(random, 1, 3);
    int stride = random_between(random, -6, 6);
    int lengths[] = {length, random_between(random, 0, 3), length, length};
    int places[] = {stride, 2 * stride, 3 * stride, random_between(random, -30, 30)};
    MPI_Aint bytes[] = {stride, stride + length * extent, 8 * extent, 8 * (MPI_Aint)places[3]};
    MPI_Datatype fields[] = {inner, MPI_SHORT, inner, MPI_DOUBLE};
    MPI_Datatype type;
    switch (random_below(random, 6)) {
    case 0:
        MPI_Type_contiguous(count, inner, &type);
        break;
    case 1:
        MPI_Type_vector(count, length, stride, inner, &type);
        break;
    case 2:
        MPI_Type_create_hvector(count, length, stride * extent + length, inner, &type);
        break;
    case 3:
        MPI_Type_indexed(count, lengths, places, inner, &type);
        break;
    case 4:
        MPI_Type_create_struct(count, lengths, bytes, fields, &type);
        break;
    default:
        MPI_Type_create_resized(inner, places[3], stride * extent / 2, &type);
    }
    return type;
}

static MPI_Datatype random_type(uint64_t *random)
{
    MPI_Datatype basic[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE, MPI_DOUBLE_INT, MPI_SHORT_INT};
    MPI_Datatype type = derive_at_random(random, basic[random_below(random, COUNT_OF(basic))]);
    for (size_t depth = random_below(random, 3); depth > 0; depth--) {
        MPI_Datatype inner = type;
        type = derive_at_random(random, inner);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    return type;
}

/* Every rank has the same type and data, so what MPI_Pack gives here is what must arrive. */
static void compare_with_pack(MPI_Datatype type, size_t limit, uint64_t seed)
{
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Aint true_extent = 0;
    int size = 0;
    MPI_Type_size(type, &size);
    MPI_Type_get_extent(type, &lower, &extent);
    MPI_Type_get_true_extent(type, &lower, &true_extent);
    int count = 1 + (int)(limit / (size_t)(size + labs(extent) / 8));
    size *= count;
    MPI_Aint reach = (count - 1) * extent;
    MPI_Aint origin = (reach < 0 ? -reach : 0) - lower;
    size_t span = (size_t)(true_extent + labs(reach));
    char *data = allocate_pattern(span, seed);
    char *twin = allocate_pattern(span, seed);
    char *packed = allocate((size_t)size);
    char *bytes = allocate((size_t)size);

    MPI_Pack(data + origin, count, type, packed, size, &(int){0}, job.comm);
    MPI_Sendrecv(data + origin, count, type, job.next, 0, bytes, size, MPI_PACKED, job.previous, 0,
                 job.comm, MPI_STATUS_IGNORE);
    CHECK(memcmp(bytes, packed, (size_t)size) == 0);

    fill_pattern(bytes, (size_t)size, ~seed);
    MPI_Unpack(bytes, size, &(int){0}, twin + origin, count, type, job.comm);
    MPI_Pack(twin + origin, count, type, packed, size, &(int){0}, job.comm);
    /* A type that overlaps itself may only be sent. */
    if (memcmp(bytes, packed, (size_t)size) == 0) {
        MPI_Sendrecv(bytes, size, MPI_PACKED, job.next, 0, data + origin, count, type, job.previous,
                     0, job.comm, MPI_STATUS_IGNORE);
        CHECK(memcmp(data, twin, span) == 0);
    }
    free(data);
    free(twin);
    free(packed);
    free(bytes);
}

TEST_CASE(random_types_agree_with_pack, 1, ANY_MPI)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        describe_step("seed %d", (int)seed);
        uint64_t random = seed;
        MPI_Datatype type = random_type(&random);
        compare_with_pack(type, random_size(&random, 400 * KIB), seed);
        MPI_Type_free(&type);
    }
}

/* Runs of 3 and of 5 blocks, which keep the type off the path for evenly spaced ones. */
static MPI_Datatype two_runs(MPI_Datatype element, int block_length, MPI_Aint stride)
{
    MPI_Datatype runs[2];
    MPI_Datatype both;
    MPI_Datatype type;
    MPI_Type_create_hvector(3, block_length, stride, element, &runs[0]);
    MPI_Type_create_hvector(5, block_length, stride, element, &runs[1]);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4 * stride}, runs, &both);
    MPI_Type_create_resized(both, 0, 10 * stride, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&both);
    MPI_Type_free(&runs[0]);
    MPI_Type_free(&runs[1]);
    return type;
}

/* Every rank has the same data, and `twin` is `type` made of bytes. */
static void compare_with_twin(MPI_Datatype type, MPI_Datatype twin, int count, size_t span)
{
    char *data = allocate_pattern(span, 1);
    MPI_Datatype pairs[3][2] = {{twin, twin}, {type, twin}, {twin, type}};
    char *results[3];
    for (int i = 0; i < 3; i++) {
        results[i] = allocate(span);
        MPI_Sendrecv(data, count, pairs[i][0], job.next, 0, results[i], count, pairs[i][1],
                     job.previous, 0, job.comm, MPI_STATUS_IGNORE);
        CHECK(memcmp(results[i], results[0], span) == 0);
    }
    for (int i = 0; i < 3; i++)
        free(results[i]);
    free(data);
}

/* Left to itself, Open MPI 5.0's convertor rounds such a stride down. */
TEST_CASE(stride_of_one_and_a_half_elements, 1, WEFT_ONLY)
{
    enum {
        COUNT = 3000
    };
    MPI_Datatype elements[] = {MPI_INT, MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX};
    for (int i = 0; i < COUNT_OF(elements); i++) {
        int size = 0;
        MPI_Type_size(elements[i], &size);
        describe_step("elements of %d bytes", size);
        int stride = size + size / 2;
        MPI_Datatype type = two_runs(elements[i], 1, stride);
        MPI_Datatype twin = two_runs(MPI_BYTE, size, stride);
        compare_with_twin(type, twin, COUNT, (size_t)COUNT * 10 * stride);
        MPI_Type_free(&type);
        MPI_Type_free(&twin);
    }
}
