/* MPI_Cancel: an operation either is cancelled or completes, never both and never neither. */
#include "../harness/data.h"

#include <stdlib.h>

static bool cancel_and_wait(MPI_Request *request)
{
    MPI_Status status;
    int is_cancelled = 0;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    return is_cancelled;
}

TEST_CASE(cancelled_receive_leaves_the_message_to_the_next, 1, ANY_MPI)
{
    for (int kind = 0; kind < 4; kind++) {
        int source = kind & 1 ? MPI_ANY_SOURCE : job.previous;
        int tag = kind & 2 ? MPI_ANY_TAG : 0;
        struct operation first = start_receive(50, 1, source, tag);
        struct operation middle = start_receive(50, 0, source, tag);
        struct operation last = start_receive(50, 2, source, tag);
        CHECK(cancel_and_wait(&middle.request));
        MPI_Barrier(job.comm);
        send_pattern(50, 1, job.next, 0);
        send_pattern(50, 2, job.next, 0);
        finish(&first);
        finish(&last);
        check_untouched(middle.buffer, 50);
        free(middle.buffer);
    }
}

TEST_CASE(matched_receive_is_not_cancelled, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        struct operation send = start_send(typical_sizes[i], job.rank, job.next, 0);
        MPI_Probe(job.previous, 0, job.comm, MPI_STATUS_IGNORE);
        struct operation receive = start_receive(typical_sizes[i], job.previous, job.previous, 0);
        CHECK(!cancel_and_wait(&receive.request));
        finish(&receive);
        finish(&send);
    }
}

TEST_CASE(cancel_racing_with_arrival_loses_nothing, 1, ANY_MPI)
{
    uint64_t random = (uint64_t)job.rank;
    for (int round = 0; round < 200; round++) {
        size_t size = typical_sizes[round % (TYPICAL_SIZE_COUNT - 1)];
        struct operation receive = start_receive(size, round, job.previous, 0);
        struct operation send = start_send(size, round, job.next, 0);
        int found = 0;
        for (size_t polls = random_size(&random, 30); polls > 0; polls--)
            MPI_Iprobe(job.previous, 1, job.comm, &found, MPI_STATUS_IGNORE);
        if (cancel_and_wait(&receive.request)) {
            check_untouched(receive.buffer, size);
            MPI_Irecv(receive.buffer, (int)size, MPI_BYTE, job.previous, 0, job.comm,
                      &receive.request);
        }
        finish(&receive);
        finish(&send);
    }
}

TEST_CASE(persistent_receive_restarts_after_a_cancel, 1, ANY_MPI)
{
    char buffer[64];
    MPI_Request request;
    MPI_Status status;
    MPI_Recv_init(buffer, sizeof buffer, MPI_BYTE, job.previous, 0, job.comm, &request);
    for (int round = 0; round < 3; round++) {
        MPI_Start(&request);
        CHECK(cancel_and_wait(&request));
        MPI_Start(&request);
        MPI_Barrier(job.comm);
        send_pattern(sizeof buffer, round, job.next, 0);
        MPI_Wait(&request, &status);
        check_status(&status, job.previous, 0, sizeof buffer);
        check_pattern(buffer, sizeof buffer, round);
        MPI_Barrier(job.comm);
    }
    MPI_Request_free(&request);
}

TEST_CASE(cancel_of_a_request_never_started_is_harmless, 1, WEFT_ONLY)
{
    char incoming[8];
    char outgoing[8];
    MPI_Request requests[2];
    fill_pattern(outgoing, sizeof outgoing, job.rank);
    MPI_Recv_init(incoming, sizeof incoming, MPI_BYTE, job.previous, 0, job.comm, &requests[0]);
    MPI_Send_init(outgoing, sizeof outgoing, MPI_BYTE, job.next, 0, job.comm, &requests[1]);
    MPI_Cancel(&requests[0]);
    MPI_Cancel(&requests[1]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    check_pattern(incoming, sizeof incoming, job.previous);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

TEST_CASE(cancelled_send_arrives_or_says_so, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        struct operation send = start_send(typical_sizes[i], job.rank, job.next, 0);
        MPI_Cancel(&send.request);
        struct operation receive = start_receive(typical_sizes[i], job.previous, job.previous, 0);
        MPI_Status status = finish(&send);
        int is_cancelled = 0;
        MPI_Test_cancelled(&status, &is_cancelled);
        MPI_Sendrecv_replace(&is_cancelled, 1, MPI_INT, job.next, 1, job.previous, 1, job.comm,
                             MPI_STATUS_IGNORE);
        if (is_cancelled) {
            CHECK(cancel_and_wait(&receive.request));
            free(receive.buffer);
        } else {
            finish(&receive);
        }
        MPI_Barrier(job.comm);
    }
}
