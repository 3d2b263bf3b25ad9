/* Sends, receives and blocking probes that come straight from the MPI call, and skip pml cm. */
#include "mtl/interpose/direct.h"

#include "mtl/compat/libnbc.h"
#include "mtl/request/buffered.h"
#include "mtl/request/probe.h"
#include "mtl/request/progress.h"
#include "mtl/request/request.h"

static WEFT_FLAT int blocking_send(const void *address, size_t count, ompi_datatype_t *type,
                                   int rank, int tag, mca_pml_base_send_mode_t mode,
                                   ompi_communicator_t *communicator)
{
    struct weft_send_call call = {{address, count, &type->super}, communicator, rank, tag, mode};
    if (WEFT_LIKELY(weft_try_send(&call, true))) {
        weft_count_call();
        return MPI_SUCCESS;
    }
    struct weft_send_call copy = call; /* lets the fast path keep `call` in registers */
    return mode == MCA_PML_BASE_SEND_BUFFERED ? weft_send_buffered(&copy)
                                              : weft_send_and_wait(&copy);
}

static WEFT_OUT_OF_LINE int send_by_request(struct weft_send_call call, ompi_request_t **handle)
{
    if (call.mode == MCA_PML_BASE_SEND_BUFFERED) {
        return weft_send_buffered(&call);
    }
    struct weft_request *request = weft_request_create(call.communicator, false, false);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    *handle = &request->base;
    weft_request_send(request, &call);
    return MPI_SUCCESS;
}

static WEFT_FLAT int start_send(const void *address, size_t count, ompi_datatype_t *type, int rank,
                                int tag, mca_pml_base_send_mode_t mode,
                                ompi_communicator_t *communicator, ompi_request_t **handle)
{
    struct weft_send_call call = {{address, count, &type->super}, communicator, rank, tag, mode};
    /* Open MPI's shared, ever-complete request, which ob1 also returns for a finished send. */
    *handle = &ompi_request_empty;
    return WEFT_LIKELY(!weft_must_end_later(tag) && weft_try_send(&call, false))
               ? MPI_SUCCESS
               : send_by_request(call, handle);
}

/* The blocking receive under threads, one of which may free the communicator meanwhile. */
static WEFT_FLAT WEFT_OUT_OF_LINE int receive_holding(void *address, size_t count,
                                                      ompi_datatype_t *type, int rank, int tag,
                                                      ompi_communicator_t *communicator,
                                                      ompi_status_public_t *status)
{
    struct weft_receive_call call = {{address, count, &type->super}, communicator, rank, tag, NULL};
    OBJ_RETAIN(communicator);
    int error = weft_receive_and_wait(&call, status);
    OBJ_RELEASE(communicator);
    return error;
}

static WEFT_FLAT int blocking_receive(void *address, size_t count, ompi_datatype_t *type, int rank,
                                      int tag, ompi_communicator_t *communicator,
                                      ompi_status_public_t *status)
{
    struct weft_receive_call call = {{address, count, &type->super}, communicator, rank, tag, NULL};
    return weft_receive_and_wait(&call, status);
}

static WEFT_FLAT WEFT_OUT_OF_LINE int start_any_receive(void *address, size_t count,
                                                        ompi_datatype_t *type, int rank, int tag,
                                                        ompi_communicator_t *communicator,
                                                        ompi_request_t **handle)
{
    struct weft_request *request = weft_request_create(communicator, true, false);
    if (WEFT_UNLIKELY(request == NULL)) {
        return MPI_ERR_NO_MEM;
    }
    struct weft_receive_call call = {{address, count, &type->super}, communicator, rank, tag, NULL};
    *handle = &request->base;
    weft_request_receive(request, &call);
    return MPI_SUCCESS;
}

static WEFT_FLAT int start_receive(void *address, size_t count, ompi_datatype_t *type, int rank,
                                   int tag, ompi_communicator_t *communicator,
                                   ompi_request_t **handle)
{
    struct weft_receive_call call = {{address, count, &type->super}, communicator, rank, tag, NULL};
    return WEFT_LIKELY(weft_request_try_post(&call, handle))
               ? MPI_SUCCESS
               : start_any_receive(address, count, type, rank, tag, communicator, handle);
}

static int blocking_matched_receive(void *address, size_t count, ompi_datatype_t *type,
                                    ompi_message_t **message, ompi_status_public_t *status)
{
    struct weft_receive_call call = {.data = {address, count, &type->super},
                                     .claimed = weft_take_claimed(message)};
    return weft_receive_and_wait(&call, status);
}

static int start_matched_receive(void *address, size_t count, ompi_datatype_t *type,
                                 ompi_message_t **message, ompi_request_t **handle)
{
    struct weft_request *request = weft_request_create((*message)->comm, true, false);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    struct weft_receive_call call = {.data = {address, count, &type->super},
                                     .claimed = weft_take_claimed(message)};
    *handle = &request->base;
    weft_request_receive(request, &call);
    return MPI_SUCCESS;
}

static int blocking_probe(int rank, int tag, ompi_communicator_t *communicator,
                          ompi_status_public_t *status)
{
    return weft_probe(communicator, rank, tag, NULL, NULL, status);
}

static int blocking_matched_probe(int rank, int tag, ompi_communicator_t *communicator,
                                  ompi_message_t **message, ompi_status_public_t *status)
{
    return weft_probe(communicator, rank, tag, NULL, message, status);
}

void weft_direct_install(mca_pml_base_module_t *pml)
{
    pml->pml_send = blocking_send;
    pml->pml_isend = start_send;
    pml->pml_recv = receive_holding;
    pml->pml_irecv = start_receive;
    pml->pml_mrecv = blocking_matched_receive;
    pml->pml_imrecv = start_matched_receive;
    pml->pml_probe = blocking_probe;
    pml->pml_mprobe = blocking_matched_probe;
}

void weft_direct_choose_receive(mca_pml_base_module_t *pml)
{
    if (pml->pml_recv == blocking_receive && opal_using_threads()) {
        pml->pml_recv = receive_holding;
    } else if (pml->pml_recv == receive_holding && !opal_using_threads()) {
        pml->pml_recv = blocking_receive;
    }
}
