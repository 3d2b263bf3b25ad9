/* A rank whose calls all end at once makes no progress call of its own, yet must neglect nothing.
 */
#include "../harness/data.h"
#include "../harness/process.h"

#include <stdlib.h>
#include <sys/resource.h>

enum {
    SENT,
    RECEIVED,
    IS_OVER
};

enum {
    MOST_ITEMS = 5000
};

enum receive_call {
    BY_RECEIVE,
    BY_WAIT,
    BY_WAIT_ALL,
    BY_WAIT_ANY,
    RECEIVE_CALLS
};

static int receive_by(enum receive_call call)
{
    int value = 0;
    int index = 0;
    MPI_Request request;
    if (call == BY_RECEIVE) {
        MPI_Recv(&value, 1, MPI_INT, job.last, 0, job.comm, MPI_STATUS_IGNORE);
        return value;
    }
    MPI_Irecv(&value, 1, MPI_INT, job.last, 0, job.comm, &request);
    if (call == BY_WAIT)
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    else if (call == BY_WAIT_ALL)
        MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    else
        MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);
    return value;
}

/* The last rank sends until the request ends, and rank 0 asks only for what has been sent. */
static void stay_busy_until_complete(MPI_Request *request, enum receive_call call)
{
    board_open();
    for (int item = 0, is_over = 0; !is_over; item++) {
        CHECK(item < MOST_ITEMS);
        if (job.rank == 0) {
            board_await(SENT, item + 1);
            is_over = receive_by(call);
            board_add(RECEIVED, 1);
        } else {
            board_await(RECEIVED, item);
            MPI_Test(request, &is_over, MPI_STATUS_IGNORE);
            MPI_Send(&is_over, 1, MPI_INT, 0, 0, job.comm);
            board_add(SENT, 1);
        }
    }
}

TEST_CASE(nonblocking_collectives_advance, 2, ANY_MPI)
{
    for (enum receive_call call = 0; call < RECEIVE_CALLS; call++) {
        MPI_Comm comm;
        MPI_Request request;
        MPI_Comm_idup(job.comm, &comm, &request);
        if (job.rank == 0 || job.rank == job.last)
            stay_busy_until_complete(&request, call);
        else
            board_open();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
    }
}

TEST_CASE(nonblocking_collectives_advance_in_a_rank_that_only_sends, 2, WEFT_ONLY)
{
    MPI_Comm comm;
    MPI_Request request;
    board_open();
    MPI_Comm_idup(job.comm, &comm, &request);
    for (int item = 0; job.rank == 0 && !board_read(IS_OVER); item++) {
        CHECK(item < MOST_ITEMS);
        send_pattern(KIB, 1, job.last, 0);
        board_await(RECEIVED, item + 1);
    }
    for (int is_over = 0; job.rank == job.last && !is_over;) {
        receive_pattern(KIB, 1, 0, 0);
        MPI_Test(&request, &is_over, MPI_STATUS_IGNORE);
        board_add(IS_OVER, is_over);
        board_add(RECEIVED, 1);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
}

/* Between two ranks the reduction has a round for each 8 KiB, and the root finds them all waiting.
 */
TEST_CASE(late_root_of_a_large_reduction_needs_little_stack, 2, WEFT_ONLY)
{
    enum {
        COUNT = 16 * MIB / sizeof(int)
    };
    struct rlimit usual;
    CHECK(job.size == 2 && getrlimit(RLIMIT_STACK, &usual) == 0);
    CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){MIB / 2, usual.rlim_max}) == 0);
    int *terms = allocate_pattern(COUNT * sizeof(int), 1);
    int *result = allocate(COUNT * sizeof(int));
    MPI_Request request;
    if (job.rank == 0)
        receive_pattern(1, 1, 1, 0);
    MPI_Ireduce(terms, result, COUNT, MPI_INT, MPI_MAX, 0, job.comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (job.rank == 0)
        check_pattern(result, COUNT * sizeof(int), 1);
    else
        send_pattern(1, 1, 0, 0);
    CHECK(setrlimit(RLIMIT_STACK, &usual) == 0);
    free(terms);
    free(result);
}

TEST_CASE(freed_requests_do_not_pile_up, 1, ANY_MPI)
{
    static char outgoing[8 * KIB];
    static char incoming[8 * KIB];
    long before = settled_resident_kib();
    for (int round = 0; round < 30000; round++) {
        MPI_Request request;
        MPI_Isend(outgoing, sizeof outgoing, MPI_BYTE, job.rank, 0, job.comm, &request);
        MPI_Request_free(&request);
        MPI_Recv(incoming, sizeof incoming, MPI_BYTE, job.rank, 0, job.comm, MPI_STATUS_IGNORE);
    }
    CHECK_RANGE(settled_resident_kib(), 0, before + 2 * KIB);
}

TEST_CASE(wait_some_reports_a_message_from_self_beside_others, 1, ANY_MPI)
{
    int value = 0;
    int count = 0;
    int indices[2];
    MPI_Request requests[2];
    MPI_Irecv(&value, 1, MPI_INT, job.rank, 0, job.comm, &requests[0]);
    MPI_Isend(&job.size, 1, MPI_INT, job.rank, 0, job.comm, &requests[1]);
    MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(count, 2);
    CHECK_EQUAL(value, job.size);
}
