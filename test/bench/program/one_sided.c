/*
 * Passive-target access to a rank that is blocked in a barrier. A transport that sleeps there
 * without being woken for one-sided traffic makes this a hundred times slower.
 */
#include "bench.h"

static void prepare(struct trial *trial)
{
    buffers_allocate(trial, 1, trial->size);
    MPI_Win_create(trial->send, (MPI_Aint)trial->size, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &trial->window);
}

static void run(struct trial *trial, long iterations)
{
    for (long iteration = 0; trial->rank == 0 && iteration < iterations; iteration++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, trial->peer, 0, trial->window);
        MPI_Get_accumulate(NULL, 0, MPI_BYTE, trial->receive, (int)trial->size, MPI_BYTE,
                           trial->peer, 0, (int)trial->size, MPI_BYTE, MPI_NO_OP, trial->window);
        MPI_Win_unlock(trial->peer, trial->window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void check(struct trial *trial)
{
    if (trial->rank == 0) {
        buffers_expect_from_peer(trial);
    }
}

static void release(struct trial *trial)
{
    MPI_Win_free(&trial->window);
}

const struct bench_case one_sided_cases[] = {
    {.name = "passive-target", .prepare = prepare, .run = run, .check = check, .release = release},
    {.name = NULL},
};
