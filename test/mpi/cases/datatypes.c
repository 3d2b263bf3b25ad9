/* Any datatype on either side: gaps, lower bounds, MPI_BOTTOM, and elements that straddle chunks.
 */
#include "../harness/transfer.h"

#include <stdlib.h>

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
