/* The four probes, and receives of a message that a probe has matched. */
#include "../harness/transfer.h"

#include <stdlib.h>

TEST_CASE(probe_describes_without_taking, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        size_t size = typical_sizes[i];
        struct operation send = start_send(size, job.rank, job.next, i);
        for (int kind = 0; kind < 4; kind++) {
            MPI_Status status;
            MPI_Probe(kind & 1 ? MPI_ANY_SOURCE : job.previous, kind & 2 ? MPI_ANY_TAG : i,
                      job.comm, &status);
            check_status(&status, job.previous, i, size);
        }
        receive_pattern(size, job.previous, job.previous, i);
        finish(&send);
    }
}

TEST_CASE(polling_alone_makes_progress, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        struct operation send = start_send(typical_sizes[i], job.rank, job.next, i);
        MPI_Status status;
        for (int found = 0; !found;)
            MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &found, &status);
        check_status(&status, job.previous, i, typical_sizes[i]);
        receive_pattern(typical_sizes[i], job.previous, job.previous, i);
        finish(&send);
    }
}

TEST_CASE(miss_reports_nothing, 1, ANY_MPI)
{
    struct operation send = start_send(8, job.rank, job.next, 1);
    MPI_Probe(job.previous, 1, job.comm, MPI_STATUS_IGNORE);
    int found = 1;
    MPI_Iprobe(job.previous, 2, job.comm, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Message message = MPI_MESSAGE_NO_PROC;
    MPI_Improbe(MPI_ANY_SOURCE, 2, job.comm, &found, &message, MPI_STATUS_IGNORE);
    CHECK(!found && message == MPI_MESSAGE_NULL);
    receive_pattern(8, job.previous, job.previous, 1);
    finish(&send);
}

TEST_CASE(matched_message_is_hidden_from_other_receives, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        size_t size = typical_sizes[i];
        struct operation sends[3];
        for (int number = 0; number < 3; number++)
            sends[number] = start_send(size, number, job.next, 0);
        MPI_Message messages[2];
        MPI_Status status;
        for (int number = 0; number < 2; number++) {
            MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, job.comm, &messages[number], &status);
            check_status(&status, job.previous, 0, size);
        }
        receive_pattern(size, 2, job.previous, 0);
        char *buffer = allocate(size);
        for (int number = 1; number >= 0; number--) {
            MPI_Mrecv(buffer, (int)size, MPI_BYTE, &messages[number], &status);
            check_status(&status, job.previous, 0, size);
            check_pattern(buffer, size, number);
        }
        free(buffer);
        finish_all(sends, 3);
    }
}

static void transfer_matched(struct transfer transfer)
{
    transfer.arrival = UNEXPECTED;
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        transfer.elements = typical_sizes[i];
        for (transfer.receive_call = MATCHED; transfer.receive_call < CALL_COUNT;
             transfer.receive_call++)
            transfer_around_ring(transfer);
    }
}

TEST_CASE(matched_receive_fills_a_buffer_with_gaps, 1, ANY_MPI)
{
    transfer_matched((struct transfer){.receive_shape = STRIDED});
    transfer_matched((struct transfer){.receive_shape = POSITIVE_LOWER_BOUND});
}

TEST_CASE(matched_receive_completes_a_synchronous_send, 1, ANY_MPI)
{
    transfer_matched((struct transfer){.mode = SYNCHRONOUS});
}

TEST_CASE(matched_message_outlives_its_communicator, 1, WEFT_ONLY)
{
    for (int i = 0; i < 2 * TYPICAL_SIZE_COUNT; i++) {
        size_t size = typical_sizes[i / 2];
        void *outgoing = allocate_pattern(size, job.rank);
        void *incoming = allocate(size);
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Message message;
        MPI_Comm comm;
        MPI_Comm_dup(job.comm, &comm);
        MPI_Isend(outgoing, (int)size, MPI_BYTE, job.next, 0, comm, &requests[0]);
        MPI_Mprobe(job.previous, 0, comm, &message, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
        if (i % 2 == 0)
            MPI_Mrecv(incoming, (int)size, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        else
            MPI_Imrecv(incoming, (int)size, MPI_BYTE, &message, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        check_pattern(incoming, size, job.previous);
        free(outgoing);
        free(incoming);
    }
}
