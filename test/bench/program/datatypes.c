/* Both ranks exchange one derived datatype with MPI_Sendrecv. Each case reports time per call. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

#define CUBE_DIMENSIONS 3
#define COORDINATES 3
/* A gather takes one particle out of every group of this many. */
#define GATHER_GROUP 4

struct record {
    int identity;
    double position[COORDINATES];
    float weight;
};

static void run(struct trial *trial, long iterations)
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        MPI_Sendrecv(trial->send, trial->count, trial->datatype, trial->peer, trial->tag,
                     trial->receive, trial->count, trial->datatype, trial->peer, trial->tag,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void release(struct trial *trial)
{
    MPI_Type_free(&trial->datatype);
}

/* Clears the block after checking it, so that a correct receive buffer ends up all zero. */
static void expect_block(struct trial *trial, size_t offset, size_t length)
{
    buffers_expect_range(trial, 0, trial->peer, 0, offset, length);
    memset(trial->receive + offset, 0, length);
}

static void expect_nothing_else(struct trial *trial)
{
    trial->failed |= trial->receive[0] != 0 ||
                     memcmp(trial->receive, trial->receive + 1, trial->slot_bytes - 1) != 0;
}

/* The size is the cube's edge, and the variant is the dimension whose index the face fixes at 0. */
static void prepare_face(struct trial *trial)
{
    int edge = (int)trial->size;
    int cube[CUBE_DIMENSIONS] = {edge, edge, edge};
    int face[CUBE_DIMENSIONS] = {edge, edge, edge};
    int corner[CUBE_DIMENSIONS] = {0};

    face[trial->kind->variant] = 1;
    buffers_allocate(trial, 1, trial->size * trial->size * trial->size * sizeof(double));
    MPI_Type_create_subarray(CUBE_DIMENSIONS, cube, face, corner, MPI_ORDER_C, MPI_DOUBLE,
                             &trial->datatype);
    MPI_Type_commit(&trial->datatype);
    trial->count = 1;
}

static void check_face(struct trial *trial)
{
    size_t block = sizeof(double);

    for (int inner = trial->kind->variant + 1; inner < CUBE_DIMENSIONS; inner++) {
        block *= trial->size;
    }
    for (size_t offset = 0; offset < trial->slot_bytes; offset += block * trial->size) {
        expect_block(trial, offset, block);
    }
    expect_nothing_else(trial);
}

/* The index of a gathered block's first double. Blocks ascend, with irregular gaps. */
static size_t gathered_index(size_t block)
{
    uint64_t mixed = (block + 1) * 0x9e3779b97f4a7c15U;

    mixed = (mixed ^ (mixed >> 32)) * 0x9e3779b97f4a7c15U;
    return (block * GATHER_GROUP + (mixed >> 32) % GATHER_GROUP) * COORDINATES;
}

/* The size is the number of blocks. */
static void prepare_gathered(struct trial *trial)
{
    int *indices = buffers_allocate_bytes(trial->size * sizeof(*indices));

    for (size_t block = 0; block < trial->size; block++) {
        indices[block] = (int)gathered_index(block);
    }
    buffers_allocate(trial, 1, trial->size * GATHER_GROUP * COORDINATES * sizeof(double));
    MPI_Type_create_indexed_block((int)trial->size, COORDINATES, indices, MPI_DOUBLE,
                                  &trial->datatype);
    MPI_Type_commit(&trial->datatype);
    trial->count = 1;
    free(indices);
}

static void check_gathered(struct trial *trial)
{
    for (size_t block = 0; block < trial->size; block++) {
        expect_block(trial, gathered_index(block) * sizeof(double), COORDINATES * sizeof(double));
    }
    expect_nothing_else(trial);
}

/* The size is the number of records. */
static void prepare_records(struct trial *trial)
{
    int lengths[] = {1, COORDINATES, 1};
    MPI_Aint offsets[] = {offsetof(struct record, identity), offsetof(struct record, position),
                          offsetof(struct record, weight)};
    MPI_Datatype types[] = {MPI_INT, MPI_DOUBLE, MPI_FLOAT};
    MPI_Datatype fields;

    buffers_allocate(trial, 1, trial->size * sizeof(struct record));
    MPI_Type_create_struct(sizeof(lengths) / sizeof(lengths[0]), lengths, offsets, types, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(struct record), &trial->datatype);
    MPI_Type_free(&fields);
    MPI_Type_commit(&trial->datatype);
    trial->count = (int)trial->size;
}

static void check_records(struct trial *trial)
{
    for (size_t start = 0; start < trial->slot_bytes; start += sizeof(struct record)) {
        expect_block(trial, start + offsetof(struct record, identity), sizeof(int));
        expect_block(trial, start + offsetof(struct record, position),
                     COORDINATES * sizeof(double));
        expect_block(trial, start + offsetof(struct record, weight), sizeof(float));
    }
    expect_nothing_else(trial);
}

const struct bench_case datatype_cases[] = {
    {.name = "rows",
     .prepare = prepare_face,
     .run = run,
     .check = check_face,
     .release = release,
     .variant = 1},
    {.name = "points",
     .prepare = prepare_face,
     .run = run,
     .check = check_face,
     .release = release,
     .variant = 2},
    {.name = "gathered",
     .prepare = prepare_gathered,
     .run = run,
     .check = check_gathered,
     .release = release},
    {.name = "records",
     .prepare = prepare_records,
     .run = run,
     .check = check_records,
     .release = release},
    {.name = NULL},
};
