/* A message too long for its buffer: an error, no byte past the end, and a sender that finishes. */
#include "../harness/transfer.h"

#include <stdlib.h>

static int receive_unexpected(const struct layout *to, enum call call, MPI_Status *status)
{
    if (call == BLOCKING) {
        MPI_Probe(job.previous, 0, job.comm, MPI_STATUS_IGNORE);
        return MPI_Recv(to->address, to->count, to->type, job.previous, 0, job.comm, status);
    }
    MPI_Message message;
    MPI_Mprobe(job.previous, 0, job.comm, &message, MPI_STATUS_IGNORE);
    return MPI_Mrecv(to->address, to->count, to->type, &message, status);
}

/* A NONBLOCKING receive is posted before the send; the other calls follow its arrival. */
static void truncate_once(const struct layout *from, const struct layout *to, enum call call,
                          bool is_synchronous)
{
    MPI_Request send;
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Status status;
    if (call == NONBLOCKING) {
        MPI_Irecv(to->address, to->count, to->type, job.previous, 0, job.comm, &receive);
        MPI_Barrier(job.comm);
    }
    (is_synchronous ? MPI_Issend : MPI_Isend)(from->address, from->count, from->type, job.next, 0,
                                              job.comm, &send);
    int error =
        call == NONBLOCKING ? MPI_Wait(&receive, &status) : receive_unexpected(to, call, &status);
    MPI_Error_class(error, &error);
    CHECK_EQUAL(error, MPI_ERR_TRUNCATE);
    CHECK_EQUAL(status.MPI_SOURCE, job.previous);
    CHECK_EQUAL(status.MPI_TAG, 0);
    CHECK_EQUAL(MPI_Wait(&send, MPI_STATUS_IGNORE), MPI_SUCCESS);
    layout_check(to, to->size, job.previous);
}

static void truncate_every_way(size_t size, size_t room)
{
    static const enum call calls[] = {NONBLOCKING, BLOCKING, MATCHED};
    MPI_Comm_set_errhandler(job.comm, MPI_ERRORS_RETURN);
    for (int gaps = 0; gaps < 4; gaps++) {
        struct layout from = layout_create(gaps & 1 ? IRREGULAR : CONTIGUOUS, MPI_BYTE, size);
        struct layout to = layout_create(gaps & 2 ? IRREGULAR : CONTIGUOUS, MPI_BYTE, room);
        layout_fill(&from, job.rank);
        for (int i = 0; i < COUNT_OF(calls); i++) {
            describe_step("%zu bytes into %zu, gaps %d, call %d", size, room, gaps, calls[i]);
            truncate_once(&from, &to, calls[i], (gaps + i) % 2);
        }
        layout_destroy(&from);
        layout_destroy(&to);
    }
    MPI_Comm_set_errhandler(job.comm, MPI_ERRORS_ARE_FATAL);
    exchange_with_all(job.comm, size);
}

TEST_CASE(small_message, 1, ANY_MPI)
{
    truncate_every_way(8, 7);
    truncate_every_way(250, 100);
}

TEST_CASE(into_an_empty_buffer, 1, WEFT_ONLY)
{
    for (int i = 1; i < TYPICAL_SIZE_COUNT; i++)
        truncate_every_way(typical_sizes[i], 0);
}

TEST_CASE(large_message, 1, WEFT_ONLY)
{
    for (int i = 3; i < TYPICAL_SIZE_COUNT; i++) {
        truncate_every_way(typical_sizes[i], 5);
        truncate_every_way(typical_sizes[i], typical_sizes[i] / 2);
        truncate_every_way(typical_sizes[i], typical_sizes[i] - 1);
    }
}

TEST_CASE(wait_all_names_the_request, 1, ANY_MPI)
{
    char buffers[2][16];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm_set_errhandler(job.comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < 2; i++)
        MPI_Irecv(buffers[i], 16, MPI_BYTE, job.previous, 0, job.comm, &requests[i]);
    send_pattern(16, 0, job.next, 0);
    send_pattern(17, 1, job.next, 0);
    CHECK_EQUAL(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_EQUAL(statuses[0].MPI_ERROR, MPI_SUCCESS);
    CHECK_EQUAL(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    check_pattern(buffers[0], 16, 0);

    /* Requests are pooled: the next ones must not inherit the error. */
    for (int round = 0; round < 4; round++) {
        MPI_Irecv(buffers[0], 16, MPI_BYTE, job.previous, 0, job.comm, &requests[0]);
        MPI_Issend(buffers[1], 16, MPI_BYTE, job.next, 0, job.comm, &requests[1]);
        CHECK_EQUAL(MPI_Waitall(2, requests, statuses), MPI_SUCCESS);
    }
}

/* After a failed wait, Open MPI frees every request of the set that shows an error, even a pending
 * one. So a pooled request must not show the error of its last use. */
TEST_CASE(failure_spares_pending_requests, 1, ANY_MPI)
{
    char buffers[2][16];
    MPI_Request requests[2];
    MPI_Comm_set_errhandler(job.comm, MPI_ERRORS_RETURN);
    for (int i = 0; i < 2; i++)
        MPI_Irecv(buffers[i], 16, MPI_BYTE, job.previous, 0, job.comm, &requests[i]);
    for (int i = 0; i < 3; i++)
        send_pattern(17, 0, job.next, 0);
    for (int i = 0; i < 2; i++)
        CHECK_EQUAL(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);

    for (int i = 0; i < 2; i++)
        MPI_Irecv(buffers[i], 16, MPI_BYTE, job.previous, i, job.comm, &requests[i]);
    CHECK_EQUAL(MPI_Waitany(2, requests, &(int){0}, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK(requests[1] != MPI_REQUEST_NULL);
    MPI_Barrier(job.comm);
    send_pattern(16, 1, job.next, 1);
    CHECK_EQUAL(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_SUCCESS);
    check_pattern(buffers[1], 16, 1);
}
