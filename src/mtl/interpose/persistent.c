/* Each start of a persistent request is an ordinary send or receive of the saved arguments. */
#include "mtl/interpose/persistent.h"

#include "mtl/compat/wrappers.h"
#include "mtl/request/buffered.h"
#include "mtl/request/request.h"

/* The list that a collective starts may have gaps, and null requests. */
static bool is_startable(const ompi_request_t *base)
{
    return base != NULL && base->req_type == OMPI_REQUEST_PML;
}

/* MPI_Startall drops the result, so an error is also left in the request. */
static int start_one(struct weft_request *request)
{
    int error = MPI_SUCCESS;
    if (request->is_receive) {
        weft_request_receive(request, &request->receive_call);
    } else if (weft_try_send(&request->send_call, false)) {
        weft_request_complete_at_once(request, error);
    } else if (request->send_call.mode == MCA_PML_BASE_SEND_BUFFERED) {
        error = weft_send_buffered(&request->send_call);
        weft_request_complete_at_once(request, error);
    } else {
        weft_request_send(request, &request->send_call);
    }
    return error;
}

static int start(size_t count, ompi_request_t **requests)
{
    int first_error = MPI_SUCCESS;
    for (size_t index = 0; index < count; index++) {
        ompi_request_t *base = requests[index];
        if (!is_startable(base)) {
            continue;
        }
        /* Starting a request that still runs would corrupt the engine's lists. */
        int error =
            weft_request_of(base)->is_running ? MPI_ERR_REQUEST : start_one(weft_request_of(base));
        first_error = first_error != MPI_SUCCESS ? first_error : error;
    }
    return first_error;
}

static int monitor_and_start(size_t count, ompi_request_t **requests)
{
    for (size_t index = 0; index < count; index++) {
        ompi_request_t *base = requests[index];
        if (is_startable(base) && !weft_request_of(base)->is_receive) {
            const struct weft_send_call *call = &weft_request_of(base)->send_call;
            weft_monitor_start(&call->data, call->communicator, call->rank, call->tag);
        }
    }
    return start(count, requests);
}

static struct weft_request *create(ompi_communicator_t *communicator, ompi_datatype_t *type,
                                   bool is_receive, ompi_request_t **handle)
{
    struct weft_request *request = weft_request_create(communicator, is_receive, true);
    if (request != NULL) {
        OBJ_RETAIN(type);
        request->base.req_start = start;
        request->base.req_status = ompi_status_empty;
        *handle = &request->base;
    }
    return request;
}

static int create_send(const void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                       mca_pml_base_send_mode_t mode, ompi_communicator_t *communicator,
                       ompi_request_t **handle)
{
    struct weft_request *request = create(communicator, type, false, handle);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    request->send_call =
        (struct weft_send_call){{address, count, &type->super}, communicator, rank, tag, mode};
    return MPI_SUCCESS;
}

static int create_receive(void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                          ompi_communicator_t *communicator, ompi_request_t **handle)
{
    struct weft_request *request = create(communicator, type, true, handle);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    request->receive_call =
        (struct weft_receive_call){{address, count, &type->super}, communicator, rank, tag, NULL};
    return MPI_SUCCESS;
}

void weft_persistent_install(mca_pml_base_module_t *pml)
{
    pml->pml_isend_init = create_send;
    pml->pml_irecv_init = create_receive;
}

void weft_persistent_install_start(mca_pml_base_module_t *pml)
{
    pml->pml_start = weft_is_monitored() ? monitor_and_start : start;
}
