/* A program that is stuck for a while in the way that users' deadlocks are. */
#include "../harness/process.h"

/* Rank 0 waits for tag 8 while tag 7 lies unmatched and its own synchronous send is unanswered. Its
 * job's script reads the report. */
TEST_CASE(waits_for_the_wrong_tag, 2, WEFT_ONLY)
{
    enum {
        BLOCKED
    };
    int values[3] = {7, 8, 9};
    MPI_Request request;
    board_open();
    if (job.rank == 0) {
        MPI_Issend(&values[2], 1, MPI_INT, 1, 9, job.comm, &request);
        MPI_Probe(1, 7, job.comm, MPI_STATUS_IGNORE);
        board_add(BLOCKED, 1);
        MPI_Recv(&values[0], 1, MPI_INT, 1, 8, job.comm, MPI_STATUS_IGNORE);
        MPI_Recv(&values[1], 1, MPI_INT, 1, 7, job.comm, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(values[0], 8);
        CHECK_EQUAL(values[1], 7);
    } else if (job.rank == 1) {
        MPI_Send(&values[0], 1, MPI_INT, 0, 7, job.comm);
        board_await(BLOCKED, 1);
        sleep_seconds(3);
        MPI_Send(&values[1], 1, MPI_INT, 0, 8, job.comm);
        MPI_Recv(&values[0], 1, MPI_INT, 0, 9, job.comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(values[0], 9);
    }
}
