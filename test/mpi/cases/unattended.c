/* Sends that their receiver finishes while the sender is outside MPI, so that it learns late. */
#include "../harness/data.h"
#include "../harness/process.h"

#include <stdlib.h>
#include <string.h>

enum {
    SIZE = 300000,
    /* A queue holds the envelopes of this many, but not all the answers to them. */
    COUNT = 400
};

enum {
    BATCHES_SENT,
    BATCHES_RECEIVED,
    FREED_SENDS_STARTED,
    FREED_SENDS_RECEIVED
};

static void send_buffered_batches(void)
{
    int attached_size = COUNT * (SIZE + MPI_BSEND_OVERHEAD);
    void *attached = allocate((size_t)attached_size);
    MPI_Buffer_attach(attached, attached_size);
    for (int batch = 0; batch < 2; batch++) {
        void *data = allocate_pattern(SIZE, batch);
        board_await(BATCHES_RECEIVED, batch);
        for (int i = 0; i < COUNT; i++)
            MPI_Bsend(data, SIZE, MPI_BYTE, job.last, 0, job.comm);
        board_add(BATCHES_SENT, 1);
        free(data);
    }
    MPI_Buffer_detach(&attached, &attached_size);
    free(attached);
    board_await(BATCHES_RECEIVED, 2);
}

/* With a gap in it, so that on one host the sender must do its part before it may detach. */
static void receive_scattered(uint64_t seed)
{
    enum {
        HALF = SIZE / 2
    };
    char *data = allocate(SIZE + 1);
    MPI_Datatype type;
    MPI_Type_vector(2, HALF, HALF + 1, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Recv(data, 1, type, 0, 0, job.comm, MPI_STATUS_IGNORE);
    memmove(data + HALF, data + HALF + 1, HALF);
    check_pattern(data, SIZE, seed);
    MPI_Type_free(&type);
    free(data);
}

TEST_CASE(attached_space_may_be_reused_on_the_receivers_word, 2, ANY_MPI)
{
    board_open();
    if (job.rank == 0)
        send_buffered_batches();
    for (int batch = 0; batch < 2 && job.rank == job.last; batch++) {
        board_await(BATCHES_SENT, batch + 1);
        for (int i = 0; i < COUNT; i++) {
            if (batch == 0)
                receive_pattern(SIZE, batch, 0, 0);
            else
                receive_scattered(batch);
        }
        board_add(BATCHES_RECEIVED, 1);
    }
}

/* A program may use the error to pace itself, so it must come. */
TEST_CASE(full_attached_space_is_refused, 1, WEFT_ONLY)
{
    enum {
        ROOM = 3
    };
    int attached_size = ROOM * (SIZE + MPI_BSEND_OVERHEAD);
    void *attached = allocate((size_t)attached_size);
    void *data = allocate_pattern(SIZE, 1);
    MPI_Comm_set_errhandler(job.comm, MPI_ERRORS_RETURN);
    MPI_Buffer_attach(attached, attached_size);
    for (int round = 0; round < 2; round++) {
        int sent = 0;
        while (MPI_Bsend(data, SIZE, MPI_BYTE, job.rank, 0, job.comm) == MPI_SUCCESS)
            CHECK(++sent <= 2 * ROOM);
        CHECK(sent >= ROOM);
        for (; sent > 0; sent--)
            receive_pattern(SIZE, 1, job.rank, 0);
    }
    MPI_Buffer_detach(&attached, &attached_size);
    free(attached);
    free(data);
}

/* The requests hold the communicator's last references, and MPI_Finalize drops one of them. */
TEST_CASE(freed_sends_outlive_their_communicator, 2, ENDS_JOB)
{
    static char data[SIZE];
    MPI_Comm comm;
    board_open();
    MPI_Comm_dup(job.comm, &comm);
    for (int i = 0; i < COUNT / 2 && job.rank == 0; i++) {
        MPI_Request request;
        MPI_Isend(data, SIZE, MPI_BYTE, job.last, 0, comm, &request);
        MPI_Request_free(&request);
    }
    board_add(FREED_SENDS_STARTED, 1);
    board_await(FREED_SENDS_STARTED, job.size);
    for (int i = 0; i < COUNT / 2 && job.rank == job.last; i++)
        MPI_Recv(data, SIZE, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    board_add(FREED_SENDS_RECEIVED, 1);
    board_await(FREED_SENDS_RECEIVED, job.size);
}
