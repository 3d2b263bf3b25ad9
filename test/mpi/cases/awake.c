/* For jobs in which another component has a transport of its own, which cannot wake a rank. */
#include "../harness/data.h"
#include "../harness/process.h"

TEST_CASE(blocked_rank_never_sleeps, 2, WEFT_ONLY)
{
    MPI_Request barrier;
    if (job.rank == job.last)
        sleep_seconds(0.3);
    MPI_Ibarrier(job.comm, &barrier);
    MPI_Wait(&barrier, MPI_STATUS_IGNORE);
    CHECK_EQUAL(read_counter("sleeps"), 0);
}
