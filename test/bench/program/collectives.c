/* Collectives, which Open MPI builds from the transport's messages. Each reports time per call. */
#include "bench.h"

static void prepare_one_slot(struct trial *trial)
{
    buffers_allocate(trial, 1, trial->size);
}

static void prepare_slot_per_rank(struct trial *trial)
{
    buffers_allocate(trial, trial->ranks, trial->size);
}

static void run_barrier(struct trial *trial, long iterations)
{
    (void)trial;
    for (long iteration = 0; iteration < iterations; iteration++) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* The root moves on each time, or one root's broadcasts would run ahead and overlap. */
static void run_broadcast(struct trial *trial, long iterations)
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        int root = (int)(iteration % trial->ranks);

        MPI_Bcast(root == trial->rank ? trial->send : trial->receive, (int)trial->size, MPI_BYTE,
                  root, MPI_COMM_WORLD);
    }
}

static void check_broadcast(struct trial *trial)
{
    if (trial->rank != 0) {
        buffers_expect(trial, 0, 0, 0);
    }
}

static void run_alltoall(struct trial *trial, long iterations)
{
    for (long iteration = 0; iteration < iterations; iteration++) {
        MPI_Alltoall(trial->send, (int)trial->size, MPI_BYTE, trial->receive, (int)trial->size,
                     MPI_BYTE, MPI_COMM_WORLD);
    }
}

static void check_alltoall(struct trial *trial)
{
    for (int source = 0; source < trial->ranks; source++) {
        buffers_expect(trial, source, source, trial->rank);
    }
}

static int summed_count(const struct trial *trial)
{
    return (int)(trial->size / sizeof(uint32_t));
}

/* For a checked sum, rank r contributes (r + 1) * (i + 1) at index i. */
static void set_summands(const struct trial *trial)
{
    uint32_t *summands = (void *)trial->send;

    for (int index = 0; trial->checking && index < summed_count(trial); index++) {
        summands[index] = (uint32_t)(trial->rank + 1) * (uint32_t)(index + 1);
    }
}

static void check_sums(struct trial *trial)
{
    const uint32_t *sums = (void *)trial->receive;
    uint32_t rank_sum = (uint32_t)(trial->ranks * (trial->ranks + 1) / 2);

    for (int index = 0; index < summed_count(trial); index++) {
        trial->failed |= sums[index] != rank_sum * (uint32_t)(index + 1);
    }
}

static void run_allreduce(struct trial *trial, long iterations)
{
    set_summands(trial);
    for (long iteration = 0; iteration < iterations; iteration++) {
        MPI_Allreduce(trial->send, trial->receive, summed_count(trial), MPI_UINT32_T, MPI_SUM,
                      MPI_COMM_WORLD);
    }
}

static void run_iallreduce(struct trial *trial, long iterations)
{
    set_summands(trial);
    for (long iteration = 0; iteration < iterations; iteration++) {
        MPI_Request request;

        MPI_Iallreduce(trial->send, trial->receive, summed_count(trial), MPI_UINT32_T, MPI_SUM,
                       MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

const struct bench_case collective_cases[] = {
    {.name = "barrier", .prepare = prepare_one_slot, .run = run_barrier, .any_ranks = true},
    {.name = "broadcast",
     .prepare = prepare_one_slot,
     .run = run_broadcast,
     .check = check_broadcast,
     .any_ranks = true},
    {.name = "alltoall",
     .prepare = prepare_slot_per_rank,
     .run = run_alltoall,
     .check = check_alltoall,
     .any_ranks = true},
    {.name = "allreduce",
     .prepare = prepare_one_slot,
     .run = run_allreduce,
     .check = check_sums,
     .any_ranks = true},
    {.name = "iallreduce",
     .prepare = prepare_one_slot,
     .run = run_iallreduce,
     .check = check_sums,
     .any_ranks = true},
    {.name = NULL},
};
