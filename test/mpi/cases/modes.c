/* The four send modes, each blocking, non-blocking and persistent, and the life of a request. */
#include "../harness/process.h"
#include "../harness/transfer.h"

#include <stdlib.h>

static void transfer_typical_sizes(struct transfer transfer)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        transfer.elements = typical_sizes[i];
        transfer.arrival = EXPECTED;
        transfer_around_ring(transfer);
        transfer.arrival = UNEXPECTED;
        if (transfer.mode != READY && (transfer.send_call != BLOCKING || transfer.mode == BUFFERED))
            transfer_around_ring(transfer);
    }
}

static void transfer_with_each_call(enum send_mode mode, enum call last_call)
{
    for (enum call call = NONBLOCKING; call <= last_call; call++)
        transfer_typical_sizes((struct transfer){.mode = mode, .send_call = call});
}

TEST_CASE(standard, 1, ANY_MPI)
{
    transfer_with_each_call(STANDARD, PERSISTENT);
}

TEST_CASE(synchronous, 1, ANY_MPI)
{
    transfer_with_each_call(SYNCHRONOUS, PERSISTENT);
}

TEST_CASE(ready, 1, ANY_MPI)
{
    transfer_with_each_call(READY, PERSISTENT);
}

TEST_CASE(buffered, 1, ANY_MPI)
{
    transfer_with_each_call(BUFFERED, BLOCKING);
}

TEST_CASE(persistent_receive, 1, ANY_MPI)
{
    transfer_typical_sizes((struct transfer){.receive_call = PERSISTENT});
}

TEST_CASE(synchronous_send_waits_for_its_receive, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        size_t size = typical_sizes[i];
        void *data = allocate_pattern(size, job.rank);
        MPI_Request request;
        MPI_Issend(data, (int)size, MPI_BYTE, job.next, 0, job.comm, &request);
        MPI_Probe(job.previous, 0, job.comm, MPI_STATUS_IGNORE);
        /* An early acknowledgement would be back before these barriers end. */
        MPI_Barrier(job.comm);
        MPI_Barrier(job.comm);
        int is_done = 0;
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        CHECK(!is_done);
        MPI_Barrier(job.comm);
        receive_pattern(size, job.previous, job.previous, 0);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        free(data);
    }
}

TEST_CASE(blocking_synchronous_send_waits_for_its_receive, 2, ANY_MPI)
{
    enum {
        RECEIVING
    };
    int value = job.rank;
    board_open();
    if (job.rank == 0) {
        MPI_Ssend(&value, 1, MPI_INT, job.last, 0, job.comm);
        CHECK(board_read(RECEIVING));
    } else if (job.rank == job.last) {
        MPI_Probe(0, 0, job.comm, MPI_STATUS_IGNORE);
        sleep_seconds(0.01);
        board_add(RECEIVING, 1);
        MPI_Recv(&value, 1, MPI_INT, 0, 0, job.comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, 0);
    }
}

TEST_CASE(buffered_space_is_given_back, 1, ANY_MPI)
{
    enum {
        SIZE = 100000,
        ROUNDS = 20
    };
    int attached_size = 3 * (SIZE + MPI_BSEND_OVERHEAD);
    void *attached = allocate((size_t)attached_size);
    char *data = allocate(SIZE);
    MPI_Buffer_attach(attached, attached_size);
    for (int round = 0; round < ROUNDS; round++) {
        fill_pattern(data, SIZE, seed_of(job.rank, round));
        MPI_Bsend(data, SIZE, MPI_BYTE, job.next, 0, job.comm);
        receive_pattern(SIZE, seed_of(job.previous, round), job.previous, 0);
        MPI_Barrier(job.comm);
    }
    MPI_Buffer_detach(&attached, &attached_size);
    free(attached);
    free(data);
}

/* Once every message is known to be received, the whole buffer is free, however many there were. */
TEST_CASE(buffer_is_whole_again_after_many_messages, 1, ANY_MPI)
{
    enum {
        SIZE = 20000,
        COUNT = 600
    };
    int attached_size = COUNT * (SIZE + MPI_BSEND_OVERHEAD);
    int whole = attached_size - MPI_BSEND_OVERHEAD;
    void *attached = allocate((size_t)attached_size);
    char *data = allocate_pattern((size_t)whole, 0);
    char *incoming = allocate(SIZE);
    MPI_Buffer_attach(attached, attached_size);
    for (int i = 0; i < COUNT; i++)
        MPI_Bsend(data, SIZE, MPI_BYTE, job.rank, 0, job.comm);
    for (int i = 0; i < COUNT; i++)
        MPI_Recv(incoming, SIZE, MPI_BYTE, job.rank, 0, job.comm, MPI_STATUS_IGNORE);
    MPI_Bsend(data, whole, MPI_BYTE, job.rank, 0, job.comm);
    receive_pattern((size_t)whole, 0, job.rank, 0);
    MPI_Buffer_detach(&attached, &attached_size);
    free(attached);
    free(data);
    free(incoming);
}

TEST_CASE(send_and_receive_in_one_buffer, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        size_t size = typical_sizes[i];
        void *data = allocate_pattern(size, job.rank);
        MPI_Status status;
        MPI_Sendrecv_replace(data, (int)size, MPI_BYTE, job.next, i, job.previous, i, job.comm,
                             &status);
        check_status(&status, job.previous, i, size);
        check_pattern(data, size, job.previous);
        free(data);
    }
}

TEST_CASE(start_all_keeps_order, 1, ANY_MPI)
{
    enum {
        COUNT = TYPICAL_SIZE_COUNT
    };
    MPI_Request requests[2 * COUNT];
    char *buffers[2 * COUNT];
    for (int i = 0; i < COUNT; i++) {
        buffers[i] = allocate(typical_sizes[i]);
        buffers[COUNT + i] = allocate(typical_sizes[i]);
        MPI_Send_init(buffers[i], (int)typical_sizes[i], MPI_BYTE, job.next, 0, job.comm,
                      &requests[i]);
        MPI_Recv_init(buffers[COUNT + i], (int)typical_sizes[i], MPI_BYTE, MPI_ANY_SOURCE,
                      MPI_ANY_TAG, job.comm, &requests[COUNT + i]);
    }
    MPI_Waitall(2 * COUNT, requests, MPI_STATUSES_IGNORE); /* Inactive, so it returns at once. */
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < COUNT; i++)
            fill_pattern(buffers[i], typical_sizes[i], seed_of(job.rank, round));
        MPI_Startall(2 * COUNT, requests);
        MPI_Waitall(2 * COUNT, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < COUNT; i++)
            check_pattern(buffers[COUNT + i], typical_sizes[i], seed_of(job.previous, round));
    }
    for (int i = 0; i < 2 * COUNT; i++) {
        MPI_Request_free(&requests[i]);
        free(buffers[i]);
    }
}

TEST_CASE(freed_send_still_arrives, 1, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        size_t size = typical_sizes[i];
        void *data = allocate_pattern(size, job.rank);
        MPI_Request requests[3];
        MPI_Isend(data, (int)size, MPI_BYTE, job.next, 0, job.comm, &requests[0]);
        MPI_Issend(data, (int)size, MPI_BYTE, job.next, 1, job.comm, &requests[1]);
        MPI_Send_init(data, (int)size, MPI_BYTE, job.next, 2, job.comm, &requests[2]);
        MPI_Start(&requests[2]);
        for (int tag = 0; tag < 3; tag++)
            MPI_Request_free(&requests[tag]);
        MPI_Barrier(job.comm);
        for (int tag = 0; tag < 3; tag++)
            receive_pattern(size, job.previous, job.previous, tag);
        MPI_Barrier(job.comm);
        free(data);
    }
}

TEST_CASE(freed_receive_still_takes_its_message, 1, ANY_MPI)
{
    struct operation freed = start_receive(100, seed_of(job.previous, 1), job.previous, 0);
    MPI_Request_free(&freed.request);
    MPI_Barrier(job.comm);
    struct operation sends[] = {start_send(100, seed_of(job.rank, 1), job.next, 0),
                                start_send(100, seed_of(job.rank, 2), job.next, 0)};
    receive_pattern(100, seed_of(job.previous, 2), job.previous, 0);
    finish_all(sends, 2);
    MPI_Barrier(job.comm);
    finish(&freed);
}

enum completion {
    WAIT_ANY,
    WAIT_SOME,
    TEST_ANY,
    TEST_SOME,
    TEST_ALL,
    GET_STATUS,
    COMPLETION_COUNT
};
enum {
    REQUEST_COUNT = 2 * TYPICAL_SIZE_COUNT
};

/* Makes one call of the given kind, and returns how many requests it completed. */
static int complete_some(enum completion call, MPI_Request *requests, int done_so_far)
{
    int indices[REQUEST_COUNT];
    int done = 1;
    switch (call) {
    case WAIT_ANY:
        MPI_Waitany(REQUEST_COUNT, requests, indices, MPI_STATUS_IGNORE);
        break;
    case WAIT_SOME:
        MPI_Waitsome(REQUEST_COUNT, requests, &done, indices, MPI_STATUSES_IGNORE);
        break;
    case TEST_ANY:
        MPI_Testany(REQUEST_COUNT, requests, indices, &done, MPI_STATUS_IGNORE);
        break;
    case TEST_SOME:
        MPI_Testsome(REQUEST_COUNT, requests, &done, indices, MPI_STATUSES_IGNORE);
        break;
    case TEST_ALL:
        MPI_Testall(REQUEST_COUNT, requests, &done, MPI_STATUSES_IGNORE);
        return done ? REQUEST_COUNT : 0;
    default:
        MPI_Request_get_status(requests[done_so_far], &done, MPI_STATUS_IGNORE);
        if (done)
            MPI_Request_free(&requests[done_so_far]);
    }
    return done;
}

TEST_CASE(every_completion_call_makes_progress, 1, ANY_MPI)
{
    for (enum completion call = 0; call < COMPLETION_COUNT; call++) {
        describe_step("completion call %d", call);
        struct operation operations[REQUEST_COUNT];
        MPI_Request requests[REQUEST_COUNT];
        for (int i = 0; i < REQUEST_COUNT; i++) {
            size_t size = typical_sizes[i / 2];
            operations[i] = i % 2 ? start_receive(size, job.previous, job.previous, 0)
                                  : start_send(size, job.rank, job.next, 0);
            requests[i] = operations[i].request;
            operations[i].request = MPI_REQUEST_NULL;
        }
        for (int done = 0; done < REQUEST_COUNT;)
            done += complete_some(call, requests, done);
        finish_all(operations, REQUEST_COUNT);
    }
}

/* Of two requests, none of which has anything to report. */
static void check_tests_find_nothing(MPI_Request requests[2], bool is_any_active)
{
    int is_over = -1;
    int indices[2] = {0};
    int count = -1;
    MPI_Test(&requests[1], &is_over, MPI_STATUS_IGNORE);
    CHECK_EQUAL(is_over, !is_any_active);
    is_over = -1;
    MPI_Testall(2, requests, &is_over, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(is_over, !is_any_active);
    is_over = -1;
    MPI_Testany(2, requests, indices, &is_over, MPI_STATUS_IGNORE);
    CHECK_EQUAL(is_over, !is_any_active);
    CHECK_EQUAL(indices[0], MPI_UNDEFINED);
    MPI_Testsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(count, is_any_active ? 0 : MPI_UNDEFINED);
}

TEST_CASE(tests_tell_pending_from_inactive, 1, ANY_MPI)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Recv_init(NULL, 0, MPI_BYTE, job.rank, 0, job.comm, &requests[1]);
    check_tests_find_nothing(requests, false);
    MPI_Start(&requests[1]);
    check_tests_find_nothing(requests, true);
    MPI_Send(NULL, 0, MPI_BYTE, job.rank, 0, job.comm);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    check_tests_find_nothing(requests, false);
    MPI_Request_free(&requests[1]);
}

/* MPI does not promise it, but ob1 does it and programs count on it. */
TEST_CASE(first_completion_call_sees_messages_to_self, 1, ANY_MPI)
{
    for (enum completion call = 0; call < COMPLETION_COUNT; call++) {
        describe_step("completion call %d", call);
        int values[REQUEST_COUNT];
        MPI_Request requests[REQUEST_COUNT];
        for (int i = 0; i < REQUEST_COUNT; i++)
            MPI_Irecv(&values[i], 1, MPI_INT, job.rank, i, job.comm, &requests[i]);
        for (int i = 0; i < REQUEST_COUNT; i++)
            MPI_Ssend(&i, 1, MPI_INT, job.rank, i, job.comm);
        bool takes_all = call == WAIT_SOME || call == TEST_SOME || call == TEST_ALL;
        CHECK_EQUAL(complete_some(call, requests, 0), takes_all ? REQUEST_COUNT : 1);
        MPI_Waitall(REQUEST_COUNT, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < REQUEST_COUNT; i++)
            CHECK_EQUAL(values[i], i);
    }
}

TEST_CASE(null_process, 1, ANY_MPI)
{
    MPI_Status status;
    int value = 1;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, job.comm, &status);
    check_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
    CHECK_EQUAL(value, 1);
}
