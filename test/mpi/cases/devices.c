/* Buffers in the memory of test/accelerator's pretended GPU, which faults if the CPU touches it. */
#include "../harness/process.h"
#include "../harness/transfer.h"

/* Open MPI tells a device buffer by the address in the call, so none can be at MPI_BOTTOM. */
static const enum shape shapes[] = {
    CONTIGUOUS, POSITIVE_LOWER_BOUND, NEGATIVE_LOWER_BOUND, STRIDED, SPACED, IRREGULAR};

/* From device to host, from host to device, and from device to device. */
static void transfer_between_memories(struct transfer transfer)
{
    for (int devices = 1; devices <= 3; devices++) {
        transfer.sends_from_device = devices & 1;
        transfer.receives_on_device = devices & 2;
        transfer_around_ring(transfer);
    }
}

static void transfer_typical_sizes(struct transfer transfer)
{
    int element_size = 1;
    if (transfer.element != NULL)
        MPI_Type_size(transfer.element, &element_size);
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        transfer.elements = typical_sizes[i] / (size_t)element_size;
        transfer_between_memories(transfer);
    }
}

TEST_CASE(every_send, 1, ANY_MPI)
{
    for (enum send_mode mode = 0; mode < SEND_MODE_COUNT; mode++) {
        for (enum call call = NONBLOCKING; call <= PERSISTENT; call++) {
            transfer_typical_sizes((struct transfer){.mode = mode, .send_call = call});
            if (mode != READY && call != BLOCKING)
                transfer_typical_sizes(
                    (struct transfer){.mode = mode, .send_call = call, .arrival = UNEXPECTED});
        }
    }
}

TEST_CASE(every_receive, 1, ANY_MPI)
{
    transfer_typical_sizes((struct transfer){.receive_call = PERSISTENT});
    for (enum call call = 0; call < CALL_COUNT; call++)
        transfer_typical_sizes(
            (struct transfer){.receive_call = call, .arrival = UNEXPECTED, .spare_elements = 99});
}

/* With doubles, the end of a packet can fall inside an element. */
TEST_CASE(every_shape, 1, ANY_MPI)
{
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        for (enum arrival arrival = 0; arrival < ARRIVAL_COUNT; arrival++) {
            transfer_typical_sizes((struct transfer){
                .element = MPI_DOUBLE, .arrival = arrival, .send_shape = shapes[i]});
            transfer_typical_sizes((struct transfer){
                .element = MPI_DOUBLE, .arrival = arrival, .receive_shape = shapes[i]});
        }
        transfer_typical_sizes((struct transfer){.element = MPI_DOUBLE,
                                                 .mode = BUFFERED,
                                                 .send_shape = shapes[i],
                                                 .receive_shape = shapes[i]});
    }
}

TEST_CASE(structures_with_elements_of_32_bytes, 1, WEFT_ONLY)
{
    MPI_Datatype structure = create_structure_with_long_element();
    transfer_typical_sizes((struct transfer){.element = structure, .receive_shape = STRIDED});
    MPI_Type_free(&structure);
}

static struct layout create_on_device(size_t size)
{
    struct layout layout = layout_create(CONTIGUOUS, MPI_BYTE, size);
    layout_move_to_device(&layout);
    return layout;
}

TEST_CASE(truncated, 1, WEFT_ONLY)
{
    MPI_Comm_set_errhandler(job.comm, MPI_ERRORS_RETURN);
    for (int i = 1; i < TYPICAL_SIZE_COUNT; i++) {
        struct layout to = create_on_device(typical_sizes[i] / 2);
        struct operation send = start_send(typical_sizes[i], job.rank, job.next, 0);
        int error =
            MPI_Recv(to.address, to.count, to.type, job.previous, 0, job.comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(error, MPI_ERR_TRUNCATE);
        finish(&send);
        layout_check(&to, to.size, job.previous);
        layout_destroy(&to);
    }
}

TEST_CASE(broadcast, 2, ANY_MPI)
{
    for (int i = 0; i < TYPICAL_SIZE_COUNT; i++) {
        struct layout data = create_on_device(typical_sizes[i]);
        if (job.rank == 0)
            layout_fill(&data, i);
        MPI_Bcast(data.address, data.count, data.type, 0, job.comm);
        layout_check(&data, data.size, i);
        layout_destroy(&data);
    }
}

/* The pause is a helper thread's chance to move the data, which it must not take. */
TEST_CASE(left_alone_while_the_program_computes, 2, ANY_MPI)
{
    struct layout from = create_on_device(LARGEST_TYPICAL_SIZE);
    struct layout to = create_on_device(LARGEST_TYPICAL_SIZE);
    MPI_Request requests[2];
    layout_fill(&from, job.rank);
    MPI_Irecv(to.address, to.count, to.type, job.previous, 0, job.comm, &requests[0]);
    MPI_Isend(from.address, from.count, from.type, job.next, 0, job.comm, &requests[1]);
    sleep_seconds(0.1);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    layout_check(&to, to.size, job.previous);
    layout_destroy(&from);
    layout_destroy(&to);
}
