/* The MTL's own sends and receives, which pml cm calls when through_cm.c leaves a call to it. */
#include "mtl/interpose/tables.h"
#include "mtl/request/operation.h"

/* cm allocates it inside its own request. */
struct cm_request {
    mca_mtl_request_t base;
    bool is_receive;
    union {
        struct weft_operation operation;
        struct weft_send send;
        struct weft_receive receive;
    };
};

/* Only these fields of the convertor can be trusted: for a contiguous send, cm in 4.1 prepares no
 * more, and has already added the type's lower bound. */
static struct weft_typed_buffer data_in(const opal_convertor_t *convertor, bool is_send)
{
    if (is_send && !(convertor->flags & CONVERTOR_SEND)) {
        return (struct weft_typed_buffer){convertor->pBaseBuf, convertor->local_size,
                                          &ompi_mpi_byte.dt.super};
    }
    return (struct weft_typed_buffer){convertor->pBaseBuf, convertor->count,
                                      (opal_datatype_t *)convertor->pDesc};
}

static void complete(struct weft_operation *operation)
{
    struct cm_request *request = WEFT_CONTAINER(operation, struct cm_request, operation);
    ompi_status_public_t *status = &request->base.ompi_req->req_status;
    if (request->is_receive) {
        weft_finish_receive(&request->receive, status);
    } else {
        weft_finish_send(&request->send, status);
    }
    request->base.completion_callback(&request->base);
}

static struct cm_request *prepare(mca_mtl_request_t *base, bool is_receive)
{
    struct cm_request *request = WEFT_CONTAINER(base, struct cm_request, base);
    request->is_receive = is_receive;
    request->operation.complete = complete;
    return request;
}

static int blocking_send(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator, int rank,
                         int tag, opal_convertor_t *convertor, mca_pml_base_send_mode_t mode)
{
    (void)mtl;
    struct weft_send_call call = {data_in(convertor, true), communicator, rank, tag, mode};
    weft_count_call();
    return weft_try_send(&call, true) ? MPI_SUCCESS : weft_send_and_wait(&call);
}

static int start_send(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator, int rank,
                      int tag, opal_convertor_t *convertor, mca_pml_base_send_mode_t mode,
                      bool blocking, mca_mtl_request_t *base)
{
    (void)mtl;
    struct weft_send_call call = {data_in(convertor, true), communicator, rank, tag, mode};
    struct cm_request *request = prepare(base, false);
    if (weft_start_send(&request->send, &call, blocking)) {
        complete(&request->operation);
    }
    return OMPI_SUCCESS;
}

static int start_call(mca_mtl_request_t *base, const struct weft_receive_call *call)
{
    struct cm_request *request = prepare(base, true);
    if (weft_start_receive(&request->receive, call)) {
        complete(&request->operation);
    }
    return OMPI_SUCCESS;
}

static int start_receive(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator, int rank,
                         int tag, opal_convertor_t *convertor, mca_mtl_request_t *base)
{
    (void)mtl;
    return start_call(base, &(struct weft_receive_call){data_in(convertor, false), communicator,
                                                        rank, tag, NULL});
}

static int start_matched_receive(mca_mtl_base_module_t *mtl, opal_convertor_t *convertor,
                                 ompi_message_t **message, mca_mtl_request_t *base)
{
    (void)mtl;
    return start_call(base, &(struct weft_receive_call){.data = data_in(convertor, false),
                                                        .claimed = weft_redeem_message(message)});
}

static int cancel(mca_mtl_base_module_t *mtl, mca_mtl_request_t *base, int flag)
{
    (void)mtl;
    (void)flag;
    struct cm_request *request = WEFT_CONTAINER(base, struct cm_request, base);
    if (request->is_receive && weft_cancel_receive(&request->receive)) {
        complete(&request->operation);
        weft_driver_wake_waiters(&weft.driver);
    }
    return OMPI_SUCCESS;
}

void weft_entries_install(mca_mtl_base_module_t *mtl)
{
    mtl->mtl_request_size = sizeof(struct cm_request) - sizeof(mca_mtl_request_t);
    mtl->mtl_send = blocking_send;
    mtl->mtl_isend = start_send;
    mtl->mtl_irecv = start_receive;
    mtl->mtl_imrecv = start_matched_receive;
    mtl->mtl_cancel = cancel;
}
