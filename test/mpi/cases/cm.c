/* Faults of pml cm that every MTL inherits unless it works around them. */
#include "../harness/process.h"
#include "../harness/transfer.h"

#include <stdlib.h>

static void restart_buffered_send(size_t size)
{
    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++)
        for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++)
            transfer_around_ring((struct transfer){.elements = size,
                                                   .arrival = arrival,
                                                   .mode = BUFFERED,
                                                   .send_call = PERSISTENT,
                                                   .send_shape = shape});
}

TEST_CASE(persistent_buffered_send_takes_new_data, 1, ANY_MPI)
{
    restart_buffered_send(0);
    restart_buffered_send(100);
}

TEST_CASE(large_persistent_buffered_send_takes_new_data, 1, WEFT_ONLY)
{
    restart_buffered_send(300 * KIB);
}

/* cm clones a request that is restarted while its data is still on the way, with a wrong count. */
TEST_CASE(persistent_buffered_send_restarts_before_delivery, 1, WEFT_ONLY)
{
    enum {
        SIZE = 400000,
        ROUNDS = 4
    };
    int attached_size = ROUNDS * (SIZE + MPI_BSEND_OVERHEAD);
    void *attached = allocate((size_t)attached_size);
    void *data = allocate(SIZE);
    MPI_Request request;
    MPI_Buffer_attach(attached, attached_size);
    MPI_Bsend_init(data, SIZE / sizeof(double), MPI_DOUBLE, job.next, 0, job.comm, &request);
    for (int round = 0; round < ROUNDS; round++) {
        fill_pattern(data, SIZE, round);
        MPI_Startall(1, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    for (int round = 0; round < ROUNDS; round++)
        receive_pattern(SIZE, round, job.previous, 0);
    MPI_Buffer_detach(&attached, &attached_size);
    free(attached);
    free(data);
}

static void send_with_a_new_type(int round)
{
    int outgoing[3] = {round, 0, -round};
    int incoming[3] = {0};
    MPI_Datatype type;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Message message;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    switch (round % 4) {
    case 0:
        MPI_Isend(outgoing, 1, type, job.rank, 0, job.comm, &request);
        break;
    case 1:
        MPI_Send_init(outgoing, 1, type, job.rank, 0, job.comm, &request);
        MPI_Start(&request);
        break;
    case 2:
        MPI_Bsend(outgoing, 1, type, job.rank, 0, job.comm);
        break;
    default:
        MPI_Send(outgoing, 1, type, job.rank, 0, job.comm);
    }
    if (round % 3 == 0) {
        MPI_Mprobe(job.rank, 0, job.comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(incoming, 1, type, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(incoming, 1, type, job.rank, 0, job.comm, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (request != MPI_REQUEST_NULL)
        MPI_Request_free(&request);
    MPI_Type_free(&type);
    CHECK(incoming[0] == round && incoming[2] == -round);
}

/* A leaked type takes about 1 KiB, so each kind of call that leaks would add some 20 MiB. */
TEST_CASE(derived_types_do_not_leak, 1, ANY_MPI)
{
    enum {
        WARM_UP = 1000,
        ROUNDS = 100000
    };
    int attached_size = 64 * KIB;
    void *attached = allocate((size_t)attached_size);
    MPI_Buffer_attach(attached, attached_size);
    long before = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == WARM_UP)
            before = settled_resident_kib();
        send_with_a_new_type(round);
    }
    CHECK_RANGE(settled_resident_kib(), 0, before + 2 * KIB);
    MPI_Buffer_detach(&attached, &attached_size);
    free(attached);
}

/* Run with a small pml_cm_free_list_max. Either outcome is right; cm alone crashes. */
TEST_CASE(receives_past_a_capped_pool_work_or_fail, 1, WEFT_ONLY)
{
    enum {
        COUNT = 500
    };
    int values[COUNT];
    MPI_Request requests[COUNT];
    int posted = 0;
    MPI_Comm_set_errhandler(job.comm, MPI_ERRORS_RETURN);
    while (posted < COUNT && MPI_Irecv(&values[posted], 1, MPI_INT, job.rank, 0, job.comm,
                                       &requests[posted]) == MPI_SUCCESS)
        posted++;
    CHECK(posted > 0);
    for (int i = 0; i < posted; i++)
        CHECK_EQUAL(MPI_Send(&i, 1, MPI_INT, job.rank, 0, job.comm), MPI_SUCCESS);
    CHECK_EQUAL(MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    for (int i = 0; i < posted; i++)
        CHECK_EQUAL(values[i], i);
}
