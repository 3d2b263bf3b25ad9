/* Carries out the transfers that transfer.h describes. */
#include "transfer.h"

#include <stdlib.h>
#include <string.h>

#define TAG 5
#define PERSISTENT_ROUNDS 3

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const struct {
    const char *name;
    blocking_send *blocking;
    request_send *nonblocking, *persistent;
} modes[SEND_MODE_COUNT] = {
    [STANDARD] = {"standard", MPI_Send, MPI_Isend, MPI_Send_init},
    [SYNCHRONOUS] = {"synchronous", MPI_Ssend, MPI_Issend, MPI_Ssend_init},
    [BUFFERED] = {"buffered", MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
    [READY] = {"ready", MPI_Rsend, MPI_Irsend, MPI_Rsend_init},
};

static const char *const call_names[CALL_COUNT] = {"non-blocking", "blocking", "persistent",
                                                   "matched", "non-blocking matched"};

struct side {
    struct layout data;
    MPI_Request request;
    MPI_Status status;
};

static void begin_send(const struct transfer *transfer, struct side *send)
{
    const struct layout *data = &send->data;
    if (transfer->send_call == BLOCKING) {
        modes[transfer->mode].blocking(data->address, data->count, data->type, job.next, TAG,
                                       job.comm);
        memset(data->memory, 0, data->span);
    } else if (transfer->send_call == NONBLOCKING) {
        modes[transfer->mode].nonblocking(data->address, data->count, data->type, job.next, TAG,
                                          job.comm, &send->request);
    } else {
        if (send->request == MPI_REQUEST_NULL)
            modes[transfer->mode].persistent(data->address, data->count, data->type, job.next, TAG,
                                             job.comm, &send->request);
        MPI_Start(&send->request);
    }
}

static void begin_receive(enum call call, struct side *receive)
{
    const struct layout *data = &receive->data;
    MPI_Message message;
    switch (call) {
    case BLOCKING:
        MPI_Recv(data->address, data->count, data->type, job.previous, TAG, job.comm,
                 &receive->status);
        break;
    case PERSISTENT:
        if (receive->request == MPI_REQUEST_NULL)
            MPI_Recv_init(data->address, data->count, data->type, job.previous, TAG, job.comm,
                          &receive->request);
        MPI_Start(&receive->request);
        break;
    case MATCHED:
        MPI_Mprobe(job.previous, TAG, job.comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(data->address, data->count, data->type, &message, &receive->status);
        CHECK(message == MPI_MESSAGE_NULL);
        break;
    case MATCHED_NONBLOCKING:
        for (int found = 0; !found;)
            MPI_Improbe(job.previous, TAG, job.comm, &found, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(data->address, data->count, data->type, &message, &receive->request);
        CHECK(message == MPI_MESSAGE_NULL);
        break;
    default:
        MPI_Irecv(data->address, data->count, data->type, job.previous, TAG, job.comm,
                  &receive->request);
    }
}

static void run_round(const struct transfer *transfer, struct side *send, struct side *receive)
{
    static uint64_t round;
    round++;
    layout_fill(&send->data, seed_of(job.rank, round));
    if (transfer->arrival == EXPECTED) {
        begin_receive(transfer->receive_call, receive);
        MPI_Barrier(job.comm);
        begin_send(transfer, send);
    } else {
        begin_send(transfer, send);
        MPI_Probe(job.previous, TAG, job.comm, &receive->status);
        check_status(&receive->status, job.previous, TAG, send->data.size);
        memset(&receive->status, UNTOUCHED, sizeof receive->status);
        begin_receive(transfer->receive_call, receive);
    }
    MPI_Wait(&send->request, MPI_STATUS_IGNORE);
    memset(send->data.memory, 0, send->data.span);
    if (receive->request != MPI_REQUEST_NULL)
        MPI_Wait(&receive->request, &receive->status);
    check_status(&receive->status, job.previous, TAG, send->data.size);
    layout_check(&receive->data, send->data.size, seed_of(job.previous, round));
}

static struct side create_side(enum shape shape, MPI_Datatype element, size_t elements,
                               bool is_on_device)
{
    struct side side = {.data = layout_create(shape, element ? element : MPI_BYTE, elements),
                        .request = MPI_REQUEST_NULL};
    if (is_on_device)
        layout_move_to_device(&side.data);
    return side;
}

static void destroy_side(struct side *side)
{
    if (side->request != MPI_REQUEST_NULL)
        MPI_Request_free(&side->request);
    layout_destroy(&side->data);
}

void transfer_around_ring(struct transfer transfer)
{
    struct side send = create_side(transfer.send_shape, transfer.element, transfer.elements,
                                   transfer.sends_from_device);
    struct side receive =
        create_side(transfer.receive_shape, transfer.element,
                    transfer.elements + transfer.spare_elements, transfer.receives_on_device);
    describe_step("%zu bytes, %s, %s %s send (%s%s), %s receive (%s%s)", send.data.size,
                  transfer.arrival == EXPECTED ? "expected" : "unexpected",
                  call_names[transfer.send_call], modes[transfer.mode].name,
                  shape_names[transfer.send_shape], transfer.sends_from_device ? ", device" : "",
                  call_names[transfer.receive_call], shape_names[transfer.receive_shape],
                  transfer.receives_on_device ? ", device" : "");
    bool is_persistent = transfer.send_call == PERSISTENT || transfer.receive_call == PERSISTENT;
    int rounds = is_persistent ? PERSISTENT_ROUNDS : 1;

    void *attached = NULL;
    int attached_size = rounds * ((int)send.data.size + MPI_BSEND_OVERHEAD) + (int)KIB;
    if (transfer.mode == BUFFERED)
        MPI_Buffer_attach(allocate((size_t)attached_size), attached_size);
    for (int round = 0; round < rounds; round++)
        run_round(&transfer, &send, &receive);
    if (transfer.mode == BUFFERED)
        MPI_Buffer_detach(&attached, &attached_size);
    free(attached);
    destroy_side(&send);
    destroy_side(&receive);
}
