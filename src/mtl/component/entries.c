/* The MTL's own entries. pml cm calls the probes in every job, and the sends and receives only with
 * direct_calls off. */
#include "mtl/component/entries.h"

#include "mtl/compat/cm.h"
#include "mtl/request/operation.h"
#include "mtl/request/probe.h"
#include "mtl/request/progress.h"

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
    struct weft_send_call call = {weft_cm_buffer(convertor, true), communicator, rank, tag, mode};
    weft_count_call();
    return weft_try_send(&call, true) ? MPI_SUCCESS : weft_send_and_wait(&call);
}

static int start_send(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator, int rank,
                      int tag, opal_convertor_t *convertor, mca_pml_base_send_mode_t mode,
                      bool blocking, mca_mtl_request_t *base)
{
    (void)mtl;
    struct weft_send_call call = {weft_cm_buffer(convertor, true), communicator, rank, tag, mode};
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
    return start_call(base, &(struct weft_receive_call){weft_cm_buffer(convertor, false),
                                                        communicator, rank, tag, NULL});
}

static int start_matched_receive(mca_mtl_base_module_t *mtl, opal_convertor_t *convertor,
                                 ompi_message_t **message, mca_mtl_request_t *base)
{
    (void)mtl;
    return start_call(base, &(struct weft_receive_call){.data = weft_cm_buffer(convertor, false),
                                                        .claimed = weft_take_claimed(message)});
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

static int probe(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator, int rank, int tag,
                 int *found, ompi_status_public_t *status)
{
    (void)mtl;
    return weft_probe(communicator, rank, tag, found, NULL, status);
}

static int matched_probe(mca_mtl_base_module_t *mtl, ompi_communicator_t *communicator, int rank,
                         int tag, int *found, ompi_message_t **message,
                         ompi_status_public_t *status)
{
    (void)mtl;
    return weft_probe(communicator, rank, tag, found, message, status);
}

void weft_entries_install(mca_mtl_base_module_t *mtl)
{
    mtl->mtl_request_size = sizeof(struct cm_request) - sizeof(mca_mtl_request_t);
    mtl->mtl_send = blocking_send;
    mtl->mtl_isend = start_send;
    mtl->mtl_irecv = start_receive;
    mtl->mtl_imrecv = start_matched_receive;
    mtl->mtl_cancel = cancel;
    mtl->mtl_iprobe = probe;
    mtl->mtl_improbe = matched_probe;
}
